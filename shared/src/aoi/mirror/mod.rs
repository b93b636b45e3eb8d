//! A subscriber's merged copy of the feeds that it takes.
//!
//! During a handoff two nodes publish one body, and their feeds come in any order. The mirror shows
//! the highest epoch, lets a handed-off body linger until its new node speaks, and remembers a
//! departed one for long enough to ignore its old node. So a handoff changes nothing that is seen.

use rkyv::rancor;

use super::trails::Trails;
use super::{
    Cell, CellDiff, CellSize, Departure, Feed, Footprint, Grid, Happening, Move, Removal, Sighting,
    Slot,
};
use crate::fields::FieldSet;
use crate::geometry::Point;
use crate::id::{EntityId, ProcessId};
use crate::movement::Pose;
use crate::table::Table;
use crate::time::Tick;

/// How long a handed-off body, or a dead node's, is shown while no node publishes it.
const LINGER_TICKS: u64 = 20;
/// Most teleports end out of sight, and a body that has gone should not be seen for long.
const TELEPORT_LINGER_TICKS: u64 = 3;
/// How long a departed body's epoch is remembered.
const TOMBSTONE_TICKS: u64 = 20;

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
pub struct Reflection {
    /// Changes whenever the pose does.
    pub revision: u32,
    /// That of its fields.
    pub fields_revision: u32,
    source: ProcessId,
    presence: Presence,
    pub sighting: Sighting,
    /// When it stops lingering, or is forgotten.
    until: Tick,
    pins: u32,
    expiring: bool,
}

impl Reflection {
    /// Why the body is no longer shown, if it is not.
    #[inline]
    pub fn departure(&self) -> Option<Departure> {
        match self.presence {
            Presence::Departed(why) => Some(why),
            _ => None,
        }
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
    waits_for_teleports: bool,
    tick: Tick,
    grid: Grid,
    reflections: Vec<Reflection>,
    /// By slot, and apart from the reflections, which views walk at every tick.
    fields: Vec<FieldSet>,
    trails: Trails,
    slots: Table<EntityId, Slot>,
    free: Vec<Slot>,
    /// The slots that linger or have departed.
    expiring: Vec<Slot>,
}

impl Mirror {
    /// A gateway's. It takes each cell only from the nodes that may hold bodies there, so it waits a
    /// moment for a body that has teleported to be published by its next node.
    pub fn for_views(size: CellSize) -> Self {
        Self { waits_for_teleports: true, ..Self::for_hooks(size, 0) }
    }

