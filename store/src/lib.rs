//! Durable storage for a Worldmesh cluster.
//!
//! A core never waits for the store. It emits a [`Request`], its driver has a [`Worker`] carry that
//! out against a [`Store`], and the [`Reply`] comes back as one more input.

mod memory;
mod sqlite;
mod worker;

use serde::{Deserialize, Serialize};
use worldmesh_shared::body::{Fields, Radii, Timer};
use worldmesh_shared::game::Random;
use worldmesh_shared::id::{EntityId, Epoch, Incarnation, ProcessId, Term};
use worldmesh_shared::movement::Pose;
use worldmesh_shared::time::Time;

pub use memory::MemoryStore;
pub use sqlite::SqliteStore;
pub use worker::Worker;

/// Each write is one transaction, and is durable when it returns.
pub trait Store {
    fn load_cluster(&mut self) -> Result<SavedCluster, StoreError>;
    /// A shard's stored term only ever rises.
    fn save_cluster(&mut self, cluster: &SavedCluster) -> Result<(), StoreError>;
    fn load_record(&mut self, id: EntityId) -> Result<Option<SavedRecord>, StoreError>;
    /// Writes each record whose term is still its shard's, and returns the ids of the others.
    fn save_records(
        &mut self,
        records: &[(Term, SavedRecord)],
    ) -> Result<Vec<EntityId>, StoreError>;
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    #[error(
        "the store has format {found}, and this release reads up to {known}: upgrade Worldmesh"
    )]
    Newer { found: u32, known: u32 },
    #[error("the file is a database, but not a Worldmesh store")]
    Foreign,
    #[error("{0}")]
    Failed(String),
}

/// What one master must know of those before it.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedCluster {
    /// The next master starts its clock from here.
    pub time: Time,
    pub last_id: ProcessId,
    /// By shard. Empty in a new store.
    #[serde(skip)]
    pub terms: Vec<Term>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedRecord {
    pub id: EntityId,
    /// By name, since a game may renumber its kinds.
    pub kind: String,
    pub epoch: Epoch,
    pub incarnation: Incarnation,
    /// Its velocity and its count of teleports are not kept.
    pub pose: Pose,
    pub random: Random,
    pub timers: Vec<Timer>,
    pub radii: Radii,
    pub fields: Fields,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Request {
    SaveCluster(SavedCluster),
    LoadRecord(EntityId),
    SaveRecords(Vec<(Term, SavedRecord)>),
}

/// Replies come in the order of their requests.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    SavedCluster(Result<(), StoreError>),
    LoadedRecord(EntityId, Result<Option<SavedRecord>, StoreError>),
    SavedRecords(Result<Vec<EntityId>, StoreError>),
}

impl Request {
    pub fn perform(self, store: &mut impl Store) -> Reply {
        match self {
            Self::SaveCluster(cluster) => Reply::SavedCluster(store.save_cluster(&cluster)),
            Self::LoadRecord(id) => Reply::LoadedRecord(id, store.load_record(id)),
            Self::SaveRecords(records) => Reply::SavedRecords(store.save_records(&records)),
        }
    }
}
