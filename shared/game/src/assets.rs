//! What a world is made of besides its configuration. Only the master reads these files: it keeps
//! them in the store while the cluster runs, and gives them to each process that joins.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use worldmesh_config::{Config, SettingError, SettingErrorInternals, WalkerConfig, WorldConfig};
use worldmesh_map::{Map, MapError, MapOptions, Walker, read_embedded_map, read_map};

use crate::space::{Space, SpaceRules};
use crate::{Numbering, Scripts};

/// They travel to a process in one message, as JSON.
const MAX_MAP_BYTES: usize = 56 << 20;

/// By the name of their space.
pub type Maps = BTreeMap<String, Arc<Map>>;

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Assets {
    pub maps: Maps,
    pub scripts: Arc<Scripts>,
    /// It comes from the store, and not from a file.
    pub numbering: Numbering,
}

/// The key that names that space's map.
pub fn map_key(space: &str) -> String {
    if space == Space::WORLD { "world.map".into() } else { format!("world.maps.{space}") }
}

impl Assets {
    pub fn read(config: &Config) -> Result<Self, SettingError> {
        let world = &config.world;
        if world.maps.contains_key(Space::WORLD) {
            return Err(SettingError::new("world.maps.world", "cannot be set: use `world.map`"));
        }
        let files = world.maps.iter().map(|(space, file)| (space.as_str(), file));
        let mut by_file = BTreeMap::new();
        let mut maps = Maps::new();
        for (space, file) in
            files.chain([(Space::WORLD, &world.map)]).filter(|(_, file)| !file.is_empty())
        {
            let unusable =
                |problem: &dyn std::fmt::Display| SettingError::unusable(&map_key(space), problem);
            if !by_file.contains_key(file) {
                let map =
                    read_map_file(Path::new(file), world).map_err(|error| unusable(&error))?;
                by_file.insert(file, Arc::new(map));
            }
            maps.insert(space.into(), by_file[file].clone());
        }
        check_size(&maps)?;
        let scripts = config.scripts().map(Scripts::read).transpose();
        let scripts = scripts.map_err(|error| SettingError::unusable(Scripts::KEY, error))?;
        Ok(Self { maps, scripts: scripts.unwrap_or_default().into(), ..Self::default() })
    }

    /// Reads the maps that are in the game's rules, for the spaces that have none yet.
    pub(crate) fn add_embedded(
        &mut self,
        spaces: &[SpaceRules],
        world: &WorldConfig,
    ) -> Result<(), SettingError> {
        let before = self.maps.len();
        for space in spaces {
            if let Some((name, bytes)) =
                space.map_file.filter(|_| !self.maps.contains_key(space.name))
            {
                let map = read_embedded_map(name, bytes, map_options(world));
                self.maps.insert(
                    space.name.into(),
                    map.map_err(|error| SettingError::unusable("game", error))?.into(),
                );
            }
        }
        if self.maps.len() > before { check_size(&self.maps) } else { Ok(()) }
    }
}

fn check_size(maps: &Maps) -> Result<(), SettingError> {
    let mut bytes = 0;
    for (space, map) in maps {
        bytes += serde_json::to_vec(map).expect("it is plain data").len();
        if bytes > MAX_MAP_BYTES {
            let problem = format!("all maps together take over {} MiB", MAX_MAP_BYTES >> 20);
            return Err(SettingError::unusable(&map_key(space), problem));
        }
    }
    Ok(())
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
