//! What it costs to turn 10,000 bodies' moves into the diffs that their watchers' cells get, and to apply those.

use worldmesh::{EntityId, Point, Random, Rect};
use worldmesh_aoi::{CellSize, Diff, Mirror, Sighting};
use worldmesh_base::id::{EntityIdInternals, KindId, ProcessId};
use worldmesh_base::time::Tick;
use worldmesh_map::movement::Pose;
use worldmesh_node::{EntryIndex, Publisher};

use crate::{median, timed};

const BODIES: u64 = 10_000;

fn sightings(area: Rect) -> Vec<Sighting> {
    let mut random = Random::seeded(1);
    let sighting = |id| {
        let stride = random.direction() * 0.4 * 256.0;
        let pose = Pose {
            velocity: [stride.x as i16, stride.y as i16],
            ..Pose::at(random.point_in(area))
        };
        Sighting {
            pose,
            id: EntityId::derived([id]),
            kind: KindId(0),
            masks: <_>::default(),
            epoch: <_>::default(),
        }
    };
    (0..BODIES).map(sighting).collect()
}

/// As for a subscriber that takes every cell.
fn publish(publisher: &mut Publisher, bodies: &[Sighting], seats: &mut [EntryIndex]) -> Diff {
    for (&body, entry_index) in bodies.iter().zip(seats) {
        publisher.shift(body, entry_index);
    }
    publisher.flush();
    publisher.diff_where(|_| true)
}

pub fn run() {
    let size = CellSize::for_view_radius(75 * 256);
    let mut seats = vec![EntryIndex::default(); BODIES as usize];
    let mut diff = Diff::default();
    println!(
        "AOI, for {BODIES} moving bodies: making a tick's diffs, and applying them to a mirror"
    );
    for (name, side) in [("spread", 2000.0), ("crowded", 70.0)] {
        let mut bodies = sightings(Rect::from_units([0.0, 0.0, side, side]));
        let mut publisher = Publisher::new(size);
        let mut mirror = Mirror::for_views(size);
        let ticks = Vec::from_iter((0..200).map(|tick| {
            for Sighting { pose: Pose { point, velocity: [x, y], .. }, .. } in &mut bodies {
                let way = if tick / 20 % 2 == 0 { 1 } else { -1 };
                *point =
                    Point { x: point.x + way * i32::from(*x), y: point.y + way * i32::from(*y) };
            }
            let making = timed(|| diff = publish(&mut publisher, &bodies, &mut seats));
            let applying = timed(|| {
                mirror.settle(false);
                mirror.forget_changed();
                mirror.apply_diff(ProcessId(1), Tick(tick), &diff);
            });
            [making, applying]
        }));
        assert_eq!(mirror.shown().count() as u64, BODIES);
        let [making, applying] = [0, 1].map(|part| median(ticks.iter().map(|tick| tick[part])));
        println!("  {name}: {making:.2?} and {applying:.2?}");
    }
    let bodies = sightings(Rect::from_units([0.0, 0.0, 10.0, 10.0]));
    let mut publisher = Publisher::new(size);
    let add_all = |_| {
        let time = timed(|| {
            assert_eq!(publish(&mut publisher, &bodies, &mut seats).added.len(), bodies.len())
        });
        for body in bodies.iter() {
            publisher.remove(body.id, worldmesh::client::Departure::Despawned, false);
        }
        publisher.flush();
        time
    };
    println!("  all added to one cell: {:.2?}", median((0..50).map(add_all)));
}
