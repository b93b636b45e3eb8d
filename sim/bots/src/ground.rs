//! The open world as bots know it: its bounds, and its walls if it has a map.

use std::cell::RefCell;
use std::rc::Rc;

use worldmesh_base::time::{DELIVERY_TICKS, Tick};
use worldmesh_client::{Point, Rect, Vec2};
use worldmesh_game::Random;
use worldmesh_map::{Floor, Route, Terrain, Way};
use worldmesh_map_server::{GridPaths, Pathfinder};

use crate::admin::{Admin, AdminError};

/// A bot is put in a walled-in patch with fewer tiles only if no better place turns up.
const ROOMY_TILES: u32 = 200;
const MAX_DRAWS: usize = 256;

/// Its copies share one pathfinder.
#[derive(Clone)]
pub struct Ground {
    pub bounds: Rect,
    paths: Option<Rc<RefCell<GridPaths>>>,
}

impl std::fmt::Debug for Ground {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ground").field("bounds", &self.bounds).finish_non_exhaustive()
    }
}

impl From<Rect> for Ground {
    fn from(bounds: Rect) -> Self {
        Self { bounds, paths: None }
    }
}

/// One bot's way around the walls.
#[derive(Default)]
pub struct Course {
    route: Route,
    tick: Tick,
}

impl Ground {
    pub fn new(bounds: Rect, terrain: Option<Terrain>) -> Self {
        Self { bounds, paths: terrain.map(|terrain| Rc::new(GridPaths::new(terrain).into())) }
    }

    pub fn of_cluster(admin: &Admin) -> Result<Self, AdminError> {
        use worldmesh_admin_api as api;
        let terrain = match admin.get::<api::Terrain>("terrain") {
            Err(AdminError::Refused { status: 404, .. }) => None,
            terrain => Some(terrain?.into()),
        };
        Ok(Self::new(Rect::from_units(admin.get::<api::Cluster>("cluster")?.bounds), terrain))
    }

    pub fn has_walls(&self) -> bool {
        self.paths.is_some()
    }

    /// Whether all within `slack` units of `point` is wall.
    pub fn is_walled_in(&self, point: Point, slack: f32) -> bool {
        let Some(paths) = self.paths.as_ref().map(|paths| paths.borrow()) else { return false };
        let around = [Vec2::ZERO, Vec2::ONE, -Vec2::ONE, Vec2::ONE.perp(), -Vec2::ONE.perp()];
        around.iter().all(|way| !paths.terrain().is_floor_at(point.shifted(way * slack)))
    }

    /// `wanted` if a bot has room to walk there, and otherwise the first such place that `draw` gives.
    pub fn room(&self, wanted: Point, mut draw: impl FnMut() -> Point) -> Point {
        let Some(paths) = self.paths.as_ref().map(|paths| paths.borrow()) else { return wanted };
        let mut places = [wanted].into_iter().chain((0..MAX_DRAWS).map(|_| draw()));
        let place = places.find(|&place| paths.room_around(place) >= ROOMY_TILES);
        place.unwrap_or_else(|| paths.terrain().nearest_floor(wanted))
    }

    /// The same, looking ever further around it.
    pub fn room_near(&self, wanted: Point, random: &mut Random) -> Point {
        let mut radius = 1.0;
        self.room(wanted, || {
            radius *= 1.04;
            wanted.shifted(random.direction() * radius)
        })
    }

    /// The point to walk straight at, unless no path leads to `goal`.
    pub fn lead(&self, course: &mut Course, from: Point, goal: Point) -> Option<Point> {
        let Some(mut paths) = self.paths.as_ref().map(|paths| paths.borrow_mut()) else {
            return Some(goal);
        };
        // The first answer may be to a question from where the bot no longer is.
        for _ in 0..3 {
            course.tick = course.tick + DELIVERY_TICKS;
            let next = course.route.lead(paths.terrain(), course.tick, from, goal);
            if let Some(question) = course.route.question() {
                let mut budget = u32::MAX;
                course.route.hear(question, paths.find(question.from, question.to, &mut budget));
            }
            if next != Err(Way::Waiting) {
                return next.ok();
            }
        }
        None
    }
}
