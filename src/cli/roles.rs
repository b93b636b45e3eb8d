//! The role commands: each binds its sockets, joins the cluster, and hands its core to a driver.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use worldmesh_base::role::Role;
use worldmesh_cluster::member::STOP_TIMEOUT;
use worldmesh_cluster::process::Ending;
use worldmesh_cluster::ticket::TicketSigner;
use worldmesh_config::Config;
use worldmesh_game::AnyGame;
use worldmesh_gateway::{Gateway, ReadySockets};
use worldmesh_login::{Issuer, LoginCore, LoginResources};
use worldmesh_map_server::MapServer;
use worldmesh_net::{BrowserCertificate, Exits, Lifeline, Listener};
use worldmesh_node::Node;
use worldmesh_object_server::ObjectServer;

use super::args::RoleOptions;
use super::cluster_dir::ClusterDir;
use super::joining::BoundProcess;
use super::signals::Signals;
use super::stores::{Connection, Location};
use super::{child_socket, master, role_log, watchdog};

pub async fn run(
    game: &AnyGame,
    dir: &ClusterDir,
    role: Role,
    options: RoleOptions,
) -> anyhow::Result<()> {
    let lifeline = Arc::<Lifeline>::default();
    let (given, orphaned) =
        options.supervised.then(|| child_socket::hold(lifeline.clone())).transpose()?.unzip();
    let sources = given.map_or_else(|| options.configuration.sources(), Ok)?;
    let config = sources.config(&game.keys)?;
    role_log::open(role, config.log);
    let exits = Signals::listen()?.into_exits(orphaned);
    let newcomer = BoundProcess::arrive(game, config, dir.clone(), role, lifeline).await?;
    let ending = match role {
        Role::NodeMaster => master::run(newcomer, &sources, exits).await?,
        Role::Node => node(newcomer, exits).await?,
        Role::ObjectServer => object_server(newcomer, dir, exits).await?,
        Role::Gateway => gateway(newcomer, exits).await?,
        Role::Login => login(newcomer, dir, exits).await?,
        Role::MapServer => map_server(newcomer, exits).await?,
    };
    match ending {
        Ending::Stopped => Ok(()),
        Ending::Unsaved => {
            bail!("gave up after {} s, with players still unsaved", STOP_TIMEOUT.as_secs())
        }
        Ending::Fenced if role == Role::NodeMaster => bail!("another master has taken the lease"),
        Ending::Fenced => bail!("the master has declared this process dead"),
        Ending::Incompatible => {
            bail!("this build's schema is incompatible with the running cluster's")
        }
        Ending::Swamped => bail!("more was waiting for other processes than the limit allows"),
    }
}

async fn node(newcomer: BoundProcess, exits: Exits) -> anyhow::Result<Ending> {
    let (setup, seat) = newcomer.join(None).await?;
    watchdog::start(&setup, seat.lifeline.clone())?;
    let node = Node::new(setup, seat.joined.welcome.admission.cluster_time);
    let (driver, core) = seat.fill(node);
    Ok(driver.run(core, exits, |_| {}).await)
}

async fn map_server(newcomer: BoundProcess, exits: Exits) -> anyhow::Result<Ending> {
    let (setup, seat) = newcomer.join(None).await?;
    let (driver, core) = seat.fill(MapServer::new(&setup));
    Ok(driver.run(core, exits, |_| {}).await)
}

async fn object_server(
    newcomer: BoundProcess,
    dir: &ClusterDir,
    exits: Exits,
) -> anyhow::Result<Ending> {
    let (setup, seat) = newcomer.join(None).await?;
    let stores =
        [masters_store(dir, &setup.config).await?, masters_store(dir, &setup.config).await?];
    watchdog::start(&setup, seat.lifeline.clone())?;
    let location = Location::new(dir, &setup.config.store);
    let (driver, core) = seat.fill(ObjectServer::new(setup));
    let ending = worldmesh_object_server::serve(driver, core, stores, exits).await;
    location.leave_whole(ending);
    Ok(ending)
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

async fn gateway(newcomer: BoundProcess, exits: Exits) -> anyhow::Result<Ending> {
    let address =
        SocketAddr::new(newcomer.config.network.bind, newcomer.config.network.gateway_port);
    let sockets =
        worldmesh_gateway::Sockets::bind(address).await.context("`network.gateway_port`")?;
    let public = newcomer.config.network.public_address(Role::Gateway, sockets.port);
    let (setup, seat) = newcomer.join(Some(sockets.port)).await?;
    let config = &setup.config;
    let welcome = &seat.joined.welcome;
    let passes = welcome.passes.clone().context("the master gave no key for passes")?;
    let certificates = BrowserCertificate::watch(&config.tls, &passes)?;
    let secret = passes.secret_for(&format!("resets at {public}"));
    let ready_sockets = ReadySockets::new(sockets, config, &seat.keys, certificates, secret)?;
    let tickets = welcome.tickets.clone();
    let (driver, core) =
        seat.fill(Gateway::new(setup.world.clone(), config.gateway.clone(), tickets, passes));
    Ok(worldmesh_gateway::serve(driver, core, ready_sockets, exits).await)
}

async fn login(newcomer: BoundProcess, dir: &ClusterDir, exits: Exits) -> anyhow::Result<Ending> {
    let address = SocketAddr::new(newcomer.config.network.bind, newcomer.config.network.login_port);
    let socket = Listener::bind(address).await.context("`network.login_port`")?;
    let (setup, seat) = newcomer.join(Some(socket.address.port())).await?;
    let config = setup.config.clone();
    let welcome = &seat.joined.welcome;
    let tickets =
        TicketSigner::from_seed(&welcome.ticket_seed.context("the master gave no ticket key")?);
    let certificates =
        config.has_login_tls().then(|| BrowserCertificate::watch(&config.tls, &tickets.pass_key()));
    let location = Location::new(dir, &config.store);
    let resources = LoginResources {
        store: masters_store(dir, &config).await?,
        tickets,
        authority: seat.keys.authority_pem.clone(),
        issuer: Issuer::new(&config.login).map_err(|why| anyhow!(why))?,
        page: setup.game.page,
        config,
    };
    let login_core = (socket.into_socket(), certificates.transpose()?);
    let (driver, core) = seat.fill(LoginCore::default());
    let ending = worldmesh_login::serve(driver, core, login_core, resources, exits).await;
    location.leave_whole(ending);
    Ok(ending)
}
