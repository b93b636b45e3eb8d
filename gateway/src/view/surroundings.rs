//! The bodies around a player. Neighbours' views are filled one after another, and share one look at the grid.

use worldmesh_aoi::{Grid, Marker, Slot};
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::SpaceId;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::Quantum;
use worldmesh_view_state::spots::{Run, Spot, Spots};

use crate::visibility::VisibilityRules;

/// A body near a player. The nearer one is the lesser.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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
    /// Those of the markers.
    spots: Spots,
}

impl Surroundings {
    /// Adds the bodies that are less than `quanta` away to `found`, in no stated order. `radius` is the same length in
    /// grains.
    pub fn scan(
        &mut self,
        grid: &Grid,
        own: &Pose,
        (radius, quanta): (i32, u16),
        rules: &VisibilityRules,
        found: &mut Vec<Neighbour>,
    ) {
        // The grid reads whole cells, so a much smaller tile would not save what it costs.
        let side = (1 << radius.max(1).ilog2()).max(rules.world.cell_size.side() / 4);
        let needed = Rect::of(own.point).grown(radius);
        let serves = |(space, area): (SpaceId, Rect)| {
            space == own.space
                && area.contains(needed.min)
                && area.grown(1).contains(needed.max)
                && area.max.x.abs_diff(area.min.x) / 8 <= side.unsigned_abs()
        };
        if !self.area.is_some_and(serves) {
            let min = Point { x: own.point.x & -side, y: own.point.y & -side };
            let tile = Rect { min, max: Point { x: min.x + side, y: min.y + side } };
            self.gather(grid, (own.space, tile.grown(radius + radius / 4)), rules.quantum);
        }
        let centre = Spot::of(own.point, rules.quantum);
        for (markers, runs) in self.markers.chunks(64).zip(self.spots.runs().chunks(4)) {
            let within = |run: &Run| u64::from(run.lanes_within(centre, quanta));
            let places = runs.iter().rfold(0, |places, run| places << 16 | within(run));
            let places = places & u64::MAX >> (64 - markers.len());
            let mut rest = places;
            found.extend((0..places.count_ones()).map(|_| {
                let place = rest.trailing_zeros() as usize;
                rest &= rest - 1;
                let distance = centre.distance_squared(runs[place / 16].get(place % 16));
                Neighbour { distance, slot: markers[place].slot }
            }));
        }
    }

    #[inline(never)]
    fn gather(&mut self, grid: &Grid, (space, area): (SpaceId, Rect), quantum: Quantum) {
        grid.gather(space, area, &mut self.markers);
        self.spots.replace_with(&self.markers, |marker| Spot::of(marker.point, quantum));
        self.area = Some((space, area));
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
