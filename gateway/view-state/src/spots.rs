//! Short positions, and lists of them that are searched 16 at a time.

use std::ops::Range;

use wide::bytemuck::cast;
use wide::{i16x8, i16x32, i32x16, u32x16};
use worldmesh_base::bits::ones;
use worldmesh_base::cache::prefetch;
use worldmesh_base::geometry::Point;
use worldmesh_protocol::{BlockWriter, Quantum};

use crate::prefetch_list::PrefetchList;

const LANES: usize = BlockWriter::GROUP;
const RUNS_IN_A_PAGE: usize = 4096 / size_of::<Run>();

/// The low 16 bits of each of a point's coordinates in quanta, which span far more than a view.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Spot(u32);

impl Spot {
    #[inline(always)]
    pub fn of(point: Point, Quantum { shift }: Quantum) -> Self {
        Self(cast([(point.x >> shift) as i16, (point.y >> shift) as i16]))
    }

    /// Whether `other` is less than `radius` quanta away.
    #[inline(always)]
    pub fn is_within(self, radius: u16, other: Self) -> bool {
        self.distance_squared(other) < u32::from(radius).pow(2)
    }

    #[inline(always)]
    pub fn distance_squared(self, other: Self) -> u32 {
        let [from, to] = [self, other].map(|spot| cast::<_, i16x8>([spot.0, 0, 0, 0]));
        let offset = to - from;
        offset.dot(offset).to_array()[0].cast_unsigned()
    }

    #[inline(always)]
    pub fn to_bits(self) -> u32 {
        self.0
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
    pub fn from_bits(spots: u32x16) -> Self {
        Self(spots.to_array())
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Spot {
        Spot(self.0[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, spot: Spot) {
        self.0[lane] = spot.0;
    }

    /// A bit for each spot that is less than `radius` quanta away.
    #[inline(always)]
    pub fn lanes_within(&self, centre: Spot, radius: u16) -> u16 {
        let offsets = cast::<_, i16x32>(self.0) - cast::<_, i16x32>([centre.0; LANES]);
        (offsets.dot(offsets) - i32x16::splat(i32::from(radius).pow(2))).to_bitmask() as u16
    }
}

#[derive(Default)]
pub struct Spots(Vec<Run>);

impl Spots {
    /// Becomes the spots of those items.
    #[inline(always)]
    pub fn replace_with<T>(&mut self, items: &[T], spot_of: impl Fn(&T) -> Spot) {
        self.0.resize(items.len().div_ceil(LANES), Run::default());
        for (run, items) in self.0.iter_mut().zip(items.chunks(LANES)) {
            for (lane, item) in items.iter().enumerate() {
                run.set(lane, spot_of(item));
            }
        }
    }

    pub fn runs(&self) -> &[Run] {
        &self.0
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
    pub fn prefetch(&self, places: Range<usize>, list: &mut PrefetchList) {
        let runs = places.start / LANES..places.end.div_ceil(LANES).min(self.0.len());
        list.add(self.0.get(runs).unwrap_or_default());
    }

    #[inline(always)]
    pub fn prefetch_place(&self, place: usize, list: &mut PrefetchList) {
        list.add_line(&self.0[place / LANES]);
    }

    /// What a search would otherwise wait for: its first runs, and the way to each page of the rest.
    pub fn prefetch_search(&self, list: &mut PrefetchList) {
        for run in self.0.iter().step_by(RUNS_IN_A_PAGE) {
            list.add_line(run);
        }
        self.prefetch(0..RUNS_IN_A_PAGE * LANES, list);
    }

    /// Gives out each place whose spot is less than `radius` quanta away. Up to 15 beyond the last may be among them.
    #[inline(always)]
    pub fn find_within(&self, centre: Spot, radius: u16, mut take: impl FnMut(usize)) {
        // Which runs have any is noted first, since a branch for each could not be foreseen.
        for (page_number, page) in self.0.chunks(RUNS_IN_A_PAGE).enumerate() {
            let ahead = ((page_number + 1) * RUNS_IN_A_PAGE).min(self.0.len() - page.len());
            let mut lanes = [0; RUNS_IN_A_PAGE];
            for ((run, later), lanes) in page.iter().zip(&self.0[ahead..]).zip(&mut lanes) {
                prefetch(later);
                *lanes = run.lanes_within(centre, radius);
            }
            let halves: [i16x32; 2] = cast(lanes);
            let [low, high] = halves.map(|half| u64::from(half.simd_eq(i16x32::ZERO).to_bitmask()));
            let runs = !(high << 32 | low);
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
