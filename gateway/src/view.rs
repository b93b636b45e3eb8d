//! What one client is known to have received, and the choice of what to send it next.
//!
//! Each tick the nearest bodies go first. Two cursors then go on from where they stopped: one walks
//! outwards through the cells to find bodies that should enter, and one laps the bodies already in
//! view. So a tick costs about what its budget holds however large the crowd, and no body starves.
//!
//! An update counts as received until the client's receipts, or their absence, say otherwise.

use worldmesh_shared::aoi::{Cell, Departure, Mirror, Range, Slot};
use worldmesh_shared::geometry::{squared, units};
use worldmesh_shared::id::EntityId;
use worldmesh_shared::message::OwnBody;
use worldmesh_shared::movement::Pose;
use worldmesh_shared::protocol::{
    Alias, Change, Changes, Placement, Quantum, Receipts, Snapshot, Update,
};
use worldmesh_shared::time::Tick;
use worldmesh_shared::world::World;

use crate::draft::Draft;
use crate::known::{Delivery, Known, KnownBodies};
use crate::ledger::Ledger;

/// The bodies that are sent at every tick, budget allowing.
const NEAR_BODIES: usize = 48;
/// How many bodies each cursor may pass over in a tick without finding anything to send.
const SEARCH_STEPS: usize = 256;
const LAP_STEPS: usize = 512;
/// Bodies that enter leave enough of the budget for a lap to take about this long.
const LAP_TICKS: usize = 30;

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
            0 => u32::MAX as usize,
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

#[derive(Default)]
pub struct View {
    /// Each slot here is pinned in the mirror.
    known: KnownBodies,
    ledger: Ledger,
    /// Last tick's nearest.
    near: Vec<Alias>,
    near_radius: i32,
    /// A place in the spiral, and in that cell's markers.
    search_cursor: (usize, usize),
    lap_cursor: usize,
    own_teleports: u8,
    /// The radius that the client was last told of.
    radius: Option<i32>,
}

/// One tick's bytes for one client.
pub struct Parcel {
    pub stream: Option<Vec<u8>>,
    pub datagrams: Vec<Vec<u8>>,
}

/// What the views of one tick are filled from, one after another.
pub struct Scene<'a> {
    pub optics: &'a Optics,
    pub mirror: &'a mut Mirror,
    pub tick: Tick,
    /// Room for a scan's results.
    pub found: Vec<(i64, Slot)>,
}

/// One view being filled in one tick.
struct Pass<'a> {
    optics: &'a Optics,
    mirror: &'a mut Mirror,
    player: EntityId,
    own: Pose,
    range: Range,
    draft: Draft,
}

/// What came of considering one body.
#[derive(PartialEq, Eq)]
enum Outcome {
    Idle,
    Sent,
    NoRoom,
}

impl View {
    pub fn note_receipts(&mut self, receipts: &Receipts) {
        self.ledger.note_receipts(receipts, &mut self.known);
    }

    pub fn close(self, mirror: &mut Mirror) {
        self.known.slots().for_each(|slot| mirror.unpin(slot));
    }

    pub fn fill(&mut self, scene: &mut Scene<'_>, player: EntityId, own: &OwnBody) -> Parcel {
        let Scene { optics, mirror, tick, found } = scene;
        self.ledger.write_off_overdue(*tick, &mut self.known);
        if std::mem::replace(&mut self.own_teleports, own.pose.teleports) != own.pose.teleports {
            self.search_cursor = (0, 0);
        }
        let mut draft = Draft::new(optics.bytes_per_tick, self.ledger.takes_changes());
        if self.radius != own.view_radius && draft.open_changes() {
            self.radius = own.view_radius;
        }
        let range = optics.world.view.narrowed_to(self.radius);
        let mut pass = Pass { optics, mirror, player, own: own.pose, range, draft };

        let for_a_lap = self.known.count() * Update::USUAL_BYTES / LAP_TICKS;
        pass.draft.reserve(pass.draft.bytes_left() / 3);
        let has_seen_all = self.send_nearest(&mut pass, found);
        pass.draft.reserve(for_a_lap.min(pass.draft.bytes_left() * 3 / 4));
        let has_more_to_enter = !has_seen_all && self.search(&mut pass) == Outcome::NoRoom;
        pass.draft.reserve(0);
        self.lap(&mut pass);
        if has_more_to_enter {
            self.search(&mut pass);
        }
        self.seal(pass.draft, own, *tick)
    }

