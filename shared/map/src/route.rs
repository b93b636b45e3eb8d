//! A walker's way to its goal. It travels in the body, so a path outlasts a handoff, and a question
//! that was under way is simply put again by the next node.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::geometry::{Point, squared};
use worldmesh_base::time::{DELIVERY_TICKS, Tick};

use crate::{Floor, Terrain};

/// A longer path is cut, and its walker asks again from where it ends.
pub const MAX_WAYPOINTS: usize = 256;
/// Only a goal this near is tried by a straight line in every tick.
const SIGHT_TILES: i32 = 64;
/// A path is kept while its goal has moved by at most this part of the distance to it.
const DRIFT_PARTS: i64 = 4;

/// The turning points after the start, in order.
pub type Path = Vec<Point>;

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct PathRequest {
    pub asked: Tick,
    pub from: Point,
    pub to: Point,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Route {
    /// The goal of the last answer, and what is left of its path, with the next waypoint last.
    known: Option<(Point, Result<Path, NoPath>)>,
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

    /// The point to walk straight at in this tick, or why there is none.
    pub fn lead(
        &mut self,
        terrain: &Terrain,
        tick: Tick,
        from: Point,
        goal: Point,
    ) -> Result<Point, Way> {
        let is_near = from.distance_squared(goal) <= squared(SIGHT_TILES * terrain.side());
        if !terrain.is_floor_at(goal) {
            return Err(Way::Unreachable);
        } else if is_near && terrain.is_clear(from, goal) {
            *self = Self::default();
            return Ok(goal);
        }
        // Like a message, an answer is read at a set tick however soon it has come.
        if let Some(question) = self.question.filter(|it| tick >= it.asked + DELIVERY_TICKS)
            && let Some(answer) = self.answer.take()
        {
            let path = answer.map(|path| path.into_iter().rev().collect());
            self.known = Some((question.to, path));
            self.question = None;
        }
        let is_current = self.known.as_ref().is_some_and(|&(known, _)| {
            let drift = known.distance_squared(goal).saturating_mul(DRIFT_PARTS * DRIFT_PARTS);
            drift <= from.distance_squared(goal) && terrain.is_clear(known, goal)
        });
        let next = match &mut self.known {
            Some((_, Err(NoPath::Unreachable))) if is_current => return Err(Way::Unreachable),
            Some((_, Err(NoPath::OverBudget))) if is_current => return Err(Way::TooFar),
            Some((_, Ok(path))) => next_waypoint(path, terrain, from),
            _ => None,
        };
        if !is_current || next.is_none() {
            self.question.get_or_insert(PathRequest { asked: tick, from, to: goal });
        }
        next.ok_or(Way::Waiting)
    }
}

/// Drops the waypoints that are no longer needed. `None` at the end of the path, and for a walker that
/// has been pushed off it.
///
/// A waypoint comes in sight along a line that grazes a corner, and rounding may hide it again. So the one
/// before it is kept to fall back on.
fn next_waypoint(path: &mut Path, terrain: &Terrain, from: Point) -> Option<Point> {
    while let [.., later, _, _] = path[..]
        && terrain.is_clear(from, later)
    {
        path.pop();
    }
    let mut nearest = path[path.len().saturating_sub(2)..].iter().copied();
    nearest.find(|&next| terrain.is_clear(from, next)).filter(|&next| next != from)
}
