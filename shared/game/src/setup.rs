//! A game with its configuration checked and its scripts added, and the world that follows from them.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use worldmesh_base::geometry::Rect;
use worldmesh_base::id::{EntityId, KindId, SpaceId, digest, mix};
use worldmesh_catalog::{Catalog, Item, Schema, Standing, Subject};
use worldmesh_config::{Config, SettingError, SettingErrorInternals};
use worldmesh_protocol::fields::{FieldMap, FieldsError, Payload};

use crate::any_game::{AnyConfig, typed};
use crate::assets::{Assets, DATA_KEY};
use crate::extra::Extended;
use crate::kind::BodyFactory;
use crate::outcome::encode;
use crate::space::{Space, SpaceRules};
use crate::world::World;
use crate::{
    AnyGame, Behaviour, Data, ExtraFields, Game, HookMonitor, NewBody, Random, RandomKey,
    RecordFields, RecordHooks, Refused, RuleData, ScriptFields, SpawnerRules, schema,
};

/// One build under one edition.
pub struct Setup {
    pub game: AnyGame,
    game_config: Box<AnyConfig>,
    pub config: Config,
    pub data: Data,
    pub world: World,
    pub monitor: Arc<HookMonitor>,
    /// For every generator that this process gives to a hook.
    pub random_key: RandomKey,
    /// By template.
    pub spawners: Vec<Vec<SpawnerRules>>,
    /// All that the build and the scripts declare, whether or not it is in force.
    pub declared: Schema,
    /// The file and the line of each thing that a script declares.
    pub origins: BTreeMap<Subject, String>,
    /// Fields that carry another stamp may be of another build or edition. It is never 0.
    pub stamp: u64,
    /// By kind: how the part that is written in Rust is made, and what scripts add to it.
    makers: Vec<(Option<BodyFactory>, Option<ScriptFields>)>,
    record_extra: ScriptFields,
}

/// Where a setup's catalog comes from.
pub enum Basis<'a> {
    /// A cluster starts with all that is declared.
    First,
    /// The master has drawn it up.
    Given(Catalog),
    /// It follows that one, and has all that is declared but for `without`. `open` has the templates of the open spaces.
    After { earlier: &'a Catalog, without: &'a BTreeSet<Subject>, open: &'a BTreeSet<u8> },
}

/// What adds to the rules that a game has in Rust.
pub trait Extension {
    fn add_rules(
        &mut self,
        rules: &mut RuleData,
        config: &Config,
        assets: &Assets,
    ) -> Result<ExtraFields, SettingError>;
    fn add_spawners(&self, setup: &mut Setup) -> Result<(), SettingError>;
}

fn of_game(problem: impl ToString) -> SettingError {
    SettingError::new("game", problem.to_string())
}

impl Basis<'_> {
    fn excludes(&self, subject: &Subject) -> bool {
        matches!(self, Self::After { without, .. } if without.contains(subject))
    }

    /// It has yet to be given its spawners.
    fn catalog(
        &self,
        declared: &Schema,
        rules: &RuleData,
        config: &Config,
        assets: &mut Assets,
    ) -> Result<Catalog, String> {
        let (earlier, open) = match self {
            Self::Given(catalog) => return Ok(catalog.clone()),
            Self::First => (None, &BTreeSet::new()),
            Self::After { earlier, open, .. } => (Some(*earlier), *open),
        };
        let mut schema = declared.clone();
        schema.0.retain(|subject, _| !self.excludes(subject));
        let mut catalog = Catalog::followed_by(earlier, schema);
        for kind in rules.kinds.iter().filter(|it| !self.excludes(&Subject::Kind(it.name.into()))) {
            catalog.note_kind(kind.name, kind.is_durable);
        }
        for table in
            rules.tables.iter().filter(|it| !self.excludes(&Subject::Table(it.name.into())))
        {
            catalog.note_table(table.name, table.shape);
        }
        let world = SpaceRules::zone(Space::WORLD, Rect::from_units(config.world.bounds));
        let others =
            rules.spaces.iter().filter(|it| !self.excludes(&Subject::Space(it.name.into())));
        let spaces = Vec::from_iter([&world].into_iter().chain(others));
        let templates =
            assets.numbering.number_spaces(&Vec::from_iter(spaces.iter().map(|it| it.name)));
        let entries = spaces.iter().map(|space| space.to_entry(assets.maps.get(space.name)));
        catalog.note_spaces(templates.into_iter().zip(entries).collect(), open)?;
        Ok(catalog)
    }
}

