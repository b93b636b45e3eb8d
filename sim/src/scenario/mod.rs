//! What bots do. A scenario is a list of parts, one for each bot.

mod border;
mod crowd;
mod replay;
mod wander;

use std::time::Duration;

use worldmesh_client::{Point, Rect, Step, Vec2, WorldInfo};
use worldmesh_node_master::admin::api::Region;
use worldmesh_shared::game::Random;
use worldmesh_shared::id::scramble;

pub use border::border;
pub use crowd::{Crowd, crowd};
pub use replay::replay;
pub use wander::wander;

/// What one bot does, and when.
pub struct Part {
    pub(crate) start: Point,
    pub(crate) joins: Duration,
    pub(crate) leaves: Option<Duration>,
    pub(crate) script: Box<dyn FnMut(&Moment<'_>) -> Action>,
}

impl Part {
    /// A bot that teleports to `start`, and then asks `script` what to do in each tick.
    pub fn new(start: Point, script: impl FnMut(&Moment<'_>) -> Action + 'static) -> Self {
        Self { start, joins: Duration::ZERO, leaves: None, script: Box::new(script) }
    }
}

/// What a script knows.
#[non_exhaustive]
pub struct Moment<'a> {
    /// The time since all bots were in.
    pub elapsed: Duration,
    /// Where the bot will stand once its inputs so far have applied.
    pub position: Point,
    /// The world's measures.
    pub world: &'a WorldInfo,
    pub(crate) regions: &'a [Region],
}

impl Moment<'_> {
    /// A step towards `goal`, shortened so as to end on it. `None` once the bot is there.
    pub fn walk_to(&self, goal: Point) -> Option<Action> {
        let strides =
            self.position.offset_to(goal) / (self.world.top_speed * self.world.tick.as_secs_f32());
        Step::towards(strides).filter(|_| strides.length() > 0.1).map(Action::Step)
    }

    fn distance_to(&self, goal: Point) -> f32 {
        self.position.offset_to(goal).length()
    }
}

/// What a bot does in one tick.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Sends no input.
    Rest,
    /// Takes a step.
    Step(Step),
    /// Teleports, which only a bot's ticket allows.
    Teleport(Point),
}

/// Keeps a bot on its feet: from goal to goal, giving one up if others bar the way.
#[derive(Default)]
struct Walker {
    goal: Option<Point>,
    ticks_left: u32,
}

impl Walker {
    fn walk(&mut self, moment: &Moment<'_>, next_goal: impl FnOnce() -> Point) -> Action {
        let stride = moment.world.top_speed * moment.world.tick.as_secs_f32();
        self.ticks_left = self.ticks_left.saturating_sub(1);
        let goal =
            self.goal.filter(|&goal| self.ticks_left > 0 && moment.distance_to(goal) > stride);
        let goal = goal.unwrap_or_else(|| {
            let goal = moment.world.bounds.clamp(next_goal());
            self.ticks_left = 10 + (2.0 * moment.distance_to(goal) / stride) as u32;
            goal
        });
        self.goal = Some(goal);
        moment.walk_to(goal).unwrap_or(Action::Rest)
    }

    fn forget_goal(&mut self) {
        self.goal = None;
    }
}

fn random_for(seed: u64, bot: usize) -> Random {
    Random::seeded(scramble(seed) ^ bot as u64)
}

/// The place of one of many points that cover `bounds` evenly, however many are taken: the R2
/// sequence, shifted by the seed.
fn spread(bounds: Rect, seed: u64, bot: usize) -> Point {
    const PLASTIC: f64 = 1.324_717_957_244_746;
    let (Vec2 { x, y }, n) = (Random::seeded(seed).in_disc().abs(), bot as f64);
    bounds.point_at(
        (f64::from(x) + n / PLASTIC).fract(),
        (f64::from(y) + n / (PLASTIC * PLASTIC)).fract(),
    )
}
