//! A subscriber's merged copy of the feeds that it takes.
//!
//! During a handoff two nodes publish one body, and their feeds come in any order. The mirror shows
//! the highest epoch, lets a handed-off body linger until its new node speaks, and remembers a
//! departed one for long enough to ignore its old node. So a handoff changes nothing that is seen.
//!
//! Its time is counted in its own rounds, so nothing runs out while its process stalls.

mod applying;

use std::collections::VecDeque;

use worldmesh_base::geometry::Point;
use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_base::sparse::Sparse;
use worldmesh_base::table::Lookup;
use worldmesh_base::time::Tick;
use worldmesh_protocol::Departure;
use worldmesh_protocol::fields::FieldSet;

use super::trails::Trails;
use super::{CellSize, Grid, PastPosition, Sighting, Slot};

/// How long a handed-off body, or a dead node's, is shown while no node publishes it. One that is in a
/// client's view stays until the gateway has found out what has become of it.
const LINGER_TICKS: u64 = 20;
/// How long a gateway waits for a handed-off body before it asks.
const OVERDUE_TICKS: u64 = 4;
/// How long a departed body's epoch is remembered.
const TOMBSTONE_TICKS: u64 = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Presence {
    Published,
    Lingering(Departure),
    Departed(Departure),
}

/// One body in a mirror. What views and watchers read of every body comes first, here and in the
/// sighting and its masks, and fits one cache line.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct MirroredBody {
    /// Changes whenever the pose does.
    pub revision: u32,
    /// That of its fields.
    pub fields_revision: u32,
    source: ProcessId,
    presence: Presence,
    /// The low bits of the tick at which it had its pose.
    pub posed_at: u16,
    pub sighting: Sighting,
    /// When it stops lingering, or is forgotten.
    until: Tick,
    pins: u32,
    is_listed: bool,
}

impl MirroredBody {
    /// Why the body is no longer shown, if it is not.
    #[inline]
    pub fn departure(&self) -> Option<Departure> {
        match self.presence {
            Presence::Departed(why) => Some(why),
            _ => None,
        }
    }

    /// By how many ticks its pose is older than `now`. That of a body which stands still does not age.
    #[inline(always)]
    pub fn age_at(&self, now: Tick) -> u8 {
        let age = (now.0 as u16).wrapping_sub(self.posed_at).cast_signed().clamp(0, u8::MAX.into());
        if self.sighting.pose.is_moving() { age as u8 } else { 0 }
    }

    /// Whether a node vouches for it just now.
    #[inline]
    pub fn is_published(&self) -> bool {
        self.presence == Presence::Published
    }
}

#[derive(Debug)]
pub struct Mirror {
    size: CellSize,
    is_for_views: bool,
    /// How often it has been settled.
    tick: Tick,
    grid: Grid,
    reflections: Vec<MirroredBody>,
    /// By slot, and apart from the reflections, which views walk at every tick.
    fields: Vec<Sparse<FieldSet>>,
    trails: Trails,
    slots: Lookup<EntityId, Slot>,
    /// By a mover's number, the slot that it was last found in. Another body may have it since.
    own_slots: Vec<Slot>,
    free: Vec<Slot>,
    lingering: Vec<Slot>,
    /// Kept only for views.
    changed: Vec<Slot>,
    /// The departed, each with when it may be forgotten, the earliest first.
    tombstones: VecDeque<(Tick, Slot)>,
}

impl Mirror {
    /// A gateway's. It takes each cell only from the nodes that may hold bodies there, so it waits a
    /// moment for a body that has teleported to be published by its next node.
    pub fn for_views(size: CellSize) -> Self {
        Self { is_for_views: true, ..Self::for_hooks(size, 0) }
    }

    /// A node's, in which a body must be gone in the same tick as on its own node. It remembers where
    /// bodies stood for `rewind_ticks`.
    pub fn for_hooks(size: CellSize, rewind_ticks: usize) -> Self {
        Self {
            size,
            is_for_views: false,
            tick: Tick(0),
            grid: Grid::new(size),
            reflections: Vec::new(),
            fields: Vec::new(),
            trails: Trails::new(rewind_ticks),
            slots: Lookup::default(),
            own_slots: Vec::new(),
            free: Vec::new(),
            lingering: Vec::new(),
            changed: Vec::new(),
            tombstones: VecDeque::new(),
        }
    }

    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    #[inline]
    pub fn at(&self, slot: Slot) -> &MirroredBody {
        &self.reflections[slot.index()]
    }

    /// In a gateway's mirror: the bodies of which anything has changed since [`Self::forget_changed`], some of them twice.
    pub fn changed(&self) -> &[Slot] {
        &self.changed
    }

    pub fn forget_changed(&mut self) {
        self.changed.clear();
    }

    /// The body's slot, if it is shown.
    pub fn slot_of(&self, id: EntityId) -> Option<Slot> {
        self.slots.get(&id).copied().filter(|&slot| self.at(slot).departure().is_none())
    }

    /// The body, if it is shown.
    pub fn find(&self, id: EntityId) -> Option<&Sighting> {
        Some(&self.at(self.slot_of(id)?).sighting)
    }

