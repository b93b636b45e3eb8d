//! What a virtual cluster is made of.

use std::sync::Arc;
use std::time::Duration;

use worldmesh_config::{ConfigError, Sources};
use worldmesh_game::{AnyGame, Setup};

use crate::Links;

/// A virtual cluster's processes, network and settings. The default is what `up` starts.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Shape {
    /// How many nodes it starts with.
    pub nodes: usize,
    /// How many gateways.
    pub gateways: usize,
    /// How many object servers, outside all pools.
    pub object_servers: usize,
    /// The pool of each further object server.
    pub pools: Vec<String>,
    /// Decides every delay and loss.
    pub seed: u64,
    /// How its network behaves.
    pub links: Links,
    /// Each `KEY=VALUE`, as for `--set`.
    pub settings: Vec<String>,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            nodes: 4,
            gateways: 2,
            object_servers: 2,
            pools: Vec::new(),
            seed: 0,
            links: Links::default(),
            settings: Vec::new(),
        }
    }
}

impl Shape {
    pub(super) fn load(&self, game: &AnyGame) -> Result<Arc<Setup>, ConfigError> {
        worldmesh_script::load(game, &self.sources()).map(Arc::new)
    }

    pub(super) fn sources(&self) -> Sources {
        Sources { overrides: self.settings.clone(), ..Sources::default() }
    }

    /// With so many nodes.
    pub fn nodes(self, nodes: usize) -> Self {
        Self { nodes, ..self }
    }

    /// With so many gateways.
    pub fn gateways(self, gateways: usize) -> Self {
        Self { gateways, ..self }
    }

    /// With so many object servers.
    pub fn object_servers(self, object_servers: usize) -> Self {
        Self { object_servers, ..self }
    }

    /// With one more object server, which is in that pool.
    pub fn pool(mut self, name: &str) -> Self {
        self.pools.push(name.into());
        self
    }

    /// With that seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// With one more `KEY=VALUE`.
    pub fn set(mut self, setting: &str) -> Self {
        self.settings.push(setting.into());
        self
    }

    /// With exactly this delay on every link and to the store, and no loss.
    pub fn steady(self, delay: Duration) -> Self {
        let [cluster_delay, client_delay, store_delay] = [(); 3].map(|()| delay..=delay);
        Self {
            links: Links { cluster_delay, client_delay, store_delay, datagram_loss: 0.0 },
            ..self
        }
    }
}
