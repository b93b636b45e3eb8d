//! What one client is known to have received, and the choice of what to send it next.
//!
//! Each tick the nearest bodies go first. Two cursors then go on from where they stopped: one walks
//! outwards through the cells to find bodies that should enter, and one laps the bodies already in
//! view. So a tick costs about what its budget holds however large the crowd, and no body starves.
//!
//! An update counts as received until the client's receipts, or their absence, say otherwise.

use std::collections::VecDeque;

use worldmesh_shared::aoi::{Cell, Departure, Mirror, Range, Slot};
use worldmesh_shared::geometry::{Point, squared};
use worldmesh_shared::id::EntityId;
use worldmesh_shared::message::OwnBody;
use worldmesh_shared::movement::Pose;
use worldmesh_shared::protocol::{
    Alias, Change, Changes, Placement, Quantum, Receipts, Snapshot, Update,
};
use worldmesh_shared::table::Table;
use worldmesh_shared::time::Tick;
use worldmesh_shared::world::World;

use crate::draft::Draft;

/// The bodies that are sent at every tick, budget allowing.
const NEAR_BODIES: usize = 48;
/// How many bodies each cursor may pass over in a tick without finding anything to send.
const SEARCH_STEPS: usize = 192;
const LAP_STEPS: usize = 512;
/// A datagram with no receipt after this many ticks is taken for lost.
const RECEIPT_TICKS: u64 = 40;
/// A client that has not confirmed this many ticks' changes gets no more until it does.
const MAX_UNCONFIRMED_CHANGES: usize = 40;

/// What all of a gateway's views share.
pub struct Optics {
    pub quantum: Quantum,
    world: World,
    bytes_per_tick: usize,
    /// Offsets to every cell that a view can touch, the nearest first.
    spiral: Vec<[i32; 2]>,
}

impl Optics {
    pub fn new(world: &World, bytes_per_second: u32) -> Self {
        let span = world.view.enter / world.cell_size.side() + 1;
        let mut spiral: Vec<_> =
            (-span..=span).flat_map(|y| (-span..=span).map(move |x| [x, y])).collect();
        let gap = |cells: i32| squared((cells.abs() - 1).max(0) * world.cell_size.side());
        spiral.retain(|&[x, y]| gap(x) + gap(y) <= squared(world.view.enter));
        spiral.sort_by_key(|[x, y]| x * x + y * y);
        // A hundredth is left unused, so that jitter in delivery does not take a second over budget.
        let bytes_per_tick = match bytes_per_second as usize {
            0 => usize::MAX / 2,
            bytes => bytes * 99 / 100 / usize::from(world.rate().hz),
        };
        Self {
            quantum: Quantum::for_cells(world.cell_size),
            world: world.clone(),
            bytes_per_tick,
            spiral,
        }
    }
}

/// A body in view.
struct Known {
    alias: Alias,
    /// The revision last sent, unless that was lost.
    sent: Option<u32>,
    teleports: u8,
    entered: Tick,
}

struct InFlight {
    number: u32,
    tick: Tick,
    slots: Vec<Slot>,
}

#[derive(Default)]
pub struct View {
    /// Each slot here is pinned in the mirror.
    known: Table<Slot, Known>,
    free_aliases: Vec<Alias>,
    /// Last tick's nearest, with their squared distances.
    near: Vec<(i64, Slot)>,
    near_radius: i32,
    /// A place in the spiral, and in that cell's markers.
    search_cursor: (usize, usize),
    lap_cursor: usize,
    own_teleports: u8,
    /// The radius that the client was last told of.
    radius: Option<i32>,
    datagrams_sent: u32,
    in_flight: VecDeque<InFlight>,
    unconfirmed_changes: VecDeque<Tick>,
}

/// One tick's bytes for one client.
pub struct Delivery {
    pub stream: Option<Vec<u8>>,
    pub datagrams: Vec<Vec<u8>>,
}

/// One view being filled in one tick.
struct Pass<'a> {
    optics: &'a Optics,
    mirror: &'a mut Mirror,
    player: EntityId,
    own: Pose,
    range: Range,
    tick: Tick,
    draft: Draft,
}

/// What came of considering one body.
#[derive(PartialEq, Eq)]
enum Outcome {
    Idle,
    Sent,
    Left,
    NoRoom,
}

impl View {
    pub fn note_receipts(&mut self, receipts: &Receipts) {
        while let Some(applied) =
            self.in_flight.front().and_then(|sent| receipts.fate_of(sent.number))
        {
            self.land_oldest(applied);
        }
        self.unconfirmed_changes.retain(|&tick| tick > receipts.changes);
    }