    pub fn has_despawned(&self, id: EntityId) -> bool {
        self.slots
            .get(&id)
            .is_some_and(|&slot| self.at(slot).departure() == Some(Departure::Despawned))
    }

    /// The node that publishes the body, or last did.
    pub fn source_of(&self, id: EntityId) -> Option<ProcessId> {
        Some(self.at(self.slot_of(id)?).source)
    }

    pub fn fields(&self, slot: Slot) -> &FieldSet {
        &self.fields[slot.index()]
    }

    /// Where the body stood at the end of `tick`, or where it arrived if that was later.
    pub fn point_at(&self, slot: Slot, tick: Tick) -> Point {
        self.trails.at(slot, tick).unwrap_or(self.at(slot).sighting.pose.point)
    }

    pub fn trail_of(&self, id: EntityId) -> &[PastPosition] {
        self.slot_of(id).map_or(&[], |slot| self.trails.of(slot))
    }

    /// The bodies shown, each with the node that publishes it.
    pub fn shown(&self) -> impl Iterator<Item = (ProcessId, &Sighting)> {
        let shown = self.reflections.iter().filter(|body| body.departure().is_none());
        shown.map(|body| (body.source, &body.sighting))
    }

    /// Keeps the slot for this body, even after it departs, until a matching [`Self::unpin`].
    pub fn pin(&mut self, slot: Slot) {
        self.reflections[slot.index()].pins += 1;
    }

    pub fn unpin(&mut self, slot: Slot) {
        self.reflections[slot.index()].pins -= 1;
    }

    /// Lets the bodies of dead nodes linger, in case they are restored in sight.
    pub fn forget_sources(&mut self, is_dead: impl Fn(ProcessId) -> bool) {
        for slot in (0..self.reflections.len() as u32).map(Slot) {
            if self.at(slot).presence == Presence::Published && is_dead(self.at(slot).source) {
                self.withdraw(slot, Presence::Lingering(Departure::Despawned), LINGER_TICKS);
            }
        }
    }

    /// The bodies that linger in some view, and that no node has published in good time.
    pub fn overdue(&self) -> impl Iterator<Item = &Sighting> {
        let lingering = self.lingering.iter().map(|&slot| self.at(slot));
        let is_overdue = |body: &&MirroredBody| {
            matches!(body.presence, Presence::Lingering(_))
                && body.until <= self.tick
                && body.pins > 0
        };
        lingering.filter(is_overdue).map(|body| &body.sighting)
    }

    /// Ends a body's lingering, unless it has been published since. `found` is where it is, if anywhere.
    pub fn give_up(&mut self, id: EntityId, found: Option<Sighting>) {
        let Some(slot) = self.slot_of(id).filter(|&slot| !self.at(slot).is_published()) else {
            return;
        };
        let known = &mut self.reflections[slot.index()].sighting;
        let why = match found {
            None => Departure::Despawned,
            Some(found) if found.pose.teleports != known.pose.teleports => Departure::Teleported,
            Some(found) => {
                known.pose = found.pose;
                Departure::OutOfRange
            }
        };
        self.withdraw(slot, Presence::Departed(why), TOMBSTONE_TICKS);
    }

    /// Call once a tick, when all readers are done: starts a new account of touched cells, and ends
    /// what has lingered long enough. No handed-off body is given up while a snapshot `is_awaited`.
    pub fn settle(&mut self, is_awaited: bool) {
        self.tick = self.tick + 1;
        self.grid.settle();
        let mut lingering = std::mem::take(&mut self.lingering);
        lingering.retain(|&slot| {
            let body = self.at(slot);
            if let Presence::Lingering(why) = body.presence {
                let is_missed = body.pins > 0 && why != Departure::Teleported
                    || is_awaited && why == Departure::OutOfRange;
                if self.tick < body.until || is_missed {
                    return true;
                }
                self.withdraw(slot, Presence::Departed(why), TOMBSTONE_TICKS);
            }
            self.reflections[slot.index()].is_listed = false;
            false
        });
        self.lingering = lingering;

        while let Some((until, slot)) =
            self.tombstones.pop_front_if(|(until, _)| *until <= self.tick)
        {
            let body = &self.reflections[slot.index()];
            match body.presence {
                Presence::Departed(_) if body.until != until => {}
                Presence::Departed(_) if body.pins > 0 => {
                    self.withdraw(slot, body.presence, TOMBSTONE_TICKS);
                }
                // One that departed twice in a tick is here twice.
                Presence::Departed(_) => self.free.extend(self.slots.remove(&body.sighting.id)),
                Presence::Published | Presence::Lingering(_) => {}
            }
        }
    }

    #[inline]
    fn note_change(&mut self, slot: Slot) {
        if self.is_for_views {
            self.changed.push(slot);
        }
    }

    fn withdraw(&mut self, slot: Slot, presence: Presence, ticks: u64) {
        self.note_change(slot);
        let body = &mut self.reflections[slot.index()];
        body.presence = presence;
        body.until = self.tick + ticks;
        if body.departure().is_some() {
            self.grid.remove(slot);
            self.tombstones.push_back((body.until, slot));
        } else if !std::mem::replace(&mut body.is_listed, true) {
            self.lingering.push(slot);
        }
    }
}

#[cfg(test)]
mod tests;
