//! What a hook can see and do. Nothing here tells it which node it runs on.
//!
//! This file has the body itself, `motion.rs` how it moves, `surroundings.rs` what it knows of its map, `senses.rs` what it
//! knows of others, and `sending.rs` how it affects them.

mod motion;
mod sending;
mod senses;
mod surroundings;

use std::marker::PhantomData;
use std::num::NonZeroI32;
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;

use crate::any_game::OfGame;

pub use sending::SendingInternals;
pub use senses::{Neighbour, NeighbourInternals, SensesInternals};

use worldmesh_aoi::{AudibleEvent, Mirror, Slot};
use worldmesh_base::geometry::{Rect, grains};
use worldmesh_base::id::{EntityId, Epoch, KindId, SpaceId};
use worldmesh_base::time::Calendar;
use worldmesh_map::{DoorSetting, Spot};
use worldmesh_protocol::MAX_RECTANGLES;
use worldmesh_protocol::fields::{FieldMap, Payload, PayloadInternals};

use super::{Behaviour, Game, Random, Refused, Setup};
use crate::body_state::{BodyState, LifeStage, MAX_TIMERS, RectangleLimit, Timer};
use crate::envelope::Outgoing;

/// All that a node lends to a hook. Games see it only as a [`Body`].
pub struct BodyContext<'a> {
    pub setup: &'a Setup,
    pub mirror: &'a Mirror,
    pub state: &'a mut BodyState,
    pub epoch: Epoch,
    pub effects: &'a mut HookEffects,
    /// A player's, as it was last committed.
    pub record: Option<&'a FieldMap>,
    pub cluster: &'a dyn ClusterFacts,
}

/// What the master has told a node, as far as hooks may know it.
pub trait ClusterFacts {
    fn calendar(&self) -> Calendar;
    /// They are empty if the space has none.
    fn space_parameters(&self, space: SpaceId) -> &[u8];
    fn instance_key(&self, space: SpaceId) -> Option<u64>;
    fn doors(&self, space: SpaceId) -> &[DoorSetting];
}

impl BodyContext<'_> {
    #[inline]
    pub fn reborrow(&mut self) -> BodyContext<'_> {
        BodyContext {
            setup: self.setup,
            mirror: self.mirror,
            state: self.state,
            epoch: self.epoch,
            effects: self.effects,
            record: self.record,
            cluster: self.cluster,
        }
    }
}

/// A body to be made, and where.
type SpawnRequest = (EntityId, KindId, Box<dyn Behaviour>, Spot);

/// What one body's hooks have asked for in one tick.
#[derive(Default)]
pub struct HookEffects {
    pub spawns: Vec<SpawnRequest>,
    pub outgoing: Vec<Outgoing>,
    pub events: Vec<AudibleEvent>,
    pub despawn: bool,
    pub teleport: Option<(SpaceId, Spot)>,
    /// The timers as they were before the running call, if it has touched them.
    pub timers_before: Option<Vec<Timer>>,
    /// Counted work, in about nanoseconds.
    pub work: u32,
    /// How many more bodies the node can hold.
    pub room: usize,
    /// The body's object server takes no mail for now.
    pub is_congested: bool,
    /// Room for a scan's results.
    pub found: Vec<(i64, Slot)>,
}

impl HookEffects {
    pub fn new(room: usize) -> Self {
        Self { room, ..Self::default() }
    }
}

/// The body that a hook runs for.
pub struct Body<'a, G: Game>(BodyContext<'a>, OfGame<G>);

