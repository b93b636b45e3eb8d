//! One record's fields, and the attempts that hold them or wait for them.
//!
//! Several attempts hold it at once only if they have one leader, and all but the last are prepared. That leader
//! commits them in order, on one connection.

use std::collections::VecDeque;

use worldmesh_base::id::{AttemptId, ProcessId};
use worldmesh_cluster::message::{RecordChange, RecordOutcome, RecordSnapshot};
use worldmesh_cluster::watch::WatchedChanges;

/// Attempts that wait for one record. Further ones fail.
const MAX_WAITING: usize = 4096;
/// Enough for a whole group at the store, and the next.
const MAX_HOLDERS: usize = 2048;
/// Each holder has a copy of the record.
const MAX_COPIED_BYTES: usize = 32 << 20;

/// An attempt, and the object server that leads it.
pub type Claim = (ProcessId, AttemptId);

struct Holder {
    claim: Claim,
    is_prepared: bool,
    change: Option<RecordChange>,
}

#[derive(Default)]
pub struct Lock {
    /// As it was last committed.
    snapshot: Option<RecordSnapshot>,
    pub is_loading: bool,
    holders: VecDeque<Holder>,
    waiting: VecDeque<Claim>,
    /// So many at the head of `waiting` were there when its holders' leader got its turn. That leader's own among
    /// them may pass the others'.
    early_comers: usize,
    /// A holder has failed, so what the others have made of the record is void.
    is_void: bool,
}

impl Lock {
    pub fn snapshot(&self) -> Option<&RecordSnapshot> {
        self.snapshot.as_ref()
    }

    pub fn snapshot_mut(&mut self) -> &mut Option<RecordSnapshot> {
        &mut self.snapshot
    }

    pub fn is_free(&self) -> bool {
        self.holders.is_empty() && self.waiting.is_empty() && !self.is_loading
    }

    pub fn is_awaited(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Whether only the store has the record's fields, and nothing is under way that could change them.
    pub fn is_unloaded(&self) -> bool {
        self.snapshot.is_none() && self.holders.is_empty() && !self.is_loading
    }

    pub fn claims(&self) -> impl Iterator<Item = Claim> {
        self.waiting.iter().copied().chain(self.holders.iter().map(|holder| holder.claim))
    }

    /// Takes the last owner's copy, with the fields that are not stored.
    pub fn inherit(&mut self, snapshot: Option<RecordSnapshot>) {
        if self.is_free() && self.snapshot.is_none() {
            self.snapshot = snapshot;
        }
    }

    /// False if too many wait.
    pub fn wait(&mut self, claim: Claim) -> bool {
        let has_room = self.waiting.len() < MAX_WAITING;
        self.waiting.extend(has_room.then_some(claim));
        has_room
    }

    pub fn take_waiting(&mut self) -> VecDeque<Claim> {
        std::mem::take(&mut self.waiting)
    }

    /// Returns its fields, unless a holder may change them.
    pub fn give_up(&mut self) -> Option<RecordSnapshot> {
        let is_current = std::mem::take(&mut self.holders).is_empty();
        self.snapshot.take().filter(|_| is_current)
    }

    /// The next holder, what it gets, and the attempt that it follows.
    pub fn pass_on(&mut self) -> Option<(Claim, RecordSnapshot, Option<AttemptId>)> {
        let stored = self.snapshot.as_ref().filter(|_| !self.is_loading)?;
        let follows = self.holders.back().map(|last| last.claim.1);
        let prepared = self.holders.iter().rev().find_map(|holder| holder.change.as_ref());
        let latest = prepared.map_or(stored, |change| &change.snapshot);
        let copied_bytes = self.holders.len() * latest.content.size();
        let has_room = self.holders.len() < MAX_HOLDERS && copied_bytes < MAX_COPIED_BYTES;
        let place = match self.holders.back() {
            None => {
                self.is_void = false;
                self.early_comers = self.waiting.len();
                0
            }
            Some(last) if last.is_prepared && !self.is_void && has_room => {
                let mut eligible = self.waiting.iter().take(self.early_comers.max(1));
                eligible.position(|&(leader, _)| leader == last.claim.0)?
            }
            Some(_) => return None,
        };
        let claim = self.waiting.remove(place)?;
        self.early_comers = self.early_comers.saturating_sub(1);
        let snapshot = latest.clone();
        self.holders.push_back(Holder { claim, is_prepared: false, change: None });
        Some((claim, snapshot, follows))
    }

    pub fn note_prepared(&mut self, claim: Claim, change: Option<RecordChange>) {
        if let Some(holder) = self.holders.back_mut().filter(|holder| holder.claim == claim) {
            *holder = Holder { claim, is_prepared: true, change };
        }
    }

    /// If that has changed the record, returns its revision before, and what its watchers are to be told.
    pub fn unlock(&mut self, claim: Claim, after: RecordOutcome) -> Option<(u64, WatchedChanges)> {
        let Some(place) = self.holders.iter().position(|holder| holder.claim == claim) else {
            self.waiting.retain(|&waiting| waiting != claim);
            return None;
        };
        match (after, self.holders.remove(place)?.change) {
            (RecordOutcome::AsPrepared, Some(RecordChange { snapshot, watched })) => {
                let revision = snapshot.revision;
                let before = self.snapshot.replace(snapshot);
                return Some((before.map_or(revision, |before| before.revision), watched));
            }
            (RecordOutcome::Unknown, _) => {
                self.snapshot = None;
                self.is_void = true;
            }
            (_, change) => self.is_void |= change.is_some(),
        }
        None
    }
}
