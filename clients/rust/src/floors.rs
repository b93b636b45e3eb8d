//! The chunks of maps that a client has been sent: the open world's, and those of the latest other space.

use worldmesh_base::geometry::{Point, units};
use worldmesh_base::id::SpaceId;
use worldmesh_map::movement::Surface;
use worldmesh_map::{Chunk, Footing, KnownFloor, Mesh, MeshChunk, Polygon};

#[derive(Debug)]
pub enum KnownMap {
    Tiles(KnownFloor),
    Level(Mesh),
}

impl Surface for KnownMap {
    fn step(&self, from: Footing, to: Point) -> Footing {
        match self {
            Self::Tiles(floor) => floor.step(from, to),
            Self::Level(mesh) => mesh.step(from, to),
        }
    }
}

#[derive(Debug, Default)]
pub struct Floors {
    open_world: Option<(SpaceId, KnownMap)>,
    other: Option<(SpaceId, KnownMap)>,
}

impl Floors {
    pub fn of(&self, space: SpaceId) -> Option<&KnownMap> {
        let kept =
            [&self.open_world, &self.other].into_iter().flatten().find(|(kept, _)| *kept == space);
        kept.map(|(_, map)| map)
    }

    fn entry(&mut self, space: SpaceId, empty: impl FnOnce() -> KnownMap) -> &mut KnownMap {
        let kept = if space == SpaceId::WORLD { &mut self.open_world } else { &mut self.other };
        kept.take_if(|(other, _)| *other != space);
        &mut kept.get_or_insert_with(|| (space, empty())).1
    }

    /// `side` is that of a tile. The chunk replaces an earlier one in its place.
    pub fn add_tiles(&mut self, space: SpaceId, side: i32, chunk: Box<Chunk>) {
        if let KnownMap::Tiles(floor) = self.entry(space, || KnownMap::Tiles(KnownFloor::new(side)))
        {
            floor.add(chunk);
        }
    }

    pub fn add_polygons(&mut self, space: SpaceId, chunk: MeshChunk) {
        if let KnownMap::Level(mesh) = self.entry(space, || KnownMap::Level(Mesh::default())) {
            mesh.add(chunk);
        }
    }
}

/// A convex piece of a level's floor, for drawing.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct FloorPolygon {
    /// Each with its height in units.
    pub corners: Vec<(Point, f32)>,
    /// Whether it lies in a door that is closed.
    pub is_closed: bool,
}

impl FloorPolygon {
    pub(crate) fn of(polygon: &Polygon) -> Self {
        let corners = polygon.corners().iter().map(|corner| (corner.point, units(corner.z) as f32));
        Self { corners: corners.collect(), is_closed: polygon.is_closed }
    }
}