/// What it is.
impl<'a, G: Game> Body<'a, G> {
    /// Every method comes by way of these two, so the watchdog can stop a hook that loops on any.
    #[inline]
    fn context(&self) -> &BodyContext<'a> {
        self.0.setup.monitor.check();
        &self.0
    }

    #[inline]
    fn context_mut(&mut self) -> &mut BodyContext<'a> {
        self.0.setup.monitor.check();
        &mut self.0
    }

    /// This entity.
    pub fn id(&self) -> EntityId {
        self.context().state.id
    }

    /// During the spawn hook: whether this is the first time that the body enters the world.
    pub fn is_new(&self) -> bool {
        self.context().state.life == LifeStage::Unborn
    }

    /// The tick being simulated. On a node that has slowed its time, it rises by more than one between calls.
    pub fn tick(&self) -> u64 {
        self.context().state.tick.0
    }

    /// The real time at the start of this tick, which all processes take from the store's clock.
    pub fn now(&self) -> SystemTime {
        let BodyContext { setup, state, cluster, .. } = self.context();
        cluster.calendar().at(setup.world.rate().start_of(state.tick)).into()
    }

    /// A copy of this player's record, from a moment after each commit. Any other body has none, and nor has a player
    /// for a moment after a crash. Only a transaction can be sure that the gold is still there.
    pub fn record(&self) -> Option<G::Record> {
        self.record_fields()?.decode().ok()
    }

    /// What [`crate::Journey::parameters`] gave this instance, if anything, and if that is a `T`.
    pub fn space_parameters<T: DeserializeOwned>(&self) -> Option<T> {
        Payload::from_bytes(self.parameter_bytes().into()).decode().ok()
    }

    /// The [`crate::Journey::instance_key`] of the instance that it stands in, if that has one.
    pub fn instance_key(&self) -> Option<u64> {
        self.context().cluster.instance_key(self.0.state.pose.space)
    }

    /// How long a tick is.
    pub fn tick_length(&self) -> Duration {
        self.context().setup.world.rate().period()
    }

    /// The game.
    pub fn game(&self) -> &'a G {
        self.context().setup.typed_game()
    }

    /// The game's data files.
    pub fn data(&self) -> &'a crate::Data {
        &self.context().setup.data
    }

    /// The game's configuration.
    pub fn config(&self) -> &'a G::Config {
        self.context().setup.typed_config::<G>()
    }

    /// This entity's random numbers.
    pub fn random(&mut self) -> &mut Random {
        &mut self.context_mut().state.random
    }

    /// The name of the zone or template that it stands in, or `"world"`.
    pub fn space(&self) -> &'static str {
        self.context().setup.world.space(self.0.state.pose.space).name
    }

    /// The bounds of that space.
    pub fn bounds(&self) -> Rect {
        self.context().setup.world.space(self.0.state.pose.space).bounds
    }

    /// Stops the body when this tick ends. It then costs next to nothing, runs no hook, and its timers
    /// wait, until a message comes or a player is within `radius`. It looks for one every 10 ticks.
    /// A player never sleeps.
    pub fn sleep(&mut self, radius: f32) {
        let BodyContext { setup, state, .. } = self.context_mut();
        let radius = grains(radius.into()).clamp(0, setup.world.game_radius);
        state.settings.sleep = NonZeroI32::new(radius.max(1)).filter(|_| state.steering.is_none());
    }

    /// Takes the body out of the world. It gets no further hook but `despawn`. A player is saved and
    /// disconnected.
    pub fn despawn(&mut self) {
        self.context_mut().effects.despawn = true;
    }
}

/// Its timers. They cross borders with it, and a durable body's are saved.
impl<G: Game> Body<'_, G> {
    /// Calls the `timer` hook with `name` after `delay`, and no sooner than the next tick. It replaces
    /// a running timer of that name.
    pub fn set_timer(&mut self, name: &str, delay: Duration) -> Result<(), Refused> {
        let ticks = self.0.setup.world.rate().ticks_in(delay.min(Duration::from_secs(1 << 32)));
        self.cancel_timer(name);
        let timers = &mut self.0.state.timers;
        if timers.len() == MAX_TIMERS {
            return Err(Refused::TooManyTimers);
        }
        let delay_ticks = u32::try_from(ticks).unwrap_or(u32::MAX);
        timers.push(Timer { name: name.into(), ticks_left: delay_ticks, delay_ticks });
        Ok(())
    }

    /// Stops the timer of that name, if it is running.
    pub fn cancel_timer(&mut self, name: &str) {
        let BodyContext { state, effects, .. } = self.context_mut();
        effects.timers_before.get_or_insert_with(|| state.timers.to_vec());
        state.timers.retain(|timer| timer.name != name);
    }

    /// Whether a timer of that name is running. That makes any timer a cooldown.
    pub fn has_timer(&self, name: &str) -> bool {
        self.context().state.timers.iter().any(|timer| timer.name == name)
    }

    /// How long the timer of that name has left, if it is running.
    pub fn time_left(&self, name: &str) -> Option<Duration> {
        let timer = self.context().state.timers.iter().find(|timer| timer.name == name)?;
        Some(self.tick_length() * timer.ticks_left)
    }
}

