//! The store's methods as data, for cores.

use worldmesh_base::id::{EntityId, Reign, RequestId, Term};
use worldmesh_cluster::shard::Shard;
use worldmesh_game::envelope::{Mail, Reader, Rejection};

use crate::{
    BodyWrite, Cause, Commit, CommitOutcome, Committed, Renewal, SavedBody, SavedRecord,
    ShardContents, Standby, Store, StoreError,
};

#[derive(Debug, Clone, PartialEq, Eq)]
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
}

/// Replies come in the order of their requests.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    Renewed(Result<Option<Vec<Standby>>, StoreError>),
    TookOver(Term, Result<ShardContents, StoreError>),
    LoadedBody(EntityId, Result<Option<SavedBody>, StoreError>),
    WroteBodies(Vec<BodyWrite>, Result<Vec<EntityId>, StoreError>),
    LoadedRecord(EntityId, Result<Option<SavedRecord>, StoreError>),
    Committed(Vec<Commit>, Result<Vec<CommitOutcome>, StoreError>),
    FoundCommit(Cause, Result<Option<Committed>, StoreError>),
    LoadedMail(EntityId, Reader, Result<Vec<Mail>, StoreError>),
    FoundMail(Result<Vec<(EntityId, Reader)>, StoreError>),
    SetAside(Result<(), StoreError>),
}

impl Request {
    pub fn perform(self, store: &mut (impl Store + ?Sized)) -> Reply {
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
        }
    }
}

impl Reply {
    pub fn error(&self) -> Option<&StoreError> {
        match self {
            Self::Renewed(Err(error))
            | Self::TookOver(_, Err(error))
            | Self::LoadedBody(_, Err(error))
            | Self::WroteBodies(_, Err(error))
            | Self::LoadedRecord(_, Err(error))
            | Self::Committed(_, Err(error))
            | Self::FoundCommit(_, Err(error))
            | Self::LoadedMail(_, _, Err(error))
            | Self::FoundMail(Err(error))
            | Self::SetAside(Err(error)) => Some(error),
            _ => None,
        }
    }
}
