//! A game that records what the engine does to it, and bots that a test can steer.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh_client::{EntityId, Event, KindId, Point, Rect, Step, Vec2};
use worldmesh_shared::body::BodyState;
use worldmesh_shared::config::SettingError;
use worldmesh_shared::game::{Body, Game, Kind, Neighbour, Random, Rules, Spawn};
use worldmesh_shared::id::ProcessId;
use worldmesh_sim::scenario::{Action, Part};
use worldmesh_sim::{BotId, Shape, VirtualCluster};

pub const PLAYER: KindId = KindId(0);
/// Keeps the velocity that it was born with, and looks around each tick, as game logic would.
pub const DRIFTER: KindId = KindId(1);
pub const TOP_SPEED: f32 = 8.0;
pub const WATCH_RADIUS: f32 = 10.0;
pub const TIMER_TICKS: u64 = 7;

/// What a step's buttons ask of the probe. Lower numbers are only recorded.
pub mod button {
    pub const SHRINK_RADII: u16 = 60_000;
    pub const FLOCK: u16 = 60_001;
    pub const PILE: u16 = 60_002;
    pub const THERE_AND_BACK: u16 = 60_003;
    pub const NONSENSE: u16 = 60_004;
    pub const DESPAWN: u16 = 60_005;
    pub const BLOAT: u16 = 60_006;
}

pub struct Probe;

#[derive(Default, Serialize, Deserialize)]
pub struct Config {
    flock_radius: f32,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Fields {
    pub ticks: u64,
    pub last_tick: Option<u64>,
    /// Ticks that did not follow the one before.
    pub breaks: u64,
    pub timers_fired: u64,
    pub buttons: Vec<u16>,
    /// True for an enter, and false for a leave.
    pub sightings: Vec<(bool, EntityId)>,
    /// Where a player last found no one near.
    pub alone_at: Option<[f64; 2]>,
    drift: [f32; 2],
    ballast: String,
}

impl Game for Probe {
    type Config = Config;
    type Fields = Fields;

    fn rules(&self, _: &Config) -> Result<Rules, SettingError> {
        let player = Kind::new(PLAYER, "player").watches(&[PLAYER], WATCH_RADIUS, 12.0);
        Ok(Rules::new(TOP_SPEED).kind(player).kind(Kind::new(DRIFTER, "drifter")))
    }

    fn new_player(&self, bounds: Rect, random: &mut Random) -> Spawn<Fields> {
        Spawn::new(
            PLAYER,
            bounds.point_at(random.between(0.0, 0.1).into(), random.between(0.9, 1.0).into()),
            Fields::default(),
        )
    }

    fn step(&self, body: &mut Body<'_, Self>, step: Step) -> Vec2 {
        let here = body.position();
        match step.buttons() {
            0 => {}
            button::SHRINK_RADII => {
                body.set_watch_radius(WATCH_RADIUS / 2.0);
                body.set_view_radius(30.0);
            }
            // A hundred drifters, which go the way of the step. The player stays.
            button::FLOCK | button::PILE => {
                let radius =
                    if step.buttons() == button::FLOCK { body.config().flock_radius } else { 0.0 };
                for _ in 0..100 {
                    let (at, drift) = (
                        here.shifted(body.random().in_disc() * radius),
                        step.direction() * TOP_SPEED,
                    );
                    body.spawn(Spawn::new(
                        DRIFTER,
                        at,
                        Fields { drift: drift.into(), ..Fields::default() },
                    ))
                    .expect("there is room");
                }
                return Vec2::ZERO;
            }
            button::THERE_AND_BACK => [here.shifted(Vec2::splat(500.0)), here]
                .into_iter()
                .for_each(|to| body.teleport(to)),
            button::NONSENSE => {
                body.set_z(f32::NAN);
                body.set_view_radius(f32::NAN);
                body.teleport(here.shifted(Vec2::INFINITY));
                return Vec2::NAN;
            }
            button::DESPAWN => body.despawn(),
            button::BLOAT => body.fields().ballast = "x".repeat(1 << 20),
            number => body.fields().buttons.push(number),
        }
        // Faster than the rules allow, which the engine must not let through.
        step.direction() * TOP_SPEED * if step.direction().length() > 0.99 { 100.0 } else { 1.0 }
    }

    fn tick(&self, body: &mut Body<'_, Self>) {
        let (tick, fields) = (body.tick(), body.fields());
        fields.ticks += 1;
        fields.breaks +=
            u64::from(fields.last_tick.replace(tick).is_some_and(|last| last + 1 != tick));
        if body.kind() == DRIFTER {
            let drift = body.fields().drift.into();
            body.set_velocity(drift);
            body.count_nearby(DRIFTER, 1.0);
            return;
        }
        if body.count_nearby(PLAYER, 1.0) == 0 {
            body.fields().alone_at = Some(body.position().to_units());
        }
        if !body.has_timer(1) {
            body.set_timer(1, Duration::from_millis(50 * TIMER_TICKS))
                .expect("it is the only timer");
        }
    }

    fn timer(&self, body: &mut Body<'_, Self>, _: u32) {
        body.fields().timers_fired += 1;
    }

