//! What one client may see in one tick. Nothing reaches a client that has not passed through here.

use worldmesh_aoi::{CellRange, Masks, Sighting};
use worldmesh_base::geometry::{Rect, squared};
use worldmesh_base::id::EntityId;
use worldmesh_base::id::SpaceId;
use worldmesh_base::table::Table;
use worldmesh_cluster::message::OwnBody;
use worldmesh_game::world::World;
use worldmesh_map::DoorSetting;
use worldmesh_map::movement::Pose;
use worldmesh_protocol::{Departure, Placement, Quantum, Range};
use worldmesh_view_state::known::ViewReason;

use crate::rectangles::WatchedRectangles;

/// What all of a gateway's views share.
pub struct VisibilityRules {
    pub quantum: Quantum,
    pub world: World,
    /// For each space in which hooks have set any.
    pub doors: Table<SpaceId, Vec<DoorSetting>>,
    pub bytes_per_tick: usize,
    /// Offsets to every cell that a view can touch, the nearest first.
    pub spiral: Vec<[i32; 2]>,
    /// By kind.
    ranges: Vec<Range>,
}

impl VisibilityRules {
    pub fn new(world: &World, bytes_per_second: u32) -> Self {
        let span = world.view.enter / world.cell_size.side() + 1;
        let mut spiral: Vec<_> =
            (-span..=span).flat_map(|y| (-span..=span).map(move |x| [x, y])).collect();
        let gap = |cells: i32| squared((cells.abs() - 1).max(0) * world.cell_size.side());
        spiral.retain(|&[x, y]| gap(x) + gap(y) <= squared(world.view.enter));
        spiral.sort_by_key(|[x, y]| x * x + y * y);
        // A hundredth is left unused, so that jitter in delivery does not take a second over budget.
        let bytes_per_tick = match bytes_per_second as usize {
            0 => u32::MAX as usize,
            bytes => bytes * 99 / 100 / usize::from(world.rate().hz),
        };
        let ranges =
            world.rules.kinds.iter().map(|kind| world.view.narrowed_to(kind.view_radius)).collect();
        Self {
            quantum: world.cell_size.quantum(),
            world: world.clone(),
            doors: Table::default(),
            bytes_per_tick,
            spiral,
            ranges,
        }
    }

    /// `told_radius` is the last that the client has been told of. One that has yet to hear of a narrower view sees no further
    /// all the same.
    pub fn filter_for<'a>(
        &'a self,
        player: EntityId,
        own: &OwnBody,
        told_radius: Option<i32>,
        rectangles: &'a WatchedRectangles,
    ) -> VisibilityFilter<'a> {
        VisibilityFilter {
            rules: self,
            player,
            own: own.pose,
            masks: own.masks,
            range: self
                .world
                .view
                .narrowed_to(told_radius.into_iter().chain(own.view_radius).min()),
            rectangles: &rectangles.granted,
        }
    }

    /// A body whose spot is nearer than so many quanta is within `radius`, however both were rounded.
    pub fn reach_of(&self, radius: i32) -> u16 {
        ((radius >> self.quantum.shift) - 2).clamp(0, i16::MAX.into()) as u16
    }

    /// A body within `radius` has its spot nearer than so many quanta.
    pub fn quanta_around(&self, radius: i32) -> u16 {
        ((radius >> self.quantum.shift) + 3).min(i16::MAX.into()) as u16
    }

    /// The reach for the radius at which a body of its kind leaves.
    pub fn reach_of_kind(&self, body: &Sighting) -> u16 {
        self.reach_of(self.ranges[usize::from(body.kind.0)].leave)
    }
}

pub struct VisibilityFilter<'a> {
    pub rules: &'a VisibilityRules,
    pub player: EntityId,
    pub own: Pose,
    pub masks: Masks,
    pub range: Range,
    pub rectangles: &'a [(Rect, CellRange)],
}

impl VisibilityFilter<'_> {
    /// For a body that is in view: whether it stays.
    #[inline(always)]
    pub fn frame(&self, body: &Sighting) -> Result<ViewReason, Departure> {
        let margin = self.rules.world.view.leave - self.rules.world.view.enter;
        self.judge(body, self.leave_radius(body), margin)
    }

    /// For one that is not, and is not the player's own: whether it enters.
    #[inline]
    pub fn admit(&self, body: &Sighting) -> Option<ViewReason> {
        let radius = self.rules.ranges[usize::from(body.kind.0)].enter.min(self.range.enter);
        self.judge(body, radius, 0).ok()
    }

    #[inline]
    pub fn leave_radius(&self, body: &Sighting) -> i32 {
        self.rules.ranges[usize::from(body.kind.0)].leave.min(self.range.leave)
    }

    #[inline(always)]
    fn judge(&self, body: &Sighting, radius: i32, margin: i32) -> Result<ViewReason, Departure> {
        if !self.masks.sees(&body.masks) {
            Err(Departure::Hidden)
        } else if body.pose.space != self.own.space {
            Err(Departure::Teleported)
        } else if body.pose.point.distance_squared(self.own.point) <= squared(radius) {
            Ok(ViewReason::Near)
        } else if self
            .rectangles
            .iter()
            .any(|(rect, _)| rect.grown(margin).contains(body.pose.point))
        {
            Ok(ViewReason::InRectangle)
        } else {
            Err(Departure::OutOfRange)
        }
    }

    #[inline]
    pub fn placement(&self, pose: &Pose, age: u8, framing: ViewReason) -> Placement {
        match framing {
            ViewReason::Near => Placement::new(pose, age, self.rules.quantum),
            ViewReason::InRectangle => Placement::far(pose, age, self.rules.quantum),
        }
    }
}
