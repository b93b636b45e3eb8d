//! The store's methods as data, for cores.

use std::sync::Arc;

use worldmesh_base::id::{AttemptId, EntityId, ProcessId, Reign, RequestId, Session, Term};
use worldmesh_cluster::shard::Shard;
use worldmesh_game::envelope::{Mail, Reader, Rejection};
use worldmesh_game::tables::RowKey;
use worldmesh_game::{Found, Lookup, Setup};
use worldmesh_protocol::relay::EncodedFrame;

use crate::{
    BodyWrite, Cause, Commit, CommitOutcome, Committed, Database, Filing, FrameWrite, Frames,
    JobEnd, Renewal, Renewed, Report, Reports, Rewritten, SavedBody, SavedRecord, SessionFacts,
    ShardContents, SharedData, Store, StoreError, Sweep, Swept, UnfitTable, WatchedRecord,
};

/// The game, for a request that runs its migrations.
#[derive(Clone)]
pub struct SharedSetup(pub Arc<Setup>);

impl std::fmt::Debug for SharedSetup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the game")
    }
}

#[derive(Debug, Clone)]
pub enum Request {
    Renew(Reign, Renewal),
    /// The term only pairs it with its reply.
    TakeOver(Term, Vec<Shard>, Vec<EntityId>),
    LoadBody(EntityId),
    WriteBodies(Vec<BodyWrite>),
    LoadRecord(EntityId),
    Commit(Vec<Commit>),
    FindCommit(Cause),
    LoadMail(EntityId, Reader, u32),
    FindMail(Vec<Shard>),
    SetAside(RequestId, Rejection),
    ConformTables(SharedSetup),
    RewriteRows(SharedSetup, u64, RowKey, Option<(Shard, Term)>),
    Sweep(Sweep),
    EndJob(JobEnd),
    NamePlayer(EntityId, String),
    /// The session is told of the outcome.
    FileReport(Session, Report),
    /// The term only pairs it with its reply.
    CountFrames(EntityId, Term),
    WriteFrames(Vec<FrameWrite>),

    /// These are [queries](Self::is_query).
    LookUp(AttemptId, Lookup),
    /// A record with its rows in those tables, for a gateway's subscription with that number.
    LoadWatched(EntityId, Vec<u64>, (ProcessId, u64)),
    LoadSessionFacts(EntityId),
    /// From that number on, for that client.
    ReadFrames(EntityId, u32, Session),
}

/// Replies come in the order of their requests, except that queries and the rest can overtake each other.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    Renewed(Result<Option<Renewed>, StoreError>),
    TookOver(Term, Result<ShardContents, StoreError>),
    LoadedBody(EntityId, Result<Option<SavedBody>, StoreError>),
    WroteBodies(Vec<BodyWrite>, Result<Vec<EntityId>, StoreError>),
    LoadedRecord(EntityId, Result<Option<SavedRecord>, StoreError>),
    Committed(Vec<Commit>, Result<Vec<CommitOutcome>, StoreError>),
    FoundCommit(Cause, Result<Option<Committed>, StoreError>),
    LoadedMail(EntityId, Reader, Result<Vec<Mail>, StoreError>),
    FoundMail(Result<Vec<(EntityId, Reader)>, StoreError>),
    SetAside(Result<(), StoreError>),
    ConformedTables(Result<Vec<UnfitTable>, StoreError>),
    RewroteRows(Result<Rewritten, StoreError>),
    Swept(Result<Swept, StoreError>),
    EndedJob(JobEnd, Result<(), StoreError>),
    NamedPlayer(Result<(), StoreError>),
    FiledReport(Session, RequestId, Result<Filing, StoreError>),
    CountedFrames(EntityId, Term, Result<u32, StoreError>),
    WroteFrames(Vec<FrameWrite>, Result<Vec<EntityId>, StoreError>),
    ReadFrames(EntityId, u32, Session, Result<Vec<EncodedFrame>, StoreError>),
    LookedUp(AttemptId, Lookup, Result<Found, StoreError>),
    LoadedWatched(EntityId, (ProcessId, u64), Result<WatchedRecord, StoreError>),
    LoadedSessionFacts(EntityId, Result<SessionFacts, StoreError>),
}

impl Request {
    /// Whether it goes by a connection of its own, where it holds up no write.
    pub fn is_query(&self) -> bool {
        matches!(
            self,
            Self::LookUp(..)
                | Self::LoadWatched(..)
                | Self::LoadSessionFacts(_)
                | Self::ReadFrames(..)
        )
    }

