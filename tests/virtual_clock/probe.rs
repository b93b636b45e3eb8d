//! A game that records what the engine does to it.

use std::any::Any;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::Point;
use worldmesh::client::Event;
use worldmesh::testing::{Action, BotId, Report, Shape};
use worldmesh::{Body, BodyHooks, EntityId, Fields, Game, Kind, Neighbour, NewPlayer, Outcome};
use worldmesh::{Rules, SettingError, Spawn, Step, Vec2};
use worldmesh_base::id::ProcessId;
use worldmesh_game::body_state::BodyState;
use worldmesh_protocol::fields::AnyFields;
pub use worldmesh_testkit::Order;
use worldmesh_testkit::Simulation;

pub use crate::lab::{Cluster, at, seconds};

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

/// Every body keeps one.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Beat {
    pub ticks: u64,
    pub last_tick: Option<u64>,
    /// Ticks that did not follow the one before.
    pub breaks: u64,
}

impl Beat {
    fn note(&mut self, tick: u64) {
        self.ticks += 1;
        self.breaks += u64::from(self.last_tick.replace(tick).is_some_and(|last| last + 1 != tick));
    }
}

#[derive(Debug, Default, Clone, Fields)]
pub struct Player {
    #[field(durable)]
    pub beat: Beat,
    #[field(durable)]
    pub timers_fired: u64,
    #[field(durable)]
    pub buttons: Vec<u16>,
    /// True for an enter, and false for a leave.
    pub sightings: Vec<(bool, EntityId)>,
    /// Where it last found no one near.
    pub alone_at: Option<[f64; 2]>,
    pub given_name: String,
    ballast: String,
}

/// Keeps the velocity that it was born with, and looks around each tick, as game logic would.
#[derive(Default, Fields)]
pub struct Drifter {
    pub beat: Beat,
    drift: Vec2,
}

impl Game for Probe {
    type Config = Config;
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, _: &Config) -> Result<Rules<Self>, SettingError> {
        let player = Kind::of::<Player>().watches::<Player>(WATCH_RADIUS, 12.0);
        Ok(Rules::new(TOP_SPEED).kind(player).kind(Kind::of::<Drifter>()))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        let [across, up] = [0.0, 0.9].map(|low| player.random().between(low, low + 0.1).into());
        Spawn::new(Player::default(), player.bounds().point_at(across, up))
    }
}

impl BodyHooks<Probe> for Drifter {
    fn tick(&mut self, body: &mut Body<'_, Probe>) -> Outcome {
        self.beat.note(body.tick());
        body.set_velocity(self.drift);
        body.count_nearby::<Drifter>(1.0);
        Ok(())
    }
}

impl BodyHooks<Probe> for Player {
    fn renamed(&mut self, _: &mut Body<'_, Probe>, name: &str) -> Outcome {
        self.given_name = name.into();
        Ok(())
    }

    fn step(&mut self, body: &mut Body<'_, Probe>, step: Step) -> Vec2 {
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
                    let at = here.shifted(body.random().in_disc() * radius);
                    let drift = step.direction() * TOP_SPEED;
                    body.spawn(Drifter { drift, ..Drifter::default() }, at).expect("there is room");
                }
                return Vec2::ZERO;
            }
            button::THERE_AND_BACK => {
                for to in [here.shifted(Vec2::splat(500.0)), here] {
                    body.teleport(to);
                }
            }
            button::NONSENSE => {
                body.set_z(f32::NAN);
                body.set_view_radius(f32::NAN);
                body.teleport(here.shifted(Vec2::INFINITY));
                return Vec2::NAN;
            }
            button::DESPAWN => body.despawn(),
            button::BLOAT => self.ballast = "x".repeat(1 << 20),
            number => self.buttons.push(number),
        }
        // Faster than the rules allow, which the engine must not let through.
        step.direction() * TOP_SPEED * if step.direction().length() > 0.99 { 100.0 } else { 1.0 }
    }

    fn tick(&mut self, body: &mut Body<'_, Probe>) -> Outcome {
        self.beat.note(body.tick());
        if body.count_nearby::<Player>(1.0) == 0 {
            self.alone_at = Some(body.position().to_units());
        }
        if !body.has_timer("beat") {
            body.set_timer("beat", Duration::from_millis(50 * TIMER_TICKS))?;
        }
        Ok(())
    }

    fn timer(&mut self, _: &mut Body<'_, Probe>, _: &str) -> Outcome {
        self.timers_fired += 1;
        Ok(())
    }

    fn enter(&mut self, _: &mut Body<'_, Probe>, other: Neighbour) -> Outcome {
        self.sightings.push((true, other.id));
        Ok(())
    }

    fn leave(&mut self, _: &mut Body<'_, Probe>, other: EntityId) -> Outcome {
        self.sightings.push((false, other));
        Ok(())
    }
}

