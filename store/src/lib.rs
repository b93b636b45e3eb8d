//! Durable storage for a Worldmesh cluster.
//!
//! A core never waits for the store. It emits a [`Request`], its driver has a [`Worker`] carry that
//! out against a [`Store`], and the [`Reply`] comes back as one more input.

mod request;
mod saved;
mod sqlite;
mod worker;

use worldmesh_shared::id::{EntityId, RequestId};
use worldmesh_shared::letter::{Mail, Reader};
use worldmesh_shared::shard::Shard;

pub use request::{Reply, Request};
pub use saved::{
    BodyChange, BodyWrite, Cause, Commit, Entry, EntryParty, Holdings, Party, SavedBody,
    SavedCluster, SavedRecord, Verdict,
};
pub use sqlite::SqliteStore;
pub use worker::Worker;

/// Each write is one transaction, and is durable when it returns.
pub trait Store {
    fn load_cluster(&mut self) -> Result<SavedCluster, StoreError>;
    /// A shard's stored term only ever rises.
    fn save_cluster(&mut self, cluster: &SavedCluster) -> Result<(), StoreError>;
    /// What the new owner of these shards must take up. Mail that was set aside is tried again.
    fn take_over(&mut self, shards: &[Shard]) -> Result<Holdings, StoreError>;

    fn load_body(&mut self, id: EntityId) -> Result<Option<SavedBody>, StoreError>;
    /// Does each write whose term is still its shard's, and returns the ids of the others.
    fn write_bodies(&mut self, writes: &[BodyWrite]) -> Result<Vec<EntityId>, StoreError>;

    fn load_record(&mut self, id: EntityId) -> Result<Option<SavedRecord>, StoreError>;
    /// Each stands or falls by itself, and all share one sync.
    fn commit(&mut self, commits: &[Commit]) -> Result<Vec<Verdict>, StoreError>;
    fn has_committed(&mut self, cause: &Cause) -> Result<bool, StoreError>;
    /// The audit log's entries that touch `id` and come after that sequence number, the oldest first.
    fn entries(&mut self, id: EntityId, after: u64, limit: u32) -> Result<Vec<Entry>, StoreError>;

    /// The oldest first.
    fn load_mail(
        &mut self,
        to: EntityId,
        reader: Reader,
        limit: u32,
    ) -> Result<Vec<Mail>, StoreError>;
    /// Keeps it, and leaves it out of what is loaded.
    fn set_aside(&mut self, key: RequestId) -> Result<(), StoreError>;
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