    /// Returns whether that covered every body within the view radius.
    fn send_nearest(&mut self, pass: &mut Pass<'_>, found: &mut Vec<(i64, Slot)>) -> bool {
        // Those who were nearest are the ones whose going would be noticed at once.
        while let Some(alias) = self.near.pop() {
            if self
                .known
                .get_mut(alias)
                .is_some_and(|known| pass.departure_of(known.slot).is_some())
            {
                self.refresh(pass, alias);
            }
        }
        let is_everyone = self.find_nearest(pass, found);
        let all_fit = found.iter().all(|&(_, slot)| {
            let alias = self.known.alias_of(slot);
            self.near.extend(alias);
            let outcome = match alias {
                Some(alias) => self.refresh(pass, alias),
                None => self.enter(pass, slot),
            };
            outcome != Outcome::NoRoom
        });
        is_everyone && all_fit
    }

    /// Starts from the radius that held enough bodies last tick, so that it scans few in a crowd.
    fn find_nearest(&mut self, pass: &Pass<'_>, found: &mut Vec<(i64, Slot)>) -> bool {
        let widest = pass.range.enter;
        let mut radius = self.near_radius.max(1 + widest / 64).min(widest);
        loop {
            pass.mirror.grid().scan((pass.own.space, pass.own.point, radius), |_| true, found);
            if found.len() > NEAR_BODIES || radius == widest {
                break;
            }
            radius = (radius + radius / 2 + 1).min(widest);
        }
        let is_everyone = found.len() <= NEAR_BODIES;
        if !is_everyone {
            let (_, &mut (beyond, _), _) =
                found.select_nth_unstable_by_key(NEAR_BODIES, |&(distance, _)| distance);
            radius = (beyond.isqrt() * 9 / 8) as i32;
            found.truncate(NEAR_BODIES);
        }
        found.sort_unstable_by_key(|&(distance, _)| distance);
        self.near_radius = radius;
        is_everyone
    }

