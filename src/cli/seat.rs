//! How a role joins the cluster.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use worldmesh_shared::config::{Config, NetworkConfig};
use worldmesh_shared::directory::Role;
use worldmesh_shared::game::{Game, Setup};
use worldmesh_shared::member::{Admission, Duty, Member};
use worldmesh_shared::net::{self, Application, Clock, Driver, Joined, Keys, Listener};
use worldmesh_shared::time::Time;

use super::cluster_dir::{ClusterDir, eventually};

/// A script may start the master and the other roles in one breath.
const MASTER_PATIENCE: Duration = Duration::from_secs(2);
/// Long enough for the lease to change hands.
const JOIN_PATIENCE: Duration = Duration::from_secs(10);
const JOIN_INTERVAL: Duration = Duration::from_millis(200);

/// A place in the cluster, granted by the master and waiting for its role.
pub struct Seat {
    pub joined: Joined,
    master: SocketAddr,
    pub keys: Keys,
    listener: Listener,
    clock: Clock,
}

impl Seat {
    /// Joins, and returns the game as the master has it configured.
    pub async fn take<G: Game>(
        (game, Config { network, .. }): (Arc<G>, Config),
        dir: &ClusterDir,
        role: Role,
        client_port: Option<u16>,
    ) -> anyhow::Result<(Arc<Setup<G>>, Self)> {
        if network.masters()?.is_empty() {
            eventually(MASTER_PATIENCE, async || dir.master().ok()).await;
            dir.master()?;
        }
        let (keys, clock) = (Keys::load(&dir.keys())?, Clock::start());
        let listener = Listener::bind((network.bind, 0).into()).await.context("`network.bind`")?;
        let application = Application {
            role,
            pid: std::process::id(),
            address: listener.address,
            client_address: client_port.map(|port| network.public_address(port)),
        };
        let (master, joined) = join(dir, &network, (&keys, clock), application).await?;
        let config = serde_json::from_str(&joined.welcome.config)
            .context("cannot read the master's configuration")?;
        let assets = serde_json::from_str(&joined.welcome.assets)
            .context("cannot read the master's map and scripts")?;
        let setup = Setup::new(game, Config { network, ..config }, assets)
            .context("the master's configuration does not fit this game")?;
        tracing::info!(id = %joined.welcome.admission.id, address = %listener.address, "the {role} has joined");
        Ok((setup.into(), Self { joined, master, keys, listener, clock }))
    }

    pub fn fill<D: Duty + 'static>(self, duty: D) -> (Driver<Member<D>>, Member<D>) {
        let (admission, at): (Admission, Time) = (self.joined.welcome.admission, self.joined.at);
        let driver = Driver::new(
            admission.id,
            (admission.master, self.master),
            self.keys,
            self.listener,
            self.clock,
        );
        (driver, Member::new(at, admission, duty))
    }
}

/// Tries each master in turn until one leads, and returns its address too.
async fn join(
    dir: &ClusterDir,
    network: &NetworkConfig,
    (keys, clock): (&Keys, Clock),
    application: Application,
) -> anyhow::Result<(SocketAddr, Joined)> {
    let (named, deadline) = (network.masters()?, clock.now() + JOIN_PATIENCE);
    let mut turns = named.iter().copied().cycle();
    loop {
        let attempt = async {
            let master = turns.next().map_or_else(|| dir.master().map(|it| it.address), Ok)?;
            Ok((master, net::join(keys, clock, master, application.clone()).await?))
        };
        match attempt.await {
            Err(_) if clock.now() < deadline => tokio::time::sleep(JOIN_INTERVAL).await,
            outcome => return outcome,
        }
    }
}
