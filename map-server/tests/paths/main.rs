//! Searches, and walks along what they find, on random terrains.

mod levels;
mod plain;
mod walker;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use worldmesh_base::geometry::Point;
use worldmesh_game::Random;
use worldmesh_map::{Bits, Floor, Footing, Geometry, Map, MapInternals, NoPath, Terrain, Way};
use worldmesh_map_server::{GridPaths, Pathfinder, length_of};

use walker::Walker;

fn pathfinder_on(terrain: &Terrain) -> Pathfinder {
    Pathfinder::new(Map::bare(Geometry::Tiles(terrain.clone())).into())
}

/// Scattered walls and a few long ones, around the origin.
fn terrain(random: &mut Random, size: [i32; 2], side: i32, density: f32) -> Terrain {
    let mut floor = Bits::new(size);
    for y in 0..size[1] {
        let density = if y % 7 == 3 { 2.5 * density } else { density };
        for x in (0..size[0]).filter(|_| !random.chance(density)) {
            floor.set([x, y]);
        }
    }
    floor.set([0, 0]);
    Terrain::new(side, [-size[0] / 2, -3], floor)
}

fn anywhere(random: &mut Random, terrain: &Terrain) -> Point {
    terrain.nearest_floor(random.point_in(terrain.bounds()))
}

fn worlds() -> impl Strategy<Value = (Terrain, Random)> {
    let sides = prop::sample::select(vec![16, 77, 256, 1024]);
    let densities = prop::sample::select(vec![0.0, 0.003, 0.05, 0.2, 0.33]);
    (any::<u64>(), 1..150, 1..80, sides, densities).prop_map(
        |(seed, width, height, side, density)| {
            let mut random = Random::seeded(seed);
            (terrain(&mut random, [width, height], side, density), random)
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..<_>::default()
    })]

    #[test]
    fn a_path_is_as_short_as_plain_a_star_finds((terrain, mut random) in worlds()) {
        let mut paths = GridPaths::new(terrain.clone());
        for _ in 0..10 {
            let from = anywhere(&mut random, &terrain);
            let to = random.point_in(terrain.bounds());
            let mut budget = u32::MAX;
            match (paths.find(from, to, &mut budget), plain::shortest(&terrain, from, to)) {
                (Ok(path), Some(best)) => {
                    prop_assert!((length_of(&terrain, from, &path) - best).abs() < 1e-4);
                    prop_assert!(terrain.is_clear(from, path[0]));
                    prop_assert!(path.array_windows().all(|&[a, b]| terrain.is_clear(a, b)));
                }
                (found, best) => {
                    prop_assert_eq!((found, best), (Err(NoPath::Unreachable), None));
                    prop_assert_eq!(budget, u32::MAX, "an unreachable goal was searched for");
                }
            }
        }
    }

    #[test]
    fn a_walker_reaches_its_goal_at_any_speed((terrain, mut random) in worlds(), stride in 20.0..900.0f32) {
        let mut paths = pathfinder_on(&terrain);
        let [at, goal] = [(); 2].map(|()| Footing { point: anywhere(&mut random, &terrain), z: 0 });
        let mut walker = Walker::at(at, stride / 256.0);
        let best = plain::shortest(&terrain, at.point, goal.point);
        let tiles = best.unwrap_or(0.0) + 2.0;
        let ticks = (1.5 * tiles * f64::from((terrain.side() as f32 / stride).max(1.0))) as u64 + 10;
        let way = walker.walk(&mut paths, &[], goal, ticks);
        match best {
            Some(_) => prop_assert_eq!(walker.at, goal),
            None => prop_assert_eq!(way, Way::Unreachable),
        }
    }

    #[test]
    fn no_step_leads_where_no_path_does((terrain, mut random) in worlds()) {
        let start = anywhere(&mut random, &terrain);
        let mut paths = GridPaths::new(terrain.clone());
        let mut at = start;
        for _ in 0..200 {
            let wanted = at.shifted(random.in_disc() * terrain.side() as f32 / 64.0);
            let next = terrain.slide(at, wanted);
            prop_assert!(next.distance_squared(at) <= wanted.distance_squared(at));
            at = next;
        }
        prop_assert!(paths.find(start, at, &mut u32::MAX.clone()).is_ok());
    }

    #[test]
    fn sight_is_mutual_and_passes_no_wall((terrain, mut random) in worlds()) {
        for _ in 0..50 {
            let a = anywhere(&mut random, &terrain);
            let b = terrain.nearest_floor(a.shifted(random.in_disc() * terrain.side() as f32 / 20.0));
            prop_assert_eq!(terrain.is_clear(a, b), terrain.is_clear(b, a));
            let between = |a: i32, b: i32, part: i32| (2 * a + 1) * (500 - part) + (2 * b + 1) * part;
            let tile = |part| [between(a.x, b.x, part), between(a.y, b.y, part)].map(|it| it.div_euclid(1000 * terrain.side()));
            if (0..=500).any(|part| !terrain.is_floor(tile(part))) {
                prop_assert!(!terrain.is_clear(a, b));
            }
        }
    }

    #[test]
    fn the_nearest_floor_is_that_of_brute_force((terrain, mut random) in worlds()) {
        for _ in 0..20 {
            let point = random.point_in(terrain.bounds());
            let centres = terrain.floor.ones().map(|place| terrain.centre_of(place));
            let best = centres.map(|centre| centre.distance_squared(point)).min();
            let best = if terrain.is_floor_at(point) { Some(0) } else { best };
            prop_assert_eq!(Some(terrain.nearest_floor(point).distance_squared(point)), best);
        }
    }
}

#[test]
fn a_search_stops_at_its_budget() {
    let mut random = Random::seeded(1);
    let terrain = terrain(&mut random, [300, 300], 256, 0.1);
    let from = terrain.nearest_floor(Point::at(-140.0, 5.0));
    let to = terrain.nearest_floor(Point::at(140.0, 290.0));
    let mut paths = GridPaths::new(terrain);
    let mut plenty = u32::MAX;
    assert!(paths.find(from, to, &mut plenty).is_ok());
    let mut half = (u32::MAX - plenty) / 2;
    assert_eq!((paths.find(from, to, &mut half), half), (Err(NoPath::OverBudget), 0));
}

#[test]
fn a_walker_whose_strides_are_rounded_asks_for_its_path_only_once() {
    let mut floor = Bits::new([200, 200]);
    let tiles = (0..200).flat_map(|y| (0..200).map(move |x| [x, y]));
    for tile in tiles.filter(|[x, y]| !(90..110).contains(x) || !(40..160).contains(y)) {
        floor.set(tile);
    }
    let terrain = Terrain::new(256, [0, 0], floor);
    let mut paths = pathfinder_on(&terrain);
    for row in (45..155).step_by(3) {
        let [at, goal] = [Point::at(5.3, row.into()), Point::at(190.5, 100.5)]
            .map(|point| Footing { point, z: 0 });
        let mut walker = Walker::at(at, 0.25);
        walker.walk(&mut paths, &[], goal, 2000);
        assert_eq!((walker.at, walker.questions), (goal, 1), "from row {row}");
    }
}