pub fn shape(settings: &[&str]) -> Shape {
    settings.iter().fold(Shape::default(), |shape, setting| shape.set(setting))
}

pub fn start(shape: Shape) -> Cluster {
    Simulation::new(Probe, shape).expect("the settings are valid")
}

/// Four nodes whose borders stay at x = 1000 and y = 1000.
pub fn fixed_layout(seed: u64) -> Cluster {
    start(shape(&["balance.enabled=false", "game.flock_radius=70"]).seed(seed))
}

pub fn teleport(to: Point) -> Order {
    Order::Do(Action::Teleport(to))
}

pub fn press(button: u16, direction: Vec2) -> Order {
    let step = Step::towards(direction).expect("the direction is finite");
    Order::Do(Action::Step(step.with_buttons(button)))
}

/// Reads what the probe has recorded.
pub trait Probing {
    /// A player who has joined there, and whose events so far are forgotten.
    fn puppet(&mut self, start: Point) -> BotId;
    fn player_body(&mut self, bot: BotId) -> (ProcessId, BodyState, Player);
    /// The enters (true) and leaves of `other` in a view since the last call.
    fn comings_and_goings(&mut self, viewer: BotId, other: BotId) -> Vec<bool>;
    /// Ends the run, and checks every promise that bots and the probe can check.
    fn finish_clean(&mut self) -> Report;
}

impl Probing for Cluster {
    fn puppet(&mut self, start: Point) -> BotId {
        let bot = self.join_at(start);
        self.take_events(bot);
        bot
    }

    fn player_body(&mut self, bot: BotId) -> (ProcessId, BodyState, Player) {
        let id = self.player(bot);
        self.node_holding(id);
        let mut copies = self.states().filter(|(_, state, _)| state.id == id);
        let (node, state, fields) = copies.next().expect("a node holds it");
        assert!(copies.next().is_none(), "two nodes simulate {id}");
        let player = (fields as &dyn Any).downcast_ref::<Player>().expect("it is a player");
        (node, state.clone(), player.clone())
    }

    fn comings_and_goings(&mut self, viewer: BotId, other: BotId) -> Vec<bool> {
        let other = self.player(other);
        let events = self.take_events(viewer).into_iter().filter_map(|event| match event {
            Event::Entered(entity) if entity.id == other => Some(true),
            Event::Left { entity, .. } if entity.id == other => Some(false),
            _ => None,
        });
        events.collect()
    }

    fn finish_clean(&mut self) -> Report {
        let mut ids = Vec::new();
        for (_, state, fields) in self.states() {
            assert_eq!(beat(fields).breaks, 0, "a tick of {} was skipped or repeated", state.id);
            ids.push(state.id);
        }
        ids.sort();
        assert!(ids.array_windows().all(|[a, b]| a != b), "two nodes simulate one body");
        let report = self.finish();
        assert_eq!(report.violations, [""; 0]);
        report
    }
}

pub fn beat(fields: &dyn AnyFields) -> &Beat {
    let fields: &dyn Any = fields;
    let of_drifter = fields.downcast_ref::<Drifter>().map(|drifter| &drifter.beat);
    of_drifter
        .or(fields.downcast_ref::<Player>().map(|player| &player.beat))
        .expect("it is one of the two")
}
