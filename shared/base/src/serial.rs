//! How a space's id tells its template, and which instance or copy of that it is.

use rkyv::{Archive, Deserialize, Serialize};

use crate::id::SpaceId;

const SERIAL_BITS: u32 = 24;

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
    /// The open world.
    pub const WORLD: Self = Self(0);
}

/// What the engine does with a [`SpaceId`], and games cannot.
pub trait SpaceIdInternals: Sized {
    fn new(template: u8, serial: Serial) -> Self;
    fn template(self) -> u8;
    fn serial(self) -> Serial;
    /// The space that this is a copy of, or else itself.
    fn main(self) -> Self;
    /// Whether it is the open world or a zone's main copy, which never close.
    fn is_lasting(&self) -> bool;
}

impl SpaceIdInternals for SpaceId {
    fn new(template: u8, serial: Serial) -> Self {
        Self(serial.0 << 8 | u32::from(template))
    }

    #[inline]
    fn template(self) -> u8 {
        self.0 as u8
    }

    fn serial(self) -> Serial {
        Serial(self.0 >> 8)
    }

    fn main(self) -> Self {
        Self(self.template().into())
    }

    fn is_lasting(&self) -> bool {
        *self == self.main()
    }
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
