//! What a node publishes each tick, and how a subscriber asks for it.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::{EntityId, Epoch, KindId};
use worldmesh_base::time::Tick;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::fields::Payload;

use crate::{Cell, CellRange, Masks, PastPosition};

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
pub struct AudibleEvent {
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
    /// The one that it has left.
    pub cell: Cell,
    pub epoch: Epoch,
    /// The body's count of teleports. Only a subscriber can tell whether it has teleported since
    /// that subscriber last saw it.
    pub teleports: u8,
    pub despawned: bool,
    /// Another node is about to publish the body, and its feed may come later than this one.
    pub handed_off: bool,
}

/// The net change in some cells over one tick. A body that changes cells is added to the one, and removed from
/// the other.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Diff {
    pub added: Vec<Sighting>,
    pub moved: Vec<Move>,
    pub removed: Vec<Removal>,
    pub fields: Vec<FieldChange>,
    pub events: Vec<AudibleEvent>,
}

impl Diff {
    pub fn changes(&self) -> usize {
        self.added.len() + self.moved.len() + self.removed.len() + self.fields.len()
    }

    pub fn is_empty(&self) -> bool {
        self.changes() + self.events.len() == 0
    }

    pub fn clear(&mut self) {
        self.added.clear();
        self.moved.clear();
        self.removed.clear();
        self.fields.clear();
        self.events.clear();
    }
}

/// One tick's diff for one subscriber. It is applied whole, so a body that changes cells is never
/// seen in neither.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Feed {
    pub tick: Tick,
    /// Set when this is the snapshot that answers the subscription with that serial.
    pub answers: Option<u64>,
    pub diff: Diff,
    /// In a snapshot for a node: the recent past of the bodies added, so that the node can rewind
    /// them as if it had always watched.
    pub trails: Vec<(EntityId, Vec<PastPosition>)>,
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