    pub fn perform(self, store: &mut (impl Database + ?Sized)) -> Reply {
        match self {
            Self::Renew(reign, renewal) => Reply::Renewed(store.renew(reign, &renewal)),
            Self::TakeOver(term, shards, players) => {
                Reply::TookOver(term, store.take_over(&shards, &players))
            }
            Self::LoadBody(id) => Reply::LoadedBody(id, store.load_body(id)),
            Self::WriteBodies(writes) => {
                let outcome = store.write_bodies(&writes);
                Reply::WroteBodies(writes, outcome)
            }
            Self::LoadRecord(id) => Reply::LoadedRecord(id, store.load_record(id)),
            Self::Commit(commits) => {
                let outcome = store.commit(&commits);
                Reply::Committed(commits, outcome)
            }
            Self::FindCommit(cause) => Reply::FoundCommit(cause.clone(), store.find_commit(&cause)),
            Self::LoadMail(to, reader, limit) => {
                Reply::LoadedMail(to, reader, store.load_mail(to, reader, limit))
            }
            Self::FindMail(shards) => Reply::FoundMail(store.find_mail(&shards)),
            Self::SetAside(key, rejection) => Reply::SetAside(store.set_aside(key, &rejection)),
            Self::ConformTables(setup) => Reply::ConformedTables(store.conform_tables(&setup.0)),
            Self::RewriteRows(setup, table, after, fence) => {
                Reply::RewroteRows(store.rewrite_rows(&setup.0, table, after, fence))
            }
            Self::Sweep(sweep) => Reply::Swept(store.sweep(&sweep)),
            Self::EndJob(end) => {
                let outcome = store.end_job(&end);
                Reply::EndedJob(end, outcome)
            }
            Self::NamePlayer(id, name) => Reply::NamedPlayer(store.name_player(id, &name)),
            Self::FileReport(session, report) => {
                Reply::FiledReport(session, report.request, store.file_report(&report))
            }
            Self::LookUp(attempt, lookup) => {
                let found = store.look_up(&lookup);
                Reply::LookedUp(attempt, lookup, found)
            }
            Self::LoadWatched(id, tables, asker) => {
                Reply::LoadedWatched(id, asker, store.load_watched(id, &tables))
            }
            Self::LoadSessionFacts(player) => {
                Reply::LoadedSessionFacts(player, store.load_session_facts(player))
            }
            Self::CountFrames(id, term) => Reply::CountedFrames(id, term, store.count_frames(id)),
            Self::WriteFrames(writes) => {
                let outcome = store.write_frames(&writes);
                Reply::WroteFrames(writes, outcome)
            }
            Self::ReadFrames(id, first, asker) => {
                Reply::ReadFrames(id, first, asker, store.read_frames(id, first))
            }
        }
    }

    /// The reply of a store that has failed at this.
    pub fn fail(self, error: StoreError) -> Reply {
        match self {
            Self::Renew(..) => Reply::Renewed(Err(error)),
            Self::TakeOver(term, ..) => Reply::TookOver(term, Err(error)),
            Self::LoadBody(id) => Reply::LoadedBody(id, Err(error)),
            Self::WriteBodies(writes) => Reply::WroteBodies(writes, Err(error)),
            Self::LoadRecord(id) => Reply::LoadedRecord(id, Err(error)),
            Self::Commit(commits) => Reply::Committed(commits, Err(error)),
            Self::FindCommit(cause) => Reply::FoundCommit(cause, Err(error)),
            Self::LoadMail(to, reader, _) => Reply::LoadedMail(to, reader, Err(error)),
            Self::FindMail(_) => Reply::FoundMail(Err(error)),
            Self::SetAside(..) => Reply::SetAside(Err(error)),
            Self::ConformTables(_) => Reply::ConformedTables(Err(error)),
            Self::RewriteRows(..) => Reply::RewroteRows(Err(error)),
            Self::Sweep(_) => Reply::Swept(Err(error)),
            Self::EndJob(end) => Reply::EndedJob(end, Err(error)),
            Self::NamePlayer(..) => Reply::NamedPlayer(Err(error)),
            Self::FileReport(session, report) => {
                Reply::FiledReport(session, report.request, Err(error))
            }
            Self::LookUp(attempt, lookup) => Reply::LookedUp(attempt, lookup, Err(error)),
            Self::LoadWatched(id, _, asker) => Reply::LoadedWatched(id, asker, Err(error)),
            Self::LoadSessionFacts(player) => Reply::LoadedSessionFacts(player, Err(error)),
            Self::CountFrames(id, term) => Reply::CountedFrames(id, term, Err(error)),
            Self::WriteFrames(writes) => Reply::WroteFrames(writes, Err(error)),
            Self::ReadFrames(id, first, asker) => Reply::ReadFrames(id, first, asker, Err(error)),
        }
    }
}

impl Reply {
    pub fn is_for_query(&self) -> bool {
        matches!(
            self,
            Self::LookedUp(..)
                | Self::LoadedWatched(..)
                | Self::LoadedSessionFacts(..)
                | Self::ReadFrames(..)
        )
    }

    /// Why bodies or transactions could not be written.
    pub fn write_error(&self) -> Option<&StoreError> {
        match self {
            Self::WroteBodies(_, Err(error)) | Self::Committed(_, Err(error)) => Some(error),
            _ => None,
        }
    }
}
