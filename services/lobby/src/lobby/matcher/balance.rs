//! Brings the teams' ratings closer together.

use super::pool::{Candidate, Pool};
use super::{Lineup, Mode};

/// Its rating for each of its players.
fn weight(candidate: &Candidate) -> i64 {
    i64::from(candidate.rating) * i64::from(candidate.size)
}

/// Each swap lowers the sum of the squares of the teams' totals, so this ends.
pub fn even_out(mode: &Mode, pool: &Pool, teams: &mut [Vec<Candidate>]) {
    let mut totals = Vec::from_iter(teams.iter().map(|team| team.iter().map(weight).sum::<i64>()));
    let mut has_swapped = true;
    while std::mem::take(&mut has_swapped) {
        for second in 1..teams.len() {
            let (earlier, rest) = teams.split_at_mut(second);
            let other = &mut rest[0];
            for (first, one) in earlier.iter_mut().enumerate() {
                let gap = totals[first] - totals[second];
                if let Some([place, other_place]) = best_swap(mode, pool, [one, other], gap) {
                    let shift = weight(&one[place]) - weight(&other[other_place]);
                    totals[first] -= shift;
                    totals[second] += shift;
                    std::mem::swap(&mut one[place], &mut other[other_place]);
                    has_swapped = true;
                }
            }
        }
    }
}

/// The places in those two teams whose swap leaves the least of the gap between their totals.
fn best_swap(
    mode: &Mode,
    pool: &Pool,
    [first, second]: [&[Candidate]; 2],
    gap: i64,
) -> Option<[usize; 2]> {
    let fits_with = |team: &[Candidate], place: usize, newcomer: &Candidate| {
        let mut lineup = Lineup::new(mode.places());
        let mut tickets =
            team.iter().enumerate().map(|(at, it)| if at == place { newcomer } else { it });
        tickets.all(|&ticket| lineup.add_roles(pool.roles_of(ticket)))
    };
    if gap.abs() <= 1 {
        return None;
    }
    let mut best = (gap.abs(), None);
    for (place, one) in first.iter().enumerate() {
        for (other_place, other) in second.iter().enumerate() {
            let left = (gap - 2 * (weight(one) - weight(other))).abs();
            if left < best.0
                && one.size == other.size
                && (mode.roles.is_empty()
                    || fits_with(first, place, other) && fits_with(second, other_place, one))
            {
                best = (left, Some([place, other_place]));
            }
        }
    }
    best.1
}
