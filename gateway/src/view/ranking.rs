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

/// Keeps the `count` nearest, in no stated order, and returns the distance of the next. There must be more than that.
pub fn keep_nearest(found: &mut Vec<Neighbour>, count: usize) -> u32 {
    let farthest = found.iter().fold(0, |farthest, it| it.distance.max(farthest));
    if found.len() > PLACES || farthest >= MAX_DISTANCE {
        let next = found.select_nth_unstable_by_key(count, |it| it.distance).1.distance;
        found.truncate(count);
        return next;
    }
    let kept = places_of_nearest(found, count, farthest);
    let others = ones(!kept & u64::MAX >> (PLACES - found.len()));
    let next = others.fold(farthest, |next, place| found[place].distance.min(next));
    for (to, from) in ones(kept).enumerate() {
        found[to] = found[from];
    }
    found.truncate(count);
    next
}

/// A bit for each.
fn places_of_nearest(found: &[Neighbour], count: usize, farthest: u32) -> u64 {
    let key_of = |distance: u32, place: usize| (distance as usize * PLACES + place) as i32;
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
        let spans = [1, 3, 10_000, MAX_DISTANCE, u32::MAX];
        for (length, span) in (1..80).flat_map(|length| spans.map(|span| (length, span))) {
            for count in 0..length {
                let neighbour = |index| Neighbour {
                    distance: random.bits() as u32 % span,
                    slot: Slot::of_index(index),
                };
                let mut all = Vec::from_iter((0..length).map(neighbour));
                let mut kept = all.clone();
                let next = keep_nearest(&mut kept, count);
                all.sort();
                kept.sort();
                kept.dedup();
                assert_eq!(next, all[count].distance);
                assert!(kept.iter().all(|it| all.contains(it)));
                let distances =
                    |some: &[Neighbour]| Vec::from_iter(some.iter().map(|it| it.distance));
                assert_eq!(distances(&kept), distances(&all[..count]));
            }
        }
    }
}
