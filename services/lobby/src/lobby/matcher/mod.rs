//! Finds matches among tickets. It is a pure function, which a game can replace or build on.
//!
//! The oldest ticket goes first, and takes the nearest ratings that are within its own range. So a ticket's range is
//! all that it waits for, and no newer ticket can keep it waiting.

mod balance;
mod lineup;
mod pool;
mod rank_set;
mod search;

use serde::{Deserialize, Serialize};
use worldmesh::{EntityId, Fields};

use super::Mode;
use super::settings::MAX_ROLES;
pub use lineup::Lineup;
use pool::{Candidate, Pool};
use search::Search;

/// A player on a ticket.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Applicant {
    /// Who.
    pub player: EntityId,
    /// A bit for each of the mode's roles that they will play, with the first as the lowest. Without roles, it is 1.
    pub roles: u8,
}

/// A player or a party that waits. All on one ticket play in one team.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "lobby_ticket")]
pub struct Ticket {
    /// The queue in which it waits. It is 0 during a ready check.
    pub queue: EntityId,
    /// Who has taken it.
    pub leader: EntityId,
    /// Their party, or else the same.
    pub party: EntityId,
    /// When, in milliseconds since 1970.
    pub since_ms: u64,
    /// The mean of its players' ratings.
    pub rating: i32,
    /// A bit for each of the game's regions in which it may be matched. Without regions, it is 1.
    pub regions: u32,
    /// Its players.
    pub members: Vec<Applicant>,
    /// Players with whom it must not be matched, because of a block.
    pub avoids: Vec<EntityId>,
}

impl Ticket {
    /// Its players' ids.
    pub fn players(&self) -> Vec<EntityId> {
        self.members.iter().map(|member| member.player).collect()
    }

    /// Whether the two must be kept apart.
    #[inline]
    pub fn clashes_with(&self, other: &Self) -> bool {
        let avoids = |one: &Self, other: &Self| {
            !one.avoids.is_empty() && other.members.iter().any(|it| one.avoids.contains(&it.player))
        };
        avoids(self, other) || avoids(other, self)
    }
}

/// The free places in one team of a running match.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "lobby_opening")]
pub struct Opening {
    /// The mode's name.
    pub mode: String,
    /// The team.
    pub team: u8,
    /// Since when it has had a free place, in milliseconds since 1970.
    pub since_ms: u64,
    /// The mean rating of those who began the match.
    pub rating: i32,
    /// The match's, by its place among the game's.
    pub region: u8,
    /// How many are free in each role.
    pub places: [u8; MAX_ROLES],
    /// All who play in the match, or have left it.
    pub players: Vec<EntityId>,
}

/// All that a matcher knows.
#[derive(Debug, Clone, Copy)]
pub struct Round<'a> {
    /// The queue's.
    pub mode: &'a Mode,
    /// The time, in milliseconds since 1970.
    pub now_ms: u64,
    /// The oldest first.
    pub tickets: &'a [Ticket],
    /// The oldest first.
    pub openings: &'a [Opening],
}

impl Round<'_> {
    /// How far from its own rating the others may be, for what has waited since then.
    pub fn range_since(&self, since_ms: u64) -> u32 {
        self.mode.range_after(self.now_ms.saturating_sub(since_ms))
    }
}

/// What a matcher has found. Tickets and openings are named by their places in the [`Round`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Proposal {
    /// A new match. A team may be smaller than the mode's, but not empty.
    Match {
        /// By its place among the game's.
        region: u8,
        /// The tickets of each team.
        teams: Vec<Vec<usize>>,
    },
    /// A ticket joins a running match.
    Backfill {
        /// Where.
        opening: usize,
        /// Who.
        ticket: usize,
    },
}

/// The lobby's own matcher. It fills openings first, and then makes full matches with balanced teams.
pub fn find_matches(round: &Round<'_>) -> Vec<Proposal> {
    let mut pool = Pool::new(round);
    let mut proposals = Vec::new();
    for (place, opening) in round.openings.iter().enumerate() {
        let mut waiting = (0..round.tickets.len()).filter(|&ticket| !pool.is_taken(ticket));
        if let Some(ticket) = waiting.find(|&ticket| fills(round, &round.tickets[ticket], opening))
        {
            pool.take(pool.get(ticket));
            proposals.push(Proposal::Backfill { opening: place, ticket });
        }
    }
    let mut search = Search::new(round);
    for (first, ticket) in round.tickets.iter().enumerate() {
        for region in bits(ticket.regions) {
            if !pool.is_taken(first)
                && let Some(teams) = search.around(first, region, &pool)
            {
                balance::even_out(round.mode, &pool, teams);
                for &candidate in teams.iter().flatten() {
                    pool.take(candidate);
                }
                let tickets =
                    |team: &Vec<Candidate>| team.iter().map(|it| it.ticket as usize).collect();
                let teams = teams.iter().map(tickets).collect();
                proposals.push(Proposal::Match { region: region as u8, teams });
            }
        }
    }
    proposals
}

fn fills(round: &Round<'_>, ticket: &Ticket, opening: &Opening) -> bool {
    ticket.rating.abs_diff(opening.rating)
        <= round.range_since(ticket.since_ms.min(opening.since_ms))
        && bits(ticket.regions).any(|region| region == usize::from(opening.region))
        && Lineup::new(opening.places).add(&ticket.members)
        && !ticket
            .players()
            .iter()
            .chain(&ticket.avoids)
            .any(|player| opening.players.contains(player))
}

/// The places of the bits that are set, the lowest first.
fn bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lowest)
    })
}
