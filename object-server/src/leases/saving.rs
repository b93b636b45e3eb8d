//! Takes records' checkpoints to the store, and lets go of the bodies that have left once it has them.

use worldmesh_base::id::EntityId;
use worldmesh_base::table::Set;
use worldmesh_base::time::Time;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToNode;
use worldmesh_game::envelope::MailChanges;
use worldmesh_store::{BodyChange, BodyWrite, Request, StoreError};

use super::Leases;
use crate::env::{Effect, Env};
use crate::mail_search::announce_mail;
use crate::record::{BodyLocation, BodyRole};
use crate::saves::change_for;

impl Leases {
    /// When the next batch is due.
    pub fn next_write(&self) -> Time {
        self.write_behind.due()
    }

    pub fn has_saved(&self) -> bool {
        self.write_behind.is_empty()
            && self.records.values().all(|record| record.body_role == BodyRole::Transient)
    }

    /// Whether any of those has something unstored that no node holds a copy of.
    pub fn has_only_copy(&self, among: impl Fn(EntityId) -> bool) -> bool {
        let is_only_here =
            |id| self.records.get(&id).is_none_or(|it| it.location.lease_holder().is_none());
        self.write_behind.ids().any(|id| among(id) && is_only_here(id))
    }

    pub fn start_batch(&mut self, env: &mut Env<'_>) {
        let ids = self.write_behind.start_batch();
        if ids.is_empty() {
            return;
        }
        let write = |id| {
            let MailChanges { sent, read } = self.write_behind.unstored(id);
            let change = self
                .records
                .get(&id)
                .map_or(BodyChange::None, |record| change_for(env.setup, record));
            BodyWrite {
                id,
                term: env.cx.directory.shards.ownership_of(id).term,
                change,
                sent,
                read,
            }
        };
        let writes = ids.into_iter().map(write).collect();
        env.ask_store(Request::WriteBodies(writes));
    }

    pub fn finish_batch(
        &mut self,
        env: &mut Env<'_>,
        writes: Vec<BodyWrite>,
        outcome: Result<Vec<EntityId>, StoreError>,
    ) {
        let refused: Set<_> = match outcome {
            // The directory that takes these away is on its way.
            Ok(fenced) => fenced.into_iter().collect(),
            Err(error) => {
                tracing::error!(%error, records = writes.len(), "cannot write to the store; will retry");
                writes.iter().map(|write| write.id).collect()
            }
        };
        self.write_behind.finish_batch(env.cx.now, !refused.is_empty());
        let stored = writes.iter().filter(|write| !refused.contains(&write.id));
        announce_mail(env, stored.flat_map(|write| &write.sent));
        for BodyWrite { id, term, sent, read, .. } in writes {
            if term != env.cx.directory.shards.ownership_of(id).term {
                continue;
            }
            if refused.contains(&id) {
                self.write_behind.mark_urgent(id, env.cx.now);
            } else {
                self.note_mail_changes_stored(env, id, MailChanges { sent, read });
                if !self.write_behind.holds(id) {
                    self.note_stored(env, id);
                }
            }
        }
    }

    fn note_mail_changes_stored(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        mail_changes: MailChanges,
    ) {
        if mail_changes.is_empty() {
            return;
        }
        let keys = mail_changes.keys();
        self.write_behind.forget_mail_changes(id, &keys);
        if let Some(record) = self.records.get(&id)
            && let Some(node) = record.location.lease_holder()
        {
            env.cx.send(node, ToNode::Stored(record.lease(), keys));
        }
        env.emit(Effect::MailSettled(id, mail_changes.read));
    }

    /// The store has the record's newest checkpoint, so a body that has left can be forgotten.
    fn note_stored(&mut self, env: &mut Env<'_>, id: EntityId) {
        let Some(record) = self.records.get_mut(&id) else { return };
        if let BodyLocation::Retiring(node) = record.location {
            env.cx.send(node, ToNode::Retired(record.lease()));
            record.location = BodyLocation::Unplaced { not: None };
        }
        if self.records[&id].is_wanted(env.is_stopping) {
            self.place(env, id)
        } else {
            self.recall(env, id)
        }
    }

    pub fn signal_congestion(&mut self, cx: &mut Context, has_new_nodes: bool) {
        self.write_behind.signal_congestion(cx, has_new_nodes);
    }
}
