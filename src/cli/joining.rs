//! How a process takes its place: where it can be reached, and how a role joins the cluster.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use tokio::net::lookup_host;
use worldmesh_base::role::Role;
use worldmesh_cluster::member::{Member, RoleLogic};
use worldmesh_config::{Config, NetworkConfig};
use worldmesh_game::{AnyGame, RandomKey, Setup};
use worldmesh_http::Probes;
use worldmesh_net::{Clock, Driver, JoinRequest, Joined, Keys, Lifeline, Listener};
use worldmesh_transport::random_bytes;

use super::applicant::{Answer, Applicant};
use super::cluster_dir::{ClusterDir, eventually};
use super::{role_log, role_metrics};

/// A script may start the master and the other roles in one breath.
const MASTER_PATIENCE: Duration = Duration::from_secs(2);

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

pub fn keys_folder(config: &Config, dir: &ClusterDir) -> PathBuf {
    Some(&config.network.keys)
        .filter(|keys| !keys.is_empty())
        .map_or_else(|| dir.keys(), PathBuf::from)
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
        keys_folder(&self.config, &self.dir)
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
        let applicant = Applicant::new(&self.game, &self.config, self.application.clone());
        let (master, Answer::Admitted(admitted)) =
            applicant.ask_the_leader(&keys, clock, &self.dir).await?
        else {
            bail!("the master has taken this process for another master");
        };
        let (mut setup, joined) = *admitted;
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
