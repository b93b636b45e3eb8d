//! The tickets that are still free, sorted so that those near a rating are found at once.
//!
//! Each region has a lane for each role of lone players, and one for each size of party. So what a match lacks is never
//! hidden behind many of what it has.

use worldmesh::EntityId;

use super::{Round, bits};
use crate::lobby::settings::MAX_ROLES;

/// What the search needs of a ticket, kept together for the cache's sake.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub ticket: u32,
    pub rating: i32,
    pub size: u8,
    /// Those that any of its players will play.
    pub roles: u8,
    /// A bit for each of its players, and for each that it avoids. Most clashes are ruled out by these alone.
    pub players: u32,
    pub avoids: u32,
    is_taken: bool,
}

#[derive(Default, Clone)]
struct Lane {
    /// Places in [`Pool::by_rating`], rising.
    ranks: Vec<u32>,
    /// For each: how far to skip up and down, once it is taken.
    skips: Vec<[u32; 2]>,
}

pub struct Pool {
    by_rating: Vec<Candidate>,
    /// Each ticket's place in that.
    ranks: Vec<u32>,
    /// By region, and then by role, or from [`MAX_ROLES`] on by size.
    lanes: Vec<Vec<Lane>>,
}

impl Pool {
    pub fn new(round: &Round<'_>) -> Self {
        let mut all = Vec::from_iter((0..).zip(round.tickets).map(|(number, ticket)| {
            let size = ticket.members.len();
            let candidate = Candidate {
                ticket: number,
                rating: ticket.rating,
                size: size as u8,
                roles: ticket.members.iter().fold(0, |roles, member| roles | member.roles),
                players: ticket.members.iter().fold(0, |bits, member| bits | bit_of(member.player)),
                avoids: ticket.avoids.iter().fold(0, |bits, &player| bits | bit_of(player)),
                is_taken: !(1..=round.mode.team_size.into()).contains(&size),
            };
            (candidate, ticket.regions)
        }));
        all.sort_unstable_by_key(|(it, _)| i64::from(it.rating) << 32 | i64::from(it.ticket));

        let regions = all.iter().fold(0, |all, (_, regions)| all | regions);
        let lanes = vec![Lane::default(); MAX_ROLES + usize::from(round.mode.team_size) + 1];
        let mut lanes = vec![lanes; (32 - regions.leading_zeros()) as usize];
        let mut ranks = vec![0; all.len()];
        for (rank, (candidate, regions)) in (0..).zip(&all) {
            ranks[candidate.ticket as usize] = rank;
            for region in bits(*regions).filter(|_| !candidate.is_taken) {
                if candidate.size > 1 {
                    lanes[region][lane_of_size(candidate.size.into())].push(rank);
                    continue;
                }
                for role in bits(candidate.roles.into()) {
                    lanes[region][role].push(rank);
                }
            }
        }
        Self { by_rating: all.into_iter().map(|(candidate, _)| candidate).collect(), ranks, lanes }
    }

    pub fn get(&self, ticket: usize) -> Candidate {
        self.by_rating[self.ranks[ticket] as usize]
    }

    pub fn is_taken(&self, ticket: usize) -> bool {
        self.get(ticket).is_taken
    }

    pub fn take(&mut self, ticket: usize) {
        self.by_rating[self.ranks[ticket] as usize].is_taken = true;
    }

    /// Offers `visit` the free tickets of one lane that are within `range` of `centre`, the nearest first, until it
    /// returns false. The lane of the lone players of a role is that role's number.
    pub fn walk(
        &mut self,
        (region, lane): (usize, usize),
        (centre, range): (Candidate, u32),
        mut visit: impl FnMut(Candidate) -> bool,
    ) {
        let Self { by_rating, ranks, lanes } = self;
        let lane = &mut lanes[region][lane];
        let rank = ranks[centre.ticket as usize];
        let middle = lane.ranks.partition_point(|&other| other < rank);
        let mut up = lane.next_free::<true>(middle, by_rating);
        let mut down = lane.next_free::<false>(middle.wrapping_sub(1), by_rating);
        let distance_at = |lane: &Lane, place: usize| {
            let rating = lane.ranks.get(place).map(|&rank| by_rating[rank as usize].rating);
            rating.map_or(u64::MAX, |rating| rating.abs_diff(centre.rating).into())
        };
        let [mut above, mut below] = [up, down].map(|place| distance_at(lane, place));
        while above.min(below) <= range.into() {
            // Of equal ratings, the older ticket is below.
            let goes_up = above < below;
            if !visit(by_rating[lane.ranks[if goes_up { up } else { down }] as usize]) {
                return;
            } else if goes_up {
                up = lane.next_free::<true>(up + 1, by_rating);
                above = distance_at(lane, up);
            } else {
                down = lane.next_free::<false>(down.wrapping_sub(1), by_rating);
                below = distance_at(lane, down);
            }
        }
    }
}

/// The lane of the parties of that size.
pub fn lane_of_size(size: usize) -> usize {
    MAX_ROLES + size
}

fn bit_of(player: EntityId) -> u32 {
    1 << (player.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59)
}

impl Lane {
    fn push(&mut self, rank: u32) {
        self.ranks.push(rank);
        self.skips.push([1, 1]);
    }

    /// The first place from `start` on whose ticket is free, or one beyond the lane. It shortens the way for next time.
    fn next_free<const IS_UP: bool>(&mut self, start: usize, by_rating: &[Candidate]) -> usize {
        let way = usize::from(IS_UP);
        let step = |place: usize, skip: u32| {
            if IS_UP { place + skip as usize } else { place.wrapping_sub(skip as usize) }
        };
        let mut place = start;
        while self.ranks.get(place).is_some_and(|&rank| by_rating[rank as usize].is_taken) {
            let next = step(place, self.skips[place][way]);
            if self.ranks.get(next).is_some_and(|&rank| by_rating[rank as usize].is_taken) {
                self.skips[place][way] += self.skips[next][way];
            }
            place = step(place, self.skips[place][way]);
        }
        place
    }
}
