//! What one client is sent in one tick, gathered within its byte budget.

use std::ops::Range;

use worldmesh_base::id::ClientId;
use worldmesh_protocol::{
    Alias, AliasSet, BlockEntry, BlockWriter, Change, Changes, MAX_DATAGRAM_BYTES, Placement,
    SnapshotWriter, Update,
};

use crate::outbox::{Outbox, Outgoing};

/// Enough for a full view, and few enough that a client's receipts cover them all.
const MAX_DATAGRAMS: usize = 48;

/// It keeps its buffers from one client to the next.
#[derive(Default)]
pub struct OutputBuilder {
    /// Present if the stream gets a message in this tick.
    pub changes: Option<Vec<Change>>,
    /// The datagram that is being filled. There is always one: the client's own body is sent whatever the budget.
    pub snapshot: SnapshotWriter,
    first_number: u32,
    /// What that datagram may hold besides its header.
    capacity: usize,
    /// Its last block, which has been paid for up to `block_bytes`.
    block: BlockWriter,
    block_bytes: usize,
    /// The finished datagrams, each as its share of the outbox's chunk and of `updated`.
    datagrams: Vec<[Range<usize>; 2]>,
    updated: Vec<AliasSet>,
    pub outbox: Outbox,
    bytes_left: usize,
    /// What the present phase must leave for those after it.
    reserved: usize,
    takes_changes: bool,
    /// What the changes have been given of the budget, with their header.
    pub changes_bytes: usize,
    /// A change that is larger than this might never fit. If it `may_overflow`, it is taken anyway,
    /// as the last.
    bulk: usize,
    pub may_overflow: bool,
    /// The changes are more than they have been given, and must go in fragments.
    pub overflows: bool,
}

impl OutputBuilder {
    /// For the next client, once `snapshot` has begun. Its first datagram gets that number.
    pub fn restart(&mut self, first_number: u32, budget: usize, takes_changes: bool) {
        self.first_number = first_number;
        self.capacity = MAX_DATAGRAM_BYTES - self.snapshot.header_bytes();
        self.updated.clear();
        self.outbox.make_room();
        self.bytes_left = budget.saturating_sub(self.snapshot.header_bytes());
        self.reserved = 0;
        self.takes_changes = takes_changes;
        self.changes_bytes = 0;
        self.bulk = budget.min(Changes::MAX_BYTES) / 8;
        self.may_overflow = true;
        self.overflows = false;
    }

    pub fn bytes_left(&self) -> usize {
        self.bytes_left
    }

    /// Holds `bytes` back, until the next call.
    pub fn reserve(&mut self, bytes: usize) {
        self.reserved = bytes;
    }

    pub fn takes_changes(&self) -> bool {
        self.takes_changes
    }

    /// For a change that must come before any other. It may be larger than the budget. If it is given back, the stream takes no
    /// more in this tick.
    pub fn add_leading_change(&mut self, change: Change) -> Result<(), Change> {
        let usual = (self.reserved, self.bulk, self.may_overflow);
        (self.reserved, self.bulk, self.may_overflow) = (0, 0, true);
        let outcome = self.add_change(change);
        (self.reserved, self.bulk, self.may_overflow) = usual;
        self.takes_changes &= outcome.is_ok();
        outcome
    }

    /// Has a stream message sent even if no one enters or leaves. False if it does not fit.
    pub fn open_changes(&mut self) -> bool {
        if self.changes.is_none() && self.takes_changes && self.spend(Changes::HEADER_BYTES) {
            self.changes = Some(Vec::new());
            self.changes_bytes = Changes::HEADER_BYTES;
        }
        self.changes.is_some() && self.takes_changes
    }

    /// Gives it back if it does not fit.
    pub fn add_change(&mut self, change: Change) -> Result<(), Change> {
        let size = change.size();
        let header = if self.changes.is_none() { Changes::HEADER_BYTES } else { 0 };
        let fits = self.bytes_left >= self.reserved + header + size
            && self.changes_bytes + header + size <= Changes::MAX_BYTES;
        if !((fits || self.may_overflow && size > self.bulk) && self.open_changes()) {
            return Err(change);
        }
        if fits {
            (self.bytes_left, self.changes_bytes) =
                (self.bytes_left - size, self.changes_bytes + size)
        } else {
            (self.overflows, self.takes_changes) = (true, false)
        }
        self.changes.get_or_insert_default().push(change);
        Ok(())
    }

