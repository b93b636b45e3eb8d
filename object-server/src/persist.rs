//! Writes records behind, in batches, with one batch at the store at a time.
//!
//! A record stays in memory until the store has its newest checkpoint. So what waits to be written
//! is at most one entry for each record, however slow the store is.

use std::time::Duration;

use worldmesh_shared::game::Game;
use worldmesh_shared::id::EntityId;
use worldmesh_shared::member::Context;
use worldmesh_shared::message::ToNode;
use worldmesh_shared::protocol::CloseReason;
use worldmesh_shared::table::Set;
use worldmesh_shared::time::Time;
use worldmesh_store::{Request, StoreError};

use crate::record::Custody;
use crate::server::ObjectServer;

/// A checkpoint waits this long for others to share its transaction.
const WRITE_DELAY: Duration = Duration::from_secs(1);
const RETRY_DELAY: Duration = Duration::from_millis(500);
/// Keeps one transaction from holding the store's write lock for long.
const MAX_BATCH: usize = 4096;

#[derive(Default)]
pub struct WriteBehind {
    /// The oldest first.
    dirty: Set<EntityId>,
    writing: Option<Vec<EntityId>>,
    wanted_at: Option<Time>,
    not_before: Time,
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

    pub fn due(&self) -> Time {
        self.wanted_at
            .filter(|_| self.writing.is_none())
            .map_or(Time::NEVER, |at| at.max(self.not_before))
    }
}

impl<G: Game> ObjectServer<G> {
    pub(crate) fn start_batch(&mut self, cx: &Context) {
        let queue = &mut self.write_behind;
        let ids: Vec<EntityId> = queue.dirty.drain(..queue.dirty.len().min(MAX_BATCH)).collect();
        queue.wanted_at.take_if(|_| queue.dirty.is_empty());
        let saves =
            ids.iter().filter_map(|id| self.records.get(id)?.to_saved(&self.setup.world.rules));
        let term_of = |id| cx.directory.shards.tenure_of(id).term;
        self.requests
            .push(Request::SaveRecords(saves.map(|save| (term_of(save.id), save)).collect()));
        queue.writing = Some(ids);
    }

    pub(crate) fn finish_batch(
        &mut self,
        cx: &mut Context,
        outcome: Result<Vec<EntityId>, StoreError>,
    ) {
        let ids = self.write_behind.writing.take().unwrap_or_default();
        let fenced = match outcome {
            Ok(fenced) => fenced,
            Err(error) => {
                tracing::error!(%error, records = ids.len(), "cannot write to the store; will retry");
                ids.into_iter().for_each(|id| self.write_behind.mark_urgent(id, cx.now));
                self.write_behind.not_before = cx.now + RETRY_DELAY;
                return;
            }
        };
        for id in fenced {
            tracing::warn!(entity = %id, "the store refused a record, since its shard has a newer owner");
            self.end_session(cx, id, Some((CloseReason::Unavailable, "its shard has moved")));
        }
        for id in ids {
            if !self.write_behind.dirty.contains(&id) {
                self.note_stored(cx, id);
            }
        }
    }

    /// The store has the record's newest checkpoint, so a player who has left can be forgotten.
    fn note_stored(&mut self, cx: &mut Context, id: EntityId) {
        let Some(record) = self.records.get_mut(&id) else { return };
        if let Custody::Retiring(node) = record.custody {
            cx.send(node, ToNode::Retired(record.lease()));
            record.custody = Custody::Unplaced { not: None };
        }
        match (record.custody, record.session) {
            (Custody::Unplaced { .. }, None) => _ = self.records.swap_remove(&id),
            _ => self.place(cx, id),
        }
    }
}
