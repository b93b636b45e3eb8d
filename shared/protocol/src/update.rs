//! One body's position in six bytes.
//!
//! | bits | what |
//! |---|---|
//! | 14 | the alias |
//! | 2 | flags: moving, extras follow |
//! | 12 + 12 | the low bits of x and y, in quanta |
//! | 8 | the yaw |
//!
//! The reader takes the point with those low bits that is nearest to its own body. So the bytes
//! after the alias are the same for every client, and do not change when the viewer moves.
//!
//! The extras have a length, and then as many of these as are needed: the age, the pitch, the height, and
//! the whole point if the body is too far away for the low bits to tell.

use bytes::{Buf, BufMut};
use worldmesh_base::geometry::Point;
use worldmesh_map::movement::Pose;

use crate::wire::{get_bytes, get_point, get_sint, put_point, put_sint, uint_size, zigzag};
use crate::{BlockEntry, WireError};

pub(crate) const COORDINATE_BITS: u32 = 12;
const COORDINATE_MASK: u32 = (1 << COORDINATE_BITS) - 1;
const MOVING: u16 = 1 << 14;
const HAS_EXTRAS: u16 = 1 << 15;

/// A body's short name within one view.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Alias(pub u16);

impl Alias {
    /// The most bodies in one view.
    pub const COUNT: usize = 1 << 14;

    pub(crate) fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        match bytes.try_get_u16_le()? {
            alias if usize::from(alias) < Self::COUNT => Ok(Self(alias)),
            _ => Err(WireError::Invalid("alias")),
        }
    }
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
    fn nearest(self, low_bits: u32, bits: u32, anchor: i32) -> i32 {
        let anchor = anchor >> self.shift;
        let unused = 32 - bits;
        let offset = ((low_bits as i32).wrapping_sub(anchor) << unused) >> unused;
        (anchor.wrapping_add(offset) << self.shift) + self.grains() / 2
    }
}

/// A pose, quantized.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Placement {
    packed: u32,
    is_moving: bool,
    /// By how many ticks the pose is older than the message.
    age: u8,
    pitch: i8,
    z: i32,
    far: Option<Point>,
}

impl Placement {
    #[inline]
    pub fn new(pose: &Pose, age: u8, quantum: Quantum) -> Self {
        let low_bits = |coordinate: i32| (coordinate >> quantum.shift) as u32 & COORDINATE_MASK;
        Self {
            packed: low_bits(pose.point.x)
                | low_bits(pose.point.y) << COORDINATE_BITS
                | u32::from(pose.yaw >> 8) << 24,
            is_moving: pose.is_moving(),
            age,
            pitch: pose.pitch,
            z: pose.z,
            far: None,
        }
    }

    #[inline(always)]
    pub fn of_entry(BlockEntry(packed): BlockEntry, age: u8) -> Self {
        Self { packed, is_moving: true, age, ..Self::default() }
    }

    /// For a body that may be beyond the viewer's radius.
    pub fn far(pose: &Pose, age: u8, quantum: Quantum) -> Self {
        Self { far: Some(pose.point), ..Self::new(pose, age, quantum) }
    }

    #[inline]
    pub fn point_near(&self, anchor: Point, quantum: Quantum) -> Point {
        self.far.unwrap_or_else(|| self.nearest(COORDINATE_BITS, anchor, quantum))
    }

    /// For a short entry of a block, which has only eight bits of each coordinate. `before` is where the body was.
    #[inline]
    pub fn continuing_from(self, before: Point, quantum: Quantum) -> Self {
        Self { far: Some(self.nearest(u8::BITS, before, quantum)), ..self }
    }

    #[inline]
    fn nearest(&self, bits: u32, anchor: Point, quantum: Quantum) -> Point {
        Point {
            x: quantum.nearest(self.packed, bits, anchor.x),
            y: quantum.nearest(self.packed >> COORDINATE_BITS, bits, anchor.y),
        }
    }

