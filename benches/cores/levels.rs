//! The time to bake a level and to find paths in it, and the same for ten copies of it that floors join in a row.

use std::fmt::Write;
use std::path::Path;

use worldmesh_game::Random;
use worldmesh_map::{
    Geometry, Map, MapInternals, MapOptions, Mesh, Walker, read_embedded_map, read_map,
};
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
    let once = read_map(Path::new(file), OPTIONS).expect("it is a level");
    let text = std::fs::read_to_string(file).expect("it is text");
    for copies in [1, 10] {
        let text = in_a_row(&text, &once, copies);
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
            "{copies:>2} times the level: a bake {baking:.0?}, for {} polygons of which {} are joined; a path {:.0?}, and {:.0?} at p99",
            mesh_of(&map).polygons().len(),
            floors.len(),
            times[PROBLEMS / 2],
            times[PROBLEMS * 99 / 100],
        );
    }
}

/// The file's faces must count their vertices from its start.
fn in_a_row(text: &str, map: &Map, copies: usize) -> String {
    let vertices = Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("v ")));
    let [left, _, right, _] = map.bounds().to_units();
    let apart = (right - left + 10.0).round();
    let mut all = String::new();
    for copy in 0..copies {
        for vertex in &vertices {
            let (x, rest) = vertex.trim().split_once(' ').expect("it has three numbers");
            let _ = writeln!(
                all,
                "v {} {rest}",
                x.parse::<f64>().expect("it is a number") + apart * copy as f64
            );
        }
        for face in text.lines().filter_map(|line| line.strip_prefix("f ")) {
            let corners = face
                .split_whitespace()
                .filter_map(|it| it.split('/').next()?.parse::<usize>().ok());
            let _ = writeln!(
                all,
                "f{}",
                String::from_iter(corners.map(|it| format!(" {}", it + copy * vertices.len())))
            );
        }
    }
    all
}