    fn search(&mut self, pass: &mut Pass<'_>) -> Outcome {
        let (optics, mut steps) = (pass.optics, 0);
        let (home, limit) = (optics.world.cell_size.cell_of(&pass.own), squared(pass.range.enter));
        while let Some(&[x, y]) = optics.spiral.get(self.search_cursor.0) {
            let cell = Cell { x: home.x + x, y: home.y + y, ..home };
            let mut stranger = None;
            for marker in pass.mirror.grid().markers_in(cell).skip(self.search_cursor.1) {
                if steps == SEARCH_STEPS {
                    return Outcome::Idle;
                }
                if self.known.alias_of(marker.slot).is_none()
                    && marker.point.distance_squared(pass.own.point) <= limit
                {
                    stranger = Some(marker.slot);
                    break;
                }
                (steps, self.search_cursor.1) = (steps + 1, self.search_cursor.1 + 1);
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
        let (bound, mut idle_steps) = (self.known.alias_bound(), 0);
        for _ in 0..bound {
            if self.lap_cursor >= bound {
                self.lap_cursor = 0;
            }
            let alias = Alias(self.lap_cursor as u16);
            if self.known.get_mut(alias).is_some() {
                match self.refresh(pass, alias) {
                    Outcome::NoRoom => return,
                    Outcome::Idle if idle_steps == LAP_STEPS => return,
                    Outcome::Idle => idle_steps += 1,
                    Outcome::Sent => {}
                }
            }
            self.lap_cursor += 1;
        }
    }

    fn enter(&mut self, pass: &mut Pass<'_>, slot: Slot) -> Outcome {
        let body = pass.mirror.at(slot);
        let may_enter = body.sighting.id != pass.player && pass.draft.takes_changes();
        let Some(alias) = self.known.next_alias().filter(|_| may_enter) else {
            return Outcome::Idle;
        };
        let update =
            Update { alias, placement: Placement::new(&body.sighting.pose, pass.optics.quantum) };
        if !pass.draft.add_change(Change::Enter {
            id: body.sighting.id,
            kind: body.sighting.kind,
            update,
        }) {
            return Outcome::NoRoom;
        }
        let (revision, teleports) = (body.revision, body.sighting.pose.teleports);
        self.known.insert(Known { slot, revision, teleports, delivery: Delivery::Entering });
        pass.mirror.pin(slot);
        Outcome::Sent
    }

    #[inline]
    fn refresh(&mut self, pass: &mut Pass<'_>, alias: Alias) -> Outcome {
        let Some(known) = self.known.get_mut(alias) else { return Outcome::Idle };
        if let Some(why) = pass.departure_of(known.slot) {
            let known = *known;
            return self.leave(pass, alias, known, why);
        }
        let body = pass.mirror.at(known.slot);
        let is_due = match known.delivery {
            Delivery::Entering => false,
            Delivery::Sent => known.revision != body.revision,
            Delivery::Lost => true,
        };
        if !is_due {
            return Outcome::Idle;
        }
        if !pass.draft.add_update(Update {
            alias,
            placement: Placement::new(&body.sighting.pose, pass.optics.quantum),
        }) {
            return Outcome::NoRoom;
        }
        (known.revision, known.teleports, known.delivery) =
            (body.revision, body.sighting.pose.teleports, Delivery::Sent);
        Outcome::Sent
    }

    fn leave(
        &mut self,
        pass: &mut Pass<'_>,
        alias: Alias,
        known: Known,
        why: Departure,
    ) -> Outcome {
        let pose = pass.mirror.at(known.slot).sighting.pose;
        let change = match why {
            Departure::OutOfRange if pose.teleports == known.teleports => {
                // No further than the edge of the view: the client is not to know what lies beyond.
                let way = pass
                    .own
                    .point
                    .offset_to(pose.point)
                    .clamp_length_max(units(pass.range.leave) as f32);
                let pose = Pose { point: pass.own.point.shifted(way), ..pose };
                Change::WalkOut(Update {
                    alias,
                    placement: Placement::new(&pose, pass.optics.quantum),
                })
            }
            Departure::Despawned => Change::Despawn(alias),
            _ => Change::TeleportOut(alias),
        };
        if !pass.draft.add_change(change) {
            return if pass.draft.takes_changes() { Outcome::NoRoom } else { Outcome::Idle };
        }
        if known.delivery == Delivery::Entering {
            self.ledger.forget_enter(alias);
        }
        self.known.remove(alias);
        pass.mirror.unpin(known.slot);
        Outcome::Sent
    }

    fn seal(&mut self, draft: Draft, own: &OwnBody, tick: Tick) -> Parcel {
        let OwnBody { tick: own_tick, pose: own_pose, inputs, .. } = *own;
        let stream = draft.changes.map(|changes| {
            self.ledger.note_changes(tick, changes.iter().filter_map(Change::entering).collect());
            Changes { tick, anchor: own_pose.point, radius: self.radius, changes }.encode()
        });
        let datagrams = draft.datagrams.into_iter().map(|updates| {
            let number = self.ledger.note_datagram(tick, &updates);
            Snapshot { number, tick, own_tick, own_pose, inputs, updates }.encode()
        });
        Parcel { stream, datagrams: datagrams.collect() }
    }
}

impl Pass<'_> {
    /// Why the body no longer belongs in this view, if it does not.
    #[inline]
    fn departure_of(&self, slot: Slot) -> Option<Departure> {
        let body = self.mirror.at(slot);
        let Pose { space, point, .. } = body.sighting.pose;
        let is_beyond = point.distance_squared(self.own.point) > squared(self.range.leave);
        body.departure().or((is_beyond || space != self.own.space).then_some(Departure::OutOfRange))
    }
}
