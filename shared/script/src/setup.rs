//! Joins a game, its configuration and its scripts.

use worldmesh_config::{Config, ConfigError, SettingError, SettingErrorInternals, Sources};
use worldmesh_game::assets::Assets;
use worldmesh_game::{AnyGame, Game, NewPlayer, Rules, Setup, Spawn};

use crate::declarations::Additions;

/// Reads the configuration, and the map and the scripts that it names.
pub fn load(game: &AnyGame, sources: &Sources) -> Result<Setup, ConfigError> {
    let config = sources.config(&game.keys)?;
    let setup = Assets::read(&config).and_then(|assets| set_up(game, config, assets));
    setup.map_err(|error| sources.blame(&game.keys, error))
}

pub fn set_up(game: &AnyGame, config: Config, assets: Assets) -> Result<Setup, SettingError> {
    let unusable = |problem: String| SettingError::unusable(Config::SCRIPTS_KEY, problem);
    let mut additions = Additions::default();
    let mut setup = Setup::new(game.clone(), config, assets, |rule_data, config, assets| {
        additions = Additions::to(rule_data, config, assets).map_err(unusable)?;
        Ok(additions.fields.clone())
    })?;
    for (template, spawner) in additions.spawners(&setup).map_err(unusable)? {
        setup.spawners[template].push(spawner);
    }
    Ok(setup)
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
