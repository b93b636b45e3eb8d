//! `worldmesh node-master`: stands by until it wins the lease, and then leads.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::Context;
use worldmesh_base::role::Role;
use worldmesh_cluster::process::{Core, Ending};
use worldmesh_config::{Config, Sources};
use worldmesh_net::{
    Application, Certificates, Clock, Exits, Keys, Listener, Secrets, create_keys, join,
};
use worldmesh_node_master::admin::MessageReader;
use worldmesh_node_master::{Master, Premises, inheritance, lease_time, stand_by};
use worldmesh_protocol::fields::{Payload, PayloadInternals};
use worldmesh_store::Candidate;

use super::cluster_dir::{ClusterFile, MasterFile};
use super::journal;
use super::seat::Newcomer;
use super::stores::Location;

pub async fn run(
    newcomer: Newcomer,
    sources: &Sources,
    mut exits: Exits,
) -> anyhow::Result<Ending> {
    let keys = newcomer.keys();
    let Newcomer { game, config, dir, application, listener: cluster, probes, .. } = newcomer;
    config.check_protection(Role::NodeMaster)?;
    // A half-edited map or script must not keep a master from a cluster that is running.
    let own = match worldmesh_script::load(&game, sources) {
        Err(error) if !keys.exists() => return Err(error.into()),
        own => own.map(|setup| (setup.world, setup.config)),
    };
    own.as_ref().err().into_iter().for_each(|error| tracing::error!("{error}"));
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
        admin_tls = Some((Certificates::watch(&config.tls, &secrets.tickets.pass_key())?, local));
    }
    let certificates = admin_tls.as_ref().map(|(certificates, _)| certificates.clone());
    let location = Location::new(&dir, &config.store);
    let (store, reader) = (location.connect().await?, location.connect().await?);

    let Application { address, pid, .. } = application;
    let candidacy = (
        Candidate { pid, address, admin: public_url(&config, admin.address, address) },
        lease_time(&config),
    );
    let apply = async |leader| match join(&keys, Clock::start(), leader, application.clone()).await
    {
        Err(refusal) if refusal.is_final() => Err(refusal),
        _ => {
            probes.note_standing_by();
            Ok(())
        }
    };
    let (store, accession) = tokio::select! {
        won = stand_by(store, candidacy, (&cluster, admin.duplicate()?, certificates), apply) => won?,
        _ = exits.recv() => return Ok(Ending::Stopped),
    };
    let clock = Clock::start();
    let inherited = inheritance(&accession, &config)
        .and_then(|(config, assets)| worldmesh_script::set_up(&game, config, assets).ok());
    let inherited = inherited.map(|setup| (setup.world, setup.config));
    let own = own.or_else(|error| inherited.clone().ok_or(error))?;
    let master = Master::new(own, inherited, accession, application);

    let url = format!(
        "http://{}",
        reachable(admin_tls.as_ref().map_or(&admin, |(_, local)| local).address)
    );
    let file = ClusterFile {
        admin: url.clone(),
        admin_token: secrets.admin_token.clone(),
        login: None,
        play: None,
    };
    let _posted =
        dir.post_master(&MasterFile { address, pid, store: location.to_url(), cluster: file })?;
    let (id, rate) = (master.id(), master.rate());
    journal::stamp(id, rate, master.cluster_time(clock.now()));
    tracing::info!(%address, admin = url, "leads");
    // Scripts may take any message.
    let read_message: MessageReader = match master.config().scripts() {
        Some(_) => |json| Payload::encode(&json),
        None => game.read_record_message,
    };
    let stores = [store, reader];
    let premises =
        Premises { cluster, admin, admin_tls, keys, secrets, stores, read_message, game, probes };
    let on_start = |core| journal::follow(id, rate, core);
    let ending = worldmesh_node_master::serve(master, clock, premises, on_start, exits).await;
    location.leave_whole(ending);
    Ok(ending)
}

/// Where a standby sends those who ask it. A certificate is for a name, so a name in `advertise` stays one.
fn public_url(config: &Config, bound: SocketAddr, advertised: SocketAddr) -> String {
    let (scheme, name) =
        (if config.has_admin_tls() { "https" } else { "http" }, &config.network.advertise);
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
