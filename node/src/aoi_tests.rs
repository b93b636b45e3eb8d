//! The whole path from a body to a watcher (publisher, subscription, encoded feed, mirror, sight)
//! against brute force.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use worldmesh_aoi::{Cell, CellSize, Mirror, Sighting, Subscription};
use worldmesh_base::geometry::{Point, Rect, grains, squared};
use worldmesh_base::id::{EntityId, Epoch, KindId, ProcessId, SpaceId};
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Tick;
use worldmesh_game::Watch;
use worldmesh_game::body_state::BodyState;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::{Departure, Range};

use crate::publisher::{EntryIndex, Publisher};
use crate::sight::WatchResult;
use crate::subscribers::Subscribers;

const SIZE: CellSize = CellSize { shift: 6 };
const NODE: ProcessId = ProcessId(1);
/// One subscriber takes everything, and the other takes what it is told to.
const ALL: ProcessId = ProcessId(2);
const SOME: ProcessId = ProcessId(3);
const BODIES: u64 = 24;

fn sighting(id: u64, point: Point) -> Sighting {
    Sighting {
        id: EntityId(id),
        kind: KindId((id % 3) as u16),
        epoch: Epoch::default(),
        pose: Pose::at(point),
        masks: Default::default(),
    }
}

#[derive(Debug, Clone)]
enum Act {
    Place(u64, [i32; 2]),
    Nudge(u64, [i32; 2]),
    Remove(u64),
    Narrow(u64, i32),
    TakeRange([i32; 2], i32),
    ToggleCell([i32; 2]),
}

/// Offsets from the world's origin, with many on the edges of cells.
fn offset() -> impl Strategy<Value = [i32; 2]> {
    let coordinate =
        || prop_oneof![-200..200, (-3..3, -1..=0).prop_map(|(cell, edge)| cell * 64 + edge)];
    [coordinate(), coordinate()]
}

fn act() -> impl Strategy<Value = Act> {
    prop_oneof![
        4 => (0..BODIES, offset()).prop_map(|(id, to)| Act::Place(id, to)),
        4 => (0..BODIES, [-9..9, -9..9]).prop_map(|(id, by)| Act::Nudge(id, by)),
        1 => (0..BODIES).prop_map(Act::Remove),
        1 => (0..BODIES, 0..150).prop_map(|(id, radius)| Act::Narrow(id, radius)),
        1 => (offset(), 0..150).prop_map(|(centre, radius)| Act::TakeRange(centre, radius)),
        2 => offset().prop_map(Act::ToggleCell),
    ]
}

struct Bench {
    origin: Point,
    truth: Table<u64, (BodyState, bool)>,
    publisher: Publisher,
    /// They outlast their bodies, and so come to point at others.
    entry_indices: Table<u64, EntryIndex>,
    subscribers: Subscribers,
    mirrors: Table<ProcessId, Mirror>,
    taken: Subscription,
    cells: Set<Cell>,
    tick: Tick,
}

impl Bench {
    fn new(origin: Point) -> Self {
        let mut bench = Self {
            origin,
            truth: Table::default(),
            publisher: Publisher::new(SIZE),
            entry_indices: Table::default(),
            subscribers: Subscribers::default(),
            mirrors: [ALL, SOME].into_iter().map(|id| (id, Mirror::for_hooks(SIZE, 0))).collect(),
            taken: Subscription::default(),
            cells: Set::default(),
            tick: Tick(0),
        };
        let everything = SIZE.cells_in(SpaceId(0), Rect::of(origin).grown(100_000));
        bench.subscribe(ALL, Subscription { ranges: vec![everything], ..Subscription::default() });
        bench
    }

    fn point(&self, [x, y]: [i32; 2]) -> Point {
        Point { x: self.origin.x + x, y: self.origin.y + y }
    }

    fn subscribe(&mut self, subscriber: ProcessId, subscription: Subscription) {
        let snapshot = self.subscribers.subscribe(
            subscriber,
            subscription,
            (&self.publisher, &self.mirrors[&ALL]),
            self.tick,
        );
        self.mirrors[&subscriber].apply_feed(NODE, &snapshot);
    }

    fn place(&mut self, id: u64, point: Point) {
        let Sighting { id: entity, kind, pose, .. } = sighting(id, point);
        let (state, has_changed) =
            self.truth.entry(id).or_insert((BodyState::new(entity, kind, pose, Tick(0)), true));
        state.pose = pose;
        *has_changed = true;
        self.publisher.shift(sighting(id, point), self.entry_indices.entry(id).or_default());
    }

