//! Short positions, and lists of them that are searched 16 at a time.

use std::ops::Range;

use wide::bytemuck::cast;
use wide::{i16x8, i16x32, i32x16};
use worldmesh_base::bits::ones;
use worldmesh_base::cache::prefetch;
use worldmesh_base::geometry::Point;
use worldmesh_protocol::{BlockWriter, Quantum};

const LANES: usize = BlockWriter::GROUP;
const RUNS_IN_A_PAGE: usize = 4096 / size_of::<Run>();

/// The low 16 bits of each of a point's coordinates in quanta, which span far more than a view.
#[derive(Debug, Default, Clone, Copy)]
pub struct Spot(u32);

impl Spot {
    #[inline(always)]
    pub fn of(point: Point, Quantum { shift }: Quantum) -> Self {
        Self(cast([(point.x >> shift) as i16, (point.y >> shift) as i16]))
    }

    /// Whether `other` is less than `radius` quanta away.
    #[inline(always)]
    pub fn is_within(self, radius: u16, other: Self) -> bool {
        let [from, to] = [self, other].map(|spot| cast::<_, i16x8>([spot.0, 0, 0, 0]));
        let offset = to - from;
        offset.dot(offset).to_array()[0].cast_unsigned() < u32::from(radius).pow(2)
    }

    /// A spot that is far from this one.
    pub fn opposite(self) -> Self {
        Self(self.0 ^ cast::<_, u32>([1i16 << 14, 0]))
    }

    /// The longer of the ways to `other` along each axis.
    #[inline(always)]
    pub fn step_to(self, other: Self) -> u16 {
        let [from, to]: [[i16; 2]; 2] = cast([self.0, other.0]);
        let way = |axis: usize| to[axis].wrapping_sub(from[axis]).unsigned_abs();
        way(0).max(way(1))
    }
}

/// The spots of 16 places in a row, in one cache line.
#[derive(Default, Clone, Copy)]
#[repr(align(64))]
pub struct Run([u32; LANES]);

impl Run {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Spot {
        Spot(self.0[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, spot: Spot) {
        self.0[lane] = spot.0;
    }
}

#[derive(Default)]
pub struct Spots(Vec<Run>);

impl Spots {
    /// Becomes the spots that `all` has in those places.
    pub fn pick(&mut self, all: &Self, places: &[u16]) {
        self.0.resize(places.len().div_ceil(LANES), Run::default());
        for (run, places) in self.0.iter_mut().zip(places.chunks(LANES)) {
            for (lane, &place) in places.iter().enumerate() {
                run.set(lane, all.get(place.into()));
            }
        }
    }

    pub fn make_room(&mut self, place: usize) {
        self.0.resize(self.0.len().max(place / LANES + 1), Run::default());
    }

    #[inline(always)]
    pub fn get(&self, place: usize) -> Spot {
        self.0[place / LANES].get(place % LANES)
    }

    #[inline(always)]
    pub fn set(&mut self, place: usize, spot: Spot) {
        self.run_of(place).set(place % LANES, spot);
    }

    #[inline(always)]
    pub fn run_of(&mut self, place: usize) -> &mut Run {
        &mut self.0[place / LANES]
    }

    #[inline]
    pub fn prefetch(&self, places: Range<usize>) {
        let runs = places.start / LANES..places.end.div_ceil(LANES).min(self.0.len());
        prefetch(self.0.get(runs).unwrap_or_default());
    }

    #[inline(always)]
    pub fn prefetch_place(&self, place: usize) {
        prefetch(&self.0[place / LANES]);
    }

    /// What a search would otherwise wait for: its first runs, and the way to each page of the rest.
    pub fn prefetch_search(&self) {
        for run in self.0.iter().step_by(RUNS_IN_A_PAGE) {
            prefetch(run);
        }
        self.prefetch(0..RUNS_IN_A_PAGE * LANES);
    }

    /// Gives out each place whose spot is less than `radius` quanta away. Up to 15 beyond the last may be among them.
    #[inline(always)]
    pub fn find_within(&self, centre: Spot, radius: u16, mut take: impl FnMut(usize)) {
        let centres: i16x32 = cast([centre.0; LANES]);
        let limits = i32x16::splat(i32::from(radius).pow(2));
        // Which runs have any is noted first, since a branch for each could not be foreseen.
        for (page_number, page) in self.0.chunks(RUNS_IN_A_PAGE).enumerate() {
            let next_page = self.0.get((page_number + 1) * RUNS_IN_A_PAGE..).unwrap_or_default();
            let mut lanes = [0; RUNS_IN_A_PAGE];
            let mut runs = 0;
            for (number, (run, lanes)) in page.iter().zip(&mut lanes).enumerate() {
                if let Some(later) = next_page.get(number) {
                    prefetch(later);
                }
                let offsets = cast::<_, i16x32>(run.0) - centres;
                *lanes = offsets.dot(offsets).simd_lt(limits).to_bitmask();
                runs |= u64::from(*lanes != 0) << number;
            }
            for number in ones(runs) {
                for lane in ones(lanes[number].into()) {
                    take((page_number * RUNS_IN_A_PAGE + number) * LANES + lane);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spots_within_a_radius_are_found_also_where_they_wrap() {
        let spot_of = |place: usize| {
            let point = Point { x: 32_750 + place as i32 % 40, y: place as i32 / 40 - 10 };
            Spot::of(point, Quantum { shift: 0 })
        };
        let mut spots = Spots::default();
        for place in 0..800 {
            spots.make_room(place);
            spots.set(place, spot_of(place));
        }
        for (centre, radius) in [(0, 1), (420, 5), (421, 13), (799, 30)] {
            let mut found = Vec::new();
            spots.find_within(spot_of(centre), radius, |place| found.push(place));
            let distance = |place: usize| {
                (place % 40).abs_diff(centre % 40).pow(2)
                    + (place / 40).abs_diff(centre / 40).pow(2)
            };
            let near = (0..800).filter(|&place| distance(place) < usize::from(radius).pow(2));
            let each = (0..800).filter(|&place| spot_of(centre).is_within(radius, spot_of(place)));
            assert_eq!(found, Vec::from_iter(each));
            assert_eq!(found, Vec::from_iter(near));
        }
    }
}