/// Who sees it, and what it sees. Masks are sets of bits, to which the game gives their meaning.
/// They hold for clients and watchers alike, and are not saved: set them in the spawn hook.
impl<G: Game> Body<'_, G> {
    /// The teams that it belongs to. Teammates see through each other's stealth.
    pub fn set_teams(&mut self, teams: u32) {
        self.context_mut().state.settings.masks.teams = teams;
    }

    /// Shows it only to members of these teams. With 0, it is shown to everyone again.
    pub fn show_only_to(&mut self, teams: u32) {
        self.context_mut().state.settings.masks.only_for = teams;
    }

    /// Hides it from all but teammates and those who detect every one of these bits.
    pub fn set_stealth(&mut self, stealth: u32) {
        self.context_mut().state.settings.masks.stealth = stealth;
    }

    /// The bits of stealth that it sees through.
    pub fn set_detection(&mut self, detection: u32) {
        self.context_mut().state.settings.masks.detection = detection;
    }

    /// Narrows what this watcher notices, or widens it again up to its kind's radius. The leave
    /// radius changes in proportion. NaN is ignored.
    pub fn set_watch_radius(&mut self, radius: f32) {
        narrow(&mut self.context_mut().state.settings.radii.watch, radius);
    }

    /// Narrows what this player's client sees, or widens it again up to `world.view_radius`. NaN is
    /// ignored.
    pub fn set_view_radius(&mut self, radius: f32) {
        narrow(&mut self.context_mut().state.settings.radii.view, radius);
    }

    /// Lets this player's client also watch up to `count` rectangles of its space, at most 8, with
    /// sides of up to `side` units. Within them, distance hides nothing and masks still hold.
    pub fn allow_rectangles(&mut self, count: u8, side: f32) {
        let limit = RectangleLimit { count: count.min(MAX_RECTANGLES), side: grains(side.into()) };
        self.context_mut().state.settings.rectangles = limit;
    }
}

fn narrow(own: &mut Option<i32>, radius: f32) {
    if !radius.is_nan() {
        *own = Some(grains(radius.into()).max(0));
    }
}

/// What the engine does with a [`Body`], and games cannot.
pub trait BodyInternals<'a> {
    fn new(turn: BodyContext<'a>) -> Self;
    fn setup(&self) -> &'a Setup;
    /// Counts work, in about nanoseconds.
    fn charge(&mut self, work: u32);
    fn record_fields(&self) -> Option<&'a FieldMap>;
    fn parameter_bytes(&self) -> &'a [u8];
}

impl<'a, G: Game> BodyInternals<'a> for Body<'a, G> {
    #[inline]
    fn new(turn: BodyContext<'a>) -> Self {
        Self(turn, PhantomData)
    }

    fn setup(&self) -> &'a Setup {
        self.context().setup
    }

    fn record_fields(&self) -> Option<&'a FieldMap> {
        self.context().record
    }

    fn parameter_bytes(&self) -> &'a [u8] {
        self.context().cluster.space_parameters(self.0.state.pose.space)
    }

    #[inline]
    fn charge(&mut self, work: u32) {
        self.0.effects.work = self.0.effects.work.saturating_add(work);
    }
}