    /// A node's, in which a body must be gone in the same tick as on its own node. It remembers where
    /// bodies stood for `rewind_ticks`.
    pub fn for_hooks(size: CellSize, rewind_ticks: usize) -> Self {
        Self {
            size,
            waits_for_teleports: false,
            tick: Tick(0),
            grid: Grid::new(size),
            reflections: Vec::new(),
            fields: Vec::new(),
            trails: Trails::new(rewind_ticks),
            slots: Table::default(),
            free: Vec::new(),
            expiring: Vec::new(),
        }
    }

    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    #[inline]
    pub fn at(&self, slot: Slot) -> &Reflection {
        &self.reflections[slot.index()]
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

    pub fn trail_of(&self, id: EntityId) -> &[Footprint] {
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

    /// Applies another process's feed, and returns the number of changes in it. Only a subscriber
    /// that has a use for what happened need give `happenings`.
    pub fn apply_feed(
        &mut self,
        source: ProcessId,
        feed: &Feed,
        mut happenings: Option<&mut Vec<Happening>>,
    ) -> Result<usize, rancor::Error> {
        let mut changes = 0;
        for diff in feed.cell_diffs() {
            let diff = diff?;
            let cell = rkyv::deserialize::<_, rancor::Error>(&diff.cell)?;
            for sighting in diff.added.iter() {
                self.add(source, feed.tick, rkyv::deserialize::<_, rancor::Error>(sighting)?);
            }
            for moved in diff.moved.iter() {
                self.shift(source, feed.tick, rkyv::deserialize::<_, rancor::Error>(moved)?);
            }
            for removal in diff.removed.iter() {
                self.remove(source, cell, rkyv::deserialize::<_, rancor::Error>(removal)?);
            }
            for change in diff.fields.iter() {
                self.merge(source, EntityId(change.id.0.into()), &change.packed);
            }
            if let Some(happenings) = &mut happenings {
                happenings.append(&mut rkyv::deserialize::<_, rancor::Error>(&diff.happenings)?);
            }
            changes += diff.added.len() + diff.moved.len() + diff.removed.len() + diff.fields.len();
        }
        for (id, trail) in &feed.trails {
            if let Some(slot) = self.published_by(source, *id) {
                trail.iter().for_each(|&footprint| self.trails.note(slot, footprint));
            }
        }
        Ok(changes)
    }

    /// Applies a diff that never had to be encoded: a node's own.
    pub fn apply_diff(&mut self, source: ProcessId, tick: Tick, diff: &CellDiff) {
        diff.added.iter().for_each(|&sighting| self.add(source, tick, sighting));
        diff.moved.iter().for_each(|&moved| self.shift(source, tick, moved));
        diff.removed.iter().for_each(|&removal| self.remove(source, diff.cell, removal));
        diff.fields.iter().for_each(|change| self.merge(source, change.id, &change.packed));
    }

    /// Lets the bodies of dead nodes linger, in case they are restored in sight.
    pub fn forget_sources(&mut self, is_dead: impl Fn(ProcessId) -> bool) {
        for slot in (0..self.reflections.len() as u32).map(Slot) {
            if self.at(slot).presence == Presence::Published && is_dead(self.at(slot).source) {
                self.withdraw(slot, Presence::Lingering(Departure::Despawned), LINGER_TICKS);
            }
        }
    }

    /// Call once a tick, when all readers are done: starts a new account of touched cells, and
    /// ends what has lingered long enough.
    pub fn settle(&mut self, tick: Tick) {
        self.tick = tick;
        self.grid.settle();
        let mut expiring = std::mem::take(&mut self.expiring);
        expiring.retain(|&slot| {
            let body = &mut self.reflections[slot.index()];
            match body.presence {
                Presence::Published => body.expiring = false,
                Presence::Lingering(why) if tick >= body.until => {
                    (body.presence, body.until) = (Presence::Departed(why), tick + TOMBSTONE_TICKS);
                    self.grid.remove(slot);
                }
                Presence::Departed(_) if tick >= body.until && body.pins == 0 => {
                    body.expiring = false;
                    self.slots.swap_remove(&body.sighting.id);
                    self.free.push(slot);
                }
                _ => {}
            }
            body.expiring
        });
        self.expiring = expiring;
    }

    fn add(&mut self, source: ProcessId, tick: Tick, sighting: Sighting) {
        let slot = self.slots.get(&sighting.id).copied();
        let slot = slot.unwrap_or_else(|| self.allocate(source, sighting));
        let body = &mut self.reflections[slot.index()];
        if sighting.epoch >= body.sighting.epoch {
            // One that changes cells may be removed from the old just before it is added to the new.
            let was_gone = body.departure().is_some() && body.until < self.tick + TOMBSTONE_TICKS;
            let before = body.sighting.pose;
            body.revision = body.revision.wrapping_add(u32::from(before != sighting.pose));
            (body.sighting, body.source, body.presence) = (sighting, source, Presence::Published);
            self.grid.place(slot, sighting.kind, &sighting.pose);
            match was_gone {
                true => self.trails.clear(slot),
                false => self.leave_footprint(slot, tick, &before),
            }
        }
    }

    fn allocate(&mut self, source: ProcessId, sighting: Sighting) -> Slot {
        let presence = Presence::Published;
        let (revision, fields_revision, until, pins, expiring) = Default::default();
        let body = Reflection {
            sighting,
            revision,
            fields_revision,
            source,
            presence,
            until,
            pins,
            expiring,
        };
        let slot = self.free.pop().unwrap_or(Slot(self.reflections.len() as u32));
        match self.reflections.get_mut(slot.index()) {
            Some(vacant) => (*vacant, self.fields[slot.index()]) = (body, FieldSet::default()),
            None => {
                self.reflections.push(body);
                self.fields.push(FieldSet::default());
            }
        }
        self.trails.clear(slot);
        self.slots.insert(sighting.id, slot);
        slot
    }

    #[inline]
    fn published_by(&self, source: ProcessId, id: EntityId) -> Option<Slot> {
        let slot = *self.slots.get(&id)?;
        (self.at(slot).source == source && self.at(slot).is_published()).then_some(slot)
    }

    fn shift(&mut self, source: ProcessId, tick: Tick, Move { id, pose }: Move) {
        let Some(slot) = self.published_by(source, id) else { return };
        let body = &mut self.reflections[slot.index()];
        let before = std::mem::replace(&mut body.sighting.pose, pose);
        body.revision = body.revision.wrapping_add(1);
        self.grid.place(slot, body.sighting.kind, &pose);
        self.leave_footprint(slot, tick, &before);
    }

    /// Nothing is rewound across a teleport.
    #[inline]
    fn leave_footprint(&mut self, slot: Slot, tick: Tick, before: &Pose) {
        let now = &self.reflections[slot.index()].sighting.pose;
        if now.teleports != before.teleports {
            self.trails.clear(slot);
        } else if now.point != before.point {
            self.trails.note_move(slot, tick, before.point);
        }
    }

    fn merge(&mut self, source: ProcessId, id: EntityId, packed: &[u8]) {
        let Some(slot) = self.published_by(source, id) else { return };
        self.fields[slot.index()].merge(packed);
        self.reflections[slot.index()].fields_revision = self.fields[slot.index()].revision();
    }

    fn remove(&mut self, source: ProcessId, cell: Cell, removal: Removal) {
        let Removal { id, epoch, teleports, despawned, handed_off } = removal;
        let Some(&slot) = self.slots.get(&id) else { return };
        let body = &mut self.reflections[slot.index()];
        // Within one epoch, a removal from another cell trails the add that superseded it.
        let is_current = epoch == body.sighting.epoch
            && body.presence == Presence::Published
            && self.size.cell_of(&body.sighting.pose) == cell;
        if !is_current && epoch <= body.sighting.epoch {
            return;
        }
        (body.sighting.epoch, body.source) = (epoch, source);
        let why = match despawned {
            true => Departure::Despawned,
            false if teleports != body.sighting.pose.teleports => Departure::Teleported,
            false => Departure::OutOfRange,
        };
        let may_linger = handed_off && (why != Departure::Teleported || self.waits_for_teleports);
        match why {
            _ if !may_linger || body.departure().is_some() => {
                self.withdraw(slot, Presence::Departed(why), TOMBSTONE_TICKS)
            }
            Departure::Teleported => {
                self.withdraw(slot, Presence::Lingering(why), TELEPORT_LINGER_TICKS)
            }
            _ => self.withdraw(slot, Presence::Lingering(why), LINGER_TICKS),
        }
    }

    fn withdraw(&mut self, slot: Slot, presence: Presence, ticks: u64) {
        let body = &mut self.reflections[slot.index()];
        (body.presence, body.until) = (presence, self.tick + ticks);
        if body.departure().is_some() {
            self.grid.remove(slot);
        }
        if !std::mem::replace(&mut body.expiring, true) {
            self.expiring.push(slot);
        }
    }
}

#[cfg(test)]
mod tests;
