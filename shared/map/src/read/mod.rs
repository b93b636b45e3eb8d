//! Reads a map from its files: Tiled's maps and worlds, a Moving AI `.map`, or a 3D level.
//!
//! The `tiled` crate is not used. It cannot read the XML encoding, inflates a layer without limit, and
//! panics on a layer that is cut short.

mod element;
mod grid;
mod json;
mod layer;
mod level;
mod objects;
mod outline;
mod project;
mod projection;
mod tmx;
mod world;
mod xml;

use std::fmt::Display;
use std::path::Path;

use worldmesh_base::geometry::{MAX_COORDINATE, Point, Rect, grains, units};

use super::{Bits, Door, Geometry, Map, MapInternals, MapObject, Terrain, Tile};
use crate::map::PlacedPart;
pub use level::Walker;
use project::Classes;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// Of the rectangle around all of a world.
const MAX_TILES: i64 = 4096 * 4096;
const MAX_SIDE_TILES: i64 = 16_384;
const MAX_OBJECTS: usize = 50_000;
const MAX_DOOR_TILES: i32 = 16;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {problem}")]
pub struct MapError {
    origin: String,
    problem: String,
}

impl MapError {
    fn new(file: &Path, problem: impl Display) -> Self {
        Self { origin: file.display().to_string(), problem: problem.to_string() }
    }

    fn at_line(file: &Path, line: impl Display, problem: impl Display) -> Self {
        Self { origin: format!("{}, line {line}", file.display()), problem: problem.to_string() }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct MapOptions<'a> {
    pub collision_layer: &'a str,
    /// In units.
    pub tile_size: f64,
    pub walker: Walker,
    /// The folder in which baked levels are kept.
    pub bake_cache: Option<&'a Path>,
}

/// One file's share of a map, in tiles.
struct Part {
    name: String,
    /// Where its own tile `[0, 0]` lies in the world.
    offset: Tile,
    /// Its own tile of the first bit.
    origin: Tile,
    floor: Bits,
    /// Each with its corners.
    objects: Vec<(MapObject, [f64; 4])>,
}

impl Part {
    fn extent(&self) -> Extent {
        let corner = [0, 1].map(|axis| i64::from(self.offset[axis]) + i64::from(self.origin[axis]));
        Extent::new(corner, self.floor.size().map(i64::from))
    }
}

/// A rectangle of tiles that may be of any size.
#[derive(Clone, Copy)]
struct Extent {
    min: [i64; 2],
    max: [i64; 2],
}

impl Extent {
    fn new(min: [i64; 2], size: [i64; 2]) -> Self {
        Self { min, max: [min[0] + size[0], min[1] + size[1]] }
    }

    fn union(self, other: Self) -> Self {
        let min = [0, 1].map(|axis| self.min[axis].min(other.min[axis]));
        Self { min, max: [0, 1].map(|axis| self.max[axis].max(other.max[axis])) }
    }

    /// Its size, if that is within the limits.
    fn size(self) -> Result<[i32; 2], String> {
        let size @ [width, height] = [0, 1].map(|axis| self.max[axis] - self.min[axis]);
        if width < 1 || height < 1 {
            Err(format!("it is {width} by {height} tiles, which is empty"))
        } else if width.max(height) > MAX_SIDE_TILES || width * height > MAX_TILES {
            Err(format!(
                "it is {width} by {height} tiles, over the limit of {MAX_SIDE_TILES} a side and \
                 {MAX_TILES} in all"
            ))
        } else {
            Ok(size.map(|side| side as i32))
        }
    }
}

fn read_text(file: &Path) -> Result<String, MapError> {
    worldmesh_base::text::read(file, MAX_FILE_BYTES).map_err(|error| MapError::new(file, error))
}

fn name_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into()
}

