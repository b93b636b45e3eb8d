//! How feeds change a mirror.

use worldmesh_base::cache::prefetch;
use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_base::sparse::Sparse;
use worldmesh_base::time::Tick;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::Departure;

use super::{LINGER_TICKS, Mirror, MirroredBody, OVERDUE_TICKS, Presence, TOMBSTONE_TICKS};
use crate::{Diff, Feed, Removal, Sighting, Slot};

/// Most teleports end out of sight, and a body that has gone should not be seen for long.
const TELEPORT_LINGER_TICKS: u64 = 3;
/// Moves are applied so many at a time.
const PRELOADED: usize = 32;

impl Mirror {
    pub fn apply_feed(&mut self, source: ProcessId, feed: &Feed) {
        self.apply_diff(source, feed.tick, &feed.diff);
        for (id, trail) in &feed.trails {
            if let Some(slot) = self.published_by(source, *id) {
                for &position in trail.iter() {
                    self.trails.note(slot, position);
                }
            }
        }
    }

    pub fn apply_diff(&mut self, source: ProcessId, tick: Tick, diff: &Diff) {
        self.apply(source, tick, diff, |mirror, _, id| mirror.slots.get(&id).copied());
    }

    /// The same, for the mirror's own node. `movers` has a small number for each move. A body that
    /// comes with the number that it had before is not looked up.
    pub fn apply_own_diff(&mut self, own: ProcessId, tick: Tick, diff: &Diff, movers: &[u32]) {
        self.apply(own, tick, diff, |mirror, place, id| {
            if let Some(&later) = movers.get(place + PRELOADED)
                && let Some(&slot) = mirror.own_slots.get(later as usize)
            {
                prefetch(&mirror.at(slot).revision);
            }
            mirror.own_slot(movers[place] as usize, id)
        });
    }

    #[inline]
    fn own_slot(&mut self, number: usize, id: EntityId) -> Option<Slot> {
        if let Some(&slot) = self.own_slots.get(number)
            && self.at(slot).sighting.id == id
            && self.at(slot).is_published()
        {
            return Some(slot);
        }
        let slot = *self.slots.get(&id)?;
        self.own_slots.resize(self.own_slots.len().max(number + 1), slot);
        self.own_slots[number] = slot;
        Some(slot)
    }

    /// `find_slot` is given each move's place and its body.
    fn apply(
        &mut self,
        source: ProcessId,
        tick: Tick,
        diff: &Diff,
        find_slot: impl Fn(&mut Self, usize, EntityId) -> Option<Slot>,
    ) {
        for &sighting in &diff.added {
            self.add(source, tick, sighting);
        }
        for (chunk, moves) in diff.moved.chunks(PRELOADED).enumerate() {
            let mut slots = [None; PRELOADED];
            for (place, moved) in moves.iter().enumerate() {
                slots[place] = find_slot(self, chunk * PRELOADED + place, moved.id);
            }
            self.preload(&slots[..moves.len()]);
            for (moved, slot) in moves.iter().zip(slots) {
                self.shift(source, tick, slot, moved.pose);
            }
        }
        for &removal in &diff.removed {
            self.remove(source, removal);
        }
        for change in &diff.fields {
            self.merge(source, change.id, &change.packed);
        }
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
            body.sighting = sighting;
            body.posed_at = tick.0 as u16;
            body.source = source;
            body.presence = Presence::Published;
            self.grid.place(slot, sighting.kind, &sighting.pose);
            self.note_change(slot);
            if was_gone { self.trails.clear(slot) } else { self.note_position(slot, tick, &before) }
        }
    }

    fn allocate(&mut self, source: ProcessId, sighting: Sighting) -> Slot {
        let presence = Presence::Published;
        let (revision, fields_revision, until, pins, is_listed) = Default::default();
        let body = MirroredBody {
            sighting,
            revision,
            fields_revision,
            source,
            presence,
            posed_at: 0,
            until,
            pins,
            is_listed,
        };
        let slot = self.free.pop().unwrap_or(Slot(self.reflections.len() as u32));
        match self.reflections.get_mut(slot.index()) {
            Some(vacant) => (*vacant, self.fields[slot.index()]) = (body, Sparse::default()),
            None => {
                self.reflections.push(body);
                self.fields.push(Sparse::default());
            }
        }
        self.trails.clear(slot);
        self.slots.insert(sighting.id, slot);
        slot
    }

    #[inline]
    fn published_by(&self, source: ProcessId, id: EntityId) -> Option<Slot> {
        self.slots.get(&id).copied().filter(|&slot| self.is_published_by(source, slot))
    }

    #[inline]
    fn is_published_by(&self, source: ProcessId, slot: Slot) -> bool {
        self.at(slot).source == source && self.at(slot).is_published()
    }

    /// Brings what those bodies' moves write into the cache. Reads that depend on nothing wait for
    /// memory side by side, where each move's own would wait one after another.
    #[inline]
    fn preload(&self, slots: &[Option<Slot>]) {
        for &slot in slots.iter().flatten() {
            prefetch(&self.at(slot).revision);
            prefetch(self.trails.of(slot));
            self.grid.prefetch_list(slot);
        }
        for &slot in slots.iter().flatten() {
            self.grid.prefetch_marker(slot);
        }
    }

    #[inline]
    fn shift(&mut self, source: ProcessId, tick: Tick, slot: Option<Slot>, pose: Pose) {
        let Some(slot) = slot.filter(|&slot| self.is_published_by(source, slot)) else { return };
        let body = &mut self.reflections[slot.index()];
        let before = std::mem::replace(&mut body.sighting.pose, pose);
        body.revision = body.revision.wrapping_add(1);
        body.posed_at = tick.0 as u16;
        self.grid.place(slot, body.sighting.kind, &pose);
        self.note_change(slot);
        self.note_position(slot, tick, &before);
    }

    /// Nothing is rewound across a teleport.
    #[inline]
    fn note_position(&mut self, slot: Slot, tick: Tick, before: &Pose) {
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
        self.note_change(slot);
    }

    fn remove(&mut self, source: ProcessId, removal: Removal) {
        let Removal { id, cell, epoch, teleports, despawned, handed_off } = removal;
        let Some(&slot) = self.slots.get(&id) else { return };
        let body = &mut self.reflections[slot.index()];
        // Within one epoch, a removal from another cell trails the add that superseded it.
        let is_current = epoch == body.sighting.epoch
            && body.presence == Presence::Published
            && self.size.cell_of(&body.sighting.pose) == cell;
        if !is_current && epoch <= body.sighting.epoch {
            return;
        }
        body.sighting.epoch = epoch;
        body.source = source;
        let why = if despawned {
            Departure::Despawned
        } else if teleports != body.sighting.pose.teleports {
            Departure::Teleported
        } else {
            Departure::OutOfRange
        };
        let may_linger = handed_off && (why != Departure::Teleported || self.is_for_views);
        match why {
            _ if !may_linger || body.departure().is_some() => {
                self.withdraw(slot, Presence::Departed(why), TOMBSTONE_TICKS)
            }
            Departure::Teleported => {
                self.withdraw(slot, Presence::Lingering(why), TELEPORT_LINGER_TICKS)
            }
            _ if self.is_for_views && body.pins > 0 => {
                self.withdraw(slot, Presence::Lingering(why), OVERDUE_TICKS)
            }
            _ => self.withdraw(slot, Presence::Lingering(why), LINGER_TICKS),
        }
    }
}
