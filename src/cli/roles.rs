//! The role commands: each binds its sockets, joins the cluster, and hands its core to a driver.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use worldmesh_gateway::{Doors, Gateway};
use worldmesh_login::{Door, Issuer, Premises};
use worldmesh_map_server::MapServer;
use worldmesh_node::Node;
use worldmesh_node_master::admin::MessageReader;
use worldmesh_node_master::{Master, Sockets, inheritance, lease_time, stand_by};
use worldmesh_object_server::ObjectServer;
use worldmesh_shared::config::{Config, Sources};
use worldmesh_shared::directory::Role;
use worldmesh_shared::fields::Payload;
use worldmesh_shared::game::{Game, RecordMessage, Setup};
use worldmesh_shared::member::STOP_TIMEOUT;
use worldmesh_shared::net::{Application, Certificates, Clock, Keys, Listener, Secrets};
use worldmesh_shared::process::Ending;
use worldmesh_shared::ticket::TicketSigner;
use worldmesh_store::Candidate;

use super::args::RoleOptions;
use super::cluster_dir::{ClusterDir, ClusterFile, MasterFile};
use super::seat::Seat;
use super::signals::Signals;
use super::stores::{Connection, Location};
use super::tether;
use super::watchdog;

/// The game, and this process's own configuration.
type Local<G> = (Arc<G>, Config);

