//! One body's position in six bytes, and more if it is off the ground or far away.
//!
//! | bits | what |
//! |---|---|
//! | 13 | the alias |
//! | 3 | flags: moving, an odd number of teleports, extras follow |
//! | 12 + 12 | the low bits of x and y, in quanta |
//! | 8 | the yaw |
//!
//! The reader takes the point with those low bits that is nearest to its own body. So the bytes
//! after the alias are the same for every client, and do not change when the viewer moves.
//!
//! The extras are a byte of flags, then a height as an `i32` if there is one, and then the whole point
//! if the body is too far away for the low bits to tell.

use bytes::{Buf, BufMut};
use worldmesh_base::geometry::Point;
use worldmesh_map::movement::Pose;

use crate::{WireError, get_point, put_point};

const COORDINATE_BITS: u32 = 12;
const COORDINATE_MASK: u32 = (1 << COORDINATE_BITS) - 1;
const MOVING: u16 = 1 << 13;
const ODD_TELEPORTS: u16 = 1 << 14;
const HAS_EXTRAS: u16 = 1 << 15;
const HAS_Z: u8 = 1;
const IS_FAR: u8 = 2;

/// A body's short name within one view.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Alias(pub u16);

impl Alias {
    /// The most bodies in one view.
    pub const COUNT: usize = 1 << 13;
}

/// The precision of positions, as a power of two in grains.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quantum {
    pub shift: u8,
}

impl Quantum {
    pub fn grains(self) -> i32 {
        1 << self.shift
    }

    #[inline]
    fn nearest(self, low_bits: u32, anchor: i32) -> i32 {
        let anchor = anchor >> self.shift;
        let unused = 32 - COORDINATE_BITS;
        let offset = ((low_bits as i32).wrapping_sub(anchor) << unused) >> unused;
        (anchor.wrapping_add(offset) << self.shift) + self.grains() / 2
    }
}

/// A pose, quantized.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placement {
    flags: u16,
    extras: u8,
    packed: u32,
    z: i32,
    /// Zero unless it is far.
    far: Point,
}

impl Placement {
    #[inline]
    pub fn new(pose: &Pose, quantum: Quantum) -> Self {
        let low_bits = |coordinate: i32| (coordinate >> quantum.shift) as u32 & COORDINATE_MASK;
        let flag = |bit, set| if set { bit } else { 0 };
        Self {
            flags: flag(MOVING, pose.is_moving())
                | flag(ODD_TELEPORTS, pose.teleports % 2 == 1)
                | flag(HAS_EXTRAS, pose.z != 0),
            extras: if pose.z == 0 { 0 } else { HAS_Z },
            packed: low_bits(pose.point.x)
                | low_bits(pose.point.y) << COORDINATE_BITS
                | u32::from(pose.yaw >> 8) << 24,
            z: pose.z,
            far: Point::default(),
        }
    }

    /// For a body that may be beyond the viewer's radius.
    pub fn far(pose: &Pose, quantum: Quantum) -> Self {
        let near = Self::new(pose, quantum);
        Self {
            flags: near.flags | HAS_EXTRAS,
            extras: near.extras | IS_FAR,
            far: pose.point,
            ..near
        }
    }

    #[inline]
    pub fn point_near(&self, anchor: Point, quantum: Quantum) -> Point {
        if self.extras & IS_FAR != 0 {
            return self.far;
        }
        Point {
            x: quantum.nearest(self.packed & COORDINATE_MASK, anchor.x),
            y: quantum.nearest(self.packed >> COORDINATE_BITS & COORDINATE_MASK, anchor.y),
        }
    }

    #[inline]
    pub fn z(&self) -> i32 {
        self.z
    }

    #[inline]
    pub fn yaw(&self) -> u16 {
        ((self.packed >> 24) as u16) << 8
    }

    #[inline]
    pub fn is_moving(&self) -> bool {
        self.flags & MOVING != 0
    }

    #[inline]
    pub fn odd_teleports(&self) -> bool {
        self.flags & ODD_TELEPORTS != 0
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Update {
    pub alias: Alias,
    pub placement: Placement,
}

impl Update {
    /// For a body on the ground.
    pub const USUAL_BYTES: usize = 6;

    #[inline]
    pub fn size(&self) -> usize {
        match self.placement.extras {
            0 => Self::USUAL_BYTES,
            HAS_Z => Self::USUAL_BYTES + 5,
            IS_FAR => Self::USUAL_BYTES + 9,
            _ => Self::USUAL_BYTES + 13,
        }
    }

    #[inline(always)]
    pub fn put(&self, out: &mut Vec<u8>) {
        let Placement { flags, extras, packed, z, far } = self.placement;
        out.extend_from_slice(
            &(u64::from(self.alias.0 | flags) | u64::from(packed) << 16).to_le_bytes()[..6],
        );
        if extras != 0 {
            out.put_u8(extras);
            if extras & HAS_Z != 0 {
                out.put_i32_le(z);
            }
            if extras & IS_FAR != 0 {
                put_point(out, far);
            }
        }
    }

    #[inline(always)]
    pub fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        let head = bytes.try_get_u16_le()?;
        let packed = bytes.try_get_u32_le()?;
        let alias = head % Alias::COUNT as u16;
        let mut placement =
            Placement { flags: head - alias, extras: 0, packed, z: 0, far: Point::default() };
        if head & HAS_EXTRAS != 0 {
            placement.extras = bytes.try_get_u8()?;
            if !(1..=HAS_Z | IS_FAR).contains(&placement.extras) {
                return Err(WireError::Invalid("update"));
            }
            if placement.extras & HAS_Z != 0 {
                placement.z = bytes.try_get_i32_le()?;
            }
            if placement.extras & IS_FAR != 0 {
                placement.far = get_point(bytes)?;
            }
        }
        Ok(Self { alias: Alias(alias), placement })
    }
}
