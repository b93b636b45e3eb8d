//! What one client is sent in one tick, gathered within its byte budget.

use worldmesh_shared::protocol::{Change, Changes, MAX_DATAGRAM_BYTES, Snapshot, Update};

/// Enough for a full view, and few enough that a client's receipts cover them all.
const MAX_DATAGRAMS: usize = 48;

pub struct Draft {
    /// Present if the stream gets a message in this tick.
    pub changes: Option<Vec<Change>>,
    /// Never empty: the client's own body is sent whatever the budget.
    pub datagrams: Vec<Vec<Update>>,
    room_in_datagram: usize,
    bytes_left: usize,
    /// What the present phase must leave for those after it.
    reserved: usize,
    takes_changes: bool,
}

impl Draft {
    pub fn new(budget: usize, takes_changes: bool) -> Self {
        Self {
            changes: None,
            datagrams: vec![Vec::with_capacity(MAX_DATAGRAM_BYTES / Update::USUAL_BYTES)],
            room_in_datagram: MAX_DATAGRAM_BYTES - Snapshot::HEADER_BYTES,
            bytes_left: budget.saturating_sub(Snapshot::HEADER_BYTES),
            reserved: 0,
            takes_changes,
        }
    }

    pub fn bytes_left(&self) -> usize {
        self.bytes_left
    }

    /// Holds `bytes` back, until the next call.
    pub fn reserve(&mut self, bytes: usize) {
        self.reserved = bytes;
    }

    pub fn takes_changes(&self) -> bool {
        self.takes_changes && self.changes.as_ref().map_or(0, Vec::len) < Changes::MAX_CHANGES
    }

    /// Has a stream message sent even if no one enters or leaves. False if it does not fit.
    pub fn open_changes(&mut self) -> bool {
        self.put_changes(None)
    }

    /// False if it does not fit.
    pub fn add_change(&mut self, change: Change) -> bool {
        self.put_changes(Some(change))
    }

    fn put_changes(&mut self, change: Option<Change>) -> bool {
        let header = if self.changes.is_none() { Changes::HEADER_BYTES } else { 0 };
        let fits =
            self.takes_changes() && self.spend(header + change.map_or(0, |change| change.size()));
        if fits {
            self.changes.get_or_insert_default().extend(change);
        }
        fits
    }

    /// False if it does not fit.
    #[inline]
    pub fn add_update(&mut self, update: Update) -> bool {
        let size = update.size();
        if size > self.room_in_datagram {
            if self.datagrams.len() == MAX_DATAGRAMS || !self.spend(Snapshot::HEADER_BYTES + size) {
                return false;
            }
            self.datagrams.push(Vec::with_capacity(MAX_DATAGRAM_BYTES / Update::USUAL_BYTES));
            self.room_in_datagram = MAX_DATAGRAM_BYTES - Snapshot::HEADER_BYTES;
        } else if !self.spend(size) {
            return false;
        }
        self.room_in_datagram -= size;
        let last = self.datagrams.len() - 1;
        self.datagrams[last].push(update);
        true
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
