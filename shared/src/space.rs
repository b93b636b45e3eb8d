//! Spaces and the templates that they are made from.

use std::time::Duration;

use rkyv::{Archive, Deserialize, Serialize};

use crate::geometry::Rect;
use crate::id::SpaceId;

/// The open world's template is the first.
pub const MAX_TEMPLATES: usize = 256;
/// Instances and copies that are open at once. Opening another fails.
pub const MAX_OPEN_SPACES: usize = 4096;
const SERIAL_BITS: u32 = 24;

/// A space besides the open world, or the template for many.
#[derive(Debug, Clone, PartialEq)]
pub struct Space {
    #[doc(hidden)]
    pub name: &'static str,
    #[doc(hidden)]
    pub bounds: Rect,
    #[doc(hidden)]
    pub is_instanced: bool,
    #[doc(hidden)]
    pub capacity: Option<u32>,
    #[doc(hidden)]
    pub closes_after: Duration,
}

impl Space {
    /// The open world's name.
    pub const WORLD: &'static str = "world";

    /// A space that is always open, beside the open world.
    pub fn zone(name: &'static str, bounds: Rect) -> Self {
        Self { name, bounds, is_instanced: false, capacity: None, closes_after: Duration::ZERO }
    }

    /// A template. Each journey to it opens an instance, which closes when no player is left. A
    /// player who logs out there returns to where they entered it from.
    pub fn instance(name: &'static str, bounds: Rect) -> Self {
        Self { is_instanced: true, ..Self::zone(name, bounds) }
    }

    /// How many players it takes. A zone that is full opens a parallel copy for new players and
    /// for journeys, while returning players always go to the main one. A journey to an instance
    /// that is full fails. Players who are only carried in are not asked for room.
    pub fn capacity(self, players: u32) -> Self {
        Self { capacity: Some(players), ..self }
    }

    /// Keeps an instance or a copy open for this long after its last player has gone.
    pub fn closes_after(self, closes_after: Duration) -> Self {
        Self { closes_after, ..self }
    }
}

/// Numbers the instances and copies in the order of their opening. It wraps, and skips 0.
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
pub struct Serial(u32);

impl Serial {
    pub fn next(self) -> Self {
        Self(self.0 % ((1 << SERIAL_BITS) - 1) + 1)
    }

    /// Whether `other` was given out at or before this one.
    pub fn has_passed(self, other: Self) -> bool {
        self.0.wrapping_sub(other.0) % (1 << SERIAL_BITS) < 1 << (SERIAL_BITS - 1)
    }
}

impl SpaceId {
    #[doc(hidden)]
    pub const WORLD: Self = Self(0);

    #[doc(hidden)]
    pub fn new(template: u8, serial: Serial) -> Self {
        Self(serial.0 << 8 | u32::from(template))
    }

    #[doc(hidden)]
    #[inline]
    pub fn template(self) -> u8 {
        self.0 as u8
    }

    #[doc(hidden)]
    pub fn serial(self) -> Serial {
        Serial(self.0 >> 8)
    }

    /// The space that this is a copy of, or else itself.
    #[doc(hidden)]
    pub fn main(self) -> Self {
        Self(self.template().into())
    }

    /// Whether it is the open world or a zone's main copy, which never close.
    #[doc(hidden)]
    pub fn is_lasting(self) -> bool {
        self == self.main()
    }
}

/// Where some players would like to be let in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Wish {
    /// A copy with room, or an instance: the open one with that key, or else a new one.
    Template {
        template: u8,
        key: Option<u64>,
    },
    Exactly(SpaceId),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serials_keep_their_order_where_they_wrap() {
        let last = Serial((1 << SERIAL_BITS) - 1);
        assert_eq!(last.next(), Serial(1));
        assert!(last.next().has_passed(last) && !last.has_passed(last.next()));
        assert!(!Serial::default().has_passed(Serial(1)));
    }
}
