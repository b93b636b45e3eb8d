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
use worldmesh_game::envelope::{Mail, MailChanges};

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
    mail_changes: Table<EntityId, MailChanges>,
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

    pub fn add_mail_changes(&mut self, id: EntityId, mail_changes: MailChanges, now: Time) {
        if !mail_changes.is_empty() {
            self.mail_bytes += bytes_of(&mail_changes.sent);
            self.mail_changes.entry(id).or_default().append(mail_changes);
            self.mark_urgent(id, now);
        }
    }

    pub fn unstored(&self, id: EntityId) -> MailChanges {
        self.mail_changes.get(&id).cloned().unwrap_or_default()
    }

    pub fn forget_mail_changes(&mut self, id: EntityId, keys: &[RequestId]) {
        let Some(mail_changes) = self.mail_changes.get_mut(&id) else { return };
        self.mail_bytes -= bytes_of(&mail_changes.sent);
        mail_changes.forget(keys);
        self.mail_bytes += bytes_of(&mail_changes.sent);
        if mail_changes.is_empty() {
            self.mail_changes.swap_remove(&id);
        }
    }

    pub fn give_up(&mut self, has_gone: impl Fn(EntityId) -> bool) {
        self.dirty.retain(|&id| !has_gone(id));
        self.mail_changes.retain(|&id, _| !has_gone(id));
        self.mail_bytes =
            self.mail_changes.values().map(|mail_changes| bytes_of(&mail_changes.sent)).sum();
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

    /// Starts a batch, and returns its entities.
    pub fn start_batch(&mut self) -> Vec<EntityId> {
        assert!(self.writing.is_empty(), "one batch is at the store at a time");
        self.writing = self.dirty.drain(..self.dirty.len().min(MAX_BATCH)).collect();
        self.wanted_at.take_if(|_| self.dirty.is_empty());
        self.writing.iter().copied().collect()
    }

    pub fn finish_batch(&mut self, now: Time, was_any_refused: bool) {
        self.writing.clear();
        if was_any_refused {
            self.not_before = now + RETRY_DELAY;
        }
    }

    /// Tells the nodes whether their bodies may send mail, if that is news to any of them.
    pub fn signal_congestion(&mut self, cx: &mut Context, has_new_nodes: bool) {
        let was_congested = self.is_congested;
        self.is_congested = self.mail_bytes > MAX_UNSTORED_MAIL_BYTES >> u8::from(was_congested);
        if self.is_congested != was_congested || self.is_congested && has_new_nodes {
            cx.send_to_all(Role::Node, ToNode::Congested(self.is_congested));
        }
    }
}
