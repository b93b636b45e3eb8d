//! The role commands: each binds its sockets, joins the cluster, and hands its core to a driver.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use worldmesh_gateway::Gateway;
use worldmesh_node::Node;
use worldmesh_node_master::{Master, Sockets, inherited_config, lease_time, stand_by};
use worldmesh_object_server::ObjectServer;
use worldmesh_shared::config::{Config, NetworkConfig};
use worldmesh_shared::directory::Role;
use worldmesh_shared::game::{Game, Setup};
use worldmesh_shared::member::{Admission, Duty, Member, STOP_TIMEOUT};
use worldmesh_shared::net::{
    self, Application, Clock, Driver, Joined, Keys, Listener, NetError, Secrets,
};
use worldmesh_shared::process::Ending;
use worldmesh_shared::time::Time;
use worldmesh_store::Candidate;

use super::args::RoleOptions;
use super::cluster_dir::{ClusterDir, ClusterFile, MasterFile, eventually};
use super::signals::Signals;
use super::stores::Location;
use super::tether;
use super::watchdog;

/// A script may start the master and the other roles in one breath.
const MASTER_PATIENCE: Duration = Duration::from_secs(2);
/// Long enough for the lease to change hands.
const JOIN_PATIENCE: Duration = Duration::from_secs(10);
const JOIN_INTERVAL: Duration = Duration::from_millis(200);

pub async fn run<G: Game>(
    game: G,
    dir: &ClusterDir,
    role: Role,
    options: RoleOptions,
) -> anyhow::Result<()> {
    let setup = options.configuration.load(game)?;
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    let (mut signals, orphaned) =
        (Signals::listen()?, options.supervised.then(tether::hold).transpose()?);
    let stop = async move {
        match orphaned {
            Some(orphaned) => tokio::select! { () = signals.next() => {}, () = orphaned => {} },
            None => signals.next().await,
        }
    };
    let ending = match role {
        Role::NodeMaster => master(setup, dir, stop).await?,
        Role::Node => node(setup, dir, stop).await?,
        Role::ObjectServer => object_server(setup, dir, stop).await?,
        Role::Gateway => gateway(setup, dir, stop).await?,
    };
    match ending {
        Ending::Stopped => Ok(()),
        Ending::Unsaved => {
            bail!("gave up after {} s, with players still unsaved", STOP_TIMEOUT.as_secs())
        }
        Ending::Fenced if role == Role::NodeMaster => bail!("another master has taken the lease"),
        Ending::Fenced => bail!("the master has declared this process dead"),
        Ending::Swamped => bail!("more was waiting for other processes than the limit allows"),
    }
}