    /// A single update for a body that an entry describes. False if it does not fit.
    #[inline(always)]
    pub fn add_entry(&mut self, alias: Alias, entry: BlockEntry, age: u8) -> bool {
        if age > 0 || self.datagram_room() < Update::USUAL_BYTES {
            return self.add_update(Update { alias, placement: Placement::of_entry(entry, age) });
        }
        let has_room = self.spend(Update::USUAL_BYTES);
        if has_room {
            self.snapshot.add_entry(alias, entry);
            self.updated.push(alias.into());
        }
        has_room
    }

    /// The same for many bodies that are due whether or not these arrive, so the datagram does not list them. It takes
    /// all or none, and returns whether it has.
    #[inline(always)]
    pub fn add_entries(
        &mut self,
        entries: impl ExactSizeIterator<Item = (Alias, BlockEntry)>,
        age: u8,
    ) -> bool {
        let bytes = entries.len() * Update::USUAL_BYTES;
        let has_room = age == 0 && bytes <= self.datagram_room() && self.spend(bytes);
        if has_room {
            self.snapshot.add_entries(entries);
        }
        has_room
    }

    /// False if it does not fit.
    #[inline(never)]
    pub fn add_update(&mut self, update: Update) -> bool {
        let size = update.size();
        let has_room =
            if size <= self.datagram_room() { self.spend(size) } else { self.start_datagram(size) };
        if has_room {
            self.snapshot.add(update);
            self.updated.push(update.alias.into());
        }
        has_room
    }

    /// Lets `fill` add to a block that is open for `alias`, up to the size that it is given.
    #[inline]
    pub fn extend_block<T>(
        &mut self,
        alias: usize,
        (age, entry_bytes): (u8, usize),
        fill: impl FnOnce(&mut BlockWriter, usize) -> T,
    ) -> T {
        if self.block.is_empty() || !self.block.open_aliases().contains(&alias) {
            self.close_block();
            self.block.restart(alias, age, entry_bytes);
        }
        let room = self.bytes_left.saturating_sub(self.reserved).min(self.datagram_room());
        let result = fill(&mut self.block, self.block_bytes + room);
        self.bytes_left -= self.block.size() - self.block_bytes;
        self.block_bytes = self.block.size();
        result
    }

    pub fn close_block(&mut self) {
        if self.block.is_empty() {
            return;
        }
        let before = self.snapshot.content_bytes();
        self.snapshot.add_block(&self.block);
        self.bytes_left += self.block_bytes - (self.snapshot.content_bytes() - before);
        self.updated.extend(self.block.aliases());
        self.block.clear();
        self.block_bytes = 0;
    }

    /// Adds each datagram to the outbox. `note` is given its length and the bodies that it lists.
    pub fn finish_datagrams(&mut self, client: ClientId, mut note: impl FnMut(usize, &[AliasSet])) {
        self.finish_datagram();
        for [bytes, sets] in self.datagrams.drain(..) {
            note(bytes.len(), &self.updated[sets]);
            self.outbox.add(client, Outgoing::Datagram(bytes));
        }
    }

    #[inline(always)]
    fn datagram_room(&self) -> usize {
        self.capacity - self.snapshot.content_bytes() - self.block_bytes
    }

    #[cold]
    fn start_datagram(&mut self, first_bytes: usize) -> bool {
        let fits = self.datagrams.len() + 1 < MAX_DATAGRAMS
            && self.spend(self.snapshot.header_bytes() + first_bytes);
        if fits {
            self.finish_datagram();
        }
        fits
    }

    fn finish_datagram(&mut self) {
        self.close_block();
        let number = self.first_number.saturating_add(self.datagrams.len() as u32);
        let first_byte = self.outbox.chunk.len();
        let first_set = self.datagrams.last().map_or(0, |[_, sets]| sets.end);
        self.snapshot.finish(number, &mut self.outbox.chunk);
        self.datagrams.push([first_byte..self.outbox.chunk.len(), first_set..self.updated.len()]);
    }

    #[inline]
    fn spend(&mut self, bytes: usize) -> bool {
        let fits = self.bytes_left >= self.reserved + bytes;
        if fits {
            self.bytes_left -= bytes;
        }
        fits
    }
}
