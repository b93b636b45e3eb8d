//! The store's methods as data, for cores.

use worldmesh_shared::id::{EntityId, RequestId};
use worldmesh_shared::letter::{Mail, Reader};
use worldmesh_shared::shard::Shard;

use crate::{
    BodyWrite, Cause, Commit, Holdings, SavedBody, SavedCluster, SavedRecord, Store, StoreError,
    Verdict,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Request {
    SaveCluster(SavedCluster),
    TakeOver(Vec<Shard>),
    LoadBody(EntityId),
    WriteBodies(Vec<BodyWrite>),
    LoadRecord(EntityId),
    Commit(Vec<Commit>),
    HasCommitted(Cause),
    LoadMail(EntityId, Reader, u32),
    SetAside(RequestId),
}

/// Replies come in the order of their requests.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    SavedCluster(Result<(), StoreError>),
    TookOver(Vec<Shard>, Result<Holdings, StoreError>),
    LoadedBody(EntityId, Result<Option<SavedBody>, StoreError>),
    WroteBodies(Vec<BodyWrite>, Result<Vec<EntityId>, StoreError>),
    LoadedRecord(EntityId, Result<Option<SavedRecord>, StoreError>),
    Committed(Vec<Commit>, Result<Vec<Verdict>, StoreError>),
    HasCommitted(Cause, Result<bool, StoreError>),
    LoadedMail(EntityId, Reader, Result<Vec<Mail>, StoreError>),
    SetAside(Result<(), StoreError>),
}

impl Request {
    pub fn perform(self, store: &mut impl Store) -> Reply {
        match self {
            Self::SaveCluster(cluster) => Reply::SavedCluster(store.save_cluster(&cluster)),
            Self::TakeOver(shards) => Reply::TookOver(shards.clone(), store.take_over(&shards)),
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
            Self::HasCommitted(cause) => {
                Reply::HasCommitted(cause.clone(), store.has_committed(&cause))
            }
            Self::LoadMail(to, reader, limit) => {
                Reply::LoadedMail(to, reader, store.load_mail(to, reader, limit))
            }
            Self::SetAside(key) => Reply::SetAside(store.set_aside(key)),
        }
    }
}