    fn land_oldest(&mut self, applied: bool) {
        let Some(InFlight { slots, .. }) = self.in_flight.pop_front().filter(|_| !applied) else {
            return;
        };
        for slot in slots {
            if let Some(known) = self.known.get_mut(&slot) {
                known.sent = None;
            }
        }
    }

    pub fn close(self, mirror: &mut Mirror) {
        self.known.into_keys().for_each(|slot| mirror.unpin(slot));
    }

    pub fn fill(
        &mut self,
        optics: &Optics,
        mirror: &mut Mirror,
        player: EntityId,
        own: &OwnBody,
        tick: Tick,
    ) -> Delivery {
        while self.in_flight.front().is_some_and(|sent| tick - sent.tick > RECEIPT_TICKS) {
            self.land_oldest(false);
        }
        if std::mem::replace(&mut self.own_teleports, own.pose.teleports) != own.pose.teleports {
            self.search_cursor = (0, 0);
        }
        let mut draft = Draft::new(
            optics.bytes_per_tick,
            self.unconfirmed_changes.len() < MAX_UNCONFIRMED_CHANGES,
        );
        if self.radius != own.view_radius && draft.open_changes() {
            self.radius = own.view_radius;
        }
        let range = optics.world.view.narrowed_to(self.radius);
        let mut pass = Pass { optics, mirror, player, own: own.pose, range, tick, draft };

        pass.draft.reserve_one_in(3);
        let has_seen_all = self.send_nearest(&mut pass);
        pass.draft.reserve_one_in(2);
        let has_more_to_enter = !has_seen_all && self.search(&mut pass) == Outcome::NoRoom;
        pass.draft.reserve_nothing();
        self.lap(&mut pass);
        if has_more_to_enter {
            self.search(&mut pass);
        }
        self.seal(pass.draft, own, tick)
    }

    /// Returns whether that covered every body within the view radius.
    fn send_nearest(&mut self, pass: &mut Pass<'_>) -> bool {
        let mut near = std::mem::take(&mut self.near);
        // Those who were nearest are the ones whose going would be noticed at once.
        for &(_, slot) in &near {
            let has_gone = pass.departure_of(slot).is_some();
            if let Some(index) = has_gone.then(|| self.known.get_index_of(&slot)).flatten() {
                self.refresh(pass, index);
            }
        }
        let is_everyone = self.find_nearest(pass, &mut near);
        let all_fit = near.iter().all(|&(_, slot)| {
            let outcome = match self.known.get_index_of(&slot) {
                Some(index) => self.refresh(pass, index),
                None => self.enter(pass, slot),
            };
            outcome != Outcome::NoRoom
        });
        self.near = near;
        is_everyone && all_fit
    }

    /// Starts from the radius that held enough bodies last tick, so that it scans few in a crowd.
    fn find_nearest(&mut self, pass: &Pass<'_>, near: &mut Vec<(i64, Slot)>) -> bool {
        let (widest, grid) = (pass.range.enter, pass.mirror.grid());
        let mut radius = self.near_radius.max(1 + widest / 64).min(widest);
        loop {
            near.clear();
            grid.scan(pass.own.space, pass.own.point, radius, |marker, distance| {
                near.push((distance, marker.slot))
            });
            if near.len() > NEAR_BODIES || radius == widest {
                break;
            }
            radius = (radius * 2).min(widest);
        }
        let is_everyone = near.len() <= NEAR_BODIES;
        if !is_everyone {
            let (_, &mut (beyond, _), _) = near.select_nth_unstable(NEAR_BODIES);
            radius = (beyond.isqrt() * 9 / 8) as i32;
            near.truncate(NEAR_BODIES);
        }
        near.sort_unstable();
        self.near_radius = radius;
        is_everyone
    }

    fn search(&mut self, pass: &mut Pass<'_>) -> Outcome {
        let (optics, mut steps) = (pass.optics, 0);
        let (home, limit) = (optics.world.cell_size.cell_of(&pass.own), squared(pass.range.enter));
        while let Some(&[x, y]) = optics.spiral.get(self.search_cursor.0) {
            let cell = Cell { x: home.x + x, y: home.y + y, ..home };
            let unsearched = pass.mirror.grid().markers_in(cell).iter().skip(self.search_cursor.1);
            let mut stranger = None;
            for marker in unsearched {
                if steps == SEARCH_STEPS {
                    return Outcome::Idle;
                }
                if marker.point.distance_squared(pass.own.point) <= limit {
                    if !self.known.contains_key(&marker.slot) {
                        stranger = Some(marker.slot);
                        break;
                    }
                    steps += 1;
                }
                self.search_cursor.1 += 1;
            }
            match stranger.map(|slot| self.enter(pass, slot)) {
                Some(Outcome::NoRoom) => return Outcome::NoRoom,
                Some(_) => self.search_cursor.1 += 1,
                None => self.search_cursor = (self.search_cursor.0 + 1, 0),
            }
        }
        self.search_cursor = (0, 0);
        Outcome::Idle
    }

