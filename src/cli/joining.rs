//! How a process takes its place: where it can be reached, and how a role joins the cluster.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use tokio::net::lookup_host;
use worldmesh_base::role::Role;
use worldmesh_cluster::member::{Member, RoleLogic};
use worldmesh_config::{Config, NetworkConfig};
use worldmesh_game::{AnyGame, RandomKey, Setup};
use worldmesh_http::Probes;
use worldmesh_net::{Clock, Driver, JoinRequest, Joined, Keys, Lifeline, Listener};
use worldmesh_transport::random_bytes;

use super::applicant::Applicant;
use super::cluster_dir::{ClusterDir, eventually};
use super::{role_log, role_metrics};

/// A script may start the master and the other roles in one breath.
const MASTER_PATIENCE: Duration = Duration::from_secs(2);
/// Long enough for the lease to change hands.
const JOIN_PATIENCE: Duration = Duration::from_secs(10);
/// Longer than a master tries to switch to another edition.
const SWITCH_PATIENCE: Duration = Duration::from_secs(90);
const JOIN_INTERVAL: Duration = Duration::from_millis(200);
/// A machine that is gone may never refuse a connection.
const TURN: Duration = Duration::from_secs(5);

/// A process that has opened its ports, and has yet to join or to lead.
pub struct BoundProcess {
    pub game: AnyGame,
    /// Its own, of which only `network` and `log` count once it has joined.
    pub config: Config,
    pub dir: ClusterDir,
    pub application: JoinRequest,
    pub listener: Listener,
    pub probes: Probes,
    lifeline: Arc<Lifeline>,
}

/// A place in the cluster, granted by the master and waiting for its role.
pub struct JoinedProcess {
    pub joined: Joined,
    pub keys: Keys,
    pub lifeline: Arc<Lifeline>,
    master: SocketAddr,
    listener: Listener,
    clock: Clock,
    setup: Arc<Setup>,
    probes: Probes,
}

async fn advertised(network: &NetworkConfig) -> anyhow::Result<IpAddr> {
    let name = network.advertise.as_str();
    if name.is_empty() {
        return Ok(network.bind);
    }
    let found = lookup_host((name, 0))
        .await
        .with_context(|| format!("`network.advertise`: cannot look up {name}"))?;
    let best = found
        .map(|it| it.ip())
        .min_by_key(|ip| (*ip != network.bind, ip.is_ipv4() != network.bind.is_ipv4()));
    best.with_context(|| format!("`network.advertise`: {name} has no address"))
}

impl BoundProcess {
    pub async fn arrive(
        game: &AnyGame,
        config: Config,
        dir: ClusterDir,
        role: Role,
        lifeline: Arc<Lifeline>,
    ) -> anyhow::Result<Self> {
        let network = &config.network;
        let (key, port) = match role {
            Role::NodeMaster => ("master_port", network.master_port),
            _ => ("link_port", network.link_port),
        };
        let blame = |key, port| format!("`network.{}`", if port == 0 { "bind" } else { key });
        let listener =
            Listener::bind((network.bind, port).into()).await.context(blame(key, port))?;
        let metrics = Listener::bind((network.bind, network.metrics_port).into()).await;
        let metrics = metrics.context(blame("metrics_port", network.metrics_port))?;
        let ip = advertised(network).await?;
        let probes = Probes::new(role);
        let application = JoinRequest {
            metrics_address: Some((ip, metrics.address.port()).into()),
            pool: Some(network.pool.clone())
                .filter(|pool| role == Role::ObjectServer && !pool.is_empty()),
            ..JoinRequest::new(role, std::process::id(), (ip, listener.address.port()).into())
        };
        tokio::spawn(probes.clone().serve(metrics));
        Ok(Self { game: game.clone(), config, dir, application, listener, probes, lifeline })
    }

    pub fn keys(&self) -> PathBuf {
        Some(&self.config.network.keys)
            .filter(|keys| !keys.is_empty())
            .map_or_else(|| self.dir.keys(), PathBuf::from)
    }