    fn perform(&mut self, act: Act) {
        match act {
            Act::Place(id, to) => self.place(id, self.point(to)),
            Act::Nudge(id, [dx, dy]) => {
                if let Some(Point { x, y }) = self.truth.get(&id).map(|(state, _)| state.pose.point)
                {
                    self.place(id, Point { x: x + dx, y: y + dy });
                }
            }
            Act::Remove(id) => {
                self.truth.swap_remove(&id);
                self.publisher.remove(EntityId(id), Departure::Despawned, false);
            }
            Act::Narrow(id, radius) => {
                if let Some((state, has_changed)) = self.truth.get_mut(&id) {
                    state.settings.radii.watch = Some(radius);
                    *has_changed = true;
                }
            }
            Act::TakeRange(centre, radius) => {
                self.taken.ranges = vec![SIZE.cells_around(SpaceId(0), self.point(centre), radius)];
                self.subscribe(SOME, self.taken.clone());
            }
            Act::ToggleCell(at) => {
                let cell = SIZE.cell_of(&Pose::at(self.point(at)));
                let mut change = self.taken.clone();
                if self.cells.insert(cell) {
                    change.add.push(cell)
                } else {
                    change.remove.extend(self.cells.swap_take(&cell))
                }
                self.subscribe(SOME, change);
            }
        }
    }

    fn end_tick(&mut self) {
        self.tick = self.tick + 1;
        for mirror in self.mirrors.values_mut() {
            mirror.settle(false);
        }
        self.publisher.flush();
        self.subscribers.publish(&self.publisher, self.tick, |to, feed| {
            self.mirrors[&to].apply_feed(NODE, &feed)
        });
    }

    fn check_mirrors(&self) {
        let is_taken = |cell| {
            self.cells.contains(&cell) || self.taken.ranges.iter().any(|range| range.contains(cell))
        };
        for (&subscriber, mirror) in &self.mirrors {
            let bodies = self.truth.iter().map(|(&id, (state, _))| sighting(id, state.pose.point));
            let mut expected: Vec<_> = bodies
                .filter(|body| subscriber == ALL || is_taken(SIZE.cell_of(&body.pose)))
                .collect();
            let mut shown: Vec<_> = mirror.shown().map(|(_, body)| *body).collect();
            for bodies in [&mut expected, &mut shown] {
                bodies.sort_by_key(|body| body.id);
            }
            assert_eq!(shown, expected);
        }
    }

    fn check_watchers(&mut self) {
        let mut markers: Vec<_> =
            self.truth.iter().map(|(&id, (state, _))| sighting(id, state.pose.point)).collect();
        markers.sort_by_key(|marker| marker.id);
        let mut look = WatchResult::default();
        for (&id, (watcher, has_changed)) in &mut self.truth {
            let widest = Range { enter: 10 + 5 * id as i32, leave: 12 + 7 * id as i32 };
            let watch =
                Watch { range: widest, includes: |_| true, is_watched: vec![true, false, true] };
            let range = widest.narrowed_to(watcher.settings.radii.watch);
            let before = watcher.sight.clone();
            let is_seen = |marker: &&Sighting| {
                let radius = if before.contains(&marker.id) { range.leave } else { range.enter };
                let is_near =
                    marker.pose.point.distance_squared(watcher.pose.point) <= squared(radius);
                is_near && marker.id != watcher.id && marker.kind != KindId(1)
            };
            let expected: Vec<_> = markers.iter().filter(is_seen).map(|marker| marker.id).collect();

            look.take(watcher, std::mem::take(has_changed), &watch, &self.mirrors[&ALL]);
            let only_in = |these: &[EntityId], those: &[EntityId]| {
                Vec::from_iter(these.iter().copied().filter(|id| !those.contains(id)))
            };
            assert_eq!(watcher.sight, expected);
            assert_eq!(
                Vec::from_iter(look.entered.iter().map(|other| other.id)),
                only_in(&expected, &before)
            );
            assert_eq!(look.left, only_in(&before, &expected));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn mirrors_and_watchers_equal_brute_force(
        origin in prop::array::uniform2(prop_oneof![Just(0), Just(-777), Just(grains(f64::MAX)), Just(grains(f64::MIN))]),
        ticks in prop::collection::vec(prop::collection::vec(act(), 0..12), 1..60),
    ) {
        let mut bench = Bench::new(Point { x: origin[0], y: origin[1] });
        for acts in ticks {
            for act in acts { bench.perform(act);
}
            bench.end_tick();
            bench.check_mirrors();
            bench.check_watchers();
        }
    }
}

#[test]
fn what_is_undone_within_a_tick_is_never_published() {
    let mut publisher = Publisher::new(SIZE);
    let home = Point { x: 5, y: 5 };
    let away = Point { x: -900, y: 5 };
    publisher.place(sighting(1, home), false, &mut EntryIndex::default());
    publisher.flush();

    publisher.place(sighting(1, away), false, &mut EntryIndex::default());
    publisher.place(sighting(1, home), false, &mut EntryIndex::default());
    publisher.place(sighting(2, home), false, &mut EntryIndex::default());
    publisher.remove(EntityId(2), Departure::Despawned, false);
    publisher.flush();
    assert!(publisher.flushed().0.is_empty());
}

#[test]
fn many_bodies_in_one_cell_make_one_diff() {
    let mut publisher = Publisher::new(SIZE);
    for id in 0..1000 {
        publisher.place(
            sighting(id, Point { x: id as i32 % 64, y: 0 }),
            false,
            &mut EntryIndex::default(),
        );
    }
    publisher.flush();
    assert_eq!((publisher.flushed().0.added.len(), publisher.touched_cells()), (1000, 1));
}
