//! A walker's way to its goal. It travels in the body, so a path outlasts a handoff, and a question
//! that was under way is simply put again by the next node.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::geometry::{Point, squared};
use worldmesh_base::id::SpaceId;
use worldmesh_base::time::{DELIVERY_TICKS, Tick};

use crate::movement::Surface;
use crate::{Footing, MapView};

/// A longer path is cut, and its walker asks again from where it ends.
pub const MAX_WAYPOINTS: usize = 256;
/// Only a goal this near is tried by a straight line in every tick. In a level, it is in units.
const SIGHT_TILES: i32 = 64;
/// A path is kept while its goal has moved by at most this part of the distance to it.
const DRIFT_PARTS: i64 = 4;
/// In a level, a waypoint is reached from this near, and a walker is stuck if a step this long gains under a quarter of it.
const REACHED_GRAINS: i32 = 4;
const TRIAL_GRAINS: f32 = 32.0;

#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Path {
    /// The turning points after the start, in order.
    pub waypoints: Vec<Footing>,
    /// If they end at a link: where that leads. The walker asks again from there.
    pub jump: Option<Footing>,
}

/// What a walker is to do in this tick.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lead {
    WalkAt(Point),
    JumpTo(Footing),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error, Archive, Serialize, Deserialize)]
pub enum NoPath {
    #[error("unreachable")]
    Unreachable,
    #[error("over budget")]
    OverBudget,
}

/// How a walk is going.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Way {
    /// The body is on its way.
    Walking,
    /// It stands at the goal.
    Arrived,
    /// It stands still until a map server has answered.
    Waiting,
    /// The goal is in a wall, or no path leads there.
    Unreachable,
    /// Finding a path would take more than `world.path_budget`. Try a nearer goal.
    TooFar,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct PathRequest {
    pub asked: Tick,
    pub space: SpaceId,
    /// The [`MapView::fingerprint`] of that space's doors.
    pub doors: u64,
    pub from: Footing,
    pub to: Footing,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Route {
    /// The goal of the last answer, and what is left of its path, with the next waypoint last.
    known: Option<(Footing, Result<Path, NoPath>)>,
    /// All here is forgotten when a door opens or closes.
    doors: u64,
    question: Option<PathRequest>,
    answer: Option<Result<Path, NoPath>>,
}

impl Route {
    /// What a map server has yet to answer.
    #[inline]
    pub fn question(&self) -> Option<PathRequest> {
        self.question.filter(|_| self.answer.is_none())
    }

    pub fn hear(&mut self, question: PathRequest, answer: Result<Path, NoPath>) {
        if self.question() == Some(question) {
            self.answer = Some(answer);
        }
    }

    /// Fails with the reason if there is nothing to do.
    pub fn lead(
        &mut self,
        view: MapView<'_>,
        (space, tick): (SpaceId, Tick),
        from: Footing,
        goal: Footing,
    ) -> Result<Lead, Way> {
        let is_near = from.distance_squared(goal) <= squared(SIGHT_TILES * view.map.unit());
        let doors = view.fingerprint();
        if is_near && view.is_clear(from, goal) {
            *self = Self::default();
            return Ok(Lead::WalkAt(goal.point));
        } else if doors != self.doors {
            *self = Self { doors, ..Self::default() };
        }
        // Like a message, an answer is read at a set tick however soon it has come.
        if let Some(question) = self.question.filter(|it| tick >= it.asked + DELIVERY_TICKS)
            && let Some(mut answer) = self.answer.take()
        {
            if let Ok(path) = &mut answer {
                path.waypoints.reverse();
            }
            self.known = Some((question.to, answer));
            self.question = None;
        }
        let is_current = self.known.as_ref().is_some_and(|&(known, _)| {
            let drift =
                known.point.distance_squared(goal.point).saturating_mul(DRIFT_PARTS * DRIFT_PARTS);
            drift <= from.point.distance_squared(goal.point) && view.is_clear(known, goal)
        });
        let next = match &mut self.known {
            Some((_, Err(NoPath::Unreachable))) if is_current => return Err(Way::Unreachable),
            Some((_, Err(NoPath::OverBudget))) if is_current => return Err(Way::TooFar),
            Some((_, Ok(path))) if view.map.is_level() => follow_in_level(path, view, from),
            Some((_, Ok(path))) => follow_on_tiles(&mut path.waypoints, view, from),
            _ => None,
        };
        if !is_current || next.is_none() {
            self.question.get_or_insert(PathRequest { asked: tick, space, doors, from, to: goal });
        }
        next.ok_or(Way::Waiting)
    }
}

/// Drops the waypoints that are no longer needed. `None` at the end of the path, and for a walker that
/// has been pushed off it.
///
/// A waypoint comes in sight along a line that grazes a corner, and rounding may hide it again. So the one
/// before it is kept to fall back on.
fn follow_on_tiles(path: &mut Vec<Footing>, view: MapView<'_>, from: Footing) -> Option<Lead> {
    while let [.., later, _, _] = path[..]
        && view.is_clear(from, later)
    {
        path.pop();
    }
    let mut nearest = path[path.len().saturating_sub(2)..].iter().copied();
    let next = nearest.find(|&next| view.is_clear(from, next))?;
    (next.point != from.point).then_some(Lead::WalkAt(next.point))
}

/// The same in a level. A path there runs along walls, so a walker keeps to a waypoint that rounding has hidden, for as long as it gets nearer.
fn follow_in_level(path: &mut Path, view: MapView<'_>, from: Footing) -> Option<Lead> {
    let is_reached = |next: Footing| {
        next.point.distance_squared(from.point) <= squared(REACHED_GRAINS)
            && view.is_one_floor(next, from)
    };
    while let [.., later, next] = path.waypoints[..]
        && (is_reached(next) || view.is_clear(from, later))
    {
        path.waypoints.pop();
    }
    let next = *path.waypoints.last()?;
    if is_reached(next) {
        return path.jump.map(Lead::JumpTo);
    }
    let length = |from: Point| (from.distance_squared(next.point) as f32).sqrt();
    let trial = TRIAL_GRAINS.min(length(from.point));
    let aim =
        from.point.shifted(from.point.offset_to(next.point) * trial / length(from.point).max(1.0));
    let gain = length(from.point) - length(view.step(from, aim).point);
    (gain > trial / 4.0).then_some(Lead::WalkAt(next.point))
}