    /// Returns the game as the master has it configured.
    pub async fn join(
        mut self,
        client_port: Option<u16>,
    ) -> anyhow::Result<(Arc<Setup>, JoinedProcess)> {
        if self.config.network.masters().next().is_none() {
            eventually(MASTER_PATIENCE, async || self.dir.master().ok()).await;
            self.dir.master()?;
        }
        let keys = Keys::load(&self.keys())?;
        let clock = Clock::start();
        self.application.client_address =
            client_port.map(|port| self.config.network.public_address(self.application.role, port));
        let (master, mut setup, joined) = self.apply(&keys, clock).await?;
        let Self { application, listener, probes, lifeline, .. } = self;
        let welcome = &joined.welcome;
        setup.config.store.url.clone_from(&welcome.store_url);
        setup.config.check_protection(application.role)?;
        setup.random_key = RandomKey::new(random_bytes());
        lifeline
            .clone()
            .start(welcome.admission.id, keys.clone())
            .context("cannot start a thread")?;
        let rate = setup.world.rate();
        role_log::stamp(welcome.admission.id, rate, welcome.admission.cluster_time);
        tracing::info!(address = %application.address, version = application.version, "has joined");
        let setup = Arc::new(setup);
        Ok((
            setup.clone(),
            JoinedProcess { joined, keys, lifeline, master, listener, clock, setup, probes },
        ))
    }

    /// Every address of every name, looked up afresh.
    async fn masters(&self) -> anyhow::Result<Vec<SocketAddr>> {
        let mut found = Vec::new();
        let mut failure = None;
        for name in self.config.network.masters() {
            match lookup_host(name).await {
                Ok(addresses) => found.extend(addresses),
                Err(error) => {
                    failure = Some(anyhow!("`network.master`: cannot look up {name}: {error}"))
                }
            }
        }
        match failure {
            _ if !found.is_empty() => Ok(found),
            Some(failure) => Err(failure),
            None => Ok(vec![self.dir.master()?.address]),
        }
    }

    /// Tries each master in turn until one leads, and returns its address too.
    async fn apply(
        &self,
        keys: &Keys,
        clock: Clock,
    ) -> anyhow::Result<(SocketAddr, Setup, Joined)> {
        let mut applicant = Applicant::new(&self.game, &self.config, self.application.clone());
        let last_deadline = clock.now() + SWITCH_PATIENCE;
        let mut deadline = clock.now() + JOIN_PATIENCE;
        loop {
            let (masters, mut failure) = match self.masters().await {
                Ok(masters) => (masters, anyhow!("no master answers")),
                Err(failure) => (Vec::new(), failure),
            };
            let patience = if masters.len() > 1 { TURN } else { JOIN_PATIENCE };
            for master in masters {
                match tokio::time::timeout(patience, applicant.ask(keys, clock, master)).await {
                    Ok(Ok(Some((setup, joined)))) => return Ok((master, setup, joined)),
                    Ok(Ok(None)) => {
                        deadline = last_deadline.min(clock.now() + JOIN_PATIENCE);
                        failure = anyhow!("the cluster is still switching to another edition");
                    }
                    Ok(Err(error)) if error.is_final() => return Err(error.into()),
                    Ok(Err(error)) => failure = error.into(),
                    Err(_) => {
                        failure = anyhow!("cannot join the master at {master}: it does not answer")
                    }
                }
            }
            if clock.now() >= deadline {
                return Err(failure);
            }
            tokio::time::sleep(JOIN_INTERVAL).await;
        }
    }
}

impl JoinedProcess {
    pub fn fill<D: RoleLogic + 'static>(self, role_logic: D) -> (Driver<Member<D>>, Member<D>) {
        let admission = self.joined.welcome.admission;
        let mut driver = Driver::new(
            admission.id,
            (admission.master, self.master),
            self.keys,
            self.listener,
            self.clock,
        );
        driver.report_to(self.lifeline);
        self.probes.watch(driver.caller(), role_metrics::examine);
        role_log::follow(admission.id, self.setup.world.rate(), driver.caller());
        (driver, Member::new(self.joined.at, admission, self.setup, role_logic))
    }
}