    fn enter(&self, body: &mut Body<'_, Self>, other: Neighbour) {
        body.fields().sightings.push((true, other.id));
    }

    fn leave(&self, body: &mut Body<'_, Self>, other: EntityId) {
        body.fields().sightings.push((false, other));
    }
}

pub type Cluster = VirtualCluster<Probe>;

pub fn at(x: f64, y: f64) -> Point {
    Point::from_units(x, y).expect("the numbers are finite")
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

pub fn shape(settings: &[&str]) -> Shape {
    Shape { settings: settings.iter().map(ToString::to_string).collect(), ..Shape::default() }
}

pub fn start(shape: Shape) -> Cluster {
    VirtualCluster::new(Probe, shape).expect("the settings are valid")
}

/// Four nodes whose borders stay at x = 1000 and y = 1000.
pub fn fixed_layout(seed: u64) -> Cluster {
    start(Shape { seed, ..shape(&["balance.enabled=false", "game.flock_radius=70"]) })
}

#[derive(Clone, Copy)]
pub enum Order {
    WalkTo(Point),
    Do(Action),
}

pub fn teleport(to: Point) -> Order {
    Order::Do(Action::Teleport(to))
}

pub fn press(button: u16, direction: Vec2) -> Order {
    Order::Do(Action::Step(
        Step::towards(direction).expect("the direction is finite").with_buttons(button),
    ))
}

/// A bot that follows orders, and rests when it has none.
#[derive(Clone)]
pub struct Puppet {
    pub bot: BotId,
    pub id: EntityId,
    orders: Rc<RefCell<VecDeque<Order>>>,
}

impl Puppet {
    pub fn order(&self, orders: impl IntoIterator<Item = Order>) {
        self.orders.borrow_mut().extend(orders);
    }
}

/// What tests do to a cluster.
pub trait Steer {
    fn puppet(&mut self, start: Point) -> Puppet;
    /// Gives orders, and waits until they are carried out and all have had time to see it.
    fn perform(&mut self, puppet: &Puppet, orders: impl IntoIterator<Item = Order>);
    fn body(&mut self, id: EntityId) -> (ProcessId, BodyState, Fields);
    /// The enters (true) and leaves of `other` in a view since the last call.
    fn comings_and_goings(&mut self, viewer: &Puppet, other: &Puppet) -> Vec<bool>;
    /// Ends the run, and checks every promise that bots and the probe can check.
    fn finish_clean(&mut self) -> worldmesh_sim::Report;
}

impl Steer for Cluster {
    fn puppet(&mut self, start: Point) -> Puppet {
        let orders = Rc::new(RefCell::new(VecDeque::new()));
        let queue = orders.clone();
        let part = Part::new(start, move |moment| {
            let mut queue = queue.borrow_mut();
            while let Some(order) = queue.pop_front() {
                match order {
                    Order::Do(action) => return action,
                    Order::WalkTo(goal) => {
                        let Some(step) = moment.walk_to(goal) else { continue };
                        queue.push_front(order);
                        return step;
                    }
                }
            }
            Action::Rest
        });
        let bot = self.cast(vec![part])[0];
        self.run_for(seconds(0.5));
        self.take_history(bot);
        Puppet { bot, id: self.player(bot), orders }
    }

    fn perform(&mut self, puppet: &Puppet, orders: impl IntoIterator<Item = Order>) {
        puppet.order(orders);
        let is_done = |cluster: &mut Self| {
            puppet.orders.borrow().is_empty() && cluster.session(puppet.bot).pending_inputs() == 0
        };
        assert!(self.run_until(seconds(120.0), is_done), "the orders were not carried out");
        self.run_for(seconds(1.0));
    }

    fn body(&mut self, id: EntityId) -> (ProcessId, BodyState, Fields) {
        assert!(
            self.run_until(seconds(1.0), |cluster| cluster
                .bodies()
                .any(|(_, state, _)| state.id == id)),
            "no node holds {id}"
        );
        let mut copies: Vec<_> = self
            .bodies()
            .filter(|(_, state, _)| state.id == id)
            .map(|(n, s, f)| (n, s.clone(), f.clone()))
            .collect();
        assert_eq!(copies.len(), 1, "two nodes simulate {id}");
        copies.remove(0)
    }

    fn comings_and_goings(&mut self, viewer: &Puppet, other: &Puppet) -> Vec<bool> {
        let events = self.take_history(viewer.bot).into_iter().filter_map(|event| match event {
            Event::Entered(entity) if entity.id == other.id => Some(true),
            Event::Left { entity, .. } if entity.id == other.id => Some(false),
            _ => None,
        });
        events.collect()
    }

    fn finish_clean(&mut self) -> worldmesh_sim::Report {
        let mut ids = Vec::new();
        for (_, state, fields) in self.bodies() {
            assert_eq!(fields.breaks, 0, "a tick of {} was skipped or repeated", state.id);
            ids.push(state.id);
        }
        ids.sort();
        assert!(ids.array_windows().all(|[a, b]| a != b), "two nodes simulate one body");
        let report = self.finish();
        assert_eq!(report.violations, [""; 0]);
        report
    }
}