    /// What a block says of it, if that is all there is to say: it is moving, at no height and with no pitch.
    #[inline]
    pub fn entry(&self) -> Option<BlockEntry> {
        let fits = self.is_moving & (self.pitch == 0) & (self.z == 0) & self.far.is_none();
        fits.then_some(BlockEntry(self.packed))
    }

    #[inline]
    pub fn z(&self) -> i32 {
        self.z
    }

    #[inline]
    pub fn yaw(&self) -> u8 {
        (self.packed >> 24) as u8
    }

    #[inline]
    pub fn pitch(&self) -> i8 {
        self.pitch
    }

    #[inline]
    pub fn age(&self) -> u8 {
        self.age
    }

    #[inline]
    pub fn is_moving(&self) -> bool {
        self.is_moving
    }

    #[inline(always)]
    fn has_extras(&self) -> bool {
        (self.age != 0) | (self.pitch != 0) | (self.z != 0) | self.far.is_some()
    }

    /// Without their length.
    fn extras_bytes(&self) -> usize {
        let up_to_height = 2 + uint_size(zigzag(self.z.into()) as usize);
        if self.far.is_some() {
            up_to_height + 8
        } else if self.z != 0 {
            up_to_height
        } else {
            1 + usize::from(self.pitch != 0)
        }
    }

    #[cold]
    fn put_extras(&self, out: &mut Vec<u8>) {
        let length = self.extras_bytes();
        out.put_u8(length as u8);
        let end = out.len() + length;
        out.put_u8(self.age);
        out.put_i8(self.pitch);
        put_sint(out, self.z);
        put_point(out, self.far.unwrap_or_default());
        out.truncate(end);
    }

    #[cold]
    fn get_extras(&mut self, mut extras: &[u8]) -> Result<(), WireError> {
        self.age = extras.try_get_u8().unwrap_or(0);
        self.pitch = extras.try_get_i8().unwrap_or(0);
        if !extras.is_empty() {
            self.z = get_sint(&mut extras)?;
        }
        if !extras.is_empty() {
            self.far = Some(get_point(&mut extras)?);
        }
        Ok(())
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

    #[inline(always)]
    pub fn size(&self) -> usize {
        if self.placement.has_extras() {
            Self::USUAL_BYTES + 1 + self.placement.extras_bytes()
        } else {
            Self::USUAL_BYTES
        }
    }

    #[inline(always)]
    pub fn put(&self, out: &mut Vec<u8>) {
        let placement = &self.placement;
        let flag = |bit, is_set| if is_set { bit } else { 0 };
        let head = self.alias.0
            | flag(MOVING, placement.is_moving)
            | flag(HAS_EXTRAS, placement.has_extras());
        let bits = u64::from(head) | u64::from(placement.packed) << 16;
        out.extend_from_slice(&bits.to_le_bytes()[..Self::USUAL_BYTES]);
        if placement.has_extras() {
            placement.put_extras(out);
        }
    }

    /// The same bytes as for an update made of that entry with no age, in far fewer steps.
    #[inline(always)]
    pub(crate) fn bytes_of_entry(
        alias: Alias,
        BlockEntry(packed): BlockEntry,
    ) -> [u8; Self::USUAL_BYTES] {
        let [bytes @ .., _, _] =
            (u64::from(alias.0 | MOVING) | u64::from(packed) << 16).to_le_bytes();
        bytes
    }

    #[inline(always)]
    pub fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        let head = bytes.try_get_u16_le()?;
        let packed = bytes.try_get_u32_le()?;
        let mut placement =
            Placement { packed, is_moving: head & MOVING != 0, ..Placement::default() };
        if head & HAS_EXTRAS != 0 {
            placement.get_extras(get_bytes(bytes)?)?;
        }
        Ok(Self { alias: Alias(head % Alias::COUNT as u16), placement })
    }
}
