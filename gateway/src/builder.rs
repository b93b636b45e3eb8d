//! What one client is sent in one tick, gathered within its byte budget.

use worldmesh_protocol::{Alias, Change, Changes, MAX_DATAGRAM_BYTES, SnapshotWriter, Update};

/// Enough for a full view, and few enough that a client's receipts cover them all.
const MAX_DATAGRAMS: usize = 48;

pub struct Datagram {
    pub snapshot: SnapshotWriter,
    pub aliases: Vec<Alias>,
}

impl Datagram {
    fn new(snapshot: SnapshotWriter) -> Self {
        Self { snapshot, aliases: Vec::with_capacity(MAX_DATAGRAM_BYTES / Update::USUAL_BYTES) }
    }
}

pub struct OutputBuilder {
    /// Present if the stream gets a message in this tick.
    pub changes: Option<Vec<Change>>,
    pub full_datagrams: Vec<Datagram>,
    /// There is always one: the client's own body is sent whatever the budget.
    pub datagram: Datagram,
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
    pub fn new(snapshot: SnapshotWriter, budget: usize, takes_changes: bool) -> Self {
        Self {
            changes: None,
            full_datagrams: Vec::new(),
            bytes_left: budget.saturating_sub(snapshot.header_bytes()),
            datagram: Datagram::new(snapshot),
            reserved: 0,
            takes_changes,
            changes_bytes: 0,
            bulk: budget.min(Changes::MAX_BYTES) / 8,
            may_overflow: true,
            overflows: false,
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
        self.takes_changes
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

    /// False if it does not fit.
    #[inline(always)]
    pub fn add_update(&mut self, update: Update) -> bool {
        let size = update.size();
        let has_room = if self.datagram.snapshot.has_room_for(size) {
            self.spend(size)
        } else {
            self.start_datagram(size)
        };
        if !has_room {
            return false;
        }
        self.datagram.snapshot.add(update);
        self.datagram.aliases.push(update.alias);
        true
    }

    #[cold]
    fn start_datagram(&mut self, first_bytes: usize) -> bool {
        let fits = self.full_datagrams.len() + 1 < MAX_DATAGRAMS
            && self.spend(self.datagram.snapshot.header_bytes() + first_bytes);
        if fits {
            let next = Datagram::new(self.datagram.snapshot.successor());
            self.full_datagrams.push(std::mem::replace(&mut self.datagram, next));
        }
        fits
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
