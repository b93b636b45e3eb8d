//! A game with its configuration checked and its scripts added, and the world that follows from them.

use std::sync::Arc;

use super::kind::Maker;
use super::{Behaviour, Game, Population, Pulse, RandomKey, Spawner};
use crate::assets::Assets;
use crate::config::{Config, SettingError};
use crate::fields::{FieldMap, FieldsError};
use crate::id::KindId;
use crate::script::{Additions, Extended, RecordFields, Scripts};
use crate::world::World;

pub struct Setup<G: Game> {
    pub game: Arc<G>,
    pub game_config: G::Config,
    pub config: Config,
    pub world: World,
    pub pulse: Arc<Pulse>,
    /// For every generator that this process gives to a hook.
    pub random_key: RandomKey,
    /// By template.
    pub spawners: Vec<Vec<Spawner<G>>>,
    /// By kind, for those that are written in Rust.
    makers: Vec<Maker<G>>,
    additions: Additions,
}

impl<G: Game> Setup<G> {
    pub fn new(game: Arc<G>, config: Config, assets: Assets) -> Result<Self, SettingError> {
        config.check()?;
        let of_game = |problem| SettingError::new("game", problem);
        let of_scripts = |problem| SettingError::unusable(Scripts::KEY, problem);
        let game_config = config.of_game::<G>().map_err(|error| of_game(error.to_string()))?;
        let (mut laws, makers) = game.rules(&game_config)?.finish();
        laws.check().map_err(of_game)?;
        let additions = Additions::to(&mut laws, &config, &assets).map_err(of_scripts)?;
        let world = World::new(&config, laws, assets)?;

        let templates = 0..world.spaces.len();
        let spawners =
            templates.map(|template| Population::of(template, &*game, &game_config, &world));
        let spawners = spawners.collect::<Result<_, _>>().map_err(of_game)?;
        let (pulse, random_key) = Default::default();
        let mut setup = Self {
            game,
            game_config,
            config,
            world,
            pulse,
            random_key,
            spawners,
            makers,
            additions,
        };
        for (template, spawner) in setup.additions.spawners(&setup).map_err(of_scripts)? {
            setup.spawners[template].push(spawner);
        }
        Ok(setup)
    }

    /// A body of that kind with its default fields.
    pub fn make(&self, kind: KindId) -> Box<dyn Behaviour<G>> {
        self.extend(kind, self.makers.get(usize::from(kind.0)).map(|make| make()))
    }

    /// Gives what a body has in Rust the fields and hooks of the scripts, if there are any.
    pub(super) fn extend(
        &self,
        kind: KindId,
        own: Option<Box<dyn Behaviour<G>>>,
    ) -> Box<dyn Behaviour<G>> {
        match self.additions.kinds.get(usize::from(kind.0)) {
            Some(extra) => Box::new(Extended::new(self.world.kind(kind).name, own, extra)),
            None => own.expect("without scripts, every kind is written in Rust"),
        }
    }

    /// A record with these fields, and the defaults of the rest.
    pub fn record(&self, fields: &FieldMap) -> Result<RecordFields<G>, FieldsError> {
        let mut record = RecordFields { own: <_>::default(), extra: self.additions.record.clone() };
        fields.decode_into(&mut record).map(|()| record)
    }
}
