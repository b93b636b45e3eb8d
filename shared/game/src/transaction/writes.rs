//! What a transaction writes besides its records' fields and its mail.

use worldmesh_base::id::{EntityId, RequestId};
use worldmesh_base::table::Table;
use worldmesh_base::time::RealTime;
use worldmesh_protocol::MAX_WATCHES;
use worldmesh_protocol::fields::Payload;

use crate::Schedule;
use crate::tables::{IndexEntry, MAX_ROWS, RowKey, RowWrite};

const MAX_TIMERS: u64 = 10_000;
const MAX_JOBS: u64 = 10_000;

/// Of two writes to one thing, only the later is kept.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Writes {
    /// By table and key.
    pub rows: Table<(u64, RowKey), RowWrite>,
    /// By record and name, with `None` for one that is cancelled.
    pub timers: Table<(EntityId, String), Option<NewTimer>>,
    pub jobs: Vec<NewJob>,
    /// By record and player: whether the player is to watch it.
    pub watches: Table<(EntityId, EntityId), bool>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewTimer {
    /// The keys of its messages stem from this.
    pub key: RequestId,
    pub due: RealTime,
    pub schedule: Option<Schedule>,
    pub message: Payload,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewJob {
    pub key: RequestId,
    pub owner: EntityId,
    pub name: String,
    pub input: Payload,
}

impl Writes {
    pub fn count(&self) -> usize {
        self.rows.len() + self.timers.len() + self.jobs.len() + self.watches.len()
    }

    /// Each timer's and each job's record, and when it is due.
    pub fn due_times(&self) -> impl Iterator<Item = (EntityId, RealTime)> {
        let timers = self
            .timers
            .iter()
            .filter_map(|((owner, _), timer)| Some((*owner, timer.as_ref()?.due)));
        timers.chain(self.jobs.iter().map(|job| (job.owner, RealTime(0))))
    }

    /// Whether the record's rows or its watchers change.
    pub fn changes(&self, record: EntityId) -> bool {
        self.rows.keys().any(|(_, key)| key.owner() == record)
            || self.watches.keys().any(|&(watched, _)| watched == record)
    }
}

/// Something of which a record may have only so many.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Holding {
    Timers,
    Jobs,
    /// The records that a player watches.
    Watches,
    /// In that table.
    Rows(u64),
}

impl Holding {
    pub fn limit(self) -> u64 {
        match self {
            Self::Timers => MAX_TIMERS,
            Self::Jobs => MAX_JOBS,
            Self::Watches => MAX_WATCHES as u64,
            Self::Rows(_) => MAX_ROWS,
        }
    }
}

/// Why the store has refused a commit. The hook runs again, and the call that made that write is refused.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Violation {
    Duplicate(RowKey, IndexEntry),
    /// With the bytes that tell the first one too many from the others: a key, a name or an id.
    TooMany(EntityId, Holding, Vec<u8>),
}
