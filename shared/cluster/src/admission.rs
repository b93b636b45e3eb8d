//! How a login server asks the master to let a player in.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::{AccountId, EntityId};
use worldmesh_base::time::Time;

/// An account keeps its place in the queue for this long after it last asked.
pub const QUEUE_PATIENCE: std::time::Duration = std::time::Duration::from_secs(20);
/// Further accounts are refused.
pub const MAX_QUEUE: usize = 100_000;

/// How long one at that position waits before asking again. Those at the front hold up all behind them, so
/// they ask the most often.
pub fn retry_ms(position: u32) -> u32 {
    position.saturating_mul(5).saturating_add(500).min(5000)
}

/// It is sent again and again until it is answered with a seat.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct EntryRequest {
    pub account: AccountId,
    pub player: EntityId,
    /// The account's other characters, which leave the world when this one is let in.
    pub others: Vec<EntityId>,
    pub skips_queue: bool,
    /// When it first asked. Both sides remember it, so the queue keeps its order if either dies.
    pub since: Time,
}

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum EntryAnswer {
    /// For a ticket that expires then, with the least loaded gateway first.
    Seated {
        expires: Time,
        gateways: Vec<String>,
    },
    /// The first in the queue has position 1.
    Queued {
        position: u32,
        wait_seconds: Option<u32>,
    },
    Refused(String),
}

/// How full the cluster is, for the list of realms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Census {
    pub takes_players: bool,
    pub players: u32,
    pub queued: u32,
}
