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
    teams: Vec<Vec<Candidate>>,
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
            teams: vec![Vec::new(); round.mode.teams.into()],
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
        pool: &Pool,
    ) -> Option<&mut [Vec<Candidate>]> {
        let first = pool.get(first);
        if !self.gather(first, region, pool) {
            return None;
        }
        self.candidates.sort_unstable_by_key(|it| {
            u64::from(it.rating.abs_diff(first.rating)) << 32 | u64::from(it.ticket)
        });
        self.candidates.dedup_by_key(|it| it.ticket);
        if !self.try_order(pool, first, 0) {
            // Large parties and players of one role are the hardest to place, so now they go first.
            self.candidates.sort_by_key(|it| (Reverse(it.size), it.roles.count_ones()));
            let granted = self.spare_steps.min(TICKET_STEPS);
            let has_found = self.try_order(pool, first, granted);
            self.spare_steps -= granted.saturating_sub(self.steps);
            if !has_found {
                return None;
            }
        }
        Some(&mut self.teams)
    }

    /// False if too few of them play some role.
    fn gather(&mut self, first: Candidate, region: usize, pool: &Pool) -> bool {
        let Round { mode, tickets, .. } = *self.round;
        let own = &tickets[first.ticket as usize];
        let reach = (first, self.round.range_since(own.since_ms));
        let candidates = &mut self.candidates;
        candidates.clear();
        let mut take = |lane: usize, count: usize, supply: &mut [usize; MAX_ROLES]| {
            let end = candidates.len() + count + SPARE_CANDIDATES;
            pool.walk((region, lane), reach, |other| {
                if !clash(tickets, first, other) {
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
    fn try_order(&mut self, pool: &Pool, first: Candidate, extra_steps: usize) -> bool {
        self.steps = 2 * self.candidates.len() * self.lineups.len() + extra_steps;
        self.is_used.clear();
        self.is_used.resize(self.candidates.len(), false);
        for (team, lineup) in self.teams.iter_mut().zip(&mut self.lineups) {
            team.clear();
            lineup.truncate(0);
        }
        self.place(pool, first, 0) && self.fill(pool, 0, 0)
    }

    /// Fills that team with candidates from `start` on, and then the teams after it.
    fn fill(&mut self, pool: &Pool, team: usize, start: usize) -> bool {
        let Some(size) = self.lineups.get(team).map(Lineup::size) else { return true };
        let room = usize::from(self.round.mode.team_size) - size;
        if room == 0 {
            return self.fill(pool, team + 1, 0);
        }
        for number in start..self.candidates.len() {
            let Some(steps) = self.steps.checked_sub(1) else { return false };
            self.steps = steps;
            let candidate = self.candidates[number];
            let may_fit = !self.is_used[number] && usize::from(candidate.size) <= room;
            if !may_fit || !self.place(pool, candidate, team) {
                continue;
            }
            self.is_used[number] = true;
            if self.fill(pool, team, number + 1) {
                return true;
            }
            self.is_used[number] = false;
            self.teams[team].pop();
            self.lineups[team].truncate(size);
        }
        false
    }

    fn place(&mut self, pool: &Pool, candidate: Candidate, team: usize) -> bool {
        let lineup = &mut self.lineups[team];
        let before = lineup.size();
        let has_place = match candidate.size {
            1 => lineup.add_roles([candidate.roles]),
            _ => lineup.add_roles(pool.roles_of(candidate)),
        };
        let mut chosen = self.teams[..=team].iter().flatten();
        if has_place && !chosen.any(|&other| clash(self.round.tickets, candidate, other)) {
            self.teams[team].push(candidate);
            return true;
        }
        lineup.truncate(before);
        false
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
