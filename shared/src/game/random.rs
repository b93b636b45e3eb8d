//! Random numbers that belong to an entity and travel with it, so no outcome depends on the layout.

use glam::Vec2;

use crate::geometry::{Point, Rect};
use crate::id::scramble;

/// A small generator (SplitMix64). It is not fit for secrets.
#[derive(Debug, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Random(#[doc(hidden)] pub u64);

impl Random {
    /// A generator that gives the same numbers for the same seed.
    pub fn seeded(seed: u64) -> Self {
        Self(scramble(seed))
    }

    /// 64 random bits.
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        scramble(self.0)
    }

    /// A number from `low` up to `high`.
    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * ((self.bits() >> 40) as f32 / (1 << 24) as f32)
    }

    /// True with that probability.
    pub fn chance(&mut self, probability: f32) -> bool {
        self.between(0.0, 1.0) < probability
    }

    /// A point in `area`, with every part equally likely.
    pub fn point_in(&mut self, area: Rect) -> Point {
        area.point_at(self.between(0.0, 1.0).into(), self.between(0.0, 1.0).into())
    }

    /// A vector shorter than 1, with every part of the disc equally likely.
    pub fn in_disc(&mut self) -> Vec2 {
        loop {
            let vector = Vec2::new(self.between(-1.0, 1.0), self.between(-1.0, 1.0));
            if vector.length_squared() < 1.0 {
                return vector;
            }
        }
    }

    /// A vector of length 1.
    pub fn direction(&mut self) -> Vec2 {
        self.in_disc().normalize_or(Vec2::X)
    }
}
