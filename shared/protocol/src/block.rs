//! The movement of many bodies, in three or four bytes each.
//!
//! A mask says which aliases have an entry. An entry names no alias and no viewer, so a gateway encodes it once
//! for each body, and copies it into every view.

use bytes::{Buf, BufMut};

use crate::update::COORDINATE_BITS;
use crate::wire::{get_bytes, get_uint, put_uint};
use crate::{Alias, MAX_DATAGRAM_BYTES, Placement, Update, WireError};

/// The low bits of a moving body's position, and its yaw.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct BlockEntry(pub(crate) u32);

impl BlockEntry {
    /// The reader places it near its own body.
    pub const LONG_BYTES: usize = 4;
    /// The reader places it near where the body was, so that must be within [`Self::SHORT_REACH`] quanta.
    pub const SHORT_BYTES: usize = 3;
    pub const SHORT_REACH: u16 = 127;

    #[inline(always)]
    pub fn to_bits(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    fn shortened(self) -> [u8; Self::SHORT_BYTES] {
        [self.0 as u8, (self.0 >> COORDINATE_BITS) as u8, (self.0 >> 24) as u8]
    }

    #[inline]
    fn get(bytes: &[u8]) -> Self {
        match *bytes {
            [a, b, c, d, ..] => Self(u32::from_le_bytes([a, b, c, d])),
            [x, y, yaw] => {
                Self(u32::from(x) | u32::from(y) << COORDINATE_BITS | u32::from(yaw) << 24)
            }
            _ => unreachable!("a block with shorter entries is refused"),
        }
    }
}

/// Up to 16 aliases that lie close together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AliasSet {
    first: u16,
    /// Bit n stands for the alias `first + n`.
    bits: u16,
}

impl From<Alias> for AliasSet {
    fn from(Alias(first): Alias) -> Self {
        Self { first, bits: 1 }
    }
}

impl Iterator for AliasSet {
    type Item = Alias;

    #[inline]
    fn next(&mut self) -> Option<Alias> {
        let place = self.bits.trailing_zeros() as u16;
        self.bits &= self.bits.checked_sub(1)?;
        Some(Alias(self.first.saturating_add(place)))
    }
}

/// A block, as a client reads it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Block<'a> {
    first: u16,
    age: u8,
    entry_bytes: usize,
    mask: &'a [u8],
    entries: &'a [u8],
}

impl<'a> Block<'a> {
    pub(crate) fn get(bytes: &mut &'a [u8]) -> Result<Self, WireError> {
        let first = get_uint(bytes)?;
        let age = bytes.try_get_u8()?;
        let entry_bytes = usize::from(bytes.try_get_u8()?);
        if usize::from(first) >= Alias::COUNT || entry_bytes < BlockEntry::SHORT_BYTES {
            return Err(WireError::Invalid("block"));
        }
        let mask = get_bytes(bytes)?;
        let count: usize = mask.iter().map(|byte| byte.count_ones() as usize).sum();
        let entries = bytes.split_off(..count * entry_bytes).ok_or(WireError::Truncated)?;
        Ok(Self { first, age, entry_bytes, mask, entries })
    }

    /// If so, each placement needs [`Placement::continuing_from`].
    pub fn is_short(&self) -> bool {
        self.entry_bytes == BlockEntry::SHORT_BYTES
    }

    #[inline]
    pub fn updates(&self) -> impl Iterator<Item = Update> {
        let firsts = (self.first..Alias::COUNT as u16).step_by(8);
        let aliases =
            firsts.zip(self.mask).flat_map(|(first, &bits)| AliasSet { first, bits: bits.into() });
        aliases.zip(self.entries.chunks_exact(self.entry_bytes)).map(|(alias, entry)| Update {
            alias,
            placement: Placement::of_entry(BlockEntry::get(entry), self.age),
        })
    }
}

/// Gathers one block's entries, in the order of their aliases.
pub struct BlockWriter {
    first: usize,
    /// One more than the last alias that has an entry.
    end: usize,
    age: u8,
    entry_bytes: usize,
    mask: [u16; Self::SPAN / Self::GROUP],
    entries: [BlockEntry; MAX_DATAGRAM_BYTES / BlockEntry::SHORT_BYTES],
    count: usize,
}

impl Default for BlockWriter {
    fn default() -> Self {
        let entries = [BlockEntry::default(); _];
        Self { first: 0, end: 0, age: 0, entry_bytes: 0, mask: [0; _], entries, count: 0 }
    }
}

