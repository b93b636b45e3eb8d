//! Runs a gateway on real links, and takes clients by three transports on one port number, with a task for
//! each client. The core cannot tell them apart.

mod line;
mod quic;
mod websocket;
#[cfg(feature = "webtransport")]
mod webtransport;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use quinn::Endpoint;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use worldmesh_shared::config::Config;
use worldmesh_shared::member::Member;
use worldmesh_shared::net::{
    Certificates, Driver, Exits, Keys, Listener, Lobby, NetError, Origins, quic_endpoint,
    server_config,
};
use worldmesh_shared::process::{Core, Ending};
use worldmesh_shared::protocol::CloseReason;

use crate::Gateway;
use line::{Lines, Switchboard};

/// Connections that have yet to be welcomed, in all and from one address. More are refused.
const MAX_STRANGERS: usize = 4096;
const MAX_STRANGERS_OF_ONE_ADDRESS: usize = 256;
/// For TLS and HTTP together.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a stopping gateway waits for its clients to be told.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
/// A free UDP port may be taken for TCP.
const BIND_TRIES: usize = 32;

pub struct Sockets {
    udp: Endpoint,
    tcp: TcpListener,
    pub port: u16,
}

impl Sockets {
    pub async fn bind(address: SocketAddr) -> Result<Self, NetError> {
        let bind = async || {
            let udp = quic_endpoint(address).and_then(|udp| Ok((udp.local_addr()?, udp)));
            let (bound, udp) = udp.map_err(|error| NetError::Bind { address, error })?;
            Ok(Self { udp, tcp: Listener::bind(bound).await?.into_socket(), port: bound.port() })
        };
        for _ in (1..BIND_TRIES).filter(|_| address.port() == 0) {
            if let Ok(sockets) = bind().await {
                return Ok(sockets);
            }
        }
        bind().await
    }
}

/// Sockets that are ready for clients.
pub struct Doors {
    sockets: Sockets,
    /// Absent in development, where a WebSocket has no TLS.
    tls: Option<TlsAcceptor>,
    origins: Origins,
    is_behind_proxy: bool,
}

impl Doors {
    pub fn new(
        sockets: Sockets,
        config: &Config,
        keys: &Keys,
        certificates: Arc<Certificates>,
    ) -> io::Result<Self> {
        let quic = server_config(keys, certificates.clone(), cfg!(feature = "webtransport"))?;
        sockets.udp.set_server_config(Some(quic));
        Ok(Self {
            sockets,
            tls: config.tls.is_set().then(|| certificates.acceptor()),
            origins: Origins::new(&config.login.origins),
            is_behind_proxy: config.login.proxies > 0,
        })
    }
}

pub async fn serve(
    driver: Driver<Member<Gateway>>,
    core: Member<Gateway>,
    Doors { sockets: Sockets { udp, tcp, .. }, tls, origins, is_behind_proxy }: Doors,
    exits: Exits,
) -> Ending {
    let lobby = Lobby::new(MAX_STRANGERS, MAX_STRANGERS_OF_ONE_ADDRESS);
    let (switchboard, mut lines) =
        Switchboard::new(driver.caller(), origins.clone(), is_behind_proxy);
    let acceptors = [
        tokio::spawn(quic::accept(udp.clone(), lobby.clone(), switchboard.clone())),
        tokio::spawn(websocket::accept(tcp, tls, lobby, switchboard)),
    ];
    let perform = |core: &mut Member<Gateway>| {
        origins.follow(core.directory());
        lines.perform(core.duty().poll_effects());
    };
    let ending = driver.run(core, exits, perform).await;

    acceptors.iter().for_each(tokio::task::JoinHandle::abort);
    udp.set_server_config(None);
    let reason =
        if ending == Ending::Stopped { CloseReason::Stopping } else { CloseReason::Failed };
    let farewell = async {
        Lines::close_all(lines, reason).await;
        udp.wait_idle().await;
    };
    let _ = tokio::time::timeout(CLOSE_TIMEOUT, farewell).await;
    ending
}