impl Setup {
    pub fn new(
        game: AnyGame,
        config: Config,
        mut assets: Assets,
        basis: Basis<'_>,
        scripts: &mut dyn Extension,
    ) -> Result<Self, SettingError> {
        config.check()?;
        let game_config = game.hooks.read_config(&config).map_err(of_game)?;
        let (mut rules, makers) = game.hooks.rules(&*game_config)?;
        rules.check().map_err(of_game)?;
        let data = Data::read(&rules.data, &assets.data);
        let data = data.map_err(|problem| SettingError::unusable(DATA_KEY, problem))?;
        assets.add_embedded(&rules.spaces, &config.world)?;
        let extra = scripts.add_rules(&mut rules, &config, &assets)?;
        for table in &mut rules.tables {
            table.settle(game.save_version);
        }

        let declared = schema::declared_by(&game, &rules);
        let catalog = basis.catalog(&declared, &rules, &config, &mut assets).map_err(of_game)?;
        let stamp = mix([catalog.edition.into(), declared.digest(), order_of_fields(&rules)]) | 1;
        let maker = |place: Option<usize>| match place {
            Some(place) => (makers.get(place).copied(), extra.kinds.get(place).cloned()),
            None => (None, Some(ScriptFields::default())),
        };
        let makers =
            rules.keep_in_force(&game, &catalog, &declared).into_iter().map(maker).collect();
        assets.maps.retain(|space, _| !rules.dormant.has(space));
        let mut setup = Self {
            world: World::new(&config, rules, assets, catalog)?,
            game,
            game_config,
            config,
            data,
            monitor: Arc::default(),
            random_key: RandomKey::default(),
            spawners: Vec::new(),
            declared,
            origins: BTreeMap::new(),
            stamp,
            makers,
            record_extra: extra.record,
        };
        setup.populate().map_err(of_game)?;
        scripts.add_spawners(&mut setup)?;
        setup.list_spawners(&basis);
        Ok(setup)
    }

    fn populate(&mut self) -> Result<(), String> {
        for space in (0..self.world.spaces.len() as u32).map(SpaceId) {
            let mut spawners = match self.world.space(space).standing {
                Standing::Removed => Vec::new(),
                _ => self.game.hooks.populate(self, space),
            };
            spawners.retain(|spawner| !self.world.rules.dormant.has(spawner.fields.name()));
            SpawnerRules::check_all(&spawners, &self.world, space)?;
            self.spawners.push(spawners);
        }
        Ok(())
    }

    /// Adds the spawners to what is declared, and keeps those that are in force, with as many bodies as the catalog says.
    fn list_spawners(&mut self, basis: &Basis<'_>) {
        let schema = &mut Arc::make_mut(&mut self.world.catalog).schema;
        let spaces = self.world.spaces.iter().zip(&mut self.spawners);
        for (space, spawners) in spaces.filter(|(space, _)| space.standing == Standing::Current) {
            spawners.retain_mut(|spawner| {
                let subject =
                    Subject::Spawner { space: space.name.into(), name: spawner.name.clone() };
                self.declared.0.insert(subject.clone(), Item::new(spawner.count));
                if !matches!(basis, Basis::Given(_)) && !basis.excludes(&subject) {
                    schema.0.insert(subject.clone(), Item::new(spawner.count));
                }
                let count = schema.0.get(&subject).and_then(|item| item.what.parse().ok());
                count.inspect(|&count| spawner.count = count).is_some()
            });
        }
    }

    /// The number of its edition.
    pub fn edition(&self) -> u32 {
        self.world.catalog.edition
    }

    /// A message for that record, or else for a body.
    pub(crate) fn message(
        &self,
        record: Option<EntityId>,
        message: &impl Serialize,
    ) -> Result<Payload, Refused> {
        self.world.rules.check_message(record, encode(message)?)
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
        self.extend(kind, self.makers[usize::from(kind.0)].0.map(|make| make()))
    }

    /// Whether a body of that kind from `earlier` is just what this would make of it.
    pub fn makes_like(&self, earlier: &Self, kind: KindId) -> bool {
        let outline = |setup: &Self| {
            let (own, extra) = &setup.makers[usize::from(kind.0)];
            let names = setup.world.kind(kind).fields.iter().map(|field| field.name);
            (own.is_some(), extra.is_some(), Vec::from_iter(names))
        };
        outline(self) == outline(earlier)
    }

    /// Gives what a body has in Rust the fields and hooks of the scripts, if there are any.
    pub(crate) fn extend(
        &self,
        kind: KindId,
        own: Option<Box<dyn Behaviour>>,
    ) -> Box<dyn Behaviour> {
        match &self.makers[usize::from(kind.0)].1 {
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
            None => return Err(rules.dormant.refusal(K::NAME, Refused::NoRecord(id))),
        };
        if is_of_kind { Ok(()) } else { Err(Refused::WrongKind { id, kind: K::NAME }) }
    }

    /// The record `id` with these fields, and the defaults of the rest.
    pub fn record(&self, id: EntityId, fields: &FieldMap) -> Result<RecordFields, FieldsError> {
        let mut record = match self.world.rules.record_kind(id) {
            Some(kind) => kind.blank(),
            None => {
                RecordFields { own: (self.game.default_record)(), extra: self.record_extra.clone() }
            }
        };
        fields.decode_into(&mut record)?;
        Ok(record)
    }
}

/// Two builds may declare the same fields in different orders.
fn order_of_fields(rules: &RuleData) -> u64 {
    let of_records = rules.record_kinds.iter().map(|kind| kind.fields.declared);
    let all = rules.kinds.iter().map(|kind| kind.fields).chain(of_records).chain([rules.record]);
    all.flatten().fold(0, |sum, field| mix([sum, digest(field.name.as_bytes())]))
}
