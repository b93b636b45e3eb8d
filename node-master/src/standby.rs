//! A master before it leads: it tries for the lease, and sends whoever asks it to the leader.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};
use worldmesh_config::address_in;
use worldmesh_config::is_loopback_host;
use worldmesh_master_core::{LEASE_INTERVAL, failure};
use worldmesh_net::{BrowserCertificate, Clock, Exits, Keys, Listener, NetError, wait_for_exit};
use worldmesh_store::{Candidate, Claim, Database, LeaseContender, LeaseWon, Store};

type Connection = Box<dyn Database + Send>;

/// How long a standby that has been asked to stop waits for the store to hear of that.
const WITHDRAWAL_TIMEOUT: Duration = Duration::from_secs(1);

/// Returns when the lease is won, or with `None` when one of `exits` has come. `admin` is a second handle on the admin endpoint's socket.
///
/// `apply` shows this build to each leader. If one would never take it, it must not succeed that one either.
pub async fn stand_by(
    mut store: Connection,
    (candidate, patience): (Candidate, Duration),
    keys: &Keys,
    (cluster, admin, certificates): (&Listener, TcpListener, Option<Arc<BrowserCertificate>>),
    apply: impl AsyncFn(SocketAddr) -> Result<(), NetError>,
    exits: &mut Exits,
) -> Result<Option<(Connection, LeaseWon)>, NetError> {
    let (leader, known_leader) = watch::channel(None);
    let (exited, mut exited_leaders) = mpsc::channel(1);
    let own_address = candidate.address;
    let clock = Clock::start();
    let mut contender = LeaseContender::new(candidate.clone(), patience);
    let contend = async {
        loop {
            let attempt = move || (contender.claim(&mut *store, || clock.now()), contender, store);
            let outcome;
            (outcome, contender, store) =
                tokio::task::spawn_blocking(attempt).await.expect("it does not panic");
            match outcome {
                Ok(Claim::Won(lease_won)) => return Some((store, lease_won)),
                Ok(Claim::HeldBy(holder, _)) => {
                    let address = holder.address;
                    if leader.send_if_modified(|known| known.replace(holder) != *known) {
                        tracing::info!(leader = %address, "standing by");
                    }
                }
                Err(error) => tracing::error!(%error, "cannot try for the lease; will retry"),
            }
            // Only between tries, so that none takes the lease or lists the standby again behind its back.
            tokio::select! {
                _ = exits.recv() => {
                    withdraw(store, candidate).await;
                    return None;
                }
                Some(leader) = exited_leaders.recv() => contender.note_exit(leader),
                () = sleep(LEASE_INTERVAL / 2) => {}
            }
        }
    };
    let mut news = known_leader.clone();
    let vet = async {
        loop {
            news.changed().await.expect("the sender outlives this");
            let Some(Candidate { address, .. }) = *news.borrow() else { continue };
            if let Err(refusal) = apply(address).await {
                return refusal;
            }
        }
    };
    tokio::select! {
        won = contend => Ok(won),
        refusal = vet => Err(refusal),
        never = watch_leaders(keys, known_leader.clone(), exited) => match never {},
        never = cluster.turn_away() => match never {},
        never = redirect((admin, certificates), own_address, known_leader) => match never {},
    }
}

/// Tells of each leader that it sees exit.
async fn watch_leaders(
    keys: &Keys,
    mut leaders: watch::Receiver<Option<Candidate>>,
    exited: mpsc::Sender<Candidate>,
) -> Infallible {
    loop {
        let leader = leaders.borrow_and_update().clone();
        let watch = async {
            if let Some(leader) = leader {
                wait_for_exit(keys, leader.address).await;
                let _ = exited.send(leader).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            changed = leaders.changed() => changed.expect("the sender outlives this"),
            never = watch => return never,
        }
    }
}

async fn withdraw(mut store: Connection, candidate: Candidate) {
    let withdrawal = tokio::task::spawn_blocking(move || store.withdraw(&candidate));
    if !matches!(timeout(WITHDRAWAL_TIMEOUT, withdrawal).await, Ok(Ok(Ok(())))) {
        tracing::warn!("the store is away, so the leader will take this stop for a death");
    }
}

async fn redirect(
    (socket, certificates): (TcpListener, Option<Arc<BrowserCertificate>>),
    own: SocketAddr,
    leader: watch::Receiver<Option<Candidate>>,
) -> Infallible {
    let answer = async move |uri: Uri| {
        let is_out_of_reach = |leader: &Candidate| {
            leader.address.ip() != own.ip()
                && !leader.address.ip().is_loopback()
                && address_in(&leader.admin).is_some_and(|address| is_loopback_host(&address))
        };
        let response = match &*leader.borrow() {
            Some(leader) if is_out_of_reach(leader) => failure(
                StatusCode::SERVICE_UNAVAILABLE,
                format!(
                    "this master stands by: ask the leader on its own machine, {}",
                    leader.address.ip()
                ),
            ),
            Some(leader) => {
                let path = uri.path_and_query().map_or("/", |path| path.as_str());
                Redirect::temporary(&format!("{}{path}", leader.admin)).into_response()
            }
            None => failure(StatusCode::SERVICE_UNAVAILABLE, "no master leads just now".into()),
        };
        // This server ends when the lease is won, and no connection to it may stay.
        ([("connection", "close")], response)
    };
    let router = Router::new()
        .route("/healthz", get(async || ([("connection", "close")], "ok\n")))
        .route(
            "/readyz",
            get(async || {
                let refusal = failure(StatusCode::SERVICE_UNAVAILABLE, "it stands by".into());
                ([("connection", "close")], refusal)
            }),
        )
        .fallback(answer);
    worldmesh_http::serve(socket, certificates.map(BrowserCertificate::acceptor), false, router)
        .await
}
