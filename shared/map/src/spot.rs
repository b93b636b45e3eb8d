//! Places with a height, for levels that have floors above floors.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::geometry::{Point, grains, squared, units};

/// A point, and which floor is meant if there are several. A [`Point`] alone will do wherever one is asked for. In a
/// body's hook it means the floor that is nearest to the body's height, and elsewhere that of the largest connected part.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Spot {
    pub(crate) point: Point,
    pub(crate) height: Height,
}

/// In grains.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Height {
    #[default]
    Any,
    /// Of the floors at the point, the nearest to this is meant, however far that is.
    Near(i32),
    At(i32),
}

impl Spot {
    /// `z` is the height in units. NaN counts as 0.
    pub fn new(point: Point, z: f32) -> Self {
        Self { point, height: Height::At(grains(z.into())) }
    }

    /// Where it is on the ground plane.
    pub fn point(self) -> Point {
        self.point
    }

    /// Its height in units, which is 0 for a point alone.
    pub fn z(self) -> f32 {
        units(self.z_or(0)) as f32
    }
}

impl From<Point> for Spot {
    #[inline]
    fn from(point: Point) -> Self {
        Self { point, height: Height::Any }
    }
}

/// What the engine does with a [`Spot`], and games cannot.
pub trait SpotInternals {
    /// As a body at that height means it.
    fn seen_from(self, z: i32) -> Self;
    fn moved_to(self, point: Point) -> Self;
    /// Its height in grains, if it has been given one.
    fn z_or(self, otherwise: i32) -> i32;
}

impl SpotInternals for Spot {
    #[inline]
    fn seen_from(self, z: i32) -> Self {
        if self.height == Height::Any { Self { height: Height::Near(z), ..self } } else { self }
    }

    #[inline]
    fn moved_to(self, point: Point) -> Self {
        Self { point, ..self }
    }

    #[inline]
    fn z_or(self, otherwise: i32) -> i32 {
        if let Height::At(z) = self.height { z } else { otherwise }
    }
}

/// Exactly where a body stands, in grains.
#[derive(
    Debug,
    Default,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(from = "[i32; 3]", into = "[i32; 3]")]
pub struct Footing {
    pub point: Point,
    pub z: i32,
}

impl Footing {
    pub fn distance_squared(self, other: Self) -> i64 {
        self.point
            .distance_squared(other.point)
            .saturating_add(squared(self.z.saturating_sub(other.z)))
    }

    pub fn spot(self) -> Spot {
        Spot { point: self.point, height: Height::At(self.z) }
    }
}

impl From<[i32; 3]> for Footing {
    fn from([x, y, z]: [i32; 3]) -> Self {
        Self { point: Point { x, y }, z }
    }
}

impl From<Footing> for [i32; 3] {
    fn from(Footing { point, z }: Footing) -> Self {
        [point.x, point.y, z]
    }
}