fn extension_of(file: &Path) -> String {
    file.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A file that another names. An editor on Windows may have written backslashes.
fn beside(file: &Path, name: &str) -> std::path::PathBuf {
    file.parent().unwrap_or(file).join(name.replace('\\', "/"))
}

pub fn read_map(file: &Path, options: MapOptions<'_>) -> Result<Map, MapError> {
    let (max_bytes, classes) = match &*extension_of(file) {
        "world" => {
            return join(file, world::read(file, options, &Classes::around(file)?)?, options);
        }
        "tmx" | "tmj" | "json" => (MAX_FILE_BYTES, Classes::around(file)?),
        "map" => (MAX_FILE_BYTES, Classes::default()),
        "gltf" | "glb" | "obj" => (level::MAX_FILE_BYTES, Classes::default()),
        _ => return Err(unknown_format(file)),
    };
    let bytes = worldmesh_base::text::read_bytes(file, max_bytes);
    parse(file, &bytes.map_err(|error| MapError::new(file, error))?, options, &classes)
}

/// For a file that is compiled into a game.
pub fn read_embedded_map(
    name: &str,
    bytes: &[u8],
    options: MapOptions<'_>,
) -> Result<Map, MapError> {
    parse(Path::new(name), bytes, MapOptions { bake_cache: None, ..options }, &Classes::default())
}

fn parse(
    file: &Path,
    bytes: &[u8],
    options: MapOptions<'_>,
    classes: &Classes,
) -> Result<Map, MapError> {
    let text = || worldmesh_base::text::decode(bytes).map_err(|error| MapError::new(file, error));
    let level = match &*extension_of(file) {
        "tmx" | "tmj" | "json" => {
            return join(file, vec![tmx::read((file, &text()?), options, classes)?.part], options);
        }
        "map" => return join(file, vec![grid::read(file, &text()?)?], options),
        "gltf" => level::read_gltf(file, &text()?, None),
        "glb" => level::read_glb(file, bytes),
        "obj" => level::read_obj(&text()?),
        _ => return Err(unknown_format(file)),
    };
    level
        .and_then(|level| level.into_map(file, options))
        .map_err(|problem| MapError::new(file, problem))
}

fn unknown_format(file: &Path) -> MapError {
    MapError::new(file, "a map's name ends in .tmx, .tmj, .json, .world, .map, .gltf, .glb or .obj")
}

fn join(file: &Path, parts: Vec<Part>, options: MapOptions<'_>) -> Result<Map, MapError> {
    join_parts(parts, grains(options.tile_size)).map_err(|problem| MapError::new(file, problem))
}

/// Floor in any part wins.
fn join_parts(parts: Vec<Part>, side: i32) -> Result<Map, String> {
    let whole = parts.iter().map(Part::extent).reduce(Extent::union).ok_or("it has no maps")?;
    let mut floor = Bits::new(whole.size()?);
    let mut areas = Vec::new();
    let mut objects = Vec::new();
    let furthest = whole.min.into_iter().chain(whole.max).map(i64::abs).max().unwrap_or(0);
    if furthest as f64 * units(side) > MAX_COORDINATE / 2.0 {
        return Err(format!("it reaches over {} units from the origin", MAX_COORDINATE / 2.0));
    }
    for part in parts {
        let [left, top] = [0, 1].map(|axis| (part.extent().min[axis] - whole.min[axis]) as i32);
        for [x, y] in part.floor.ones() {
            floor.set([left + x, top + y]);
        }

        let in_world = |corners: [f64; 4]| {
            let shift = |index: usize| f64::from(part.offset[index % 2]);
            let area =
                Rect::from_units(std::array::from_fn(|i| (corners[i] + shift(i)) * units(side)));
            area.union(Rect::of(area.min))
        };
        let [x, y] = part.origin;
        let [width, height] = part.floor.size();
        let placed = |(object, corners)| MapObject {
            part: part.name.clone(),
            area: in_world(corners),
            ..object
        };
        objects.extend(part.objects.into_iter().map(placed));
        let area = in_world([x, y, x + width, y + height].map(f64::from));
        let [x, y] = part.offset.map(|tiles| f64::from(tiles) * units(side));
        areas.push(PlacedPart { name: part.name, area, tile_zero: Point::at(x, y) });
    }
    if floor.ones().next().is_none() {
        return Err("it has no floor: every tile is a wall".into());
    }
    let terrain = Terrain::new(side, whole.min.map(|corner| corner as i32), floor);
    let mut map = Map::bare(Geometry::Tiles(terrain));
    map.doors = Door::all_among(&objects, MAX_DOOR_TILES * side);
    map.parts = areas;
    map.objects = objects;
    Ok(map)
}
