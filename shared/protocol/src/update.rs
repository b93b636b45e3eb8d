//! One body's position in six bytes, or in four within a block.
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
use worldmesh_base::time::Tick;
use worldmesh_map::movement::Pose;

use crate::WireError;
use crate::wire::{
    get_bytes, get_point, get_sint, get_tick, put_point, put_sint, uint_size, zigzag,
};

const COORDINATE_BITS: u32 = 12;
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
    fn nearest(self, low_bits: u32, anchor: i32) -> i32 {
        let anchor = anchor >> self.shift;
        let unused = 32 - COORDINATE_BITS;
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

    /// For a body that may be beyond the viewer's radius.
    pub fn far(pose: &Pose, age: u8, quantum: Quantum) -> Self {
        Self { far: Some(pose.point), ..Self::new(pose, age, quantum) }
    }

    #[inline]
    pub fn point_near(&self, anchor: Point, quantum: Quantum) -> Point {
        self.far.unwrap_or_else(|| Point {
            x: quantum.nearest(self.packed & COORDINATE_MASK, anchor.x),
            y: quantum.nearest(self.packed >> COORDINATE_BITS & COORDINATE_MASK, anchor.y),
        })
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

/// The positions of bodies whose aliases are in a row. Its entries name no alias and no viewer, so a gateway can
/// encode a cell's once and copy them into every view.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Block<'a> {
    /// It is for a client that has applied the changes of this tick.
    pub needs_changes: Tick,
    first: Alias,
    age: u8,
    entry_bytes: usize,
    entries: &'a [u8],
}

impl<'a> Block<'a> {
    /// The lowest bit of an entry's yaw says that the body is moving.
    const MOVING: u32 = 1 << 24;

    pub(crate) fn get(bytes: &mut &'a [u8]) -> Result<Self, WireError> {
        let block = Self {
            needs_changes: get_tick(bytes)?,
            first: Alias::get(bytes)?,
            age: bytes.try_get_u8()?,
            entry_bytes: bytes.try_get_u8()?.into(),
            entries: get_bytes(bytes)?,
        };
        if block.entry_bytes < 4 || !block.entries.len().is_multiple_of(block.entry_bytes) {
            return Err(WireError::Invalid("block"));
        }
        Ok(block)
    }

    pub fn updates(&self, quantum: Quantum) -> impl Iterator<Item = Update> {
        let aliases = (self.first.0..Alias::COUNT as u16).map(Alias);
        aliases.zip(self.entries.chunks_exact(self.entry_bytes)).map(move |(alias, mut entry)| {
            let packed = entry.get_u32_le();
            let placement = Placement {
                packed: packed & !Self::MOVING,
                is_moving: packed & Self::MOVING != 0,
                age: self.age,
                z: i32::from(entry.try_get_i16_le().unwrap_or(0)) << quantum.shift,
                ..Placement::default()
            };
            Update { alias, placement }
        })
    }
}
