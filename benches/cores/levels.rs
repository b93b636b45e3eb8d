//! The time to bake a level and to find paths in it, and the same for it stretched to ten times its area.

use worldmesh_game::Random;
use worldmesh_map::{Geometry, Map, MapInternals, MapOptions, Mesh, Walker, read_embedded_map};
use worldmesh_map_server::LevelPaths;

use crate::{median, timed};

const OPTIONS: MapOptions<'_> = MapOptions {
    collision_layer: "",
    tile_size: 1.0,
    walker: Walker { radius: 0.6, height: 2.0, climb: 0.8, slope: 45.0 },
    bake_cache: None,
};
const PROBLEMS: usize = 1000;

fn mesh_of(map: &Map) -> &Mesh {
    let Geometry::Mesh(mesh) = map.geometry() else { panic!("it is no level") };
    mesh
}

pub fn run(file: &str) {
    if file.is_empty() {
        return println!("levels: skipped, since no .obj file was named");
    }
    let text = std::fs::read_to_string(file).expect("it is text");
    for area in [1.0, 10.0] {
        let text = widened(&text, f64::sqrt(area));
        let bake =
            || read_embedded_map("level.obj", text.as_bytes(), OPTIONS).expect("it is a level");
        let baking = median((0..5).map(|_| timed(bake)));
        let map = bake();
        let paths = LevelPaths::new(&map).expect("it is a level");
        let floors = mesh_of(&map).polygons().filter(|(_, polygon)| polygon.island == 0);
        let floors = Vec::from_iter(
            floors.map(|(_, polygon)| polygon.nearest_to(polygon.bounds().centre())),
        );
        let random = &mut Random::seeded(1);
        let mut times = Vec::from_iter((0..PROBLEMS).map(|_| {
            let ends = [(); 2].map(|()| floors[random.bits() as usize % floors.len()]);
            timed(|| {
                paths.find(map.view(&[]), ends, &mut { u32::MAX }).expect("they are on one island")
            })
        }));
        times.sort();
        println!(
            "{area:>2} times the area: a bake {baking:.0?}, for {} polygons of which {} are joined; a path {:.0?}, and {:.0?} at p99",
            mesh_of(&map).polygons().len(),
            floors.len(),
            times[PROBLEMS / 2],
            times[PROBLEMS * 99 / 100],
        );
    }
}

/// The same level, so many times as wide and as long.
fn widened(text: &str, factor: f64) -> String {
    let widen = |line: &str| {
        let numbers =
            line.strip_prefix("v ")?.split_whitespace().map(|word| word.parse::<f64>().ok());
        let [x, y, z, ..] = numbers.collect::<Option<Vec<_>>>()?[..] else { return None };
        Some(format!("v {} {y} {}", x * factor, z * factor))
    };
    text.lines().map(|line| widen(line).unwrap_or(line.into()) + "\n").collect()
}
