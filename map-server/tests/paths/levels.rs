//! Searches and walks in the example game's tower, and among random pillars.

use std::fmt::Write;

use worldmesh_base::geometry::Point;
use worldmesh_game::Random;
use worldmesh_map::movement::Surface;
use worldmesh_map::{
    Door, DoorSetting, Footing, Map, MapInternals, MapOptions, NoPath, Spot, Way, read_embedded_map,
};
use worldmesh_map_server::{LevelPaths, Pathfinder};

use crate::walker::Walker;

fn open() -> [DoorSetting; 1] {
    [DoorSetting { door: Door::key_of("portcullis"), order: 1, is_open: true }]
}

fn bake(name: &str, bytes: &[u8]) -> Map {
    let walker = worldmesh_map::Walker { radius: 0.6, height: 2.0, climb: 0.8, slope: 45.0 };
    let options = MapOptions { collision_layer: "", tile_size: 1.0, walker, bake_cache: None };
    read_embedded_map(name, bytes, options).expect("it is valid")
}

fn tower() -> Map {
    bake("tower.gltf", include_bytes!("../../../example-game/tower.gltf"))
}

/// A field of 70 units a side with thin pyramids on it, and where those stand.
fn pillars(random: &mut Random, count: usize) -> (Map, Vec<Point>) {
    let mut text = "v 0 0 0\nv 0 0 70\nv 70 0 70\nv 70 0 0\nf 1 2 3 4\n".to_owned();
    let places =
        Vec::from_iter((0..count).map(|_| [(); 2].map(|()| f64::from(random.between(3.0, 67.0)))));
    for [x, y] in &places {
        for [across, height, along] in
            [[-0.4, 0.0, -0.3], [0.0, 0.0, 0.4], [0.4, 0.0, -0.3], [0.0, 9.0, 0.0]]
        {
            writeln!(text, "v {} {height} {}", x + across, y + along).expect("it is a string");
        }
        text += "f -4 -3 -1\nf -3 -2 -1\nf -2 -4 -1\n";
    }
    (
        bake("pillars.obj", text.as_bytes()),
        places.into_iter().map(|[x, y]| Point::at(x, y)).collect(),
    )
}

fn floor(map: &Map, [x, y, z]: [f32; 3]) -> Footing {
    map.view(&[]).nearest(Spot::new(Point::at(x.into(), y.into()), z), 0)
}

fn anywhere(map: &Map, random: &mut Random) -> Footing {
    map.view(&[]).nearest(Spot::new(random.point_in(map.bounds()), random.between(0.0, 8.0)), 0)
}

fn legs(map: &Map, doors: &[DoorSetting], ends: [Footing; 2]) -> Result<Vec<Vec<Footing>>, NoPath> {
    LevelPaths::new(map).expect("it is a level").find(map.view(doors), ends, &mut { u32::MAX })
}

fn length(legs: &[Vec<Footing>]) -> f32 {
    legs.concat().array_windows().map(|[a, b]| a.point.distance_to(b.point)).sum()
}

#[test]
fn no_pillar_is_paved_over_and_every_path_stays_on_the_mesh_and_can_be_walked() {
    for (seed, count) in (0..).zip([1, 2, 3, 5, 12, 40, 150, 0]) {
        let random = &mut Random::seeded(seed);
        let (map, pillars) =
            if count == 0 { (tower(), Vec::new()) } else { pillars(random, count) };
        assert!(!pillars.iter().any(|&pillar| map.is_floor(pillar)), "{seed}");
        let mut paths = Pathfinder::new(map.into());
        let map = paths.map().clone();
        let mut found = 0;
        for _ in 0..150 {
            let ends @ [from, to] = [(); 2].map(|()| anywhere(&map, random));
            let doors = open();
            let Ok(legs) = legs(&map, &doors, ends) else { continue };
            let view = map.view(&doors);
            assert!(
                legs.iter().all(|leg| leg.array_windows().all(|&[a, b]| view.is_clear(a, b))),
                "{seed}: {legs:?}"
            );
            let stride = random.between(0.1, 1.5);
            let mut walker = Walker::at(from, stride);
            let ticks = (1.1 * length(&legs) / stride) as u64 + 3 * legs.concat().len() as u64 + 10;
            assert_eq!(
                walker.walk(&mut paths, view.doors, to, ticks),
                Way::Arrived,
                "{seed}: {legs:?}"
            );
            found += 1;
        }
        assert!(found > 130, "{seed}: {found}");
    }
}

#[test]
fn no_step_is_longer_than_asked_or_leads_where_no_path_does() {
    let map = tower();
    let view = map.view(&[]);
    let random = &mut Random::seeded(1);
    for _ in 0..200 {
        let start = anywhere(&map, random);
        let mut at = start;
        let mut stride = random.in_disc();
        for _ in 0..300 {
            stride = if random.chance(0.05) {
                random.in_disc() * 0.7
            } else {
                stride.clamp_length_max(0.49)
            };
            let wanted = at.point.shifted(stride.clamp_length_max(0.49));
            let next = view.step(at, wanted);
            assert!(next.point.distance_squared(at.point) <= wanted.distance_squared(at.point));
            assert!(
                next.z.abs_diff(at.z) < 256 && view.floor_at(next.spot(), 0) == Some(next),
                "{at:?} {next:?}"
            );
            at = next;
        }
        assert_eq!(legs(&map, &[], [start, at]).map(|legs| legs.len()), Ok(1));
    }
}

#[test]
fn a_body_slides_along_a_wall_at_the_speed_that_it_has_that_way() {
    let map = tower();
    let mut at = floor(&map, [2.0, 47.0, 0.0]);
    for _ in 0..200 {
        at = map.view(&[]).step(at, Point { x: at.point.x + 64, y: at.point.y + 64 });
    }
    assert!((51.5..52.5).contains(&at.point.to_units()[0]), "{at:?}");
}

#[test]
fn a_path_keeps_to_its_floor_and_heeds_doors_links_and_its_budget() {
    let map = tower();
    let [west, east, below, roof] =
        [[22.0, 13.0, 4.0], [46.0, 16.0, 4.0], [22.0, 13.0, 0.0], [50.0, 8.0, 8.0]]
            .map(|it| floor(&map, it));
    assert_eq!([west.z, below.z, roof.z], [4 * 256, 0, 8 * 256]);
    let open = open();
    let length_of = |doors, ends| length(&legs(&map, doors, ends).unwrap());
    assert!((24.0..24.5).contains(&length_of(&open, [west, east])));
    assert!(length_of(&[], [west, east]) > 60.0 && length_of(&open, [west, below]) > 20.0);
    assert_eq!(
        LevelPaths::new(&map).unwrap().find(map.view(&[]), [west, east], &mut 100),
        Err(NoPath::OverBudget)
    );

    let mut paths = Pathfinder::new(map.into());
    let mut walker = Walker::at(below, 0.4);
    assert_eq!((walker.walk(&mut paths, &[], roof, 400), walker.jumps), (Way::Arrived, 1));
}

#[test]
fn no_link_leads_into_a_closed_door() {
    let text =
        include_str!("../../../example-game/tower.gltf").replace("[47, 8, 10]", "[34, 4, 13]");
    let map = bake("tower.gltf", text.as_bytes());
    let ends = [[47.0, 14.0, 4.0], [22.0, 13.0, 4.0]].map(|it| floor(&map, it));
    assert!(map.view(&[]).is_in_closed_door(map.links()[0].to));
    assert!(length(&legs(&map, &[], ends).unwrap()) > 60.0);
}
