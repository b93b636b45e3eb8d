//! The open world's map: where bodies can stand, and the objects that its designer has placed.

mod bits;
mod floor;
pub mod movement;
#[cfg(feature = "files")]
mod read;
mod route;
mod terrain;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use bits::Bits;
pub use floor::{Chunk, Floor, KnownFloor, Tile};
#[cfg(feature = "files")]
pub use read::{MapError, MapOptions, read_map};
pub use route::{MAX_WAYPOINTS, NoPath, Path, PathRequest, Route, Way};
pub use terrain::Terrain;

use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::table::Table;

/// An object that covers more chunks is tried for every point, and not listed in each.
const MAX_LISTED_CHUNKS: usize = 64;

/// The walls and objects of the open world, from `world.map`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Map {
    terrain: Terrain,
    parts: Vec<PlacedPart>,
    objects: Vec<MapObject>,
    #[serde(skip)]
    index: OnceLock<Table<Option<Tile>, Vec<usize>>>,
}

/// One file of a world.
#[derive(Debug, Serialize, Deserialize)]
struct PlacedPart {
    name: String,
    area: Rect,
    /// The corner of its own tile 0,0. An infinite map may reach left of that, or above.
    tile_zero: Point,
}

/// Something that is drawn on an object layer, such as a spawn or a warp.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MapObject {
    /// The name of its map, as for [`Map::part`].
    pub part: String,
    /// No other object in that file has it.
    pub id: u32,
    /// Its name, which may be empty.
    pub name: String,
    /// What Tiled calls its class or type.
    pub class: String,
    /// The smallest rectangle around it.
    pub area: Rect,
    properties: BTreeMap<String, Value>,
}

impl MapObject {
    /// A property that is text, a colour or a file.
    pub fn text(&self, property: &str) -> Option<&str> {
        self.properties.get(property)?.as_str()
    }

    /// A property that is a number, or text that reads as one.
    pub fn number(&self, property: &str) -> Option<f64> {
        let read = || self.text(property)?.trim().parse().ok();
        self.properties.get(property)?.as_f64().or_else(read).filter(|number| number.is_finite())
    }

    /// Any property as a `T`. One of a custom class is a struct.
    pub fn property<T: serde::de::DeserializeOwned>(&self, property: &str) -> Option<T> {
        T::deserialize(self.properties.get(property)?).ok()
    }
}

impl Map {
    /// Whether a body can stand there.
    pub fn is_floor(&self, point: Point) -> bool {
        self.terrain.is_floor_at(point)
    }

    /// The nearest point where one can.
    pub fn nearest_floor(&self, point: Point) -> Point {
        self.terrain.nearest_floor(point)
    }

    /// Whether no wall lies on the straight line between the two.
    pub fn is_clear(&self, from: Point, to: Point) -> bool {
        self.terrain.is_clear(from, to)
    }

    /// The side of a tile, in units.
    pub fn tile_size(&self) -> f32 {
        worldmesh_base::geometry::units(self.terrain.side()) as f32
    }

    /// Where the map of that name lies in its world. The name is its file's, without the extension. If
    /// two files share that, each is named by its path from the world's file, such as `coast/main`.
    pub fn part(&self, name: &str) -> Option<Rect> {
        self.parts.iter().find(|part| part.name == name).map(|part| part.area)
    }

    /// The middle of the tile that Tiled calls `x`,`y` in the map of that name.
    pub fn tile(&self, part: &str, x: f64, y: f64) -> Option<Point> {
        let [left, top] = self.parts.iter().find(|it| it.name == part)?.tile_zero.to_units();
        let side = f64::from(self.tile_size());
        Some(Point::at(left + (x + 0.5) * side, top + (y + 0.5) * side))
    }

    /// The objects of every object layer, in the order of the files.
    pub fn objects(&self) -> &[MapObject] {
        &self.objects
    }

    /// Those whose area holds `point`.
    pub fn objects_at(&self, point: Point) -> impl Iterator<Item = &MapObject> {
        let index = self.index.get_or_init(|| self.index_objects());
        let chunk = Chunk::around(self.terrain.tile_at(point));
        let near = [Some(chunk), None].into_iter().filter_map(|key| index.get(&key)).flatten();
        near.map(|&place| &self.objects[place]).filter(move |object| object.area.contains(point))
    }

    fn index_objects(&self) -> Table<Option<Tile>, Vec<usize>> {
        let mut index = Table::<_, Vec<_>>::default();
        for (place, object) in self.objects.iter().enumerate() {
            let chunks = self.terrain.chunks_in(object.area).map(Some).take(MAX_LISTED_CHUNKS + 1);
            let chunks = Some(Vec::from_iter(chunks)).filter(|all| all.len() <= MAX_LISTED_CHUNKS);
            for key in chunks.unwrap_or(vec![None]) {
                index.entry(key).or_default().push(place);
            }
        }
        index
    }
}

/// What the engine does with a [`Map`], and games cannot.
pub trait MapInternals {
    fn terrain(&self) -> &Terrain;
}

impl MapInternals for Map {
    #[inline]
    fn terrain(&self) -> &Terrain {
        &self.terrain
    }
}

/// Every custom property of the object, by name.
pub fn properties_of(object: &MapObject) -> &BTreeMap<String, Value> {
    &object.properties
}
