//! Opens and closes a client's tick: what its budget allows, and the messages that leave.

use worldmesh_base::geometry::Point;
use worldmesh_base::id::ClientId;
use worldmesh_base::time::Tick;
use worldmesh_protocol::{Change, Changes, Fragment, Note};

use super::View;
use crate::builder::OutputBuilder;
use crate::outbox::Outgoing;
use crate::visibility::VisibilityRules;

impl View {
    /// Once the builder's snapshot has begun. Returns the next piece of changes that were too large for one tick.
    #[inline]
    pub(super) fn begin_tick(
        &mut self,
        builder: &mut OutputBuilder,
        tick: Tick,
        rules: &VisibilityRules,
    ) -> Option<Vec<u8>> {
        let budget = self.budget.begin_tick(tick, rules);
        let fragment =
            self.next_fragment(tick, budget.saturating_sub(builder.snapshot.header_bytes()) / 2);
        builder.restart(
            self.sent_log.next_number(),
            budget - fragment.as_ref().map_or(0, Vec::len),
            self.sent_log.takes_changes() && fragment.is_none(),
        );
        fragment
    }

    #[inline]
    pub(super) fn finish_tick(
        &mut self,
        builder: &mut OutputBuilder,
        (tick, anchor): (Tick, Point),
        fragment: Option<Vec<u8>>,
        client: ClientId,
    ) {
        if let Some(bytes) = fragment.or(self.seal_changes(builder, anchor, tick)) {
            self.budget.spend(bytes.len());
            builder.outbox.add(client, Outgoing::Stream(bytes));
        }
        builder.finish_datagrams(client, |bytes, updated| {
            self.sent_log.note_datagram(tick, updated);
            self.budget.spend(bytes);
        });
    }

    /// A stream message with these notes, if they can go before the next tick.
    pub fn seal_between_ticks(
        &mut self,
        notes: Vec<Note>,
        anchor: Point,
        rules: &VisibilityRules,
    ) -> Option<Vec<u8>> {
        let bytes = Changes::HEADER_BYTES + notes.iter().map(Note::size).sum::<usize>();
        if !self.unsent.is_empty()
            || !self.sent_log.has_room_between_ticks()
            || bytes > Changes::MAX_BYTES
        {
            return None;
        }
        let tick = self.budget.tick_for_extra(bytes, rules)?;
        self.budget.spend(bytes);
        self.sent_log.note_changes(tick, Vec::new());
        let changes = notes.into_iter().map(Change::Note).collect();
        Some(Changes { tick, anchor, radius: self.radius, changes }.encode())
    }

    fn next_fragment(&mut self, tick: Tick, bytes: usize) -> Option<Vec<u8>> {
        if self.unsent.is_empty() {
            return None;
        }
        let length = self
            .unsent
            .len()
            .min(bytes.min(Changes::MAX_BYTES).saturating_sub(Fragment::HEADER_BYTES));
        let bytes =
            Some(Vec::from_iter(self.unsent.drain(..length))).filter(|bytes| !bytes.is_empty())?;
        self.unsent.shrink_to(2 * self.unsent.len());
        Some(Fragment { tick, is_last: self.unsent.is_empty(), bytes }.encode())
    }

    /// The stream's message for this tick's changes, if there are any.
    fn seal_changes(
        &mut self,
        builder: &mut OutputBuilder,
        anchor: Point,
        tick: Tick,
    ) -> Option<Vec<u8>> {
        // A tick in which nothing was taken ends a run of overflows too, or a large change would never get its turn.
        if builder.overflows {
            self.overflows = self.overflows.wrapping_add(1);
        } else if builder.takes_changes() {
            self.overflows = 0;
        }
        let changes = builder.changes.take()?;
        self.sent_log
            .note_changes(tick, changes.iter().filter_map(Change::awaits_receipt).collect());
        let changes = Changes { tick, anchor, radius: self.radius, changes };
        if !builder.overflows {
            return Some(changes.encode());
        }
        let mut bytes = Vec::new();
        changes.put(&mut bytes);
        self.unsent = bytes.into();
        self.next_fragment(tick, builder.changes_bytes)
    }
}
