//! The planner's time for 256 nodes, whose million bodies lie unevenly.

use worldmesh::{Point, Random, Rect};
use worldmesh_base::id::{ProcessId, SpaceId};
use worldmesh_planner::{LoadMap, Partition, Patch, Terms};

use crate::{median, timed};

const NODES: u32 = 256;
const BODIES: usize = 1_000_000;
/// As the nodes of such a cluster report them: about 40 boxes each.
const BOXES: usize = 40 * NODES as usize;

fn add_boxes(points: &mut [Point], patches: &mut Vec<Patch>) {
    let rect =
        points.iter().map(|&point| Rect::of(point)).reduce(Rect::union).expect("there are points");
    if points.len() <= BODIES / BOXES * 3 / 2 {
        return patches.push(Patch {
            space: SpaceId::WORLD,
            rect,
            load: points.len() as f64 * 1e-4,
        });
    }
    let is_wide = rect.max.x - rect.min.x > rect.max.y - rect.min.y;
    let half = points.len() / 2;
    points.select_nth_unstable_by_key(half, |point| if is_wide { point.x } else { point.y });
    let (low, high) = points.split_at_mut(half);
    for side in [low, high] {
        add_boxes(side, patches);
    }
}

pub fn run() {
    let bounds = Rect::from_units([0.0, 0.0, 30_000.0, 30_000.0]);
    let mut random = Random::seeded(1);
    let towns = Vec::from_iter((0..40).map(|_| random.point_in(bounds)));
    let place = |body: usize| match towns.get(body % 80) {
        Some(town) => bounds.clamp(town.shifted(random.in_disc() * 500.0)),
        None => random.point_in(bounds),
    };
    let mut load = LoadMap::default();
    let nodes = Vec::from_iter((1..=NODES).map(ProcessId));
    add_boxes(&mut Vec::from_iter((0..BODIES).map(place)), &mut load.0);
    let terms = Terms { nodes: &nodes, min_load: 0.0, margin: 512, border_zone: 32 * 256 };
    println!("the planner, for {NODES} nodes and {BODIES} bodies in {} boxes", load.0.len());
    let mut partition = Partition::starting(bounds, &terms, None);
    for round in 1..=3 {
        let plan = || partition.rebalanced(&load, &terms, 1.0);
        let time = median((0..7).map(|_| timed(plan)));
        let before = partition.strain(&load, &terms).1;
        partition = plan().map_or(partition.clone(), |plan| plan.partition);
        println!(
            "  plan {round}: {time:.1?}, imbalance from {before:.2} to {:.2}",
            partition.strain(&load, &terms).1
        );
    }
    println!(
        "  looking for merges: {:.1?}",
        median((0..7).map(|_| timed(|| partition.tidied(&load, &terms))))
    );
}
