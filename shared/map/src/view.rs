//! A map as it is in one space, with that space's doors. Whatever moves a body, or asks where it can go, comes by way of this.

use worldmesh_base::geometry::{Point, Rect, squared};
use worldmesh_base::id::mix;
use worldmesh_base::table::Set;

use crate::mesh::Closed;
use crate::movement::Surface;
use crate::spot::Height;
use crate::{
    DoorSetting, Floor, Footing, Geometry, Link, Map, MeshChunk, Polygon, Spot, SpotInternals,
    Terrain, Tile,
};

/// Two heights at one point that differ by no more than this are one floor, in grains.
const SAME_FLOOR: u32 = 64;
/// A search for what can be reached goes no further, in tiles or in units of a level.
const MAX_REACH: i32 = 64;
/// In grains.
const LINK_REACH: i32 = 2 << 8;

#[derive(Clone, Copy)]
pub struct MapView<'a> {
    pub map: &'a Map,
    /// In order of door.
    pub doors: &'a [DoorSetting],
}

/// Tiles on which closed doors are walls.
pub struct ShutTiles<'a> {
    view: MapView<'a>,
    terrain: &'a Terrain,
}

impl Floor for ShutTiles<'_> {
    #[inline]
    fn side(&self) -> i32 {
        self.terrain.side()
    }

    #[inline]
    fn is_floor(&self, tile: Tile) -> bool {
        self.terrain.is_floor(tile)
            && !self.view.map.doors_on(tile).iter().any(|&door| self.view.is_closed(door))
    }
}

impl Surface for MapView<'_> {
    #[inline]
    fn step(&self, from: Footing, to: Point) -> Footing {
        match &self.map.geometry {
            Geometry::Tiles(terrain) => match self.tiles(terrain) {
                // One on whom a door has closed may leave.
                tiles if self.map.doors.is_empty() || !tiles.is_floor_at(from.point) => {
                    terrain.step(from, to)
                }
                tiles => tiles.step(from, to),
            },
            Geometry::Mesh(mesh) => {
                mesh.slide(from, to, self.closed()).unwrap_or_else(|| mesh.nearest(from.spot()))
            }
        }
    }
}

impl<'a> MapView<'a> {
    /// A bare map has no doors, whatever its polygons say.
    pub fn is_closed(&self, door: u16) -> bool {
        self.map.doors.get(usize::from(door)).is_some_and(|door| {
            DoorSetting::of(door.key, self.doors).map_or(door.starts_closed, |it| !it.is_open)
        })
    }

