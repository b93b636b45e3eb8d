//! A subscriber's merged copy of the feeds that it takes.
//!
//! During a handoff two nodes publish one body, and their feeds come in any order. The mirror shows
//! the highest epoch, lets a handed-off body linger until its new node speaks, and remembers a
//! departed one for long enough to ignore its old node. So a handoff changes nothing that is seen.

use rkyv::rancor;

use super::{Cell, CellDiff, CellSize, Departure, Feed, Grid, Move, Removal, Sighting, Slot};
use crate::id::{EntityId, ProcessId};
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
    Lingering { why: Departure, until: Tick },
    Departed { why: Departure, until: Tick },
}

/// One body in a mirror.
#[derive(Debug)]
pub struct Reflection {
    pub sighting: Sighting,
    /// Changes whenever the pose does.
    pub revision: u32,
    source: ProcessId,
    presence: Presence,
    pins: u32,
    expiring: bool,
}

impl Reflection {
    /// Why the body is no longer shown, if it is not.
    #[inline]
    pub fn departure(&self) -> Option<Departure> {
        match self.presence {
            Presence::Departed { why, .. } => Some(why),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Mirror {
    size: CellSize,
    tick: Tick,
    grid: Grid,
    reflections: Vec<Reflection>,
    slots: Table<EntityId, Slot>,
    free: Vec<Slot>,
    /// The slots that linger or have departed.
    expiring: Vec<Slot>,
}

impl Mirror {
    pub fn new(size: CellSize) -> Self {
        Self {
            size,
            tick: Tick(0),
            grid: Grid::new(size),
            reflections: Vec::new(),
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

    /// The body, if it is shown.
    pub fn find(&self, id: EntityId) -> Option<&Sighting> {
        let reflection = self.at(*self.slots.get(&id)?);
        reflection.departure().is_none().then_some(&reflection.sighting)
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

    /// Applies another process's feed, and returns the number of changes in it.
    pub fn apply_feed(&mut self, source: ProcessId, feed: &Feed) -> Result<usize, rancor::Error> {
        let mut changes = 0;
        for diff in feed.cell_diffs() {
            let diff = diff?;
            let cell = rkyv::deserialize::<_, rancor::Error>(&diff.cell)?;
            for sighting in diff.added.iter() {
                self.add(source, rkyv::deserialize::<_, rancor::Error>(sighting)?);
            }
            for moved in diff.moved.iter() {
                self.shift(source, rkyv::deserialize::<_, rancor::Error>(moved)?);
            }
            for removal in diff.removed.iter() {
                self.remove(source, cell, rkyv::deserialize::<_, rancor::Error>(removal)?);
            }
            changes += diff.added.len() + diff.moved.len() + diff.removed.len();
        }
        Ok(changes)
    }

    /// Applies a diff that never had to be encoded: a node's own.
    pub fn apply_diff(&mut self, source: ProcessId, diff: &CellDiff) {
        diff.added.iter().for_each(|&sighting| self.add(source, sighting));
        diff.moved.iter().for_each(|&moved| self.shift(source, moved));
        diff.removed.iter().for_each(|&removal| self.remove(source, diff.cell, removal));
    }

    /// Lets the bodies of dead nodes linger, in case they are restored in sight.
    pub fn forget_sources(&mut self, is_dead: impl Fn(ProcessId) -> bool) {
        let until = self.tick + LINGER_TICKS;
        for slot in (0..self.reflections.len() as u32).map(Slot) {
            if self.at(slot).presence == Presence::Published && is_dead(self.at(slot).source) {
                self.withdraw(slot, Presence::Lingering { why: Departure::Despawned, until });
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
                Presence::Lingering { why, until } if tick >= until => {
                    body.presence = Presence::Departed { why, until: tick + TOMBSTONE_TICKS };
                    self.grid.remove(slot);
                }
                Presence::Departed { until, .. } if tick >= until && body.pins == 0 => {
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

    fn add(&mut self, source: ProcessId, sighting: Sighting) {
        let slot = self.slots.get(&sighting.id).copied();
        let slot = slot.unwrap_or_else(|| self.allocate(source, sighting));
        let body = &mut self.reflections[slot.index()];
        if sighting.epoch >= body.sighting.epoch {
            body.revision =
                body.revision.wrapping_add(u32::from(body.sighting.pose != sighting.pose));
            (body.sighting, body.source, body.presence) = (sighting, source, Presence::Published);
            self.grid.place(slot, sighting.kind, &sighting.pose);
        }
    }

    fn allocate(&mut self, source: ProcessId, sighting: Sighting) -> Slot {
        let presence = Presence::Published;
        let body = Reflection { sighting, revision: 0, source, presence, pins: 0, expiring: false };
        let slot = self.free.pop().unwrap_or(Slot(self.reflections.len() as u32));
        match self.reflections.get_mut(slot.index()) {
            Some(vacant) => *vacant = body,
            None => self.reflections.push(body),
        }
        self.slots.insert(sighting.id, slot);
        slot
    }

    fn shift(&mut self, source: ProcessId, Move { id, pose }: Move) {
        let Some(&slot) = self.slots.get(&id) else { return };
        let body = &mut self.reflections[slot.index()];
        if body.source == source && body.presence == Presence::Published {
            body.sighting.pose = pose;
            body.revision = body.revision.wrapping_add(1);
            self.grid.place(slot, body.sighting.kind, &pose);
        }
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
        let presence = match why {
            _ if !handed_off || body.departure().is_some() => {
                Presence::Departed { why, until: self.tick + TOMBSTONE_TICKS }
            }
            Departure::Teleported => {
                Presence::Lingering { why, until: self.tick + TELEPORT_LINGER_TICKS }
            }
            _ => Presence::Lingering { why, until: self.tick + LINGER_TICKS },
        };
        self.withdraw(slot, presence);
    }

    fn withdraw(&mut self, slot: Slot, presence: Presence) {
        let body = &mut self.reflections[slot.index()];
        body.presence = presence;
        if body.departure().is_some() {
            self.grid.remove(slot);
        }
        if !std::mem::replace(&mut body.expiring, true) {
            self.expiring.push(slot);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Point;
    use crate::id::{Epoch, KindId, Term};
    use crate::movement::Pose;

    const SIZE: CellSize = CellSize { shift: 8 };
    const BODY: EntityId = EntityId(7);
    const OLD: ProcessId = ProcessId(1);
    const NEW: ProcessId = ProcessId(2);

    fn pose(x: i32) -> Pose {
        Pose::at(Point { x, y: 0 })
    }

    /// Each node holds the body under an epoch of its own number.
    fn epoch(node: ProcessId) -> Epoch {
        Epoch { term: Term(1), counter: node.0.into() }
    }

    fn added(node: ProcessId, x: i32) -> (ProcessId, CellDiff) {
        let added = vec![Sighting { id: BODY, kind: KindId(0), epoch: epoch(node), pose: pose(x) }];
        (node, CellDiff { added, ..CellDiff::new(SIZE.cell_of(&pose(x))) })
    }

    fn removed(node: ProcessId, x: i32, why: Departure, handed_off: bool) -> (ProcessId, CellDiff) {
        let (teleports, despawned) =
            ((why == Departure::Teleported).into(), why == Departure::Despawned);
        let removed =
            vec![Removal { id: BODY, epoch: epoch(node), teleports, despawned, handed_off }];
        (node, CellDiff { removed, ..CellDiff::new(SIZE.cell_of(&pose(x))) })
    }

    /// Where the body is shown after each diff, with a tick between them.
    fn shown_after(
        mirror: &mut Mirror,
        diffs: impl IntoIterator<Item = (ProcessId, CellDiff)>,
    ) -> Vec<Option<i32>> {
        let apply = |(node, diff)| {
            mirror.apply_diff(node, &diff);
            mirror.settle(mirror.tick + 1);
            mirror.find(BODY).map(|body| body.pose.point.x)
        };
        diffs.into_iter().map(apply).collect()
    }

    #[test]
    fn a_handoff_shows_no_gap_and_no_step_back_whichever_feed_comes_first() {
        let let_go = || removed(OLD, 10, Departure::OutOfRange, true);
        let old_first = [added(OLD, 10), let_go(), added(NEW, 300)];
        assert_eq!(shown_after(&mut Mirror::new(SIZE), old_first), [10, 10, 300].map(Some));
        let new_first = [added(NEW, 300), added(OLD, 10), let_go()];
        assert_eq!(shown_after(&mut Mirror::new(SIZE), new_first), [300; 3].map(Some));
    }

    #[test]
    fn an_old_node_cannot_bring_back_a_body_that_has_despawned() {
        let diffs = [added(OLD, 10), removed(NEW, 10, Departure::Despawned, false), added(OLD, 11)];
        assert_eq!(shown_after(&mut Mirror::new(SIZE), diffs), [Some(10), None, None]);
    }

    #[test]
    fn a_body_that_teleports_and_then_walks_out_of_a_distant_cell_has_teleported() {
        let mut mirror = Mirror::new(SIZE);
        let diffs = [
            added(OLD, 10),
            removed(OLD, 10, Departure::Teleported, true),
            removed(NEW, 9000, Departure::Teleported, false),
        ];
        shown_after(&mut mirror, diffs);
        assert_eq!(mirror.at(Slot(0)).departure(), Some(Departure::Teleported));
    }

    #[test]
    fn a_body_that_no_node_takes_up_is_forgotten_in_time() {
        for has_died in [false, true] {
            let mut mirror = Mirror::new(SIZE);
            shown_after(&mut mirror, [added(OLD, 10)]);
            match has_died {
                true => mirror.forget_sources(|node| node == OLD),
                false => {
                    _ = shown_after(&mut mirror, [removed(OLD, 10, Departure::OutOfRange, true)])
                }
            }
            assert!(mirror.find(BODY).is_some());
            (2..=2 + LINGER_TICKS + TOMBSTONE_TICKS).for_each(|tick| mirror.settle(Tick(tick)));
            assert!(mirror.slots.is_empty() && mirror.expiring.is_empty());
        }
    }
}
