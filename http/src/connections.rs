//! HTTP connections. None may be slow or large, and no one address may hold them all.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use worldmesh_shared::net::Lobby;

const MAX_CONNECTIONS: usize = 8192;
/// It does not hold behind a proxy, whose address is everyone's.
const MAX_CONNECTIONS_OF_ONE_ADDRESS: usize = 512;
/// For a handshake, for a request's headers, and for its body. It also ends a connection that is idle.
pub const READ_TIMEOUT: Duration = Duration::from_secs(5);
/// It ends a connection whose client does not read.
const MAX_CONNECTION_AGE: Duration = Duration::from_secs(120);
const GRACE: Duration = Duration::from_secs(20);
const MAX_HEADER_BYTES: usize = 16 << 10;

#[derive(Clone, Copy)]
pub struct Peer(pub SocketAddr);

pub async fn serve(
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    is_behind_proxy: bool,
    router: Router,
) {
    let each = if is_behind_proxy { MAX_CONNECTIONS } else { MAX_CONNECTIONS_OF_ONE_ADDRESS };
    let lobby = Lobby::new(MAX_CONNECTIONS, each);
    loop {
        let Ok((socket, peer)) = socket.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let Some(place) = lobby.enter(peer.ip()) else { continue };
        let (tls, router, _) = (tls.clone(), router.clone(), socket.set_nodelay(true));
        tokio::spawn(async move {
            let _place = place;
            match tls {
                None => converse(socket, peer, router).await,
                Some(tls) => {
                    if let Ok(Ok(socket)) = timeout(READ_TIMEOUT, tls.accept(socket)).await {
                        converse(socket, peer, router).await
                    }
                }
            }
        });
    }
}

async fn converse(socket: impl AsyncRead + AsyncWrite + Unpin, peer: SocketAddr, router: Router) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(Peer(peer));
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(READ_TIMEOUT)
        .max_buf_size(MAX_HEADER_BYTES);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(socket), service));
    if timeout(MAX_CONNECTION_AGE, &mut connection).await.is_err() {
        connection.as_mut().graceful_shutdown();
        let _ = timeout(GRACE, connection).await;
    }
}
