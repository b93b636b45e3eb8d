//! Durable storage for a Worldmesh cluster.
//!
//! A core never waits for the store. It emits a [`Request`], its driver has a [`Worker`] carry that
//! out against a [`Store`], and the [`Reply`] comes back as one more input.
//!
//! The queries are written once, in `tables` and `data`. SQLite and PostgreSQL each only run them.

mod accounts;
mod backup;
mod broadcasts;
mod data;
mod frames;
mod health;
mod lease;
mod migration;
#[cfg(feature = "postgres")]
mod postgres;
mod reports;
mod request;
mod sanctions;
mod saved;
mod search;
mod sharing;
mod sql;
mod sqlite;
mod staff;
mod table_check;
mod tables;
mod trial;
mod worker;

use std::time::Duration;

use worldmesh_base::id::{EntityId, Reign, RequestId};
use worldmesh_cluster::shard::Shard;
use worldmesh_game::envelope::{Mail, MailState, Reader, Rejection};

pub use accounts::{Account, Accounts, Character, Creation, Origin};
pub use backup::{Copied, copy};
pub use broadcasts::{Broadcasts, MAX_TIMED_BROADCASTS, TimedBroadcast};
pub use data::{
    ClaimedJob, JobEnd, Rewritten, SessionFacts, SharedData, Sweep, Swept, UnfitTable,
    WatchedRecord,
};
pub use frames::{FrameWrite, Frames};
pub use health::StoreHealth;
pub use lease::{
    Candidate, Claim, LeaseContender, LeaseMark, LeaseWon, Renewal, Renewed, SavedCluster, Standby,
};
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub use reports::{
    FiledReport, Filing, MAX_OPEN_REPORTS, Report, ReportFilter, ReportedLine, Reports, Verdict,
};
pub use request::{Reply, Request, SharedSetup};
pub use sanctions::{Mute, Renaming, Sanctions};
pub use saved::{
    BodyChange, BodyWrite, Cause, Commit, CommitOutcome, Committed, Entry, EntryParty, EntryRow,
    KeptMail, Party, SavedBody, SavedRecord, ShardContents, StoreSummary,
};
pub use search::{FoundPlayer, Search};
pub use sharing::SharedStore;
pub use sql::{Access, Database};
pub use sqlite::SqliteStore;
pub use staff::{Staff, StaffAction, StaffMember, StaffRole};
pub use table_check::TableCheck;
pub use trial::{Trial, try_saves};
pub use worker::Worker;

/// Each write is one transaction, and is durable when it returns. One that fails may have committed.
pub trait Store {
    /// Takes the master's lease if no one holds it, or if it still has the mark that has `lapsed` that long ago.
    fn claim(
        &mut self,
        candidate: &Candidate,
        lapsed: Option<(LeaseMark, Duration)>,
    ) -> Result<Claim, StoreError>;
    /// Takes a standby off the list, so that the leader knows that it has stopped and not died.
    fn withdraw(&mut self, candidate: &Candidate) -> Result<(), StoreError>;
    /// Returns `None`, having written nothing, if a later reign has begun.
    fn renew(&mut self, reign: Reign, renewal: &Renewal) -> Result<Option<Renewed>, StoreError>;
    /// What the new owner of these shards must take up, with the bodies of those `players`. Mail that
    /// was set aside is tried again.
    fn take_over(
        &mut self,
        shards: &[Shard],
        players: &[EntityId],
    ) -> Result<ShardContents, StoreError>;

    fn load_body(&mut self, id: EntityId) -> Result<Option<SavedBody>, StoreError>;
    /// Does each write whose term is still its shard's, and returns the ids of the others.
    fn write_bodies(&mut self, writes: &[BodyWrite]) -> Result<Vec<EntityId>, StoreError>;

    fn load_record(&mut self, id: EntityId) -> Result<Option<SavedRecord>, StoreError>;
    /// Each stands or falls by itself, unless it follows another, and all share one sync.
    fn commit(&mut self, commits: &[Commit]) -> Result<Vec<CommitOutcome>, StoreError>;
    fn find_commit(&mut self, cause: &Cause) -> Result<Option<Committed>, StoreError>;
    /// The audit log's entries that touch `id` and come after that sequence number, the oldest first.
    fn entries(&mut self, id: EntityId, after: u64, limit: u32) -> Result<Vec<Entry>, StoreError>;
    /// Those that come before that sequence number, the newest first.
    fn entries_before(
        &mut self,
        id: EntityId,
        before: u64,
        limit: u32,
    ) -> Result<Vec<Entry>, StoreError>;

    /// The oldest first.
    fn load_mail(
        &mut self,
        to: EntityId,
        reader: Reader,
        limit: u32,
    ) -> Result<Vec<Mail>, StoreError>;
    /// Adds mail for a record from outside the game. Gives what has become of it, unless it has been read.
    fn add_mail(&mut self, mail: &Mail) -> Result<Option<KeptMail>, StoreError>;
    /// Who in these shards has mail.
    fn find_mail(&mut self, shards: &[Shard]) -> Result<Vec<(EntityId, Reader)>, StoreError>;
    /// Keeps it, and leaves it out of what is loaded.
    fn set_aside(&mut self, key: RequestId, rejection: &Rejection) -> Result<(), StoreError>;
    /// The mail in these states that comes after that sequence number, the oldest first.
    fn list_mail(
        &mut self,
        states: &[MailState],
        to: Option<EntityId>,
        after: u64,
        limit: u32,
    ) -> Result<Vec<KeptMail>, StoreError>;
    /// Has it read again, unless it was dropped. This and the next give it as it then is, if it is there.
    /// A refusal of which the sender was told stands, unless the retry is forced.
    fn retry_mail(
        &mut self,
        key: RequestId,
        is_forced: bool,
    ) -> Result<Option<KeptMail>, StoreError>;
    fn drop_mail(&mut self, key: RequestId) -> Result<Option<KeptMail>, StoreError>;

    fn survey(&mut self) -> Result<StoreSummary, StoreError>;
    /// Prunes some of the audit log's entries that are older than that, and returns how many.
    fn prune(&mut self, age: Duration) -> Result<u32, StoreError>;
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    #[error(
        "the store has format {found}, and this release reads up to {known}: upgrade Worldmesh"
    )]
    Newer { found: u32, known: u32 },
    #[error("it is a database, but not a Worldmesh store")]
    Foreign,
    #[error("a cluster has already run on it, and only an empty store can be filled")]
    NotEmpty,
    #[error("{0}")]
    Failed(String),
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Failed(format!("a stored value is damaged: {error}"))
    }
}
