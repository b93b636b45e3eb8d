//! Makes the next edition, and checks that it can follow the one that runs.

use std::collections::BTreeSet;
use std::sync::Arc;

use worldmesh_catalog::{Catalog, Subject};
use worldmesh_cluster::edition::PackedEdition;
use worldmesh_config::{Config, Scripts, SettingError, Sources};
use worldmesh_game::assets::{Assets, map_files};
use worldmesh_game::{Basis, Setup};
use worldmesh_script::set_up;

use crate::{Usage, changes, pack, without_panics};

/// Where the next edition comes from.
pub enum Source {
    /// The configuration and the files that it names, as they are now.
    Files(Sources),
    /// Only the scripts change.
    Scripts(Scripts),
    /// Only the settings change.
    Settings(Box<Config>),
    /// Every process has the master's build, so all that it declares comes into force.
    Build,
    /// A build lacks these.
    Without(BTreeSet<Subject>),
}

/// The master's order for a patch. Making it may take seconds.
pub struct Draft {
    pub running: Arc<Setup>,
    pub packed: PackedEdition,
    pub usage: Usage,
    pub source: Source,
}

pub struct Patch {
    pub setup: Arc<Setup>,
    pub packed: PackedEdition,
    /// A line for each. Without any, a reload has nothing to do.
    pub changes: Vec<String>,
    /// The changed keys that each process reads only as it starts.
    pub left_for_restart: Vec<String>,
    /// Whether object servers must take their shards over again, since spawners, kinds or tables have changed.
    pub deals_shards: bool,
}

impl Draft {
    /// It fails with one line that names the file and the cause.
    pub fn make(&self) -> Result<Patch, String> {
        without_panics(|| {
            let keys = &self.running.game.keys;
            let config = match &self.source {
                Source::Files(sources) => {
                    let sources = sources.read_again().map_err(|error| error.to_string())?;
                    let config = sources.config(keys).map_err(|error| error.to_string())?;
                    return self.with(config, |error| sources.blame(keys, error).to_string());
                }
                Source::Settings(config) => (**config).clone(),
                _ => self.running.config.clone(),
            };
            self.with(config, |error| error.to_string())
        })
    }

    fn with(
        &self,
        config: Config,
        blame: impl Fn(SettingError) -> String,
    ) -> Result<Patch, String> {
        let running = &*self.running;
        let settings = running.config.changes_to(&config).map_err(&blame)?;
        let assets = self.assets(&config).map_err(&blame)?;
        let basis = Basis::After {
            earlier: &self.earlier(),
            without: &self.without(),
            open: &self.usage.templates,
        };
        let next = set_up(&running.game, config.for_process(&running.config), assets, basis)
            .map_err(&blame)?;
        self.check(&next)?;
        let [before, after] = [running, &next].map(|setup| &setup.world.catalog);
        let durable =
            |catalog: &Catalog| catalog.kinds.iter().filter(|kind| kind.is_durable).count();
        Ok(Patch {
            packed: pack(&next, &self.packed),
            changes: changes::describe(running, &next, &settings.during_play),
            left_for_restart: settings.at_restart,
            deals_shards: before.schema != after.schema || durable(before) != durable(after),
            setup: next.into(),
        })
    }

    fn assets(&self, config: &Config) -> Result<Assets, SettingError> {
        let mut assets = self.running.world.assets.clone();
        match &self.source {
            Source::Files(_) => {
                let Assets { kept_maps, numbering, .. } = assets;
                return Ok(Assets { kept_maps, numbering, ..Assets::read(config)? });
            }
            Source::Scripts(scripts) => assets.scripts = scripts.clone().into(),
            // The others are compiled into the game, and are read from this build.
            Source::Build => {
                assets.maps.retain(|space, _| map_files(&config.world).any(|(it, _)| it == space))
            }
            Source::Settings(_) | Source::Without(_) => {}
        }
        Ok(assets)
    }

    fn earlier(&self) -> Catalog {
        let mut catalog = (*self.running.world.catalog).clone();
        for table in catalog.tables.values_mut().filter(|_| self.usage.has_built_indexes) {
            table.late_indexes.clear();
        }
        catalog
    }

    /// What only some builds have stays out of force.
    fn without(&self) -> BTreeSet<Subject> {
        let dormant = self.running.declared.beyond(&self.running.world.catalog.schema).cloned();
        match &self.source {
            Source::Build => BTreeSet::new(),
            Source::Without(missing) => dormant.chain(missing.iter().cloned()).collect(),
            _ => dormant.collect(),
        }
    }

    fn check(&self, next: &Setup) -> Result<(), String> {
        let running = &*self.running;
        let catalog = &running.world.catalog;
        let schema = &next.world.catalog.schema;
        let is_taken_back = |subject: &Subject| match self.source {
            Source::Build | Source::Without(_) => catalog.was_added(subject),
            _ => catalog.has_had(schema),
        };
        let outcome = catalog.check_fit(&next.declared);
        let outcome =
            outcome.and_then(|()| self.usage.check_removals(running, schema, is_taken_back));
        if let Err((subject, problem)) = outcome {
            let origin = next.origins.get(&subject).or(running.origins.get(&subject));
            let place = origin.map_or(String::new(), |origin| format!("{origin}: "));
            return Err(format!("{place}{subject} {problem}"));
        }
        if next.world.rewind_ticks != running.world.rewind_ticks {
            return Err(
                "the game's `rewind` cannot change during play: stop the cluster to change it"
                    .into(),
            );
        }
        Ok(())
    }
}
