//! The tickets that are still free, sorted so that those near a rating are found at once.
//!
//! Each region has a lane for each role of lone players, and one for each size of party. So what a match lacks is never
//! hidden behind many of what it has.

use worldmesh::EntityId;

use super::rank_set::RankSet;
use super::{Round, Ticket, bits};
use crate::lobby::settings::MAX_ROLES;

/// What the search needs of a ticket, kept together for the cache's sake.
#[derive(Default, Clone, Copy)]
pub struct Candidate {
    pub ticket: u32,
    pub rating: i32,
    pub size: u8,
    /// Those that any of its players will play.
    pub roles: u8,
    /// A bit for each of its players, and for each that it avoids. Most clashes are ruled out by these alone.
    pub players: u32,
    pub avoids: u32,
    regions: u32,
    /// Where its players begin in [`Pool::member_roles`].
    first_member: u32,
}

pub struct Pool {
    by_rating: Vec<Candidate>,
    /// Their ratings alone, which fit the cache.
    ratings: Vec<i32>,
    /// Each ticket's place among those.
    ranks: Vec<u32>,
    is_taken: Vec<bool>,
    /// The roles that each player will play.
    member_roles: Vec<u8>,
    /// The ranks of free tickets: by region, and then by role, or from [`MAX_ROLES`] on by size.
    lanes: Vec<Vec<RankSet>>,
}

impl Pool {
    pub fn new(round: &Round<'_>) -> Self {
        let team_size = usize::from(round.mode.team_size);
        let regions = round.tickets.iter().fold(0, |all, ticket| all | ticket.regions);
        let lanes = vec![RankSet::default(); lane_of_size(team_size) + 1];
        let (ratings, ranks) = sort_by_rating(round.tickets);
        let mut pool = Self {
            by_rating: vec![Candidate::default(); round.tickets.len()],
            ratings,
            ranks,
            is_taken: Vec::new(),
            member_roles: Vec::new(),
            lanes: vec![lanes; (32 - regions.leading_zeros()) as usize],
        };
        for (number, ticket) in round.tickets.iter().enumerate() {
            let candidate = Candidate {
                ticket: number as u32,
                rating: ticket.rating,
                size: ticket.members.len() as u8,
                roles: ticket.members.iter().fold(0, |roles, member| roles | member.roles),
                players: ticket.members.iter().fold(0, |bits, member| bits | bit_of(member.player)),
                avoids: ticket.avoids.iter().fold(0, |bits, &player| bits | bit_of(player)),
                regions: ticket.regions,
                first_member: pool.member_roles.len() as u32,
            };
            pool.by_rating[pool.ranks[number] as usize] = candidate;
            pool.member_roles.extend(ticket.members.iter().map(|member| member.roles));
            let fits = (1..=team_size).contains(&ticket.members.len());
            pool.is_taken.push(!fits);
            if fits {
                pool.change_lanes(candidate, RankSet::insert);
            }
        }
        pool
    }

    pub fn get(&self, ticket: usize) -> Candidate {
        self.by_rating[self.ranks[ticket] as usize]
    }

    /// Those that each of its players will play.
    #[inline]
    pub fn roles_of(&self, candidate: Candidate) -> impl Iterator<Item = u8> {
        let members =
            &self.member_roles[candidate.first_member as usize..][..candidate.size.into()];
        members.iter().copied()
    }

    pub fn is_taken(&self, ticket: usize) -> bool {
        self.is_taken[ticket]
    }

    pub fn take(&mut self, candidate: Candidate) {
        self.is_taken[candidate.ticket as usize] = true;
        self.change_lanes(candidate, RankSet::remove);
    }

    fn change_lanes(&mut self, candidate: Candidate, change: impl Fn(&mut RankSet, usize)) {
        let rank = self.ranks[candidate.ticket as usize] as usize;
        for region in bits(candidate.regions) {
            let lanes = &mut self.lanes[region];
            if candidate.size > 1 {
                change(&mut lanes[lane_of_size(candidate.size.into())], rank);
                continue;
            }
            for role in bits(candidate.roles.into()) {
                change(&mut lanes[role], rank);
            }
        }
    }

    /// Offers `visit` the other free tickets of one lane that are within `range` of `centre`, the nearest first, until it
    /// returns false. The lane of the lone players of a role is that role's number.
    pub fn walk(
        &self,
        (region, lane): (usize, usize),
        (centre, range): (Candidate, u32),
        mut visit: impl FnMut(Candidate) -> bool,
    ) {
        let lane = &self.lanes[region][lane];
        let distance_to = |rank: Option<usize>| {
            rank.map_or(u64::MAX, |rank| self.ratings[rank].abs_diff(centre.rating).into())
        };
        let middle = self.ranks[centre.ticket as usize] as usize;
        let mut above = lane.above(middle);
        let mut below = lane.below(middle);
        loop {
            let [up, down] = [above, below].map(distance_to);
            // Of equal ratings, the older ticket is below.
            let Some(rank) = (if up < down { above } else { below }) else { return };
            if up.min(down) > range.into() || !visit(self.by_rating[rank]) {
                return;
            } else if up < down {
                above = lane.above(rank);
            } else {
                below = lane.below(rank);
            }
        }
    }
}

/// The lane of the parties of that size.
pub fn lane_of_size(size: usize) -> usize {
    MAX_ROLES + size
}

/// The ratings in order, and each ticket's place among them.
fn sort_by_rating(tickets: &[Ticket]) -> (Vec<i32>, Vec<u32>) {
    let mut order = Vec::from_iter(tickets.iter().map(|ticket| ticket.rating).zip(0u32..));
    order.sort_by_key(|&(rating, _)| rating);
    let mut ranks = vec![0; tickets.len()];
    for (rank, &(_, ticket)) in (0..).zip(&order) {
        ranks[ticket as usize] = rank;
    }
    (order.into_iter().map(|(rating, _)| rating).collect(), ranks)
}

fn bit_of(player: EntityId) -> u32 {
    1 << (player.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59)
}
