//! What a hook can see and do. Nothing here tells it which node it runs on.

use std::time::Duration;

use glam::Vec2;

use super::{Game, Random, Setup, Spawn};
use crate::aoi::{Mirror, Sighting, Slot};
use crate::body::{BodyState, MAX_TIMERS, Timer};
use crate::geometry::{Point, grains, squared, units};
use crate::id::{EntityId, KindId, scramble};

/// One body may spawn this many others in one tick.
const MAX_SPAWNS_PER_TICK: usize = 256;
/// What handing a neighbour to the game costs, in about nanoseconds.
const NEIGHBOUR_WORK: u32 = 25;

/// All that a node lends to a hook. Games see it only as a [`Body`].
pub struct Turn<'a, G: Game> {
    pub setup: &'a Setup<G>,
    pub mirror: &'a Mirror,
    pub state: &'a mut BodyState,
    pub fields: &'a mut G::Fields,
    pub effects: &'a mut Effects<G::Fields>,
}

/// What one body's hooks have asked for in one tick.
pub struct Effects<F> {
    pub spawns: Vec<(EntityId, Spawn<F>)>,
    pub despawn: bool,
    pub teleport: Option<Point>,
    /// Counted work, in about nanoseconds.
    pub work: u32,
    /// How many more bodies the node can hold.
    pub room: usize,
    /// Room for a scan's results.
    pub found: Vec<(i64, Slot)>,
}

/// Another body, as it was a tick ago.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Neighbour {
    /// Its entity.
    pub id: EntityId,
    /// Its kind.
    pub kind: KindId,
    /// Where it stood.
    pub position: Point,
}

impl From<&Sighting> for Neighbour {
    fn from(sighting: &Sighting) -> Self {
        Self { id: sighting.id, kind: sighting.kind, position: sighting.pose.point }
    }
}

/// Why the engine would not do what a hook asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refused {
    /// The kind is not in the game's rules.
    #[error("kind {0} is not in the game's rules")]
    UnknownKind(KindId),
    /// The body has spawned 256 others in this tick, or its node is full.
    #[error("the body has spawned {MAX_SPAWNS_PER_TICK} others in this tick, or its node is full")]
    TooManySpawns,
    /// The body has 64 timers running.
    #[error("the body has {MAX_TIMERS} timers running")]
    TooManyTimers,
}

/// The body that a hook runs for.
pub struct Body<'a, G: Game>(Turn<'a, G>);

#[doc(hidden)]
impl<'a, G: Game> From<Turn<'a, G>> for Body<'a, G> {
    fn from(turn: Turn<'a, G>) -> Self {
        Self(turn)
    }
}

impl<'a, G: Game> Body<'a, G> {
    /// This entity.
    pub fn id(&self) -> EntityId {
        self.0.state.id
    }

    /// Its kind.
    pub fn kind(&self) -> KindId {
        self.0.state.kind
    }

    /// The tick being simulated.
    pub fn tick(&self) -> u64 {
        self.0.state.tick.0
    }

