//! A game with its types erased. All that lies beyond this edge is compiled once, whatever the game.

use std::any::Any;
use std::sync::Arc;

use worldmesh_base::id::{EntityId, SpaceId};
use worldmesh_config::{Config, GameKeys, SettingError};
use worldmesh_protocol::fields::{FieldMap, TypeProbe};

use crate::kind::BodyFactory;
use crate::record::{RecordFactory, typed_record};
use crate::record_kind::{MessageReader, read_message};
use crate::{
    Abort, Game, NewBody, NewPlayer, Outcome, Population, Random, RecordMessage, RuleData, Save,
    SaveInternals, Setup, SpawnerRules,
};

/// A game's own configuration, as its `Game::Config`.
pub(crate) type AnyConfig = dyn Any + Send + Sync;

/// Ties a type to one game, though it holds no value of the game's. It is invariant, and always `Send` and `Sync`.
pub(crate) type OfGame<G> = std::marker::PhantomData<fn() -> *mut G>;

/// A [`Game`] of any type. Its copies share the one game.
#[derive(Clone)]
pub struct AnyGame {
    pub keys: GameKeys,
    pub save_version: u32,
    pub page: &'static [(&'static str, &'static [u8])],
    pub starter_scripts: &'static [(&'static str, &'static str)],
    pub demo_map: Option<&'static str>,
    /// For records of the players' kind.
    pub read_record_message: MessageReader,
    pub(crate) message_probe: TypeProbe,
    pub(crate) record_message_probe: TypeProbe,
    pub(crate) default_record: RecordFactory,
    pub(crate) hooks: Arc<dyn GameHooks>,
}

impl AnyGame {
    pub fn new<G: Game>(game: G) -> Self {
        Self {
            keys: GameKeys::of::<G::Config>(G::CONFIG_HELP),
            save_version: G::SAVE_VERSION,
            page: G::PAGE,
            starter_scripts: G::STARTER_SCRIPTS,
            demo_map: G::DEMO_MAP,
            read_record_message: read_message::<RecordMessage<G>>,
            message_probe: TypeProbe::of::<G::Message>(),
            record_message_probe: TypeProbe::of::<RecordMessage<G>>(),
            default_record: typed_record::<G, G::Record>,
            hooks: Arc::new(game),
        }
    }

    /// A stored value, brought up to this game's version.
    pub fn open_save(&self, kind: &str, version: u32, fields: &FieldMap) -> Result<Save, Abort> {
        let mut save = Save::open(kind, version, fields).map_err(|error| error.to_string())?;
        if version > self.save_version {
            return Err(format!(
                "it is of version {version}, and this game reads up to {}",
                self.save_version
            )
            .into());
        } else if version < self.save_version {
            self.migrate(&mut save)?;
        }
        Ok(save)
    }

    pub fn migrate(&self, save: &mut Save) -> Outcome {
        self.hooks.migrate(save)
    }
}

impl<G: Game> From<G> for AnyGame {
    fn from(game: G) -> Self {
        Self::new(game)
    }
}

/// The methods of [`Game`], with none of its types in their signatures.
pub(crate) trait GameHooks: Any + Send + Sync {
    fn read_config(&self, config: &Config) -> serde_json::Result<Box<AnyConfig>>;
    fn rules(&self, config: &AnyConfig) -> Result<(RuleData, Vec<BodyFactory>), SettingError>;
    fn new_player(&self, setup: &Setup, id: EntityId, name: &str, random: &mut Random) -> NewBody;
    fn populate(&self, setup: &Setup, space: SpaceId) -> Vec<SpawnerRules>;
    fn migrate(&self, save: &mut Save) -> Outcome;
}

impl<G: Game> GameHooks for G {
    fn read_config(&self, config: &Config) -> serde_json::Result<Box<AnyConfig>> {
        Ok(Box::new(config.of_game::<G::Config>()?))
    }

    fn rules(&self, config: &AnyConfig) -> Result<(RuleData, Vec<BodyFactory>), SettingError> {
        Ok(Game::rules(self, typed(config))?.finish())
    }

    fn new_player(&self, setup: &Setup, id: EntityId, name: &str, random: &mut Random) -> NewBody {
        Game::new_player(self, &mut NewPlayer::new(setup, id, name, random)).0
    }

    fn populate(&self, setup: &Setup, space: SpaceId) -> Vec<SpawnerRules> {
        let mut population = Population::new(setup, space);
        Game::populate(self, &mut population);
        population.finish()
    }

    fn migrate(&self, save: &mut Save) -> Outcome {
        Game::migrate(self, save)
    }
}

/// Gives a game's own value its type back.
#[inline]
pub(crate) fn typed<T: Any>(value: &dyn Any) -> &T {
    value.downcast_ref().expect("a hook runs only in the game that it was written for")
}
