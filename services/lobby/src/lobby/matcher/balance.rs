//! Brings the teams' ratings closer together.

use super::{Lineup, Round};

/// A ticket, with what a swap goes by.
#[derive(Clone, Copy)]
struct Entry {
    ticket: usize,
    size: usize,
    /// Its rating for each of its players.
    weight: i64,
}

/// Each swap lowers the sum of the squares of the teams' totals, so this ends.
pub fn even_out(round: &Round<'_>, teams: &mut [Vec<usize>]) {
    let entry = |&ticket: &usize| {
        let size = round.tickets[ticket].members.len();
        Entry { ticket, size, weight: i64::from(round.tickets[ticket].rating) * size as i64 }
    };
    let mut entries =
        Vec::from_iter(teams.iter().map(|team| Vec::from_iter(team.iter().map(entry))));
    let mut totals =
        Vec::from_iter(entries.iter().map(|team| team.iter().map(|it| it.weight).sum::<i64>()));
    let mut has_swapped = true;
    while std::mem::take(&mut has_swapped) {
        for second in 1..entries.len() {
            let (earlier, rest) = entries.split_at_mut(second);
            for (first, one) in earlier.iter_mut().enumerate() {
                let other = &mut rest[0];
                let gap = totals[first] - totals[second];
                let Some([place, other_place]) = best_swap(round, [one, other], gap) else {
                    continue;
                };
                let shift = one[place].weight - other[other_place].weight;
                totals[first] -= shift;
                totals[second] += shift;
                std::mem::swap(&mut one[place], &mut other[other_place]);
                has_swapped = true;
            }
        }
    }
    for (ticket, entry) in teams.iter_mut().flatten().zip(entries.into_iter().flatten()) {
        *ticket = entry.ticket;
    }
}

/// The places in those two teams whose swap leaves the least of the gap between their totals.
fn best_swap(round: &Round<'_>, [first, second]: [&[Entry]; 2], gap: i64) -> Option<[usize; 2]> {
    let fits_with = |team: &[Entry], place: usize, newcomer: &Entry| {
        let mut lineup = Lineup::new(round.mode.places());
        let mut entries =
            team.iter().enumerate().map(|(at, it)| if at == place { newcomer } else { it });
        entries.all(|entry| lineup.add(&round.tickets[entry.ticket].members))
    };
    let mut best = (gap.abs(), None);
    if gap.abs() <= 1 {
        return None;
    }
    for (place, one) in first.iter().enumerate() {
        for (other_place, other) in second.iter().enumerate() {
            let left = (gap - 2 * (one.weight - other.weight)).abs();
            if left < best.0
                && one.size == other.size
                && (round.mode.roles.is_empty()
                    || fits_with(first, place, other) && fits_with(second, other_place, one))
            {
                best = (left, Some([place, other_place]));
            }
        }
    }
    best.1
}
