//! Where the bodies in a mirror stood a few ticks ago.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::geometry::Point;
use worldmesh_base::time::Tick;

use crate::Slot;

/// In that tick, a body left that point.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct PastPosition {
    tick: Tick,
    left: Point,
}

/// A ring of past positions for each slot, one for each of the last `depth` ticks.
#[derive(Debug)]
pub(super) struct Trails {
    depth: usize,
    positions: Vec<PastPosition>,
}

impl Trails {
    pub fn new(depth: usize) -> Self {
        Self { depth, positions: Vec::new() }
    }

    #[inline]
    pub fn of(&self, slot: Slot) -> &[PastPosition] {
        &self.positions[slot.index() * self.depth..][..self.depth]
    }

    pub fn clear(&mut self, slot: Slot) {
        let end = (slot.index() + 1) * self.depth;
        self.positions.resize(self.positions.len().max(end), PastPosition::default());
        self.positions[end - self.depth..end].fill(PastPosition::default());
    }

    #[inline]
    pub fn note_move(&mut self, slot: Slot, tick: Tick, left: Point) {
        self.note(slot, PastPosition { tick, left });
    }

    #[inline]
    pub fn note(&mut self, slot: Slot, position: PastPosition) {
        if let Some(place) = (position.tick.0 as usize).checked_rem(self.depth) {
            let known = &mut self.positions[slot.index() * self.depth + place];
            *known = if known.tick < position.tick { position } else { *known };
        }
    }

    /// Where the body stood at the end of `tick`, if it has moved since.
    pub fn at(&self, slot: Slot, tick: Tick) -> Option<Point> {
        let later = self.of(slot).iter().filter(|position| position.tick > tick);
        later.min_by_key(|position| position.tick).map(|position| position.left)
    }
}
