//! The bodies around a player. Neighbours' views are filled one after another, and share one look at the grid.

use worldmesh_aoi::{Grid, Marker, Slot};
use worldmesh_base::geometry::{Point, Rect, squared};
use worldmesh_base::id::SpaceId;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::Quantum;

/// A body near a player. The nearer one is the lesser.
#[derive(Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Neighbour {
    /// Its squared distance, in quanta.
    pub distance: u32,
    pub slot: Slot,
}

/// Good for one tick.
#[derive(Default)]
pub struct Surroundings {
    area: Option<(SpaceId, Rect)>,
    markers: Vec<Marker>,
    room: Vec<Neighbour>,
}

impl Surroundings {
    /// Replaces `found` with the bodies within `radius`, in no stated order.
    pub fn scan(
        &mut self,
        grid: &Grid,
        own: &Pose,
        (radius, quantum): (i32, Quantum),
        found: &mut Vec<Neighbour>,
    ) {
        let needed = Rect::of(own.point).grown(radius);
        let serves = |(space, area): (SpaceId, Rect)| {
            space == own.space
                && area.contains(needed.min)
                && area.grown(1).contains(needed.max)
                && area.max.x.abs_diff(area.min.x) / 6 <= radius.unsigned_abs()
        };
        if !self.area.is_some_and(serves) {
            let side = 1 << radius.max(1).ilog2();
            let min = Point { x: own.point.x & -side, y: own.point.y & -side };
            let tile = Rect { min, max: Point { x: min.x + side, y: min.y + side } };
            let area = tile.grown(radius + radius / 8);
            grid.gather(own.space, area, &mut self.markers);
            self.area = Some((own.space, area));
        }
        // Every marker is written and only some are kept, since a branch could not be foreseen.
        self.room.resize(self.room.len().max(self.markers.len()), Neighbour::default());
        let room = &mut self.room[..];
        let mut count = 0;
        for &Marker { point, slot } in &self.markers {
            let distance = squared(point.x.wrapping_sub(own.point.x))
                + squared(point.y.wrapping_sub(own.point.y));
            room[count] = Neighbour { distance: (distance >> (2 * quantum.shift)) as u32, slot };
            count += usize::from(distance <= squared(radius));
        }
        room[..count].clone_into(found);
    }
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
