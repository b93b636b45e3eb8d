//! The bodies around a player. Neighbours' views are filled one after another, and share one look at the grid.

use worldmesh_aoi::{Grid, Marker, Slot};
use worldmesh_base::geometry::{Point, Rect, squared};
use worldmesh_base::id::SpaceId;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::Quantum;

/// Good for one tick.
#[derive(Default)]
pub struct Surroundings {
    area: Option<(SpaceId, Rect)>,
    markers: Vec<Marker>,
}

impl Surroundings {
    /// Replaces `found` with the bodies within `radius`, each behind its squared distance, in no stated order.
    pub fn scan(&mut self, grid: &Grid, own: &Pose, radius: i32, found: &mut Vec<(i64, Slot)>) {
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
        found.resize(self.markers.len(), (0, Slot::default()));
        let mut count = 0;
        for &Marker { point, slot } in &self.markers {
            let distance = squared(point.x.wrapping_sub(own.point.x))
                + squared(point.y.wrapping_sub(own.point.y));
            found[count] = (distance, slot);
            count += usize::from(distance <= squared(radius));
        }
        found.truncate(count);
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
