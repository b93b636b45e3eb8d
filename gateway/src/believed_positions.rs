//! Where a client believes each body in its view to be.
//!
//! In a crowd, most bodies are told seldom. The player then walks up to where one stood a second ago, and would
//! see it there at their elbow. So those are found, and told ahead of their turn.

use std::ops::Range;

use worldmesh_base::cache::prefetch;
use worldmesh_protocol::{Alias, BlockWriter};

use crate::encoded::Spot;

/// All beliefs are gone through once in so many ticks. Between, only those that could have come near.
pub const SURVEY_TICKS: u64 = 6;
/// So many are compared at once, which the compiler does side by side.
const LANES: usize = BlockWriter::GROUP;

/// The spots of aliases in a row, in one cache line.
#[derive(Default, Clone, Copy)]
#[repr(align(64))]
pub struct Run {
    xs: [i16; LANES],
    ys: [i16; LANES],
}

impl Run {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Spot {
        Spot { x: self.xs[lane], y: self.ys[lane] }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, spot: Spot) {
        self.xs[lane] = spot.x;
        self.ys[lane] = spot.y;
    }

    /// A bit for each lane that lies in the square.
    #[inline(always)]
    fn lanes_in(&self, corner: Spot, side: u16) -> u16 {
        let mut bits = 0;
        for lane in 0..LANES {
            let x = self.xs[lane].wrapping_sub(corner.x).cast_unsigned();
            let y = self.ys[lane].wrapping_sub(corner.y).cast_unsigned();
            bits |= u16::from((x <= side) & (y <= side)) << lane;
        }
        bits
    }
}

#[derive(Default)]
pub struct BelievedPositions {
    runs: Vec<Run>,
    close: Vec<(Alias, Spot)>,
}

impl BelievedPositions {
    pub fn make_room(&mut self, alias: Alias) {
        self.runs.resize(self.runs.len().max(usize::from(alias.0) / LANES + 1), Run::default());
    }

    #[inline(always)]
    pub fn get(&self, alias: usize) -> Spot {
        self.runs[alias / LANES].get(alias % LANES)
    }

    #[inline(always)]
    pub fn set(&mut self, alias: usize, spot: Spot) {
        self.run_of(alias).set(alias % LANES, spot);
    }

    #[inline(always)]
    pub fn run_of(&mut self, alias: usize) -> &mut Run {
        &mut self.runs[alias / LANES]
    }

    #[inline]
    pub fn prefetch(&self, aliases: Range<usize>) {
        let runs = aliases.start / LANES..aliases.end.div_ceil(LANES).min(self.runs.len());
        prefetch(self.runs.get(runs).unwrap_or_default());
    }

    pub fn prefetch_close(&self) {
        prefetch(&self.close[..]);
    }

    /// `radius` is in quanta.
    pub fn survey(&mut self, centre: Spot, radius: u16) {
        const LEAD: usize = 24;
        let corner = Spot {
            x: centre.x.wrapping_sub_unsigned(radius),
            y: centre.y.wrapping_sub_unsigned(radius),
        };
        self.close.clear();
        for (number, run) in self.runs.iter().enumerate() {
            if let Some(later) = self.runs.get(number + LEAD) {
                prefetch(later);
            }
            let mut lanes = run.lanes_in(corner, radius.saturating_mul(2));
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize;
                let spot = run.get(lane);
                if centre.is_within(radius, spot) {
                    self.close.push((Alias((number * LANES + lane) as u16), spot));
                }
                lanes &= lanes - 1;
            }
        }
    }

    /// Replaces `found` with the places of those that were believed within `radius` when they were last looked at.
    pub fn find_suspects(&self, centre: Spot, radius: u16, found: &mut Vec<(Alias, u16)>) {
        found.resize(self.close.len(), (Alias(0), 0));
        let mut count = 0;
        for (place, &(alias, spot)) in self.close.iter().enumerate() {
            found[count] = (alias, place as u16);
            count += usize::from(centre.is_within(radius, spot));
        }
        found.truncate(count);
    }

    /// Where the suspect in that place is believed to be by now.
    #[inline]
    pub fn look_again(&mut self, place: u16) -> Spot {
        let spot = self.get(self.close[usize::from(place)].0.0.into());
        self.close[usize::from(place)].1 = spot;
        spot
    }
}
