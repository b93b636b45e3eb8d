//! Reading maps, as editors save them and as they get damaged.

mod bad_input;
mod formats;
mod json;
mod levels;
mod object_walls;

use std::path::Path;

use tempfile::TempDir;
use worldmesh_base::geometry::Point;
use worldmesh_map::read_map;
use worldmesh_map::{Map, MapInternals, MapOptions, Walker};

const OPTIONS: MapOptions<'_> = MapOptions {
    collision_layer: "collision",
    tile_size: 1.0,
    walker: Walker { radius: 0.6, height: 2.0, climb: 0.8, slope: 45.0 },
    bake_cache: None,
};

/// A collision layer of three tiles by two, in CSV.
const WALLS: &str = r#"<layer name="Collision" width="3" height="2"><data encoding="csv">0,1,0,
0,0,2147483650</data></layer>"#;

fn tmx(content: &str) -> String {
    format!(r#"<map width="3" height="2" tilewidth="32" tileheight="32">{content}</map>"#)
}

/// Reads the first of the files. An error has their folder left out.
fn read(files: &[(&str, &str)]) -> Result<Map, String> {
    let folder = TempDir::new().expect("there is room for a directory");
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).expect("it can be written");
    }
    read_map(&folder.path().join(Path::new(files[0].0)), OPTIONS)
        .map_err(|error| error.to_string().replace(&format!("{}/", folder.path().display()), ""))
}

/// Row by row: `.` for floor and `#` for wall.
fn picture(map: &Map) -> Vec<String> {
    let [left, top, right, bottom] = map.bounds().to_units().map(|edge| edge.round() as i32);
    let tile = |x, y| {
        if map.is_floor(Point::at(f64::from(x) + 0.5, f64::from(y) + 0.5)) { '.' } else { '#' }
    };
    (top..bottom).map(|y| (left..right).map(|x| tile(x, y)).collect()).collect()
}
