//! HTTP connections. None may be slow or large, and no one address may hold them all.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use worldmesh_net::{StrangerLimit, StrangerPermit};

use crate::activity::{Activity, Phase, TimedStream};

const MAX_CONNECTIONS: usize = 8192;
/// It does not hold behind a proxy, whose address is everyone's.
const MAX_CONNECTIONS_OF_ONE_ADDRESS: usize = 512;
/// For a handshake, for a request's headers, and for its body.
pub const READ_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_HEADER_BYTES: usize = 16 << 10;

#[derive(Clone, Copy)]
pub struct Peer(pub SocketAddr);

pub async fn serve(
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    is_behind_proxy: bool,
    router: Router,
) -> Infallible {
    let each = if is_behind_proxy { MAX_CONNECTIONS } else { MAX_CONNECTIONS_OF_ONE_ADDRESS };
    let lobby = StrangerLimit::new(MAX_CONNECTIONS, each);
    loop {
        let Ok((socket, peer)) = socket.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let Some(place) = lobby.enter(peer.ip()) else { continue };
        let tls = tls.clone();
        let router = router.clone();
        let _ = socket.set_nodelay(true);
        tokio::spawn(async move {
            // A balancer may connect ahead of its first request.
            let first = if is_behind_proxy { Phase::Idle } else { Phase::Receiving };
            match tls {
                None => serve_until_idle(socket, (peer, place), first, router).await,
                Some(tls) => {
                    if let Ok(Ok(socket)) = timeout(READ_TIMEOUT, tls.accept(socket)).await {
                        serve_until_idle(socket, (peer, place), first, router).await
                    }
                }
            }
        });
    }
}

async fn serve_until_idle(
    socket: impl AsyncRead + AsyncWrite + Unpin,
    (peer, place): (SocketAddr, StrangerPermit),
    first: Phase,
    router: Router,
) {
    let router = TowerToHyperService::new(router);
    let activity = &Activity::new(first);
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(Peer(peer));
        activity.enter(Phase::Answering);
        let answer = router.call(request);
        async move {
            let answer = answer.await;
            activity.enter(Phase::Idle);
            answer
        }
    });
    let mut builder = http1::Builder::new();
    builder.header_read_timeout(None).max_buf_size(MAX_HEADER_BYTES);
    tokio::select! {
        _ = builder.serve_connection(TokioIo::new(TimedStream { socket, activity }), service) => {}
        () = activity.run_out(&place) => {}
    }
}
