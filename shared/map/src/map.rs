//! One map, which all spaces of a template share, and what a game can ask of it.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use worldmesh_base::geometry::{GRAINS_PER_UNIT, Point, Rect, grains, units};
use worldmesh_base::table::Table;

use crate::spot::Height;
use crate::{
    Chunk, Door, DoorSetting, Floor, Footing, MapObject, MapView, Mesh, Obstacles, Spot, Terrain,
    Tile,
};

/// An object that covers more chunks is tried for every point, and not listed in each.
const MAX_LISTED_CHUNKS: usize = 64;

/// The walls and objects of a space. Its own methods take every door for open.
#[derive(Debug, Serialize, Deserialize)]
pub struct Map {
    pub(crate) geometry: Geometry,
    pub(crate) parts: Vec<PlacedPart>,
    pub(crate) objects: Vec<MapObject>,
    pub(crate) doors: Vec<Door>,
    /// These three are for a level.
    pub(crate) links: Vec<Link>,
    pub(crate) obstacles: Obstacles,
    pub(crate) walker_height: i32,
    /// What seems wrong with its file, though it could be read.
    pub(crate) warnings: Vec<String>,
    #[serde(skip)]
    index: OnceLock<Table<Option<Tile>, Vec<usize>>>,
    #[serde(skip)]
    door_tiles: OnceLock<Table<Tile, Vec<u16>>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Geometry {
    Tiles(Terrain),
    Mesh(Mesh),
}

/// A way from one floor of a level to another, such as a jump or a ladder. It leads one way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub from: Footing,
    pub to: Footing,
}

/// One file of a world.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PlacedPart {
    pub name: String,
    pub area: Rect,
    /// The corner of its own tile 0,0. An infinite map may reach left of that, or above.
    pub tile_zero: Point,
}

impl Map {
    /// Whether a body can stand there.
    pub fn is_floor(&self, spot: impl Into<Spot>) -> bool {
        self.view(&[]).floor_at(spot.into(), 0).is_some()
    }

    /// The height of the floor there, in units.
    pub fn height_at(&self, spot: impl Into<Spot>) -> Option<f32> {
        let floor = self.view(&[]).floor_at(spot.into(), 0)?;
        Some(if self.is_level() { units(floor.z) as f32 } else { 0.0 })
    }

    /// The nearest point where a body can stand. In a level, that is in the largest connected part.
    pub fn nearest_floor(&self, point: Point) -> Point {
        self.nearest_spot(point).point()
    }

    /// The same with its height. For a spot that has a height, that counts towards the distance.
    pub fn nearest_spot(&self, spot: impl Into<Spot>) -> Spot {
        self.view(&[]).nearest(spot.into(), 0).spot()
    }

    /// Whether a body could walk from the one to the other in a straight line.
    pub fn is_clear(&self, from: impl Into<Spot>, to: impl Into<Spot>) -> bool {
        let view = self.view(&[]);
        let to = to.into();
        let end = view.floor_at(from.into(), 0).and_then(|from| view.walk_line(from, to.point));
        match to.height {
            Height::At(_) => {
                end.zip(view.floor_at(to, 0)).is_some_and(|(end, to)| view.is_one_floor(end, to))
            }
            Height::Any | Height::Near(_) => end.is_some(),
        }
    }

    /// Whether it is a 3D level, and not a map of tiles.
    #[inline]
    pub fn is_level(&self) -> bool {
        matches!(self.geometry, Geometry::Mesh(_))
    }

    /// The side of a tile, in units. It is 1 for a level.
    pub fn tile_size(&self) -> f32 {
        units(self.unit()) as f32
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

    /// The objects of every object layer, or a level's named nodes, in the order of the files.
    pub fn objects(&self) -> &[MapObject] {
        &self.objects
    }

    /// Those whose area holds the spot. In a level, a spot with a height finds only those that a body there would touch.
    pub fn objects_at<S: Into<Spot>>(
        &self,
        spot: S,
    ) -> impl Iterator<Item = &MapObject> + use<'_, S> {
        let Spot { point, height } = spot.into();
        let index = self.index.get_or_init(|| self.index_objects());
        let near = [Some(self.chunk_at(point)), None]
            .into_iter()
            .filter_map(|key| index.get(&key))
            .flatten();
        let is_touched = move |[low, high]: [i32; 2]| match height {
            // The navmesh may lie a little above the level's own floor.
            Height::At(z) if self.is_level() => {
                (low - self.walker_height..=high + self.walker_height / 4).contains(&z)
            }
            _ => true,
        };
        let near = near.map(|&place| &self.objects[place]);
        near.filter(move |object| object.area.contains(point) && is_touched(object.heights))
    }