async fn master<G: Game>(
    setup: Setup<G>,
    dir: &ClusterDir,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Ending> {
    let (network, mut stop) = (&setup.config.network, std::pin::pin!(stop));
    dir.make()?;
    let sockets = Sockets {
        cluster: Listener::bind((network.bind, network.master_port).into())
            .await
            .context("`network.master_port`")?,
        admin: Listener::bind((network.admin_bind, network.admin_port).into())
            .await
            .context("`network.admin_port`")?,
    };
    Keys::create(&dir.keys())?;
    let (keys, secrets) = (Keys::load(&dir.keys())?, Secrets::load(&dir.keys())?);
    let location = Location::new(dir, &setup.config.store);
    let (store, reader) = (location.connect().await?, location.connect().await?);

    let (address, pid) = (sockets.cluster.address, std::process::id());
    let candidacy =
        (Candidate { pid, address, admin: sockets.admin.address }, lease_time(&setup.config));
    let (store, accession) = tokio::select! {
        won = stand_by(store, candidacy, &sockets.cluster, sockets.admin.duplicate()?) => won,
        () = &mut stop => return Ok(Ending::Stopped),
    };
    let clock = Clock::start();
    let inherited = inherited_config(&accession, &setup.config)
        .and_then(|config| Some((setup.world_for(&config)?, config)));
    let application = Application { role: Role::NodeMaster, pid, address, client_address: None };
    let master = Master::new((setup.world, setup.config), inherited, accession, application);

    let admin = reachable(sockets.admin.address);
    let cluster =
        ClusterFile { admin: format!("http://{admin}"), admin_token: secrets.admin_token.clone() };
    let _posted =
        dir.post_master(&MasterFile { address, pid, store: location.to_url(), cluster })?;
    tracing::info!(id = %master.id(), %address, %admin, "the master leads");
    Ok(worldmesh_node_master::serve(master, clock, sockets, (keys, secrets), [store, reader], stop)
        .await)
}

async fn node<G: Game>(
    setup: Setup<G>,
    dir: &ClusterDir,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Ending> {
    let (setup, seat) = Seat::take(setup, dir, Role::Node, None).await?;
    watchdog::start(setup.clone());
    let node = Node::new(setup, seat.joined.welcome.admission.cluster_time);
    let (driver, core) = seat.fill(node);
    Ok(driver.run(core, stop, |_| {}).await)
}

async fn object_server<G: Game>(
    setup: Setup<G>,
    dir: &ClusterDir,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Ending> {
    let (setup, seat) = Seat::take(setup, dir, Role::ObjectServer, None).await?;
    let location = Location::new(dir, &setup.config.store);
    if location.is_missing() {
        bail!(
            "the master's store is not at {location}: with SQLite, object servers run on the master's machine"
        );
    }
    let store = location.connect().await?;
    watchdog::start(setup.clone());
    let (driver, core) = seat.fill(ObjectServer::new(setup));
    Ok(worldmesh_object_server::serve(driver, core, store, stop).await)
}

async fn gateway<G: Game>(
    setup: Setup<G>,
    dir: &ClusterDir,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Ending> {
    let address = SocketAddr::new(setup.config.network.bind, setup.config.network.gateway_port);
    let endpoint = net::quic_endpoint(address)
        .map_err(|error| NetError::Bind { address, error })
        .context("`network.gateway_port`")?;
    let (setup, seat) = Seat::take(setup, dir, Role::Gateway, Some(endpoint.local_addr()?)).await?;
    endpoint.set_server_config(Some(net::server_config(&seat.keys)?));
    let gateway = Gateway::new(
        setup.world.clone(),
        setup.config.gateway.clone(),
        seat.joined.welcome.tickets.clone(),
        seat.joined.welcome.passes.clone(),
    );
    let (driver, core) = seat.fill(gateway);
    Ok(worldmesh_gateway::serve(driver, core, endpoint, stop).await)
}

/// A place in the cluster, granted by the master and waiting for its role.
struct Seat {
    joined: Joined,
    master: SocketAddr,
    keys: Keys,
    listener: Listener,
    clock: Clock,
}

impl Seat {
    /// Joins, and returns the game as the master has it configured.
    async fn take<G: Game>(
        local: Setup<G>,
        dir: &ClusterDir,
        role: Role,
        client_address: Option<SocketAddr>,
    ) -> anyhow::Result<(Arc<Setup<G>>, Self)> {
        let Setup { game, config: Config { network, .. }, .. } = local;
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
            client_address,
        };
        let (master, joined) = join(dir, &network, (&keys, clock), application).await?;
        let config = serde_json::from_str(&joined.welcome.config)
            .context("cannot read the master's configuration")?;
        let setup = Setup::new(game, Config { network, ..config })
            .context("the master's configuration does not fit this game")?;
        tracing::info!(id = %joined.welcome.admission.id, address = %listener.address, "the {role} has joined");
        Ok((setup.into(), Self { joined, master, keys, listener, clock }))
    }

    fn fill<D: Duty + 'static>(self, duty: D) -> (Driver<Member<D>>, Member<D>) {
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
            Ok((master, net::join(keys, clock, master, application).await?))
        };
        match attempt.await {
            Err(_) if clock.now() < deadline => tokio::time::sleep(JOIN_INTERVAL).await,
            outcome => return outcome,
        }
    }
}

/// How this machine reaches what listens on `bound`.
fn reachable(bound: SocketAddr) -> SocketAddr {
    match bound {
        SocketAddr::V4(bound) if bound.ip().is_unspecified() => {
            (Ipv4Addr::LOCALHOST, bound.port()).into()
        }
        SocketAddr::V6(bound) if bound.ip().is_unspecified() => {
            (Ipv6Addr::LOCALHOST, bound.port()).into()
        }
        _ => bound,
    }
}
