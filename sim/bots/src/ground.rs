//! The open world as bots know it: its bounds, and its walls if it has a map.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use worldmesh_base::time::{DELIVERY_TICKS, Tick};
use worldmesh_client::{Point, Rect, SpaceId, Vec2};
use worldmesh_game::Random;
use worldmesh_map::{Footing, Geometry, Lead, Map, MapInternals, Route, Spot, Way};
use worldmesh_map_server::Pathfinder;

use crate::admin::{Admin, AdminError};

/// A bot is put in a walled-in patch with fewer tiles only if no better place turns up.
const ROOMY_TILES: u32 = 200;
const MAX_DRAWS: usize = 256;

/// Its copies share one pathfinder.
#[derive(Clone)]
pub struct Ground {
    pub bounds: Rect,
    paths: Option<Rc<RefCell<Pathfinder>>>,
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
    /// Bots take every door for open, and know of no link.
    pub fn new(bounds: Rect, geometry: Option<Geometry>) -> Self {
        let pathfinder = geometry.map(|geometry| Pathfinder::new(Arc::new(Map::bare(geometry))));
        Self { bounds, paths: pathfinder.map(|pathfinder| Rc::new(pathfinder.into())) }
    }

    pub fn of_cluster(admin: &Admin) -> Result<Self, AdminError> {
        use worldmesh_admin_api as api;
        let tiles = admin.get::<api::Terrain>("terrain").map(|it| Geometry::Tiles(it.into()));
        let level = || admin.get::<api::Navmesh>("navmesh").map(|it| Geometry::Mesh(it.polygons));
        let geometry = match unless_missing(tiles)? {
            Some(tiles) => Some(tiles),
            None => unless_missing(level())?,
        };
        Ok(Self::new(Rect::from_units(admin.get::<api::Cluster>("cluster")?.bounds), geometry))
    }

    pub fn has_walls(&self) -> bool {
        self.paths.is_some()
    }

    pub fn is_level(&self) -> bool {
        self.paths.as_ref().is_some_and(|paths| paths.borrow().map().is_level())
    }

    /// Whether no floor is within `slack` units of that point. In a level, it must be at that height.
    pub fn is_walled_in(&self, point: Point, z: f32, slack: f32) -> bool {
        let Some(paths) = self.paths.as_ref().map(|paths| paths.borrow()) else { return false };
        let map = paths.map();
        if map.is_level() {
            let nearest = map.nearest_spot(Spot::new(point, z));
            // Rounding a position moves it along both axes, and on stairs that changes the floor's height.
            return nearest.point().distance_to(point) > 2.0 * slack
                || (nearest.z() - z).abs() > slack.min(1.0).ceil();
        }
        let around = [Vec2::ZERO, Vec2::ONE, -Vec2::ONE, Vec2::ONE.perp(), -Vec2::ONE.perp()];
        around.iter().all(|way| !map.is_floor(point.shifted(way * slack)))
    }

    /// `wanted` if a bot has room to walk there, and otherwise the first such place that `draw` gives.
    pub fn room(&self, wanted: Point, mut draw: impl FnMut() -> Point) -> Point {
        let Some(mut paths) = self.paths.as_ref().map(|paths| paths.borrow_mut()) else {
            return wanted;
        };
        let mut places = [wanted].into_iter().chain((0..MAX_DRAWS).map(|_| draw()));
        let place = places.find(|&place| paths.has_room(place, ROOMY_TILES));
        place.unwrap_or_else(|| paths.map().nearest_floor(wanted))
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
    pub fn lead(&self, course: &mut Course, from: Footing, goal: Point) -> Option<Point> {
        let Some(mut paths) = self.paths.as_ref().map(|paths| paths.borrow_mut()) else {
            return Some(goal);
        };
        let goal = paths.map().view(&[]).floor_at(goal.into(), from.z)?;
        // The first answer may be to a question from where the bot no longer is.
        for _ in 0..3 {
            course.tick = course.tick + DELIVERY_TICKS;
            let next =
                course.route.lead(paths.map().view(&[]), (SpaceId::WORLD, course.tick), from, goal);
            if let Some(question) = course.route.question() {
                let mut budget = u32::MAX;
                course.route.hear(question, paths.find(question, &[], &mut budget));
            }
            match next {
                Ok(Lead::WalkAt(point)) => return Some(point),
                Err(Way::Waiting) => {}
                _ => return None,
            }
        }
        None
    }
}

fn unless_missing<T>(answer: Result<T, AdminError>) -> Result<Option<T>, AdminError> {
    match answer {
        Err(AdminError::Refused { status: 404, .. }) => Ok(None),
        answer => answer.map(Some),
    }
}
