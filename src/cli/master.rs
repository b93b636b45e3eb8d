//! `worldmesh node-master`: stands by until it wins the lease, and then leads.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use worldmesh_base::role::Role;
use worldmesh_cluster::process::{Core, Ending};
use worldmesh_config::{Config, Sources};
use worldmesh_game::{AnyGame, Setup};
use worldmesh_master_core::{Inheritance, Master, lease_time};
use worldmesh_net::{
    BrowserCertificate, Clock, Exits, JoinRequest, Keys, Listener, Secrets, create_keys,
};
use worldmesh_node_master::{MasterResources, stand_by};
use worldmesh_store::Candidate;

use super::applicant::Applicant;
use super::cluster_dir::{ClusterFile, MasterFile};
use super::joining::BoundProcess;
use super::role_log;
use super::stores::Location;

/// The lease is running out while a master that has won it reads its files.
const READ_PATIENCE: Duration = Duration::from_secs(1);

pub async fn run(
    newcomer: BoundProcess,
    sources: &Sources,
    mut exits: Exits,
) -> anyhow::Result<Ending> {
    let keys = newcomer.keys();
    let BoundProcess { game, config, dir, application, listener: cluster, probes, .. } = newcomer;
    config.check_protection(Role::NodeMaster)?;
    // A half-edited map or script must not keep a master from a cluster that is running.
    let own = match worldmesh_script::load(&game, sources) {
        Err(error) if !keys.exists() => return Err(error.into()),
        own => own.map(Arc::new).map_err(|error| error.to_string()),
    };
    if let Some(error) = own.as_ref().err() {
        tracing::error!("{error}");
    }
    dir.make()?;
    let admin = Listener::bind((config.network.admin_bind, config.network.admin_port).into());
    let admin = admin.await.context("`network.admin_port`")?;
    if config.network.keys.is_empty() {
        create_keys(&keys)?;
    }
    let (keys, secrets) = (Keys::load(&keys)?, Secrets::load(&keys)?);
    let mut admin_tls = None;
    if config.has_admin_tls() {
        let local = Listener::bind((Ipv4Addr::LOCALHOST, 0).into()).await?;
        admin_tls =
            Some((BrowserCertificate::watch(&config.tls, &secrets.tickets.pass_key())?, local));
    }
    let certificates = admin_tls.as_ref().map(|(certificates, _)| certificates.clone());
    let location = Location::new(&dir, &config.store);
    let store = location.connect().await?;
    let reader = location.connect().await?;

    let JoinRequest { address, pid, metrics_address, .. } = application;
    let admin_url = public_url(&config, admin.address, address);
    let application = JoinRequest { client_address: Some(admin_url.clone()), ..application };
    let candidacy =
        (Candidate { pid, address, admin: admin_url, metrics_address }, lease_time(&config));
    let apply = async |leader| match Applicant::new(&game, &config, application.clone())
        .ask(&keys, Clock::start(), leader)
        .await
    {
        Err(refusal) if refusal.is_final() => Err(refusal),
        _ => {
            probes.note_standing_by();
            Ok(())
        }
    };
    let started = Instant::now();
    let sockets = (&cluster, admin.duplicate()?, certificates);
    let Some((store, lease_won)) =
        stand_by(store, candidacy, &keys, sockets, apply, &mut exits).await?
    else {
        return Ok(Ending::Stopped);
    };
    let clock = Clock::start();
    let inherit = |own| Inheritance::new(&game, &config, own, &lease_won);
    let latest = if started.elapsed() > READ_PATIENCE {
        read_again(&game, sources, &config).await
    } else {
        None
    };
    let inheritance = latest.and_then(|own| inherit(own).ok()).map_or_else(|| inherit(own), Ok);
    let inheritance = inheritance.map_err(|why| anyhow!(why))?;
    let master = Master::new(inheritance, lease_won, application);

    let url = format!(
        "http://{}",
        reachable(admin_tls.as_ref().map_or(&admin, |(_, local)| local).address)
    );
    let file = ClusterFile {
        admin: url.clone(),
        admin_token: secrets.admin_token.clone(),
        login: None,
        play: None,
        stun: None,
    };
    let _published =
        dir.publish_master(&MasterFile { address, pid, store: location.to_url(), cluster: file })?;
    let id = master.id();
    let rate = master.rate();
    role_log::stamp(id, rate, master.cluster_time(clock.now()));
    tracing::info!(%address, admin = url, "leads");
    let stores = [store, reader];
    let resources = MasterResources {
        cluster,
        admin,
        admin_tls,
        keys,
        secrets,
        stores,
        sources: sources.clone(),
        probes,
    };
    let on_start = |core| role_log::follow(id, rate, core);
    let ending = worldmesh_node_master::serve(master, clock, resources, on_start, exits).await;
    location.leave_whole(ending);
    Ok(ending)
}

/// The files may have been patched while it stood by, and it may have to start the cluster afresh. `None` if that takes too long.
async fn read_again(
    game: &AnyGame,
    sources: &Sources,
    own: &Config,
) -> Option<Result<Arc<Setup>, String>> {
    let (game, sources, own) = (game.clone(), sources.clone(), own.clone());
    let load = move || {
        let setup =
            sources.read_again().and_then(|sources| worldmesh_script::load(&game, &sources));
        let mut setup = setup.map_err(|error| error.to_string())?;
        setup.config = setup.config.for_process(&own);
        Ok(Arc::new(setup))
    };
    tokio::time::timeout(READ_PATIENCE, tokio::task::spawn_blocking(load)).await.ok()?.ok()
}

/// Where a standby sends those who ask it. A certificate is for a name, so a name in `advertise` stays one.
fn public_url(config: &Config, bound: SocketAddr, advertised: SocketAddr) -> String {
    let scheme = if config.has_admin_tls() { "https" } else { "http" };
    let name = &config.network.advertise;
    if !bound.ip().is_loopback() && !name.is_empty() && name.parse::<IpAddr>().is_err() {
        return format!("{scheme}://{name}:{}", bound.port());
    }
    let ip = if bound.ip().is_unspecified() { advertised.ip() } else { bound.ip() };
    format!("{scheme}://{}", SocketAddr::new(ip, bound.port()))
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
