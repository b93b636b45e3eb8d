//! Joins a game, its configuration and its scripts.

use worldmesh_config::{Config, ConfigError, SettingError, Sources};
use worldmesh_game::assets::Assets;
use worldmesh_game::{AnyGame, Basis, Game, NewPlayer, Rules, Setup, Spawn};

use crate::declarations::Additions;

/// Reads the configuration, and the files that it names.
pub fn load(game: &AnyGame, sources: &Sources) -> Result<Setup, ConfigError> {
    let config = sources.config(&game.keys)?;
    let setup = Assets::read(&config).and_then(|assets| set_up(game, config, assets, Basis::First));
    setup.map_err(|error| sources.blame(&game.keys, error))
}

pub fn set_up(
    game: &AnyGame,
    config: Config,
    assets: Assets,
    basis: Basis<'_>,
) -> Result<Setup, SettingError> {
    Setup::new(game.clone(), config, assets, basis, &mut Additions::default())
}

/// The game as scripts have it. They use the same `Body` and `Transaction` as Rust does, with values of no type.
pub(crate) enum Scripted {}

impl Game for Scripted {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        match *self {}
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        match *self {}
    }
}
