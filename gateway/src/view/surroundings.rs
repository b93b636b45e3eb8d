//! The bodies around a player. Neighbours' views are filled one after another, and share one look at the grid.

use worldmesh_aoi::{CellSize, Grid, Marker, Slot};
use worldmesh_base::geometry::{Point, Rect, squared};
use worldmesh_base::id::SpaceId;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::Quantum;

use crate::sifting::retain;

/// A body near a player. The nearer one is the lesser.
#[derive(Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Neighbour {
    /// Its squared distance, in quanta.
    pub distance: u32,
    pub slot: Slot,
}

/// The markers of one area.
#[derive(Default)]
struct Patch {
    area: Option<(SpaceId, Rect)>,
    markers: Vec<Marker>,
}

impl Patch {
    fn covers(&self, space: SpaceId, needed: Rect) -> bool {
        self.area.is_some_and(|(own_space, area)| {
            own_space == space && area.contains(needed.min) && area.grown(1).contains(needed.max)
        })
    }

    fn width(&self) -> u32 {
        self.area.map_or(0, |(_, area)| area.max.x.abs_diff(area.min.x))
    }

    fn gather(&mut self, grid: &Grid, space: SpaceId, area: Rect) {
        grid.gather(space, area, &mut self.markers);
        self.area = Some((space, area));
    }

    fn cut_from(&mut self, wider: &Self, space: SpaceId, area: Rect) {
        let count = Marker::copy_those_in(area, &wider.markers, &mut self.markers, 0);
        self.markers.truncate(count);
        self.area = Some((space, area));
    }
}

/// Good for one tick.
#[derive(Default)]
pub struct Surroundings {
    near: Patch,
    /// In a crowd so dense that a cell is far larger than `near`, that is cut from this.
    wide: Patch,
    room: Vec<Neighbour>,
}

impl Surroundings {
    fn move_to(&mut self, (grid, cell_size): (&Grid, CellSize), own: &Pose, radius: i32) {
        let side = 1 << radius.max(1).ilog2();
        let area = tile_of(own.point, side).grown(radius + radius / 8);
        if radius > cell_size.side() / 4 {
            return self.near.gather(grid, own.space, area);
        }
        if !self.wide.covers(own.space, area) {
            let tile = tile_of(own.point, cell_size.side() / 2);
            self.wide.gather(grid, own.space, tile.grown(radius + radius / 2));
        }
        self.near.cut_from(&self.wide, own.space, area);
    }

    /// Replaces `found` with the bodies within `radius`, in no stated order.
    pub fn scan(
        &mut self,
        grid: (&Grid, CellSize),
        own: &Pose,
        (radius, quantum): (i32, Quantum),
        found: &mut Vec<Neighbour>,
    ) {
        let needed = Rect::of(own.point).grown(radius);
        if !self.near.covers(own.space, needed) || self.near.width() / 6 > radius.unsigned_abs() {
            self.move_to(grid, own, radius);
        }
        // Every marker is written and only some are kept, since a branch could not be foreseen.
        self.room.resize(self.room.len().max(self.near.markers.len()), Neighbour::default());
        let room = &mut self.room[..];
        let mut count = 0;
        for &Marker { point, slot } in &self.near.markers {
            let distance = squared(point.x.wrapping_sub(own.point.x))
                + squared(point.y.wrapping_sub(own.point.y));
            room[count] = Neighbour { distance: (distance >> (2 * quantum.shift)) as u32, slot };
            count += usize::from(distance <= squared(radius));
        }
        room[..count].clone_into(found);
    }
}

/// `side` is a power of two.
fn tile_of(point: Point, side: i32) -> Rect {
    let min = Point { x: point.x & -side, y: point.y & -side };
    Rect { min, max: Point { x: min.x + side, y: min.y + side } }
}

/// Keeps the `count` nearest of more than that many, and returns the distance of the next.
///
/// It finds that distance one bit at a time, by counting. That has no branch which could not be foreseen, as sorting has.
pub fn keep_nearest(found: &mut Vec<Neighbour>, count: usize, distances: &mut Vec<i32>) -> u32 {
    distances.clear();
    distances.extend(found.iter().map(|it| it.distance.cast_signed()));
    let all_bits = distances.iter().fold(1, |bits, distance| bits | distance);
    let nearer_than =
        |limit: i32| distances.iter().map(|&it| u32::from(it < limit)).sum::<u32>() as usize;
    let mut next = 0;
    for bit in (0..=all_bits.ilog2()).rev() {
        next |= i32::from(nearer_than(next | 1 << bit) <= count) << bit;
    }
    let mut ties = count - nearer_than(next);
    retain(found, |it| {
        let is_tie = (it.distance == next.cast_unsigned()) & (ties > 0);
        ties -= usize::from(is_tie);
        (it.distance < next.cast_unsigned()) | is_tie
    });
    next.cast_unsigned()
}

/// Sorts players so that those of one tile come together, whatever the tile's size.
pub fn neighbour_order(pose: &Pose, quantum: Quantum) -> u64 {
    let spread = |grains: i32| {
        let mut bits = (grains >> quantum.shift >> 4).cast_unsigned() & 0xffff;
        for (shift, mask) in
            [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)]
        {
            bits = (bits | bits << shift) & mask;
        }
        bits
    };
    u64::from(pose.space.0) << 32 | u64::from(spread(pose.point.y) << 1 | spread(pose.point.x))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_are_those_that_sorting_gives_also_among_ties() {
        for (step, spread) in [(7, 1), (7, 5), (13, 90), (7_654_321, 1 << 30)] {
            let neighbour = |index: usize| Neighbour {
                distance: (index * step % spread) as u32,
                slot: Slot::of_index(index),
            };
            let all = Vec::from_iter((0..60).map(neighbour));
            let mut sorted = all.clone();
            sorted.sort();
            for count in [1, 33, 59] {
                let mut kept = all.clone();
                let next = keep_nearest(&mut kept, count, &mut Vec::new());
                kept.sort();
                assert!(
                    kept == sorted[..count] && next == sorted[count].distance,
                    "{count} of {spread}"
                );
            }
        }
    }
}
