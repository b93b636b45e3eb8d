//! Which settings can change while a cluster runs.

use std::collections::{BTreeMap, BTreeSet};

use crate::sources::leaves;
use crate::{Config, SettingError, StoreConfig};

/// Each is a key, or the start of several.
const CHANGE_DURING_PLAY: [&str; 17] = [
    "game.",
    "balance.",
    "world.bounds",
    "world.map",
    "world.data",
    "world.collision_layer",
    "world.tile_size",
    "world.walker.",
    "world.bake_cache",
    "world.path_budget",
    "gateway.max_clients",
    "gateway.follow_ground",
    "gateway.linger_seconds",
    "gateway.chat_lines_per_minute",
    "gateway.show_layout",
    "login.max_players",
    "login.max_load",
];

pub struct ChangedKeys {
    pub during_play: Vec<String>,
    /// Each process has these for itself, and reads them as it starts.
    pub at_restart: Vec<String>,
}

impl Config {
    /// With the settings that each process has for itself taken from `own`.
    pub fn for_process(self, own: &Self) -> Self {
        let store = StoreConfig { url: own.store.url.clone(), ..self.store };
        Self { network: own.network.clone(), log: own.log, store, ..self }
    }

    /// The keys that `next` changes. It fails if one of them takes a stop.
    pub fn changes_to(&self, next: &Self) -> Result<ChangedKeys, SettingError> {
        let trees = [self, next].map(|it| serde_json::to_value(it).expect("it is plain data"));
        let [before, after] = trees.each_ref().map(|tree| BTreeMap::from_iter(leaves(tree)));
        let keys = BTreeSet::from_iter(before.keys().chain(after.keys()));
        // An empty table counts as a value, and would be named beside its first key.
        let value = |all: &BTreeMap<String, &serde_json::Value>, key: &str| {
            all.get(key).filter(|it| !it.is_object()).map(ToString::to_string)
        };
        let changed = keys.into_iter().filter(|key| value(&before, key) != value(&after, key));
        let is_own = |key: &String| key.starts_with("network.") || key.starts_with("log.");
        let (at_restart, changed): (Vec<_>, Vec<_>) = changed.cloned().partition(is_own);
        let is_fixed = |key: &&String| !CHANGE_DURING_PLAY.iter().any(|it| key.starts_with(it));
        match changed.iter().find(is_fixed) {
            Some(key) => Err(SettingError::new(
                key,
                "cannot change during play: stop the cluster to change it",
            )),
            None => Ok(ChangedKeys { during_play: changed, at_restart }),
        }
    }
}
