//! Writes bodies behind, in batches, with one batch at the store at a time.
//!
//! A record stays in memory until the store has its newest checkpoint. So what waits to be written
//! is at most one entry for each record, however slow the store is, and the mail that bodies have
//! sent, which they are told to stop when there is too much.

use std::time::Duration;

use worldmesh_base::id::{EntityId, RequestId};
use worldmesh_base::role::Role;
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Time;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToNode;
use worldmesh_game::letter::{Mail, Postings};
use worldmesh_store::{BodyChange, BodyWrite, Request, StoreError};

use crate::record::Custody;
use crate::server::ObjectServer;

/// A checkpoint waits this long for others to share its transaction.
const WRITE_DELAY: Duration = Duration::from_secs(1);
pub const RETRY_DELAY: Duration = Duration::from_millis(500);
/// Keeps one transaction from holding the store's write lock for long.
const MAX_BATCH: usize = 4096;
/// With this many bytes of mail unstored, bodies may send no more until half of it is.
const MAX_UNSTORED_MAIL_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct WriteBehind {
    /// The oldest first.
    dirty: Set<EntityId>,
    /// The mail that each has sent and read, until the store has it.
    postings: Table<EntityId, Postings>,
    mail_bytes: usize,
    is_congested: bool,
    writing: Set<EntityId>,
    wanted_at: Option<Time>,
    not_before: Time,
}

fn bytes_of(mail: &[Mail]) -> usize {
    mail.iter().map(|mail| size_of::<Mail>() + mail.message.as_bytes().len()).sum()
}

impl WriteBehind {
    pub fn mark(&mut self, id: EntityId, now: Time) {
        self.dirty.insert(id);
        self.wanted_at.get_or_insert(now + WRITE_DELAY);
    }

    /// For a record that something waits for.
    pub fn mark_urgent(&mut self, id: EntityId, now: Time) {
        self.dirty.insert(id);
        self.wanted_at = Some(now);
    }

    pub fn add_postings(&mut self, id: EntityId, postings: Postings, now: Time) {
        if !postings.is_empty() {
            self.mail_bytes += bytes_of(&postings.sent);
            self.postings.entry(id).or_default().append(postings);
            self.mark_urgent(id, now);
        }
    }

    pub fn unstored(&self, id: EntityId) -> Postings {
        self.postings.get(&id).cloned().unwrap_or_default()
    }

    fn forget_postings(&mut self, id: EntityId, keys: &[RequestId]) {
        let Some(postings) = self.postings.get_mut(&id) else { return };
        self.mail_bytes -= bytes_of(&postings.sent);
        postings.forget(keys);
        self.mail_bytes += bytes_of(&postings.sent);
        if postings.is_empty() {
            self.postings.swap_remove(&id);
        }
    }

    pub fn give_up(&mut self, has_gone: impl Fn(EntityId) -> bool) {
        self.dirty.retain(|&id| !has_gone(id));
        self.postings.retain(|&id, _| !has_gone(id));
        self.mail_bytes = self.postings.values().map(|postings| bytes_of(&postings.sent)).sum();
    }

    pub fn ids(&self) -> impl Iterator<Item = EntityId> {
        self.dirty.iter().chain(&self.writing).copied()
    }

    pub fn holds(&self, id: EntityId) -> bool {
        self.dirty.contains(&id) || self.writing.contains(&id)
    }

    pub fn is_empty(&self) -> bool {
        self.dirty.is_empty() && self.writing.is_empty()
    }

    pub fn due(&self) -> Time {
        self.wanted_at
            .filter(|_| self.writing.is_empty())
            .map_or(Time::NEVER, |at| at.max(self.not_before))
    }
}

impl ObjectServer {
    pub(crate) fn start_batch(&mut self, cx: &Context) {
        let queue = &mut self.write_behind;
        queue.writing = queue.dirty.drain(..queue.dirty.len().min(MAX_BATCH)).collect();
        queue.wanted_at.take_if(|_| queue.dirty.is_empty());
        let ids = queue.writing.clone();
        if ids.is_empty() {
            return;
        }
        let write = |id| {
            let Postings { sent, read } = self.write_behind.unstored(id);
            let change =
                self.records.get(&id).map_or(BodyChange::None, |record| self.change_for(record));
            BodyWrite { id, term: cx.directory.shards.tenure_of(id).term, change, sent, read }
        };
        let writes = ids.into_iter().map(write).collect();
        self.requests.push(Request::WriteBodies(writes));
    }

    pub(crate) fn finish_batch(
        &mut self,
        cx: &mut Context,
        writes: Vec<BodyWrite>,
        outcome: Result<Vec<EntityId>, StoreError>,
    ) {
        self.write_behind.writing.clear();
        let refused: Set<_> = match outcome {
            // The directory that takes these away is on its way.
            Ok(fenced) => fenced.into_iter().collect(),
            Err(error) => {
                tracing::error!(%error, records = writes.len(), "cannot write to the store; will retry");
                writes.iter().map(|write| write.id).collect()
            }
        };
        if !refused.is_empty() {
            self.write_behind.not_before = cx.now + RETRY_DELAY;
        }
        let stored = writes.iter().filter(|write| !refused.contains(&write.id));
        self.announce_mail(cx, stored.flat_map(|write| &write.sent));
        for BodyWrite { id, term, sent, read, .. } in writes {
            match refused.contains(&id) {
                _ if term != cx.directory.shards.tenure_of(id).term => {}
                true => self.write_behind.mark_urgent(id, cx.now),
                false => {
                    self.note_postings_stored(cx, id, Postings { sent, read });
                    if !self.write_behind.dirty.contains(&id) {
                        self.note_stored(cx, id);
                    }
                }
            }
        }
    }

    fn note_postings_stored(&mut self, cx: &mut Context, id: EntityId, postings: Postings) {
        if postings.is_empty() {
            return;
        }
        let keys = postings.keys();
        self.write_behind.forget_postings(id, &keys);
        if let Some(record) = self.records.get(&id)
            && let Some(node) = record.custody.lessee()
        {
            cx.send(node, ToNode::Stored(record.lease(), keys));
        }
        self.note_mail_settled(cx, id, &postings.read);
    }

    /// The store has the record's newest checkpoint, so a body that has left can be forgotten.
    fn note_stored(&mut self, cx: &mut Context, id: EntityId) {
        let Some(record) = self.records.get_mut(&id) else { return };
        if let Custody::Retiring(node) = record.custody {
            cx.send(node, ToNode::Retired(record.lease()));
            record.custody = Custody::Unplaced { not: None };
        }
        match self.is_wanted(&self.records[&id]) {
            true => self.place(cx, id),
            false => self.recall(cx, id),
        }
    }

    /// Tells the nodes whether their bodies may send mail, if that is news to any of them.
    pub(crate) fn signal_congestion(&mut self, cx: &mut Context, has_new_nodes: bool) {
        let queue = &mut self.write_behind;
        let is_congested =
            queue.mail_bytes > MAX_UNSTORED_MAIL_BYTES >> u8::from(queue.is_congested);
        if std::mem::replace(&mut queue.is_congested, is_congested) != is_congested
            || is_congested && has_new_nodes
        {
            cx.send_to_all(Role::Node, ToNode::Congested(is_congested));
        }
    }
}
