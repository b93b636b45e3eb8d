//! Where a client believes each body in its view to be.
//!
//! In a crowd, most bodies are told seldom. The player then walks up to where one stood a second ago, and would
//! see it there at their elbow. So those are found, and told ahead of their turn.

use std::ops::Range;

use worldmesh_base::cache::prefetch;
use worldmesh_base::geometry::Point;
use worldmesh_protocol::{Alias, Quantum};

/// All beliefs are gone through once in so many ticks. Between, only those that could have come near.
pub const SURVEY_TICKS: u64 = 6;
/// So many are compared at once, which the compiler does side by side.
const LANES: usize = 32;

/// The low bits of a point in quanta, which span far more than a view.
type PackedPoint = [i16; 2];

#[derive(Default)]
pub struct BelievedPositions {
    /// By alias, in whole runs of lanes.
    runs: Vec<[PackedPoint; LANES]>,
    close: Vec<(Alias, PackedPoint)>,
}

#[inline]
fn spot(point: Point, Quantum { shift }: Quantum) -> PackedPoint {
    [point.x, point.y].map(|grains| (grains >> shift) as i16)
}

#[inline]
fn offset(from: PackedPoint, to: PackedPoint) -> PackedPoint {
    [to[0].wrapping_sub(from[0]), to[1].wrapping_sub(from[1])]
}

#[inline]
fn is_within(from: PackedPoint, to: PackedPoint, radius: i32) -> bool {
    let [x, y] = offset(from, to).map(i32::from);
    (x * x).wrapping_add(y * y) as u32 <= (radius * radius) as u32
}

impl BelievedPositions {
    pub fn make_room(&mut self, alias: Alias) {
        self.runs.resize(self.runs.len().max(usize::from(alias.0) / LANES + 1), <_>::default());
    }

    #[inline]
    pub fn note(&mut self, alias: Alias, point: Point, quantum: Quantum) {
        self.runs.as_flattened_mut()[usize::from(alias.0)] = spot(point, quantum);
    }

    #[inline]
    pub fn prefetch(&self, aliases: Range<usize>) {
        let spots = self.runs.as_flattened();
        prefetch(spots.get(aliases.start..aliases.end.min(spots.len())).unwrap_or_default());
    }

    pub fn prefetch_close(&self) {
        prefetch(&self.close[..]);
    }

    pub fn survey(&mut self, centre: Point, radius: i32, quantum: Quantum) {
        let centre = spot(centre, quantum);
        let radius = (radius >> quantum.shift).min(i16::MAX.into());
        self.close.clear();
        for (number, run) in self.runs.iter().enumerate() {
            let flags: [u8; LANES] =
                std::array::from_fn(|lane| is_within(centre, run[lane], radius).into());
            for (part, flags) in flags.as_chunks().0.iter().enumerate() {
                let mut bits = u64::from_le_bytes(*flags);
                while bits != 0 {
                    let lane = part * 8 + bits.trailing_zeros() as usize / 8;
                    self.close.push((Alias((number * LANES + lane) as u16), run[lane]));
                    bits &= bits - 1;
                }
            }
        }
    }

    /// Those that were believed within `radius` when they were last looked at.
    pub fn suspects(
        &self,
        (centre, radius): (Point, i32),
        quantum: Quantum,
    ) -> impl Iterator<Item = Alias> {
        let centre = spot(centre, quantum);
        let radius = (radius >> quantum.shift) + 1;
        self.close.iter().filter(move |(_, then)| is_within(centre, *then, radius)).map(|it| it.0)
    }

    /// Takes the next of those that were believed within `radius` at the last survey, and still are.
    pub fn take_near(
        &mut self,
        from: &mut usize,
        (centre, radius): (Point, i32),
        quantum: Quantum,
    ) -> Option<Alias> {
        let centre = spot(centre, quantum);
        let radius = (radius >> quantum.shift) + 1;
        while let Some((alias, then)) = self.close.get_mut(*from) {
            *from += 1;
            if is_within(centre, *then, radius) {
                *then = self.runs.as_flattened()[usize::from(alias.0)];
                if is_within(centre, *then, radius) {
                    return Some(*alias);
                }
            }
        }
        None
    }
}
