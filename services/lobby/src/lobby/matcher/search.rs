//! Makes up full teams around one ticket, from the few that are nearest to it.

use std::cmp::Reverse;

use super::pool::{Candidate, Pool, lane_of_size};
use super::{Lineup, Round, Ticket, bits};
use crate::lobby::settings::MAX_ROLES;

/// Each lane gives this many more tickets than a match could use, so that there is some choice.
const SPARE_CANDIDATES: usize = 2;
/// Steps of backtracking, for one ticket and for a whole round. The oldest tickets get them.
const TICKET_STEPS: usize = 5000;
const ROUND_STEPS: usize = 500_000;

pub struct Search<'a> {
    round: &'a Round<'a>,
    places: [u8; MAX_ROLES],
    candidates: Vec<Candidate>,
    is_used: Vec<bool>,
    /// Each with its team.
    chosen: Vec<(Candidate, usize)>,
    lineups: Vec<Lineup>,
    steps: usize,
    spare_steps: usize,
}

impl<'a> Search<'a> {
    pub fn new(round: &'a Round<'a>) -> Self {
        let places = round.mode.places();
        Self {
            round,
            places,
            candidates: Vec::new(),
            is_used: Vec::new(),
            chosen: Vec::new(),
            lineups: vec![Lineup::new(places); round.mode.teams.into()],
            steps: 0,
            spare_steps: ROUND_STEPS,
        }
    }

    /// The tickets of each team, with `first` in the first.
    pub fn around(
        &mut self,
        first: usize,
        region: usize,
        pool: &mut Pool,
    ) -> Option<Vec<Vec<usize>>> {
        let first = pool.get(first);
        if !self.gather(first, region, pool) {
            return None;
        }
        self.candidates.sort_unstable_by_key(|it| (it.rating.abs_diff(first.rating), it.ticket));
        self.candidates.dedup_by_key(|it| it.ticket);
        if !self.try_order(first, 0) {
            // Large parties and players of one role are the hardest to place, so now they go first.
            self.candidates.sort_by_key(|it| (Reverse(it.size), it.roles.count_ones()));
            let granted = self.spare_steps.min(TICKET_STEPS);
            let has_found = self.try_order(first, granted);
            self.spare_steps -= granted.saturating_sub(self.steps);
            if !has_found {
                return None;
            }
        }
        let mut teams = vec![Vec::new(); self.lineups.len()];
        for &(candidate, team) in &self.chosen {
            teams[team].push(candidate.ticket as usize);
        }
        Some(teams)
    }

    /// False if too few of them play some role.
    fn gather(&mut self, first: Candidate, region: usize, pool: &mut Pool) -> bool {
        let Round { mode, tickets, .. } = *self.round;
        let own = &tickets[first.ticket as usize];
        let reach = (first, self.round.range_since(own.since_ms));
        let candidates = &mut self.candidates;
        candidates.clear();
        let mut take = |lane: usize, count: usize, supply: &mut [usize; MAX_ROLES]| {
            let end = candidates.len() + count + SPARE_CANDIDATES;
            pool.walk((region, lane), reach, |other| {
                if other.ticket != first.ticket && !clash(tickets, first, other) {
                    candidates.push(other);
                    add_supply(supply, other);
                }
                candidates.len() < end
            });
        };
        let mut supply = [0; MAX_ROLES];
        add_supply(&mut supply, first);
        for size in 2..=mode.team_size.into() {
            take(lane_of_size(size), mode.players() / size, &mut supply);
        }
        for (role, &places) in self.places.iter().enumerate().filter(|&(_, &places)| places > 0) {
            let wanted = usize::from(places) * usize::from(mode.teams);
            take(role, wanted, &mut supply);
            if supply[role] < wanted {
                return false;
            }
        }
        true
    }

    /// It may go through the candidates twice for each team, and then take `extra_steps`.
    fn try_order(&mut self, first: Candidate, extra_steps: usize) -> bool {
        self.steps = 2 * self.candidates.len() * self.lineups.len() + extra_steps;
        self.is_used.clear();
        self.is_used.resize(self.candidates.len(), false);
        self.chosen.clear();
        for lineup in &mut self.lineups {
            lineup.truncate(0);
        }
        self.place(first, 0) && self.fill(0, 0)
    }

    /// Fills that team with candidates from `start` on, and then the teams after it.
    fn fill(&mut self, team: usize, start: usize) -> bool {
        let Some(size) = self.lineups.get(team).map(Lineup::size) else { return true };
        if size == usize::from(self.round.mode.team_size) {
            return self.fill(team + 1, 0);
        }
        for number in start..self.candidates.len() {
            let Some(steps) = self.steps.checked_sub(1) else { return false };
            self.steps = steps;
            if self.is_used[number] || !self.place(self.candidates[number], team) {
                continue;
            }
            self.is_used[number] = true;
            if self.fill(team, number + 1) {
                return true;
            }
            self.is_used[number] = false;
            self.chosen.pop();
            self.lineups[team].truncate(size);
        }
        false
    }

    fn place(&mut self, candidate: Candidate, team: usize) -> bool {
        let tickets = self.round.tickets;
        let lineup = &mut self.lineups[team];
        let before = lineup.size();
        let has_place = before + usize::from(candidate.size) <= self.round.mode.team_size.into()
            && match candidate.size {
                1 => lineup.add_roles([candidate.roles]),
                _ => lineup.add(&tickets[candidate.ticket as usize].members),
            };
        let fits =
            has_place && !self.chosen.iter().any(|&(other, _)| clash(tickets, candidate, other));
        if !fits {
            lineup.truncate(before);
        }
        self.chosen.extend(fits.then_some((candidate, team)));
        fits
    }
}

/// It may count too many, but never too few.
fn add_supply(supply: &mut [usize; MAX_ROLES], candidate: Candidate) {
    for role in bits(candidate.roles.into()) {
        supply[role] += usize::from(candidate.size);
    }
}

#[inline]
fn clash(tickets: &[Ticket], one: Candidate, other: Candidate) -> bool {
    (one.avoids & other.players | other.avoids & one.players) != 0
        && tickets[one.ticket as usize].clashes_with(&tickets[other.ticket as usize])
}