pub async fn run<G: Game>(
    game: G,
    dir: &ClusterDir,
    role: Role,
    options: RoleOptions,
) -> anyhow::Result<()> {
    let sources = options.configuration.sources()?;
    let local = (Arc::new(game), sources.config::<G>()?);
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
        Role::NodeMaster => master(local, &sources, dir, stop).await?,
        Role::Node => node(local, dir, stop).await?,
        Role::ObjectServer => object_server(local, dir, stop).await?,
        Role::Gateway => gateway(local, dir, stop).await?,
        Role::Login => login(local, dir, stop).await?,
        Role::MapServer => map_server(local, dir, stop).await?,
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
    (game, config): Local<G>,
    sources: &Sources,
    dir: &ClusterDir,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Ending> {
    let (network, mut stop) = (&config.network, std::pin::pin!(stop));
    // A half-edited map or script must not keep a master from a cluster that is running.
    let own = match sources.set_up(game.clone()) {
        Err(error) if !dir.keys().exists() => return Err(error.into()),
        own => own.map(|setup| (setup.world, setup.config)),
    };
    own.as_ref().err().into_iter().for_each(|error| tracing::error!("{error}"));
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
    let location = Location::new(dir, &config.store);
    let (store, reader) = (location.connect().await?, location.connect().await?);

    let (address, pid) = (sockets.cluster.address, std::process::id());
    let candidacy = (Candidate { pid, address, admin: sockets.admin.address }, lease_time(&config));
    let (store, accession) = tokio::select! {
        won = stand_by(store, candidacy, &sockets.cluster, sockets.admin.duplicate()?) => won,
        () = &mut stop => return Ok(Ending::Stopped),
    };
    let clock = Clock::start();
    let inherited = inheritance(&accession, &config)
        .and_then(|(config, assets)| Setup::new(game, config, assets).ok());
    let inherited = inherited.map(|setup| (setup.world, setup.config));
    let own = own.or_else(|error| inherited.clone().ok_or(error))?;
    let application = Application { role: Role::NodeMaster, pid, address, client_address: None };
    let master = Master::new(own, inherited, accession, application);

    let admin = reachable(sockets.admin.address);
    let cluster = ClusterFile {
        admin: format!("http://{admin}"),
        admin_token: secrets.admin_token.clone(),
        login: None,
        play: None,
    };
    let _posted =
        dir.post_master(&MasterFile { address, pid, store: location.to_url(), cluster })?;
    tracing::info!(id = %master.id(), %address, %admin, "the master leads");
    // Scripts may take any message.
    let read_message: MessageReader = match master.config().scripts() {
        Some(_) => |json| Payload::encode(&json),
        None => |json| {
            Payload::encode(
                &serde_json::from_value::<RecordMessage<G>>(json).map_err(|it| it.to_string())?,
            )
        },
    };
    Ok(worldmesh_node_master::serve(
        master,
        clock,
        sockets,
        (keys, secrets),
        [store, reader],
        read_message,
        stop,
    )
    .await)
}

async fn node<G: Game>(
    local: Local<G>,
    dir: &ClusterDir,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Ending> {
    let (setup, seat) = Seat::take(local, dir, Role::Node, None).await?;
    watchdog::start(setup.clone());
    let node = Node::new(setup, seat.joined.welcome.admission.cluster_time);
    let (driver, core) = seat.fill(node);
    Ok(driver.run(core, stop, |_| {}).await)
}

async fn map_server<G: Game>(
    local: Local<G>,
    dir: &ClusterDir,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Ending> {
    let (setup, seat) = Seat::take(local, dir, Role::MapServer, None).await?;
    let (driver, core) = seat.fill(MapServer::new(&setup.world, setup.config.world.path_budget));
    Ok(driver.run(core, stop, |_| {}).await)
}

async fn object_server<G: Game>(
    local: Local<G>,
    dir: &ClusterDir,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Ending> {
    let (setup, seat) = Seat::take(local, dir, Role::ObjectServer, None).await?;
    let store = masters_store(dir, &setup.config).await?;
    watchdog::start(setup.clone());
    let (driver, core) = seat.fill(ObjectServer::new(setup));
    Ok(worldmesh_object_server::serve(driver, core, store, stop).await)
}

async fn masters_store(dir: &ClusterDir, config: &Config) -> anyhow::Result<Connection> {
    let location = Location::new(dir, &config.store);
    if location.is_missing() {
        bail!(
            "the master's store is not at {location}: with SQLite, this role runs on the master's machine"
        );
    }
    location.connect().await
}

async fn gateway<G: Game>(
    local: Local<G>,
    dir: &ClusterDir,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Ending> {
    let address = SocketAddr::new(local.1.network.bind, local.1.network.gateway_port);
    let sockets =
        worldmesh_gateway::Sockets::bind(address).await.context("`network.gateway_port`")?;
    let (setup, seat) = Seat::take(local, dir, Role::Gateway, Some(sockets.port)).await?;
    let (config, welcome) = (&setup.config, &seat.joined.welcome);
    let certificates = Certificates::watch(&config.tls, &welcome.passes)?;
    let doors = Doors::new(sockets, config, &seat.keys, certificates)?;
    let (tickets, passes) = (welcome.tickets.clone(), welcome.passes.clone());
    let (driver, core) =
        seat.fill(Gateway::new(setup.world.clone(), config.gateway.clone(), tickets, passes));
    Ok(worldmesh_gateway::serve(driver, core, doors, stop).await)
}

async fn login<G: Game>(
    local: Local<G>,
    dir: &ClusterDir,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Ending> {
    let address = SocketAddr::new(local.1.network.bind, local.1.network.login_port);
    let socket = Listener::bind(address).await.context("`network.login_port`")?;
    let (setup, seat) = Seat::take(local, dir, Role::Login, Some(socket.address.port())).await?;
    let (config, welcome) = (setup.config.clone(), &seat.joined.welcome);
    let certificates =
        config.has_login_tls().then(|| Certificates::watch(&config.tls, &welcome.passes));
    let premises = Premises {
        store: masters_store(dir, &config).await?,
        tickets: TicketSigner::from_seed(
            &welcome.ticket_seed.context("the master gave no ticket key")?,
        ),
        authority: seat.keys.authority_pem.clone(),
        issuer: Issuer::new(&config.login).map_err(|why| anyhow!(why))?,
        page: G::PAGE,
        config,
    };
    let (door, (driver, core)) =
        ((socket.into_socket(), certificates.transpose()?), seat.fill(Door::default()));
    Ok(worldmesh_login::serve(driver, core, door, premises, stop).await)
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