impl BlockWriter {
    /// Entries are added for so many aliases at a time, from a multiple of this.
    pub const GROUP: usize = 16;
    /// How many aliases one block can cover.
    const SPAN: usize = 512;
    /// The most that it takes besides its mask and its entries, with its tag and its length.
    const HEADER_BYTES: usize = 8;

    /// Empties it, for the aliases from `first` on.
    pub fn restart(&mut self, first: usize, age: u8, entry_bytes: usize) {
        self.first = first - first % Self::GROUP;
        self.end = first;
        self.age = age;
        self.entry_bytes = entry_bytes;
        self.clear();
    }

    pub fn clear(&mut self) {
        self.mask = [0; _];
        self.count = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The aliases that can still get an entry.
    pub fn open_aliases(&self) -> std::ops::Range<usize> {
        self.end..self.first + Self::SPAN
    }

    pub fn size(&self) -> usize {
        if self.is_empty() { 0 } else { self.size_of(self.end - 1, self.count) }
    }

    #[inline(always)]
    fn size_of(&self, last_alias: usize, entries: usize) -> usize {
        Self::HEADER_BYTES + (last_alias - self.first) / 8 + 1 + entries * self.entry_bytes
    }

    /// Lets `write` give entries to aliases from `alias` to the end of its group, as far as the block stays within
    /// `max_bytes`, which must fit a datagram. It returns a bit for each of the group's aliases that has got one.
    #[inline(always)]
    pub fn add_group(
        &mut self,
        alias: usize,
        max_bytes: usize,
        write: impl FnOnce(&mut [BlockEntry]) -> u16,
    ) {
        let group = (alias - self.first) / Self::GROUP;
        let first = self.first + group * Self::GROUP;
        let room = max_bytes.saturating_sub(self.size_of(first + Self::GROUP - 1, self.count))
            / self.entry_bytes;
        let bits = write(&mut self.entries[self.count..self.count + room]);
        if bits != 0 {
            self.mask[group] |= bits;
            self.count += bits.count_ones() as usize;
            self.end = first + bits.ilog2() as usize + 1;
        }
    }

    /// Gives an entry to each alias of the group that begins with `alias`. False if the block would then exceed `max_bytes`.
    #[inline(always)]
    pub fn add_whole_group(
        &mut self,
        alias: usize,
        max_bytes: usize,
        entries: [BlockEntry; Self::GROUP],
    ) -> bool {
        let fits = self.size_of(alias + Self::GROUP - 1, self.count + Self::GROUP) <= max_bytes;
        if fits {
            self.entries[self.count..][..Self::GROUP].copy_from_slice(&entries);
            self.mask[(alias - self.first) / Self::GROUP] = u16::MAX;
            self.count += Self::GROUP;
            self.end = alias + Self::GROUP;
        }
        fits
    }

    pub fn aliases(&self) -> impl Iterator<Item = AliasSet> {
        let sets = (self.first as u16..self.end as u16).step_by(Self::GROUP).zip(self.mask);
        sets.filter(|&(_, bits)| bits != 0).map(|(first, bits)| AliasSet { first, bits })
    }

    /// The same movement as single updates, if those take less, as they do for a few scattered bodies.
    pub(crate) fn cheaper_updates(&self) -> Option<impl Iterator<Item = Update>> {
        let update =
            |(alias, entry)| Update { alias, placement: Placement::of_entry(entry, self.age) };
        let each = update((Alias(0), BlockEntry::default())).size();
        let entries = self.entries[..self.count].iter().copied();
        (self.count * each <= self.size())
            .then(|| self.aliases().flatten().zip(entries).map(update))
    }

    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        let mask_bytes = (self.end - self.first).div_ceil(8);
        put_uint(out, self.first as u64);
        out.put_slice(&[self.age, self.entry_bytes as u8, mask_bytes as u8]);
        out.extend_from_slice(&self.mask.map(u16::to_le_bytes).as_flattened()[..mask_bytes]);
        let entries = self.entries[..self.count].iter();
        if self.entry_bytes == BlockEntry::SHORT_BYTES {
            out.extend(entries.flat_map(|entry| entry.shortened()));
        } else {
            out.extend(entries.flat_map(|entry| entry.0.to_le_bytes()));
        }
    }
}
