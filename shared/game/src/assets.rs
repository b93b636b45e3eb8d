//! What a world is made of besides its configuration. Only the master reads these files: it keeps
//! them in the store while the cluster runs, and gives them to each process.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use worldmesh_base::id::digest;
use worldmesh_config::{Config, SettingError, SettingErrorInternals, WalkerConfig, WorldConfig};
use worldmesh_data::DataFiles;
use worldmesh_map::{Map, MapError, MapOptions, Walker, read_embedded_map, read_map};

use crate::space::{Space, SpaceRules};
use crate::{Numbering, Scripts};

/// They travel to a process in one message, as JSON, with the data files.
const MAX_MAP_BYTES: usize = 48 << 20;
const MAX_BYTES: usize = 56 << 20;

pub const DATA_KEY: &str = "world.data";

/// By the name of their space.
pub type Maps = BTreeMap<String, HashedMap>;

#[derive(Debug, Clone)]
pub struct HashedMap {
    pub map: Arc<Map>,
    /// The hash of its JSON, and the length of that.
    pub hash: u64,
    pub bytes: usize,
}

impl HashedMap {
    fn new(map: Map) -> Self {
        let json = serde_json::to_vec(&map).expect("it is plain data");
        Self { map: map.into(), hash: digest(&json), bytes: json.len() }
    }
}

#[derive(Debug, Default, Clone)]
pub struct Assets {
    pub maps: Maps,
    /// By hash: those and the maps that open spaces have kept from earlier editions.
    pub kept_maps: BTreeMap<u64, HashedMap>,
    pub scripts: Arc<Scripts>,
    pub data: Arc<DataFiles>,
    /// It comes from the store, and not from a file.
    pub numbering: Numbering,
}

/// The key that names that space's map.
pub fn map_key(space: &str) -> String {
    if space == Space::WORLD { "world.map".into() } else { format!("world.maps.{space}") }
}

/// Each space that the configuration gives a map, with the file.
pub fn map_files(world: &WorldConfig) -> impl Iterator<Item = (&str, &Path)> {
    let others = world.maps.iter().map(|(space, file)| (space.as_str(), file));
    let all = others.chain([(Space::WORLD, &world.map)]);
    all.filter(|(_, file)| !file.is_empty()).map(|(space, file)| (space, file.as_ref()))
}

impl Assets {
    pub fn read(config: &Config) -> Result<Self, SettingError> {
        let world = &config.world;
        if world.maps.contains_key(Space::WORLD) {
            return Err(SettingError::new("world.maps.world", "cannot be set: use `world.map`"));
        }
        let mut assets = Self::default();
        let mut by_file = BTreeMap::new();
        for (space, file) in map_files(world) {
            if !by_file.contains_key(file) {
                let map = read_map_file(file, world);
                let map = map.map_err(|error| SettingError::unusable(&map_key(space), error))?;
                by_file.insert(file, HashedMap::new(map));
            }
            assets.maps.insert(space.into(), by_file[file].clone());
        }
        if let Some(folder) = config.scripts() {
            let scripts = Scripts::read(folder);
            assets.scripts =
                scripts.map_err(|why| SettingError::unusable(Scripts::KEY, why))?.into();
        }
        if !world.data.is_empty() {
            let data = DataFiles::read(world.data.as_ref());
            assets.data = data.map_err(|why| SettingError::unusable(DATA_KEY, why))?.into();
        }
        Ok(assets)
    }

    /// Reads the maps that are in the game's rules, for the spaces that have none yet.
    pub(crate) fn add_embedded(
        &mut self,
        spaces: &[SpaceRules],
        world: &WorldConfig,
    ) -> Result<(), SettingError> {
        for space in spaces {
            if let Some((name, bytes)) =
                space.map_file.filter(|_| !self.maps.contains_key(space.name))
            {
                let map = read_embedded_map(name, bytes, map_options(world));
                let map = map.map_err(|error| SettingError::unusable("game", error))?;
                self.maps.insert(space.name.into(), HashedMap::new(map));
            }
        }
        Ok(())
    }

    /// Keeps the maps with those hashes, and each only once.
    pub(crate) fn keep_maps(&mut self, hashes: &[u64]) -> Result<(), SettingError> {
        for map in self.maps.values_mut() {
            *map = self.kept_maps.entry(map.hash).or_insert_with(|| map.clone()).clone();
        }
        self.kept_maps.retain(|hash, _| hashes.contains(hash));
        let map_bytes: usize = self.kept_maps.values().map(|map| map.bytes).sum();
        let data_bytes = serde_json::to_vec(&self.data).expect("it is plain data").len();
        if map_bytes <= MAX_MAP_BYTES && map_bytes + data_bytes > MAX_BYTES {
            let problem =
                format!("the data files and the maps together take over {} MiB", MAX_BYTES >> 20);
            return Err(SettingError::unusable(DATA_KEY, problem));
        } else if map_bytes <= MAX_MAP_BYTES {
            return Ok(());
        }
        let largest = self.maps.iter().max_by_key(|(_, map)| map.bytes);
        let key = map_key(largest.map_or(Space::WORLD, |(space, _)| space));
        let problem = format!("all maps together take over {} MiB", MAX_MAP_BYTES >> 20);
        Err(SettingError::unusable(&key, problem))
    }
}

pub fn read_map_file(file: &Path, world: &WorldConfig) -> Result<Map, MapError> {
    read_map(file, MapOptions { bake_cache: world.bake_folder().as_deref(), ..map_options(world) })
}

/// They keep no bake.
pub fn map_options(world: &WorldConfig) -> MapOptions<'_> {
    let WalkerConfig { radius, height, climb, slope } = world.walker;
    MapOptions {
        collision_layer: &world.collision_layer,
        tile_size: world.tile_size,
        walker: Walker { radius, height, climb, slope },
        bake_cache: None,
    }
}
