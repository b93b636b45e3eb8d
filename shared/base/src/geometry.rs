//! Points and rectangles in fixed point, so that every process agrees on where a border lies.
//!
//! Lengths are in grains, 256 to a unit. Coordinates stay within ±[`MAX_COORDINATE`] units, so the
//! difference of any two fits an `i32`.

use glam::Vec2;

pub const GRAINS_PER_UNIT: f64 = 256.0;
pub const MAX_COORDINATE: f64 = 4_000_000.0;

/// Rounds units to grains. Anything out of range is clamped, and NaN becomes zero.
pub fn grains(units: f64) -> i32 {
    (units.clamp(-MAX_COORDINATE, MAX_COORDINATE) * GRAINS_PER_UNIT).round() as i32
}

#[inline]
pub fn units(grains: i32) -> f64 {
    f64::from(grains) / GRAINS_PER_UNIT
}

#[inline]
pub fn squared(length: i32) -> i64 {
    i64::from(length) * i64::from(length)
}

/// A place on the ground, in fixed point.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct Point {
    /// In 256ths of a unit.
    pub x: i32,
    /// In 256ths of a unit.
    pub y: i32,
}

impl Point {
    /// The point nearest to `(x, y)` in units. NaN counts as 0.
    pub fn at(x: f64, y: f64) -> Self {
        Self { x: grains(x), y: grains(y) }
    }

    /// The point nearest to `(x, y)` in units, or `None` if either is NaN or infinite.
    pub fn from_units(x: f64, y: f64) -> Option<Self> {
        (x.is_finite() && y.is_finite()).then(|| Self::at(x, y))
    }

    /// `[x, y]` in units.
    pub fn to_units(self) -> [f64; 2] {
        [units(self.x), units(self.y)]
    }

    /// The way from here to `other`, in units.
    pub fn offset_to(self, other: Self) -> Vec2 {
        let [x, y] = self.to_units();
        let [to_x, to_y] = other.to_units();
        Vec2::new((to_x - x) as f32, (to_y - y) as f32)
    }

    /// How far `other` is, in units.
    pub fn distance_to(self, other: Self) -> f32 {
        self.offset_to(other).length()
    }

    /// The point `offset` units away. An offset that is not finite moves nothing.
    pub fn shifted(self, offset: Vec2) -> Self {
        let [x, y] = self.to_units();
        Self::from_units(x + f64::from(offset.x), y + f64::from(offset.y)).unwrap_or(self)
    }

    /// The square of the distance, in 256ths of a unit. Unlike the distance itself, it is exact.
    #[inline]
    pub fn distance_squared(self, other: Self) -> i64 {
        squared(self.x.saturating_sub(other.x))
            .saturating_add(squared(self.y.saturating_sub(other.y)))
    }
}

/// As `[x, y]` in units.
impl serde::Serialize for Point {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_units().serialize(serializer)
    }
}

impl<'de> serde::Deserialize<'de> for Point {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let [x, y] = serde::Deserialize::deserialize(deserializer)?;
        Self::from_units(x, y).ok_or_else(|| serde::de::Error::custom("a point must be finite"))
    }
}

/// A rectangle that includes its minimum and excludes its maximum.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Rect {
    /// The lowest corner.
    pub min: Point,
    /// The highest corner.
    pub max: Point,
}

impl Rect {
    /// From `[min x, min y, max x, max y]` in units.
    pub fn from_units(corners: [f64; 4]) -> Self {
        let [min_x, min_y, max_x, max_y] = corners.map(grains);
        Self { min: Point { x: min_x, y: min_y }, max: Point { x: max_x, y: max_y } }
    }

    /// `[min x, min y, max x, max y]` in units.
    pub fn to_units(self) -> [f64; 4] {
        [self.min.x, self.min.y, self.max.x, self.max.y].map(units)
    }

    /// Whether `point` lies inside.
    #[inline]
    pub fn contains(self, point: Point) -> bool {
        (self.min.x..self.max.x).contains(&point.x) && (self.min.y..self.max.y).contains(&point.y)
    }

    /// The point inside that is nearest to `point`.
    #[inline]
    pub fn clamp(self, point: Point) -> Point {
        Point {
            x: point.x.min(self.max.x.saturating_sub(1)).max(self.min.x),
            y: point.y.min(self.max.y.saturating_sub(1)).max(self.min.y),
        }
    }

    /// The middle.
    pub fn centre(self) -> Point {
        Point { x: self.min.x.midpoint(self.max.x), y: self.min.y.midpoint(self.max.y) }
    }

    /// The point that lies the given shares of the width and the height from the minimum.
    pub fn point_at(self, across: f64, up: f64) -> Point {
        let [min_x, min_y, max_x, max_y] = self.to_units();
        let (x, y) = (min_x + (max_x - min_x) * across, min_y + (max_y - min_y) * up);
        self.clamp(Point { x: grains(x), y: grains(y) })
    }

    /// The area in square units.
    pub fn area(self) -> f64 {
        let [min_x, min_y, max_x, max_y] = self.to_units();
        (max_x - min_x) * (max_y - min_y)
    }

    /// The part that lies in both.
    pub fn overlap(self, other: Self) -> Option<Self> {
        let min = Point { x: self.min.x.max(other.min.x), y: self.min.y.max(other.min.y) };
        let max = Point { x: self.max.x.min(other.max.x), y: self.max.y.min(other.max.y) };
        (min.x < max.x && min.y < max.y).then_some(Self { min, max })
    }

    /// The smallest rectangle that holds both.
    pub fn union(self, other: Self) -> Self {
        Self {
            min: Point { x: self.min.x.min(other.min.x), y: self.min.y.min(other.min.y) },
            max: Point { x: self.max.x.max(other.max.x), y: self.max.y.max(other.max.y) },
        }
    }

    /// The rectangle that holds `point` alone.
    pub fn of(point: Point) -> Self {
        Self {
            min: point,
            max: Point { x: point.x.saturating_add(1), y: point.y.saturating_add(1) },
        }
    }

    /// Wider on every side, by 256ths of a unit.
    #[inline]
    pub fn grown(self, by: i32) -> Self {
        Self {
            min: Point { x: self.min.x.saturating_sub(by), y: self.min.y.saturating_sub(by) },
            max: Point { x: self.max.x.saturating_add(by), y: self.max.y.saturating_add(by) },
        }
    }
}
