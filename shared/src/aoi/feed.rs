//! What a node publishes each tick, and how a subscriber asks for it.
//!
//! A cell's diff is encoded once, and its bytes are copied to everyone who subscribes to the cell.

use rkyv::rancor::{self, Source};
use rkyv::{Archive, Deserialize, Serialize};

use super::{Cell, CellRange, Footprint, Masks};
use crate::fields::Payload;
use crate::id::{EntityId, Epoch, KindId};
use crate::movement::Pose;
use crate::time::Tick;

/// All that others may know of a body, besides its fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[repr(C)]
pub struct Sighting {
    pub pose: Pose,
    pub id: EntityId,
    pub kind: KindId,
    pub masks: Masks,
    pub epoch: Epoch,
}

/// Fields that everyone may see, packed: all of them beside an add, and otherwise those that changed.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct FieldChange {
    pub id: EntityId,
    pub packed: Vec<u8>,
}

/// Something for the clients who could see its source.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Happening {
    pub source: Sighting,
    pub sound: Sound,
}

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Sound {
    Event(Payload),
    Speech(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Move {
    pub id: EntityId,
    pub pose: Pose,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Removal {
    pub id: EntityId,
    pub epoch: Epoch,
    /// The body's count of teleports. Only a subscriber can tell whether it has teleported since
    /// that subscriber last saw it.
    pub teleports: u8,
    pub despawned: bool,
    /// Another node is about to publish the body, and its feed may come later than this one.
    pub handed_off: bool,
}

/// Why a body is no longer seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Departure {
    /// It is too far away.
    OutOfRange,
    /// It has teleported away, or the viewer has gone to another space.
    Teleported,
    /// It has left the world.
    Despawned,
    /// The game's masks hide it.
    Hidden,
    /// The client has resumed on another connection, and its view starts afresh.
    Resumed,
}

/// The net change in one cell over one tick. A body is at most one of added, moved and removed.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct CellDiff {
    pub cell: Cell,
    pub added: Vec<Sighting>,
    pub moved: Vec<Move>,
    pub removed: Vec<Removal>,
    pub fields: Vec<FieldChange>,
    pub happenings: Vec<Happening>,
}

impl CellDiff {
    pub fn new(cell: Cell) -> Self {
        let (added, moved, removed, fields, happenings) = Default::default();
        Self { cell, added, moved, removed, fields, happenings }
    }

    /// Empties it for reuse, and keeps buffers for an ordinary cell. If it kept all, every diff that is reused would
    /// in time grow to the size of the fullest cell that there has ever been.
    pub fn clear(&mut self) {
        fn reset<T>(buffer: &mut Vec<T>, kept: usize) {
            buffer.clear();
            buffer.shrink_to(kept);
        }
        reset(&mut self.added, 4);
        reset(&mut self.moved, 32);
        reset(&mut self.removed, 4);
        reset(&mut self.fields, 4);
        reset(&mut self.happenings, 4);
    }

    /// Appends the diff to the `diffs` of a [`Feed`].
    pub fn encode_to(&self, diffs: &mut Vec<u8>) {
        crate::net::append_frame(self, diffs);
    }
}

/// One tick's diffs for one subscriber. It is applied whole, so a body that changes cells is never
/// seen in neither.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Feed {
    pub tick: Tick,
    /// Set when this is the snapshot that answers the subscription with that serial.
    pub answers: Option<u64>,
    /// Encoded [`CellDiff`]s, each behind its length.
    pub diffs: Vec<u8>,
    /// In a snapshot for a node: the recent past of the bodies added, so that the node can rewind
    /// them as if it had always watched.
    pub trails: Vec<(EntityId, Vec<Footprint>)>,
}

impl Feed {
    /// Validates each diff, and reads it in place.
    pub(super) fn cell_diffs(
        &self,
    ) -> impl Iterator<Item = Result<&ArchivedCellDiff, rancor::Error>> {
        let mut rest = self.diffs.as_slice();
        std::iter::from_fn(move || {
            let (length, tail) = std::mem::take(&mut rest).split_first_chunk()?;
            let Some((diff, tail)) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)
            else {
                let cut_short = std::io::Error::from(std::io::ErrorKind::UnexpectedEof);
                return Some(Err(rancor::Error::new(cut_short)));
            };
            rest = tail;
            Some(rkyv::access(diff))
        })
    }
}

/// A change to what the sender takes from one node. The answer adds every body in the cells that
/// are new, and removes every body in those given up.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Subscription {
    pub serial: u64,
    /// Replaces the ranges before. Nodes take their border zones this way.
    pub ranges: Vec<CellRange>,
    /// Single cells, on top of those taken before. Gateways follow their clients this way.
    pub add: Vec<Cell>,
    pub remove: Vec<Cell>,
}
