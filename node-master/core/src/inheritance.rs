//! The two editions that a master may come to lead: the one that a running cluster has, and the first of a new one.

use std::sync::Arc;

use worldmesh_config::Config;
use worldmesh_edition::{Usage, check_build, unpack};
use worldmesh_game::assets::{Assets, map_files};
use worldmesh_game::{AnyGame, Basis, Setup};
use worldmesh_script::set_up;
use worldmesh_store::LeaseWon;

use crate::editions::stored_edition;
use crate::saved::RunningCluster;

pub struct Inheritance {
    pub(crate) own: Arc<Setup>,
    /// If a cluster may still be running: this build under its edition, or why it does not fit.
    pub(crate) running: Option<Result<Arc<Setup>, String>>,
}

impl Inheritance {
    /// `own` is what this master's files say. If they are broken, it makes do with what the running cluster has.
    pub fn new(
        game: &AnyGame,
        config: &Config,
        own: Result<Arc<Setup>, String>,
        lease_won: &LeaseWon,
    ) -> Result<Self, String> {
        let packed = RunningCluster::of(lease_won).and_then(|_| stored_edition(lease_won));
        let running = packed.map(|packed| {
            let setup = unpack(game, config, &packed)?;
            let templates = setup.world.catalog.spaces.keys().copied().collect();
            let usage = Usage { templates, ..Usage::default() }.with_every_kind(&setup);
            check_build(&setup, &usage, &setup.declared).map(|_| Arc::new(setup))
        });
        let start = own.or_else(|error| running.clone().and_then(Result::ok).ok_or(error))?;
        let numbering = lease_won.saved.numbering.clone();
        if start.edition() == 0
            && (numbering == start.world.assets.numbering || numbering == <_>::default())
        {
            return Ok(Self { own: start, running });
        }
        let mut assets = Assets { numbering, ..start.world.assets.clone() };
        if start.edition() > 0 {
            assets
                .maps
                .retain(|space, _| map_files(&start.config.world).any(|(it, _)| it == space));
        }
        let own = set_up(game, start.config.clone(), assets, Basis::First);
        Ok(Self { own: own.map_err(|error| error.to_string())?.into(), running })
    }
}