    fn chunk_at(&self, point: Point) -> Tile {
        Chunk::around([point.x, point.y].map(|grains| grains.div_euclid(self.unit())))
    }

    fn index_objects(&self) -> Table<Option<Tile>, Vec<usize>> {
        let mut index = Table::<_, Vec<_>>::default();
        for (place, MapObject { area, .. }) in self.objects.iter().enumerate() {
            let [[left, top], [right, bottom]] =
                [area.min, area.clamp(area.max)].map(|it| self.chunk_at(it));
            let chunks = (top..=bottom).flat_map(|y| (left..=right).map(move |x| Some([x, y])));
            let chunks = Vec::from_iter(chunks.take(MAX_LISTED_CHUNKS + 1));
            for key in if chunks.len() <= MAX_LISTED_CHUNKS { chunks } else { vec![None] } {
                index.entry(key).or_default().push(place);
            }
        }
        index
    }

    /// The side of a tile, or a unit in a level, in grains.
    #[inline]
    pub(crate) fn unit(&self) -> i32 {
        match &self.geometry {
            Geometry::Tiles(terrain) => terrain.side(),
            Geometry::Mesh(_) => GRAINS_PER_UNIT as i32,
        }
    }

    #[inline]
    pub(crate) fn doors_on(&self, tile: Tile) -> &[u16] {
        let Geometry::Tiles(terrain) = &self.geometry else { return &[] };
        let index = || {
            let mut tiles = Table::<_, Vec<_>>::default();
            for (number, door) in (0..).zip(&self.doors) {
                for tile in door.leaves.iter().flat_map(|&(area, _)| terrain.tiles_in(area)) {
                    tiles.entry(tile).or_default().push(number);
                }
            }
            tiles
        };
        self.door_tiles.get_or_init(index).get(&tile).map_or(&[], Vec::as_slice)
    }
}

/// What the engine does with a [`Map`], and games cannot.
pub trait MapInternals {
    /// Without objects.
    fn bare(geometry: Geometry) -> Self;
    fn geometry(&self) -> &Geometry;
    fn terrain(&self) -> Option<&Terrain>;
    fn bounds(&self) -> Rect;
    /// A small map is widened with wall, since regions have a least size.
    fn space_bounds(&self) -> Rect;
    fn view<'a>(&'a self, doors: &'a [DoorSetting]) -> MapView<'a>;
    /// In order of key.
    fn doors(&self) -> &[Door];
    fn door_named(&self, name: &str) -> Option<u16>;
    fn links(&self) -> &[Link];
    fn warnings(&self) -> &[String];
    /// Builds what the first line of sight would have to.
    #[cfg(feature = "files")]
    fn prepare_sight(&self);
}

impl MapInternals for Map {
    fn bare(geometry: Geometry) -> Self {
        Self {
            geometry,
            parts: Vec::new(),
            objects: Vec::new(),
            doors: Vec::new(),
            links: Vec::new(),
            obstacles: Obstacles::default(),
            walker_height: GRAINS_PER_UNIT as i32,
            warnings: Vec::new(),
            index: OnceLock::new(),
            door_tiles: OnceLock::new(),
        }
    }

    #[inline]
    fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    fn terrain(&self) -> Option<&Terrain> {
        if let Geometry::Tiles(terrain) = &self.geometry { Some(terrain) } else { None }
    }

    fn bounds(&self) -> Rect {
        match &self.geometry {
            Geometry::Tiles(terrain) => terrain.bounds(),
            Geometry::Mesh(mesh) => mesh.bounds(),
        }
    }

    fn space_bounds(&self) -> Rect {
        match self.bounds() {
            bounds @ Rect { min, max } if (max.x - min.x).min(max.y - min.y) >= grains(16.0) => {
                bounds
            }
            bounds => bounds.union(Rect::of(bounds.min.shifted(glam::Vec2::splat(16.0)))),
        }
    }

    #[inline]
    fn view<'a>(&'a self, doors: &'a [DoorSetting]) -> MapView<'a> {
        MapView { map: self, doors }
    }

    #[inline]
    fn doors(&self) -> &[Door] {
        &self.doors
    }

    fn door_named(&self, name: &str) -> Option<u16> {
        let place = self.doors.binary_search_by_key(&Door::key_of(name), |door| door.key);
        place.ok().map(|place| place as u16)
    }

    fn links(&self) -> &[Link] {
        &self.links
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    #[cfg(feature = "files")]
    fn prepare_sight(&self) {
        self.obstacles.tree();
    }
}
