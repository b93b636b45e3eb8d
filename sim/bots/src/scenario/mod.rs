//! What bots do. A scenario is a list of parts, one for each bot.

mod border;
mod crowd;
mod replay;
mod stand_in;
mod wander;

use std::cell::RefCell;
use std::time::Duration;

use worldmesh_admin_api::Region;
use worldmesh_base::geometry::grains;
use worldmesh_base::id::scramble;
use worldmesh_client::{EntityId, Event, Point, Rect, Session, SpaceId, Step, Vec2, WorldInfo};
use worldmesh_game::Random;
use worldmesh_map::Footing;

pub use border::border;
pub use crowd::{Crowd, crowd};
pub use replay::replay;
pub use stand_in::{StandIn, run_stand_in};
pub use wander::wander;

use crate::books::{Audit, Books, BooksError};
use crate::ground::{Course, Ground};

/// A game's own scenario for `sim`, and for [`crate::VirtualCluster::play`].
pub trait Scenario {
    /// The word after `sim`.
    fn name(&self) -> &'static str;
    /// A line of help.
    fn about(&self) -> &'static str;
    /// One part for each of the stage's bots.
    fn cast(&mut self, stage: &Stage) -> Vec<Part>;

    /// What the virtual clock is to run in place of the game's jobs.
    fn stand_ins(&mut self) -> Vec<StandIn> {
        Vec::new()
    }

    /// Checks the store once the bots have left. It may be called again if it finds errors.
    fn audit(&mut self, _books: &mut Books<'_>) -> Result<Audit, BooksError> {
        Ok(Audit::default())
    }
}

/// What a scenario is cast for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Stage {
    /// The player of each bot.
    pub players: Vec<EntityId>,
    /// Decides where they go.
    pub seed: u64,
    /// The open world's.
    pub bounds: Rect,
    /// The open world's regions at the start.
    pub regions: Vec<Rect>,
    pub(crate) ground: Ground,
}

impl Stage {
    /// A point on a border between regions, or anywhere if there is none. On a map, it is floor near one.
    pub fn point_on_border(&self, random: &mut Random) -> Point {
        let lower_edges = self.regions.iter().flat_map(|&Rect { min, max }| {
            let left = (min.x > self.bounds.min.x)
                .then_some(Rect { min, max: Point { x: min.x + 1, ..max } });
            let bottom = (min.y > self.bounds.min.y)
                .then_some(Rect { min, max: Point { y: min.y + 1, ..max } });
            left.into_iter().chain(bottom)
        });
        let edges: Vec<_> = lower_edges.collect();
        let edge = (random.bits() as usize)
            .checked_rem(edges.len())
            .map_or(self.bounds, |index| edges[index]);
        self.ground.room_near(random.point_in(edge), random)
    }
}

/// A bot that also listens. For one that only acts, a closure will do: see [`Part::new`].
pub trait Bot {
    /// Called once for each tick that the bot's node runs, while the bot has a connection.
    fn act(&mut self, moment: &mut Moment<'_>) -> Action;
    /// Called for each event, also after the scenario's time is up.
    fn observe(&mut self, _event: &Event, _session: &Session) {}
}

struct Scripted<F>(F);

impl<F: FnMut(&mut Moment<'_>) -> Action> Bot for Scripted<F> {
    fn act(&mut self, moment: &mut Moment<'_>) -> Action {
        self.0(moment)
    }
}

/// What one bot does, and when.
pub struct Part {
    /// Without one, it starts where the game puts it.
    pub(crate) start: Option<Point>,
    pub(crate) has_body: bool,
    pub(crate) joins: Duration,
    pub(crate) leaves: Option<Duration>,
    pub(crate) bot: Box<dyn Bot>,
}

impl Part {
    /// A bot that teleports to `start`, and then asks `script` what to do in each tick.
    pub fn new(start: Point, script: impl FnMut(&mut Moment<'_>) -> Action + 'static) -> Self {
        Self::of(Scripted(script)).starting_at(start)
    }

    /// A bot that starts where the game puts it.
    pub fn of(bot: impl Bot + 'static) -> Self {
        Self {
            start: None,
            has_body: true,
            joins: Duration::ZERO,
            leaves: None,
            bot: Box::new(bot),
        }
    }

    /// It first teleports to that point in the open world.
    pub fn starting_at(self, start: Point) -> Self {
        Self { start: Some(start), ..self }
    }

    /// It logs in without a body, as a lobby's client may. Its steps are then refused.
    pub fn without_body(self) -> Self {
        Self { has_body: false, ..self }
    }
}

/// Has a bot log in that long into the scenario, and leave then, or stay to the end.
pub fn set_visit(part: &mut Part, joins: Duration, leaves: Option<Duration>) {
    part.joins = joins;
    part.leaves = leaves;
}

/// What a bot knows in one tick.
#[non_exhaustive]
pub struct Moment<'a> {
    /// The time since all bots were in.
    pub elapsed: Duration,
    /// Where the bot will stand once its inputs so far have applied.
    pub position: Point,
    /// Its client, for looking around and for sending commands.
    pub session: &'a mut Session,
    pub(crate) regions: &'a [Region],
    pub(crate) ground: &'a Ground,
    pub(crate) course: &'a RefCell<Course>,
}

impl Moment<'_> {
    /// A step towards `goal`, around any walls, and shortened so as to end on it. `None` once the bot
    /// is there, or if no path leads there.
    pub fn walk_to(&self, goal: Point) -> Option<Action> {
        let next = match self.session.me().space {
            _ if self.distance_to(goal) <= 0.1 * self.stride() => return None,
            SpaceId::WORLD => {
                let from =
                    Footing { point: self.position, z: grains(self.session.predicted_z().into()) };
                self.ground.lead(&mut self.course.borrow_mut(), from, goal)?
            }
            _ => goal,
        };
        Step::towards(self.position.offset_to(next) / self.stride()).map(Action::Step)
    }

