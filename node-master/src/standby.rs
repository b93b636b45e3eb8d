//! A master before it leads: it tries for the lease, and sends whoever asks it to the leader.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::sync::watch;
use worldmesh_shared::net::{Listener, NetError};
use worldmesh_store::{Accession, Candidate, Claim, Database, Store};

use crate::admin::http::failure;
use crate::succession::LEASE_INTERVAL;

type Connection = Box<dyn Database + Send>;

/// Returns when the lease is won. `admin` is a second handle on the admin endpoint's socket.
///
/// `apply` shows this build to each leader. If one would never take it, it must not succeed that one either.
pub async fn stand_by(
    mut store: Connection,
    (candidate, patience): (Candidate, Duration),
    (cluster, admin): (&Listener, TcpListener),
    apply: impl AsyncFn(SocketAddr) -> Result<(), NetError>,
) -> Result<(Connection, Accession), NetError> {
    let (leader, known_leader) = watch::channel(None);
    let contend = async {
        loop {
            let attempt = move || (store.claim(&candidate, patience), store);
            let outcome;
            (outcome, store) =
                tokio::task::spawn_blocking(attempt).await.expect("it does not panic");
            match outcome {
                Ok(Claim::Won(accession)) => return (store, accession),
                Ok(Claim::HeldBy(holder)) => {
                    if leader.send_if_modified(|known| known.replace(holder) != Some(holder)) {
                        tracing::info!(leader = %holder.address, "standing by");
                    }
                }
                Err(error) => tracing::error!(%error, "cannot try for the lease; will retry"),
            }
            tokio::time::sleep(LEASE_INTERVAL / 2).await;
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
        never = cluster.turn_away() => match never {},
        never = redirect(admin, known_leader) => match never {},
    }
}

async fn redirect(socket: TcpListener, leader: watch::Receiver<Option<Candidate>>) -> Infallible {
    let answer = async move |uri: Uri| {
        let response = match *leader.borrow() {
            Some(leader) => {
                let path = uri.path_and_query().map_or("/", |path| path.as_str());
                Redirect::temporary(&format!("http://{}{path}", admin_of(leader))).into_response()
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
    if let Err(error) = axum::serve(socket, router).await {
        tracing::error!(%error, "the admin endpoint has failed");
    }
    std::future::pending().await
}

/// An endpoint that listens on every address is reached at the one that its master's peers dial.
fn admin_of(Candidate { address, admin, .. }: Candidate) -> SocketAddr {
    let ip = Some(admin.ip()).filter(|ip: &IpAddr| !ip.is_unspecified());
    SocketAddr::new(ip.unwrap_or(address.ip()), admin.port())
}
