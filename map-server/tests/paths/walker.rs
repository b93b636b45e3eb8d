//! A body that follows its route as it would on a node, and is answered at once.

use worldmesh_base::id::SpaceId;
use worldmesh_base::time::Tick;
use worldmesh_map::movement::Surface;
use worldmesh_map::{DoorSetting, Footing, Lead, MapInternals, Route, Way};
use worldmesh_map_server::Pathfinder;

pub struct Walker {
    pub at: Footing,
    /// In units.
    stride: f32,
    route: Route,
    tick: Tick,
    pub questions: u32,
    pub jumps: u32,
}

impl Walker {
    pub fn at(at: Footing, stride: f32) -> Self {
        Self { at, stride, route: Route::default(), tick: Tick(0), questions: 0, jumps: 0 }
    }

    /// It must stand on the floor after every step.
    pub fn walk(
        &mut self,
        paths: &mut Pathfinder,
        doors: &[DoorSetting],
        goal: Footing,
        ticks: u64,
    ) -> Way {
        let map = paths.map().clone();
        let view = map.view(doors);
        let mut way = Way::Walking;
        for _ in 0..ticks {
            if self.at.point == goal.point && view.is_one_floor(self.at, goal) {
                return Way::Arrived;
            }
            self.tick = self.tick + 1;
            let lead = self.route.lead(view, (SpaceId::WORLD, self.tick), self.at, goal);
            way = lead.err().unwrap_or(Way::Walking);
            if let Some(question) = self.route.question() {
                self.route.hear(question, paths.find(question, doors, &mut { u32::MAX }));
                self.questions += 1;
            }
            match lead {
                Ok(Lead::WalkAt(next)) => {
                    let step = self.at.point.offset_to(next).clamp_length_max(self.stride);
                    self.at = view.step(self.at, self.at.point.shifted(step));
                }
                Ok(Lead::JumpTo(end)) => {
                    self.at = end;
                    self.route = Route::default();
                    self.jumps += 1;
                }
                Err(_) => {}
            }
            assert_eq!(view.floor_at(self.at.spot(), 0), Some(self.at));
        }
        way
    }
}