    fn world(&self) -> &WorldInfo {
        self.session.world()
    }

    fn speed(&self) -> f32 {
        self.session.me().speed
    }

    fn stride(&self) -> f32 {
        self.speed() * self.world().tick.as_secs_f32()
    }

    fn distance_to(&self, goal: Point) -> f32 {
        self.position.distance_to(goal)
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

/// On a map, most goals may be out of reach.
const MAX_GOALS_PER_TICK: usize = 16;

/// Keeps a bot on its feet: from goal to goal, giving one up if others bar the way.
#[derive(Default)]
struct Walker {
    goal: Option<Point>,
    ticks_left: u32,
}

impl Walker {
    fn walk(&mut self, moment: &Moment<'_>, mut next_goal: impl FnMut() -> Point) -> Action {
        let stride = moment.stride();
        self.ticks_left = self.ticks_left.saturating_sub(1);
        self.goal.take_if(|&mut goal| self.ticks_left == 0 || moment.distance_to(goal) <= stride);
        for _ in 0..MAX_GOALS_PER_TICK {
            let goal = *self.goal.get_or_insert_with(|| {
                let goal = moment.world().bounds.clamp(next_goal());
                self.ticks_left = 10 + (2.0 * moment.distance_to(goal) / stride) as u32;
                goal
            });
            match moment.walk_to(goal) {
                None if moment.ground.has_walls() => self.goal = None,
                step => return step.unwrap_or(Action::Rest),
            }
        }
        Action::Rest
    }

    fn forget_goal(&mut self) {
        self.goal = None;
    }
}

fn random_for(seed: u64, bot: usize) -> Random {
    Random::seeded(scramble(seed) ^ bot as u64)
}

/// The place of one of many points that cover the ground evenly, however many are taken: the R2
/// sequence, shifted by the seed. One in a wall is drawn again.
fn spread(ground: &Ground, seed: u64, bot: usize) -> Point {
    const PLASTIC: f64 = 1.324_717_957_244_746;
    let Vec2 { x, y } = Random::seeded(seed).in_disc().abs();
    let n = bot as f64;
    let mut random = random_for(!seed, bot);
    let even = ground.bounds.point_at(
        (f64::from(x) + n / PLASTIC).fract(),
        (f64::from(y) + n / (PLASTIC * PLASTIC)).fract(),
    );
    ground.room(even, || random.point_in(ground.bounds))
}

/// What the engine does with a [`Stage`], and games cannot.
pub trait StageInternals {
    fn new(first: EntityId, bots: usize, seed: u64, ground: Ground, regions: &[Region]) -> Self;
    fn ground(&self) -> &Ground;
}

impl StageInternals for Stage {
    fn new(first: EntityId, bots: usize, seed: u64, ground: Ground, regions: &[Region]) -> Self {
        let regions = regions.iter().filter(|region| region.space == SpaceId::WORLD);
        let players = (first.0..).map(EntityId).take(bots).collect();
        Self {
            players,
            seed,
            bounds: ground.bounds,
            ground,
            regions: regions.map(|region| Rect::from_units(region.rect)).collect(),
        }
    }

    fn ground(&self) -> &Ground {
        &self.ground
    }
}
