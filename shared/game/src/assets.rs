//! What a world is made of besides its configuration. Only the master reads these files: it keeps
//! them in the store while the cluster runs, and gives them to each process that joins.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use worldmesh_config::{Config, SettingError, SettingErrorInternals, WorldConfig};
use worldmesh_map::{Map, MapOptions, read_map};

use crate::{Numbering, Scripts};

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Assets {
    pub map: Option<Arc<Map>>,
    pub scripts: Arc<Scripts>,
    /// It comes from the store, and not from a file.
    pub numbering: Numbering,
}

impl Assets {
    pub fn read(config: &Config) -> Result<Self, SettingError> {
        let world = &config.world;
        let map =
            (!world.map.is_empty()).then(|| read_map(Path::new(&world.map), map_options(world)));
        let map = map.transpose().map_err(|error| SettingError::unusable("world.map", error))?;
        let scripts = config.scripts().map(Scripts::read).transpose();
        let scripts = scripts.map_err(|error| SettingError::unusable(Scripts::KEY, error))?;
        Ok(Self {
            map: map.map(Arc::new),
            scripts: scripts.unwrap_or_default().into(),
            ..Self::default()
        })
    }
}

pub fn map_options(world: &WorldConfig) -> MapOptions<'_> {
    MapOptions { collision_layer: &world.collision_layer, tile_size: world.tile_size }
}