    /// The game's configuration.
    pub fn config(&self) -> &'a G::Config {
        &self.0.setup.game_config
    }

    /// The top speed in the game's rules, in units a second.
    pub fn top_speed(&self) -> f32 {
        self.0.setup.world.movement.top_speed
    }

    /// The game's own state in this body.
    pub fn fields(&mut self) -> &mut G::Fields {
        self.0.fields
    }

    /// This entity's random numbers.
    pub fn random(&mut self) -> &mut Random {
        &mut self.0.state.random
    }

    /// Where it stands.
    pub fn position(&self) -> Point {
        self.0.state.pose.point
    }

    /// Its height, in units.
    pub fn z(&self) -> f32 {
        units(self.0.state.pose.z) as f32
    }

    /// Sets its height, which clients see and distances ignore. NaN and infinity are ignored.
    pub fn set_z(&mut self, z: f32) {
        if z.is_finite() {
            self.0.state.pose.z = grains(z.into());
        }
    }

    /// Its velocity, in units a second.
    pub fn velocity(&self) -> Vec2 {
        self.0.setup.world.movement.velocity_of(&self.0.state.pose)
    }

    /// Sets a body that is no player moving until told otherwise, at no more than the top speed.
    pub fn set_velocity(&mut self, velocity: Vec2) {
        if self.0.state.steering.is_none() {
            self.0.setup.world.movement.steer(&mut self.0.state.pose, velocity);
        }
    }

    /// Moves it to anywhere in the world when this tick ends. Until then, hooks see it where it is.
    pub fn teleport(&mut self, to: Point) {
        self.0.effects.teleport = Some(to);
    }

    /// Narrows what this watcher notices, or widens it again up to its kind's radius. The leave
    /// radius changes in proportion. NaN is ignored.
    pub fn set_watch_radius(&mut self, radius: f32) {
        narrow(&mut self.0.state.radii.watch, radius);
    }

    /// Narrows what this player's client sees, or widens it again up to `world.view_radius`. NaN is
    /// ignored.
    pub fn set_view_radius(&mut self, radius: f32) {
        narrow(&mut self.0.state.radii.view, radius);
    }

    /// Calls [`Game::timer`] with `tag` after `delay`, and no sooner than the next tick. It replaces
    /// a running timer with the same tag.
    pub fn set_timer(&mut self, tag: u32, delay: Duration) -> Result<(), Refused> {
        let ticks = self.0.setup.world.rate().ticks_in(delay.min(Duration::from_secs(1 << 32)));
        let timers = &mut self.0.state.timers;
        timers.retain(|timer| timer.tag != tag);
        if timers.len() == MAX_TIMERS {
            return Err(Refused::TooManyTimers);
        }
        timers.push(Timer { tag, ticks_left: u32::try_from(ticks).unwrap_or(u32::MAX) });
        Ok(())
    }

    /// Whether a timer with `tag` is running.
    pub fn has_timer(&self, tag: u32) -> bool {
        self.0.state.timers.iter().any(|timer| timer.tag == tag)
    }

    /// Makes a transient body, whose first tick is the next. It is never saved.
    pub fn spawn(&mut self, spawn: Spawn<G::Fields>) -> Result<EntityId, Refused> {
        let Turn { setup, state, effects, .. } = &mut self.0;
        setup.world.rules.get(spawn.kind).ok_or(Refused::UnknownKind(spawn.kind))?;
        if effects.spawns.len() >= effects.room.min(MAX_SPAWNS_PER_TICK) {
            return Err(Refused::TooManySpawns);
        }
        // Made from the parent's own history, so that it is the same on any node. The top bit keeps
        // it apart from players' ids.
        let history = [state.tick.0, state.incarnation.0.into(), effects.spawns.len() as u64];
        let bits = history.into_iter().fold(scramble(state.id.0), |id, part| scramble(id ^ part));
        let id = EntityId(bits | 1 << 63);
        effects.spawns.push((id, spawn));
        Ok(id)
    }

    /// Takes the body out of the world when this hook returns. A player is saved and disconnected.
    pub fn despawn(&mut self) {
        self.0.effects.despawn = true;
    }

    /// The other markers within `radius`, in order of id.
    pub fn nearby(&mut self, radius: f32) -> Vec<Neighbour> {
        let mut found: Vec<_> = self.scan(radius, |_| true).map(Neighbour::from).collect();
        found.sort_unstable_by_key(|other| other.id);
        self.0.effects.work =
            self.0.effects.work.saturating_add(NEIGHBOUR_WORK * found.len() as u32);
        found
    }

    /// The number of other markers of `kind` within `radius`.
    pub fn count_nearby(&mut self, kind: KindId, radius: f32) -> usize {
        self.scan(radius, |other| other == kind).count()
    }

    /// That marker, if it is within the widest radius that the rules declare.
    pub fn find(&self, id: EntityId) -> Option<Neighbour> {
        let (own, other) = (&self.0.state.pose, self.0.mirror.find(id)?);
        let limit = squared(self.0.setup.world.game_radius);
        let is_near =
            own.space == other.pose.space && own.point.distance_squared(other.pose.point) <= limit;
        is_near.then(|| other.into())
    }

    fn scan(
        &mut self,
        radius: f32,
        is_wanted: impl Fn(KindId) -> bool,
    ) -> impl Iterator<Item = &Sighting> {
        let Turn { setup, mirror, state, effects, .. } = &mut self.0;
        let (id, radius) = (state.id, grains(radius.into()).clamp(0, setup.world.game_radius));
        let work = mirror.grid().scan(
            (state.pose.space, state.pose.point, radius),
            is_wanted,
            &mut effects.found,
        );
        effects.work = effects.work.saturating_add(work);
        effects
            .found
            .iter()
            .map(|&(_, slot)| &mirror.at(slot).sighting)
            .filter(move |other| other.id != id)
    }
}

fn narrow(own: &mut Option<i32>, radius: f32) {
    if !radius.is_nan() {
        *own = Some(grains(radius.into()).max(0));
    }
}