    pub fn closed(self) -> impl Closed + use<'a> {
        move |polygon: &Polygon| polygon.door.is_some_and(|door| self.is_closed(door))
    }

    /// The nearest that a body can take from there.
    pub fn link_near(self, at: Footing) -> Option<Link> {
        let away = |link: &Link| link.from.distance_squared(at);
        let near = self.map.links.iter().copied().filter(|link| away(link) <= squared(LINK_REACH));
        near.filter(|link| self.is_clear(at, link.from) && !self.is_in_closed_door(link.to))
            .min_by_key(away)
    }

    /// Whether a body that stood there would be inside a closed door of a level.
    pub fn is_in_closed_door(self, at: Footing) -> bool {
        let Geometry::Mesh(mesh) = &self.map.geometry else { return false };
        mesh.locate(at, self.closed()).is_some_and(|number| self.closed()(&mesh[number]))
    }

    /// It is the same wherever the same doors are closed.
    pub fn fingerprint(&self) -> u64 {
        let doors = &self.map.doors;
        let changed = self.doors.iter().filter(|setting| {
            let place = doors.binary_search_by_key(&setting.door, |door| door.key);
            place.is_ok_and(|place| setting.is_open == doors[place].starts_closed)
        });
        changed.fold(0, |sum, setting| mix([sum, setting.door]))
    }

    pub fn tiles(&self, terrain: &'a Terrain) -> ShutTiles<'a> {
        ShutTiles { view: *self, terrain }
    }

    /// The floor at that spot, if there is one, whatever the doors do. On tiles, its height is the spot's or else `z`.
    pub fn floor_at(&self, spot: Spot, z: i32) -> Option<Footing> {
        match &self.map.geometry {
            Geometry::Tiles(terrain) => terrain
                .is_floor_at(spot.point)
                .then(|| Footing { point: spot.point, z: spot.z_or(z) }),
            Geometry::Mesh(mesh) => mesh.floor_at(spot).filter(|floor| match spot.height {
                Height::At(z) => z.abs_diff(floor.z) < self.map.walker_height.unsigned_abs(),
                Height::Any | Height::Near(_) => true,
            }),
        }
    }

    /// The same for the nearest floor to it.
    pub fn nearest(&self, spot: Spot, z: i32) -> Footing {
        match &self.map.geometry {
            Geometry::Tiles(terrain) => {
                Footing { point: terrain.nearest_floor(spot.point), z: spot.z_or(z) }
            }
            Geometry::Mesh(mesh) => mesh.nearest(spot),
        }
    }

    /// Where a walk in a straight line ends, if nothing is in its way.
    pub fn walk_line(&self, from: Footing, to: Point) -> Option<Footing> {
        let is_clear = match &self.map.geometry {
            Geometry::Tiles(terrain) if self.map.doors.is_empty() => {
                terrain.is_clear(from.point, to)
            }
            Geometry::Tiles(terrain) => match self.tiles(terrain) {
                tiles if tiles.is_floor_at(from.point) => tiles.is_clear(from.point, to),
                _ => terrain.is_clear(from.point, to),
            },
            Geometry::Mesh(mesh) => return mesh.walk_line(from, to, self.closed()),
        };
        is_clear.then_some(Footing { point: to, ..from })
    }

    pub fn is_one_floor(&self, a: Footing, b: Footing) -> bool {
        !self.map.is_level() || a.z.abs_diff(b.z) <= SAME_FLOOR
    }

    /// Whether that walk ends on the floor of `to`.
    pub fn is_clear(&self, from: Footing, to: Footing) -> bool {
        self.walk_line(from, to.point).is_some_and(|end| self.is_one_floor(end, to))
    }

    /// In a level, the line runs between the eyes of two who stand there.
    #[cfg(feature = "files")]
    pub fn can_see(&self, from: Footing, to: Spot) -> bool {
        let mesh = match &self.map.geometry {
            Geometry::Tiles(terrain) => return self.tiles(terrain).is_clear(from.point, to.point),
            Geometry::Mesh(mesh) => mesh,
        };
        let z = if let Height::At(z) = to.height { z } else { mesh.nearest(to).z };
        let eyes =
            |at: Footing| Footing { z: at.z.saturating_add(self.map.walker_height / 4 * 3), ..at };
        let [from, to] = [from, Footing { point: to.point, z }].map(eyes);
        let closed = (0..).zip(&self.map.doors).filter(|&(door, _)| self.is_closed(door));
        let mut leaves = closed.flat_map(|(_, door)| &door.leaves);
        !leaves.any(|&leaf| crate::Obstacles::line_meets_box(from, to, leaf))
            && self.map.obstacles.first_hit(from, to).is_none()
    }

    /// The first of `points` to which a body could walk without going further than `radius` away, and the tiles or
    /// polygons that were looked at. `points` gets the radius, which may have been cut.
    pub fn first_reachable<P: Iterator<Item = Point>>(
        &self,
        from: Footing,
        radius: i32,
        points: impl FnOnce(i32) -> P,
    ) -> (Option<Footing>, usize) {
        let radius = radius.min(MAX_REACH * self.map.unit());
        let mut points = points(radius);
        match &self.map.geometry {
            Geometry::Tiles(terrain) => {
                let tiles = self.tiles(terrain);
                let mut reached = Set::from_iter([tiles.tile_at(from.point)]);
                let mut done = 0;
                while let Some(&[x, y]) = reached.get_index(done) {
                    let is_near = |tile| {
                        let centre = terrain.centre_of(terrain.place_of(tile));
                        centre.distance_squared(from.point) <= squared(radius + tiles.side())
                    };
                    let beside = [[x + 1, y], [x - 1, y], [x, y + 1], [x, y - 1]].into_iter();
                    reached.extend(beside.filter(|&tile| tiles.is_floor(tile) && is_near(tile)));
                    done += 1;
                }
                let point = points.find(|&point| reached.contains(&tiles.tile_at(point)));
                (point.map(|point| Footing { point, ..from }), done)
            }
            Geometry::Mesh(mesh) => {
                let reached = mesh.reachable(from, radius, self.closed());
                let floor_at = |point| {
                    reached.iter().find(|it| it.contains(point)).map(|it| it.footing_at(point))
                };
                (points.find_map(floor_at), reached.len())
            }
        }
    }

    /// A copy of the tiles in which closed doors are walls.
    pub fn shut_terrain(&self, terrain: &Terrain) -> Terrain {
        let mut shut = terrain.clone();
        for tile in self.closed_areas().flat_map(|area| terrain.tiles_in(area)) {
            shut.floor.clear(terrain.place_of(tile));
        }
        shut
    }

    pub fn closed_areas(&self) -> impl Iterator<Item = Rect> {
        let closed = (0..).zip(&self.map.doors).filter(|&(door, _)| self.is_closed(door));
        closed.flat_map(|(_, door)| &door.leaves).map(|&(area, _)| area)
    }

    /// The polygons from `first` on, as a client is to have them.
    pub fn mesh_chunk(&self, mesh: &crate::Mesh, first: u32) -> MeshChunk {
        let polygons = (first..first + MeshChunk::POLYGONS).map_while(|number| mesh.get(number));
        let shown = |it: &Polygon| Polygon {
            is_closed: self.closed()(it),
            door: None,
            island: 0,
            ..it.clone()
        };
        MeshChunk { first, polygons: polygons.map(shown).collect() }
    }
}
