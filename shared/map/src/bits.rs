//! A rectangle of bits, which can be read 64 at a time along a row. Every bit outside it is clear.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Packed", into = "Packed")]
pub struct Bits {
    size: [i32; 2],
    words_per_row: usize,
    words: Vec<u64>,
}

impl Bits {
    pub fn new(size @ [width, height]: [i32; 2]) -> Self {
        let words_per_row = (width as usize).div_ceil(64);
        Self { size, words_per_row, words: vec![0; words_per_row * height as usize] }
    }

    pub fn size(&self) -> [i32; 2] {
        self.size
    }

    /// The place must lie inside.
    #[inline]
    pub fn set(&mut self, [x, y]: [i32; 2]) {
        self.words[y as usize * self.words_per_row + x as usize / 64] |= 1 << (x % 64);
    }

    /// One that lies outside is clear already.
    pub fn clear(&mut self, [x, y]: [i32; 2]) {
        if self.get([x, y]) {
            self.words[y as usize * self.words_per_row + x as usize / 64] ^= 1 << (x % 64);
        }
    }

    #[inline]
    pub fn get(&self, [x, y]: [i32; 2]) -> bool {
        self.word(x >> 6, y) >> (x & 63) & 1 == 1
    }

    /// That bit as the lowest, and the 63 after it.
    #[inline]
    pub fn window(&self, [x, y]: [i32; 2]) -> u64 {
        let both = u128::from(self.word((x >> 6) + 1, y)) << 64 | u128::from(self.word(x >> 6, y));
        (both >> (x & 63)) as u64
    }

    #[inline]
    fn word(&self, column: i32, y: i32) -> u64 {
        if (column as usize) < self.words_per_row && (0..self.size[1]).contains(&y) {
            self.words[y as usize * self.words_per_row + column as usize]
        } else {
            0
        }
    }

    /// The first bit of that row, from `x` on, that is as `wanted`. If there is none, the width.
    pub fn next(&self, [mut x, y]: [i32; 2], wanted: bool) -> i32 {
        while x < self.size[0] {
            match if wanted { self.window([x, y]) } else { !self.window([x, y]) } {
                0 => x += 64,
                found => return x + found.trailing_zeros() as i32,
            }
        }
        self.size[0]
    }

    /// The last set bit of that row, up to `x`.
    pub fn previous(&self, [x, y]: [i32; 2]) -> Option<i32> {
        let ends = (0..=x.min(self.size[0])).rev().step_by(64);
        let mut windows = ends.map(|end| (end, self.window([end - 63, y])));
        windows.find(|&(_, bits)| bits != 0).map(|(end, bits)| end - bits.leading_zeros() as i32)
    }

    /// Each stretch of set bits in that row.
    pub fn runs(&self, y: i32) -> impl Iterator<Item = std::ops::Range<i32>> {
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = self.next([end, y], true);
            end = self.next([start, y], false);
            (start < end).then_some(start..end)
        })
    }

    /// Each set bit, row by row.
    pub fn ones(&self) -> impl Iterator<Item = [i32; 2]> {
        (0..self.size[1]).flat_map(|y| self.runs(y).flatten().map(move |x| [x, y]))
    }
}

/// Row after row in base64, each filled up to a multiple of 8 bytes, and the lowest bit first.
#[derive(Serialize, Deserialize)]
struct Packed {
    size: [u16; 2],
    rows: String,
}

impl From<Bits> for Packed {
    fn from(bits: Bits) -> Self {
        let bytes = Vec::from_iter(bits.words.iter().flat_map(|word| word.to_le_bytes()));
        Self { size: bits.size.map(|side| side as u16), rows: STANDARD.encode(bytes) }
    }
}

impl TryFrom<Packed> for Bits {
    type Error = &'static str;

    fn try_from(Packed { size, rows }: Packed) -> Result<Self, Self::Error> {
        let bytes = STANDARD.decode(rows).map_err(|_| "the rows are not base64")?;
        let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        let words_per_row = usize::from(size[0]).div_ceil(64);
        if words.len() == words_per_row * usize::from(size[1]) {
            Ok(Self { size: size.map(i32::from), words_per_row, words })
        } else {
            Err("the rows do not fit the size")
        }
    }
}
