//! The one trait behind which a game lives. The engine holds no rule of any game.

mod body;
mod random;
mod rules;

use glam::Vec2;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use body::{Body, Effects, Neighbour, Refused, Turn};
pub use random::Random;
pub use rules::{Kind, Rules, Watch};

use crate::config::{Config, SettingError};
use crate::geometry::{Point, Rect};
use crate::id::{EntityId, KindId};
use crate::input::Step;
use crate::world::World;

/// A game's rules and hooks.
///
/// A hook writes only its own body, and reads others as they were a tick ago, whichever node holds
/// them. In each tick a body gets, in this order: `leave` and `enter`, its due timers, its steps,
/// and `tick`.
pub trait Game: Send + Sync + Sized + 'static {
    /// The keys under `[game]` in the configuration, with their defaults.
    type Config: Serialize + DeserializeOwned + Default + Send + Sync;
    /// What the game keeps in each body. It crosses borders whole, and a player's is saved.
    type Fields: Serialize + DeserializeOwned + Send;

    /// A line of help for each key of [`Self::Config`], for the file that `init` writes.
    const CONFIG_HELP: &'static [(&'static str, &'static str)] = &[];

    /// Checks the configuration, and declares kinds and limits. Runs in every process at start-up.
    fn rules(&self, config: &Self::Config) -> Result<Rules, SettingError>;

    /// Makes a player who logs in for the first time.
    fn new_player(&self, bounds: Rect, random: &mut Random) -> Spawn<Self::Fields>;

    /// Turns one input into a velocity in units a second, which the engine cuts to the top speed.
    /// A player moves by steps alone.
    fn step(&self, body: &mut Body<'_, Self>, step: Step) -> Vec2 {
        step.direction() * body.top_speed()
    }

    /// Runs once a tick for every body. Afterwards a body that is no player moves by its velocity.
    fn tick(&self, _body: &mut Body<'_, Self>) {}

    /// A timer that was set with [`Body::set_timer`] is due.
    fn timer(&self, _body: &mut Body<'_, Self>, _tag: u32) {}

    /// A marker has come within this watcher's radius.
    fn enter(&self, _body: &mut Body<'_, Self>, _other: Neighbour) {}

    /// A marker that had entered is beyond the leave radius, or has left the world.
    fn leave(&self, _body: &mut Body<'_, Self>, _other: EntityId) {}
}

/// A body to be made.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Spawn<F> {
    /// One of the kinds in the game's [`Rules`].
    pub kind: KindId,
    /// Moved to the nearest point within the world's bounds.
    pub position: Point,
    /// Its fields at birth.
    pub fields: F,
}

impl<F> Spawn<F> {
    /// A body of `kind` at `position`.
    pub fn new(kind: KindId, position: Point, fields: F) -> Self {
        Self { kind, position, fields }
    }
}

/// A game with its configuration checked, and the world that follows from both.
pub struct Setup<G: Game> {
    pub game: G,
    pub game_config: G::Config,
    pub config: Config,
    pub world: World,
}

impl<G: Game> Setup<G> {
    pub fn new(game: G, config: Config) -> Result<Self, SettingError> {
        config.check()?;
        let game_config = serde_json::from_value(config.game.clone())
            .map_err(|error| SettingError::new("game", error.to_string()))?;
        let world = World::new(&config, game.rules(&game_config)?)?;
        Ok(Self { game, game_config, config, world })
    }
}
