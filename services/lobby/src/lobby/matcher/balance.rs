//! Brings the teams' ratings closer together.

use super::{Lineup, Round};

/// One ticket's place: its team, and its place in that.
type Place = (usize, usize);

/// Swaps tickets of one size between teams, the best swap first, for as long as that helps and the roles still fit.
pub fn even_out(round: &Round<'_>, teams: &mut [Vec<usize>]) {
    while let Some([one, other]) = best_swap(round, teams) {
        (teams[one.0][one.1], teams[other.0][other.1]) =
            (teams[other.0][other.1], teams[one.0][one.1]);
    }
}

fn best_swap(round: &Round<'_>, teams: &[Vec<usize>]) -> Option<[Place; 2]> {
    let size = |ticket: usize| round.tickets[ticket].members.len();
    let weight = |ticket: usize| i128::from(round.tickets[ticket].rating) * size(ticket) as i128;
    let total = |team: usize| teams[team].iter().map(|&ticket| weight(ticket)).sum::<i128>();
    let fits_with = |(team, place): Place, newcomer: usize| {
        let mut lineup = Lineup::new(round.mode.places());
        let mut tickets =
            teams[team].iter().enumerate().map(|(at, &it)| if at == place { newcomer } else { it });
        round.mode.roles.is_empty()
            || tickets.all(|ticket| lineup.add(&round.tickets[ticket].members))
    };
    let mut best = (0, None);
    for team in 0..teams.len() {
        for other_team in 0..team {
            let gap = total(team) - total(other_team);
            for (place, &one) in teams[team].iter().enumerate() {
                for (other_place, &other) in teams[other_team].iter().enumerate() {
                    // Half of what the swap takes off the sum of the squares of the teams' totals.
                    let shift = weight(one) - weight(other);
                    let gain = shift * (gap - shift);
                    let places = [(team, place), (other_team, other_place)];
                    if gain > best.0
                        && size(one) == size(other)
                        && fits_with(places[0], other)
                        && fits_with(places[1], one)
                    {
                        best = (gain, Some(places));
                    }
                }
            }
        }
    }
    best.1
}
