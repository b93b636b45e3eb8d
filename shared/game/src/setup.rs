//! A game with its configuration checked and its scripts added, and the world that follows from them.

use std::any::TypeId;
use std::sync::Arc;

use worldmesh_base::id::{EntityId, KindId, SpaceId};
use worldmesh_config::{Config, SettingError};
use worldmesh_protocol::fields::{FieldMap, FieldsError};

use crate::any_game::{AnyConfig, typed};
use crate::assets::Assets;
use crate::extra::Extended;
use crate::kind::BodyFactory;
use crate::world::World;
use crate::{
    AnyGame, Behaviour, ExtraFields, Game, HookMonitor, NewBody, Random, RandomKey, RecordFields,
    RecordHooks, Refused, RuleData, SpawnerRules,
};

pub struct Setup {
    pub game: AnyGame,
    game_config: Box<AnyConfig>,
    pub config: Config,
    pub world: World,
    pub monitor: Arc<HookMonitor>,
    /// For every generator that this process gives to a hook.
    pub random_key: RandomKey,
    /// By template.
    pub spawners: Vec<Vec<SpawnerRules>>,
    /// By kind, for those that are written in Rust.
    makers: Vec<BodyFactory>,
    extra: ExtraFields,
}

impl Setup {
    /// `add_scripts` adds what the scripts declare to the game's own rules.
    pub fn new(
        game: AnyGame,
        config: Config,
        mut assets: Assets,
        add_scripts: impl FnOnce(&mut RuleData, &Config, &Assets) -> Result<ExtraFields, SettingError>,
    ) -> Result<Self, SettingError> {
        config.check()?;
        let of_game = |problem| SettingError::new("game", problem);
        let game_config =
            game.hooks.read_config(&config).map_err(|error| of_game(error.to_string()))?;
        let (mut rule_data, makers) = game.hooks.rules(&*game_config)?;
        rule_data.check().map_err(of_game)?;
        assets.add_embedded(&rule_data.spaces, &config.world)?;
        let extra = add_scripts(&mut rule_data, &config, &assets)?;
        for table in &mut rule_data.tables {
            table.settle(game.save_version);
        }
        let mut setup = Self {
            world: World::new(&config, rule_data, assets)?,
            game,
            game_config,
            config,
            monitor: Arc::default(),
            random_key: RandomKey::default(),
            spawners: Vec::new(),
            makers,
            extra,
        };
        for template in 0..setup.world.spaces.len() {
            let space = SpaceId(template as u32);
            let is_vacant = setup.world.space(space).is_vacant();
            let spawners =
                if is_vacant { Vec::new() } else { setup.game.hooks.populate(&setup, space) };
            SpawnerRules::check_all(&spawners, &setup.world, space).map_err(of_game)?;
            setup.spawners.push(spawners);
        }
        Ok(setup)
    }

    #[inline]
    pub(crate) fn typed_game<G: Game>(&self) -> &G {
        typed(&*self.game.hooks)
    }

    #[inline]
    pub(crate) fn typed_config<G: Game>(&self) -> &G::Config {
        typed(&*self.game_config)
    }

    /// Calls the game's `new_player`.
    pub fn new_player(&self, id: EntityId, name: &str, random: &mut Random) -> NewBody {
        self.game.hooks.new_player(self, id, name, random)
    }

    /// A body of that kind with its default fields.
    pub fn make(&self, kind: KindId) -> Box<dyn Behaviour> {
        self.extend(kind, self.makers.get(usize::from(kind.0)).map(|make| make()))
    }

    /// Gives what a body has in Rust the fields and hooks of the scripts, if there are any.
    pub(crate) fn extend(
        &self,
        kind: KindId,
        own: Option<Box<dyn Behaviour>>,
    ) -> Box<dyn Behaviour> {
        match self.extra.kinds.get(usize::from(kind.0)) {
            Some(extra) => Box::new(Extended::new(self.world.kind(kind).name, own, extra)),
            None => own.expect("without scripts, every kind is written in Rust"),
        }
    }

    /// Fails unless a record with that id would be a `K`.
    pub(crate) fn check_kind<G: Game, K: RecordHooks<G>>(
        &self,
        id: EntityId,
    ) -> Result<(), Refused> {
        self.monitor.check();
        let rules = &self.world.rules;
        let is_of_kind = match rules.record_kind(id) {
            Some(kind) => kind.name == K::NAME,
            None if rules.is_record(id) => TypeId::of::<K>() == TypeId::of::<G::Record>(),
            None => return Err(Refused::NoRecord(id)),
        };
        if is_of_kind { Ok(()) } else { Err(Refused::WrongKind { id, kind: K::NAME }) }
    }

    /// The record `id` with these fields, and the defaults of the rest.
    pub fn record(&self, id: EntityId, fields: &FieldMap) -> Result<RecordFields, FieldsError> {
        let mut record = match self.world.rules.record_kind(id) {
            Some(kind) => kind.blank(),
            None => {
                RecordFields { own: (self.game.default_record)(), extra: self.extra.record.clone() }
            }
        };
        fields.decode_into(&mut record)?;
        Ok(record)
    }
}