    fn lap(&mut self, pass: &mut Pass<'_>) {
        let mut idle_steps = 0;
        for _ in 0..self.known.len() {
            if self.lap_cursor >= self.known.len() {
                self.lap_cursor = 0;
            }
            match self.refresh(pass, self.lap_cursor) {
                Outcome::NoRoom => return,
                Outcome::Idle if idle_steps == LAP_STEPS => return,
                Outcome::Idle => {
                    (idle_steps, self.lap_cursor) = (idle_steps + 1, self.lap_cursor + 1)
                }
                Outcome::Sent => self.lap_cursor += 1,
                // Another body has taken its place.
                Outcome::Left => {}
            }
        }
    }

    fn enter(&mut self, pass: &mut Pass<'_>, slot: Slot) -> Outcome {
        let body = pass.mirror.at(slot);
        if body.sighting.id == pass.player
            || self.known.len() == Alias::COUNT
            || !pass.draft.takes_changes()
        {
            return Outcome::Idle;
        }
        let alias = self.free_aliases.last().copied().unwrap_or(Alias(self.known.len() as u16));
        let (pose, sent) = (&body.sighting.pose, Some(body.revision));
        let update = Update { alias, placement: Placement::new(pose, pass.optics.quantum) };
        if !pass.draft.add_change(Change::Enter {
            id: body.sighting.id,
            kind: body.sighting.kind,
            update,
        }) {
            return Outcome::NoRoom;
        }
        self.free_aliases.pop();
        self.known
            .insert(slot, Known { alias, sent, teleports: pose.teleports, entered: pass.tick });
        pass.mirror.pin(slot);
        Outcome::Sent
    }

    #[inline]
    fn refresh(&mut self, pass: &mut Pass<'_>, index: usize) -> Outcome {
        let Some((&slot, known)) = self.known.get_index_mut(index) else { return Outcome::Idle };
        let (body, alias) = (pass.mirror.at(slot), known.alias);
        let pose = &body.sighting.pose;
        if let Some(why) = pass.departure_of(slot) {
            let has_teleported = why == Departure::OutOfRange && pose.teleports != known.teleports;
            let why = if has_teleported { Departure::Teleported } else { why };
            if !pass.draft.add_change(Change::Leave { alias, why }) {
                return if pass.draft.takes_changes() { Outcome::NoRoom } else { Outcome::Idle };
            }
            self.known.swap_remove_index(index);
            self.free_aliases.push(alias);
            pass.mirror.unpin(slot);
            return Outcome::Left;
        }
        // A datagram can overtake the stream, so an alias is used only once the client has it.
        let is_unconfirmed =
            self.unconfirmed_changes.front().is_some_and(|&oldest| oldest <= known.entered);
        if known.sent == Some(body.revision) || is_unconfirmed {
            return Outcome::Idle;
        }
        if !pass.draft.add_update(
            slot,
            Update { alias, placement: Placement::new(pose, pass.optics.quantum) },
        ) {
            return Outcome::NoRoom;
        }
        (known.sent, known.teleports) = (Some(body.revision), pose.teleports);
        Outcome::Sent
    }

    fn seal(&mut self, draft: Draft, own: &OwnBody, tick: Tick) -> Delivery {
        let OwnBody { tick: own_tick, pose: own_pose, inputs, .. } = *own;
        let stream = draft.changes.map(|changes| {
            self.unconfirmed_changes.push_back(tick);
            Changes { tick, anchor: own_pose.point, radius: self.radius, changes }.encode()
        });
        let datagrams = draft.datagrams.into_iter().map(|datagram| {
            self.datagrams_sent += 1;
            let number = self.datagrams_sent;
            self.in_flight.push_back(InFlight { number, tick, slots: datagram.slots });
            Snapshot { number, tick, own_tick, own_pose, inputs, updates: datagram.updates }
                .encode()
        });
        Delivery { stream, datagrams: datagrams.collect() }
    }
}

impl Pass<'_> {
    /// Why the body no longer belongs in this view, if it does not.
    #[inline]
    fn departure_of(&self, slot: Slot) -> Option<Departure> {
        let body = self.mirror.at(slot);
        let Pose { space, point, .. } = body.sighting.pose;
        let is_beyond = Point::distance_squared(point, self.own.point) > squared(self.range.leave);
        body.departure().or((is_beyond || space != self.own.space).then_some(Departure::OutOfRange))
    }
}
