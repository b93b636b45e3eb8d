//! A navmesh: the convex polygons on which the middle of a body can be. A server has all of them, and a client those around it.

mod polygon;
mod walking;

use serde::{Deserialize, Serialize};
use worldmesh_base::geometry::{Point, Rect, squared};
use worldmesh_base::table::Table;

pub use polygon::{Edge, Polygon, side};
pub use walking::Closed;

use crate::spot::Height;
use crate::{Footing, Spot};

/// Polygons are listed by squares with a side of 16 units.
const SQUARE_SHIFT: u32 = 12;

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Polygon>", into = "Vec<Polygon>")]
pub struct Mesh {
    polygons: Table<u32, Polygon>,
    /// The polygons that touch each square, with their bounds.
    squares: Table<[i32; 2], Vec<(u32, Rect)>>,
    bounds: Option<Rect>,
}

/// Polygons with consecutive numbers, as a client is sent them.
#[derive(Debug, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct MeshChunk {
    pub first: u32,
    pub polygons: Vec<Polygon>,
}

impl MeshChunk {
    pub const POLYGONS: u32 = 8;
}

fn squares_in(area: Rect) -> impl Iterator<Item = [i32; 2]> {
    let [low, high] = [area.min, area.clamp(area.max)].map(Mesh::square_at);
    (low[1]..=high[1]).flat_map(move |y| (low[0]..=high[0]).map(move |x| [x, y]))
}

impl Mesh {
    pub const SQUARE_SIDE: i32 = 1 << SQUARE_SHIFT;

    #[inline]
    pub fn square_at(point: Point) -> [i32; 2] {
        [point.x >> SQUARE_SHIFT, point.y >> SQUARE_SHIFT]
    }

    /// Each polygon replaces an earlier one with its number.
    pub fn add(&mut self, chunk: MeshChunk) {
        for (number, polygon) in (chunk.first..=u32::MAX).zip(chunk.polygons) {
            let area = polygon.bounds();
            if let Some(earlier) = self.polygons.insert(number, polygon) {
                for square in squares_in(earlier.bounds()) {
                    self.squares[&square].retain(|&(other, _)| other != number);
                }
            }
            for square in squares_in(area) {
                self.squares.entry(square).or_default().push((number, area));
            }
            self.bounds = Some(self.bounds.map_or(area, |bounds| bounds.union(area)));
        }
    }

    pub fn bounds(&self) -> Rect {
        self.bounds.unwrap_or(Rect::of(Point::default()))
    }

    #[inline]
    pub fn get(&self, number: u32) -> Option<&Polygon> {
        self.polygons.get(&number)
    }

    pub fn polygons(&self) -> impl ExactSizeIterator<Item = (u32, &Polygon)> {
        self.polygons.iter().map(|(&number, polygon)| (number, polygon))
    }

    /// Those whose bounds touch the area, with those bounds. One may come several times.
    pub fn touching(&self, area: Rect) -> impl Iterator<Item = (u32, Rect)> {
        let squares = area.overlap(self.bounds()).into_iter().flat_map(squares_in);
        let listed = squares.filter_map(|square| self.squares.get(&square)).flatten().copied();
        listed.filter(move |(_, bounds)| bounds.overlap(area).is_some())
    }

    /// Each floor at that point.
    #[inline]
    pub fn floors_at(&self, point: Point) -> impl Iterator<Item = (u32, Footing)> {
        let listed = self.squares.get(&Self::square_at(point)).map_or(&[][..], Vec::as_slice);
        listed.iter().filter(move |(_, bounds)| bounds.contains(point)).filter_map(
            move |&(number, _)| {
                let polygon = &self[number];
                polygon.contains(point).then(|| (number, polygon.footing_at(point)))
            },
        )
    }

    /// The floor that is meant, if there is any at that point.
    pub fn floor_at(&self, spot: Spot) -> Option<Footing> {
        let floors = self.floors_at(spot.point);
        floors.min_by_key(|&floor| self.preference(spot, floor)).map(|(_, footing)| footing)
    }

    /// The least is the best.
    fn preference(&self, spot: Spot, (number, footing): (u32, Footing)) -> (i64, i64, i32) {
        let aside = footing.point.distance_squared(spot.point);
        match spot.height {
            Height::Any => (aside, self[number].island.into(), footing.z),
            Height::Near(z) => (aside, z.abs_diff(footing.z).into(), footing.z),
            Height::At(z) => {
                (footing.distance_squared(Footing { point: spot.point, z }), 0, footing.z)
            }
        }
    }

    /// For a whole mesh, which is never empty. Without any height it keeps to the largest part, so that no one is put on a roof.
    pub fn nearest(&self, mut spot: Spot) -> Footing {
        spot.point = self.bounds().clamp(spot.point);
        let mut radius = 1;
        loop {
            let area = Rect::of(spot.point).grown(radius);
            let floors = self
                .touching(area)
                .filter(|&(number, _)| spot.height != Height::Any || self[number].island == 0)
                .map(|(number, _)| (number, self[number].nearest_to(spot.point)));
            let best = floors.min_by_key(|&floor| self.preference(spot, floor));
            let has_seen_all = area.union(self.bounds()) == area;
            match best {
                Some(floor)
                    if has_seen_all || self.preference(spot, floor).0 <= squared(radius) =>
                {
                    return floor.1;
                }
                _ => radius *= 8,
            }
        }
    }
}

impl std::ops::Index<u32> for Mesh {
    type Output = Polygon;

    #[inline]
    fn index(&self, number: u32) -> &Polygon {
        &self.polygons[&number]
    }
}

impl TryFrom<Vec<Polygon>> for Mesh {
    type Error = &'static str;

    fn try_from(polygons: Vec<Polygon>) -> Result<Self, Self::Error> {
        let is_sound = |polygon: &Polygon| {
            polygon.is_sound()
                && polygon.neighbours.iter().flatten().all(|&it| (it as usize) < polygons.len())
        };
        if !polygons.iter().any(|polygon| polygon.island == 0) || !polygons.iter().all(is_sound) {
            return Err("the navmesh is damaged");
        }
        let mut mesh = Self::default();
        mesh.add(MeshChunk { first: 0, polygons });
        Ok(mesh)
    }
}

impl From<Mesh> for Vec<Polygon> {
    fn from(mesh: Mesh) -> Self {
        mesh.polygons.into_values().collect()
    }
}
