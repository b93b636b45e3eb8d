//! Chooses the nearest of some neighbours.
//!
//! A general selection waits on branches that cannot be foreseen. A crowd's view has only a few neighbours too many, so it
//! guesses a limit and counts who is within it, all at once, until the count is right.

use wide::bytemuck::cast;
use wide::i32x16;
use worldmesh_base::bits::ones;

use super::surroundings::Neighbour;

/// So many are compared at once.
const PLACES: usize = u64::BITS as usize;
/// A key is a distance with a place behind it, so that no two are equal. Below this, the sum of two fits.
const MAX_DISTANCE: u32 = (1 << 30) / PLACES as u32;

/// Some neighbours, in no stated order, of whom the nearest can be chosen. The others stay in their places.
#[derive(Default)]
pub struct Ranking {
    neighbours: Vec<Neighbour>,
    /// A bit for each place whose neighbour was not chosen.
    dropped: u64,
}

impl Ranking {
    /// Removes the others, so the chosen may change places.
    pub fn chosen_mut(&mut self) -> &mut Vec<Neighbour> {
        while let Some(place) = self.dropped.checked_ilog2() {
            self.neighbours.swap_remove(place as usize);
            self.dropped ^= 1 << place;
        }
        &mut self.neighbours
    }

    pub fn restart(&mut self) -> &mut Vec<Neighbour> {
        self.dropped = 0;
        self.neighbours.clear();
        &mut self.neighbours
    }

    pub fn count(&self) -> usize {
        self.neighbours.len() - self.dropped.count_ones() as usize
    }

    /// Once the nearest have been chosen: all that have a place, and a bit for each of the chosen.
    pub fn places(&self) -> (&[Neighbour], u64) {
        (&self.neighbours, !self.dropped & u64::MAX >> (PLACES - self.neighbours.len()))
    }

    /// Chooses the `count` nearest, and returns the distance of the next. There must be more than that, and none beyond
    /// `farthest`. `count` is from 1 to [`PLACES`].
    pub fn choose_nearest(&mut self, count: usize, farthest: u32) -> u32 {
        let found = &mut self.neighbours;
        if found.len() > PLACES || farthest >= MAX_DISTANCE {
            let next = found.select_nth_unstable_by_key(count, |it| it.distance).1.distance;
            found.truncate(count);
            return next;
        }
        self.dropped =
            !places_of_nearest(found, count, farthest) & u64::MAX >> (PLACES - found.len());
        ones(self.dropped).fold(farthest, |next, place| found[place].distance.min(next))
    }
}

/// A bit for each.
fn places_of_nearest(found: &[Neighbour], count: usize, farthest: u32) -> u64 {
    let key_of = |distance: u32, place: usize| (distance * PLACES as u32 + place as u32) as i32;
    let mut keys = [i32::MAX; PLACES];
    for (place, (key, neighbour)) in keys.iter_mut().zip(found).enumerate() {
        *key = key_of(neighbour.distance, place);
    }
    let runs: [i32x16; PLACES / 16] = cast(keys);
    let mut limits = 0..key_of(farthest, PLACES) + 1;
    // On evenly covered ground, squared distances are evenly spaced.
    let spacing = limits.end / found.len() as i32;
    let mut limit = spacing * count as i32;
    loop {
        let below = |run: &i32x16| u64::from(run.simd_lt(i32x16::splat(limit)).to_bitmask());
        let places = runs.iter().rfold(0, |places, run| places << 16 | below(run));
        let lacking = count as i32 - places.count_ones() as i32;
        if lacking == 0 {
            return places;
        }
        limits = if lacking > 0 { limit + 1..limits.end } else { limits.start..limit };
        let guess = limit + lacking * spacing;
        limit = if limits.contains(&guess) { guess } else { limits.start.midpoint(limits.end) };
    }
}

#[cfg(test)]
mod tests {
    use worldmesh_aoi::Slot;
    use worldmesh_base::random::Random;

    use super::*;

    #[test]
    fn it_keeps_whom_sorting_would_however_many_are_as_near_or_far_away() {
        let mut random = Random::seeded(1);
        let spans = [1, 3, 10_000, MAX_DISTANCE - 1, MAX_DISTANCE, u32::MAX];
        for (length, span) in (1..80).flat_map(|length| spans.map(|span| (length, span))) {
            for count in 1..length.min(PLACES + 1) {
                let neighbour = |index| Neighbour {
                    distance: random.bits() as u32 % span,
                    slot: Slot::of_index(index),
                };
                let mut all = Vec::from_iter((0..length).map(neighbour));
                let mut ranking = Ranking::default();
                ranking.restart().extend(&all);
                let next = ranking.choose_nearest(count, span);
                assert_eq!(ranking.count(), count);
                let (neighbours, chosen) = ranking.places();
                let mut kept = Vec::from_iter(ones(chosen).map(|place| neighbours[place]));
                all.sort();
                kept.sort();
                kept.dedup();
                ranking.chosen_mut().sort();
                assert_eq!(*ranking.chosen_mut(), kept);
                assert_eq!(next, all[count].distance);
                assert!(kept.iter().all(|it| all.contains(it)));
                let distances =
                    |some: &[Neighbour]| Vec::from_iter(some.iter().map(|it| it.distance));
                assert_eq!(distances(&kept), distances(&all[..count]));
            }
        }
    }
}
