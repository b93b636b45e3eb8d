//! Runs a gateway on real links, and takes clients by three transports on one port number. The core cannot
//! tell them apart.

mod channel;
mod direct;
mod quic;
mod websocket;
#[cfg(feature = "webtransport")]
mod webtransport;

use std::cell::RefCell;
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::Endpoint;
use rayon::prelude::*;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use worldmesh_cluster::member::Member;
use worldmesh_cluster::process::{Core, Ending};
use worldmesh_config::Config;
use worldmesh_net::port::{Port, READ_INTERVAL};
use worldmesh_net::{
    BrowserCertificate, Driver, Exits, Keys, Listener, NetError, Origins, StrangerLimit, Wake,
    server_config,
};
use worldmesh_protocol::CloseReason;

use crate::Gateway;
use channel::{ChannelOpener, ClientChannels};
use direct::DirectClients;

/// Connections that have yet to be welcomed, in all and from one address. More are refused.
const MAX_STRANGERS: usize = 4096;
const MAX_STRANGERS_OF_ONE_ADDRESS: usize = 256;
/// With this many strangers, a client must first prove its address, so that forged ones hold no place.
const RETRY_ABOVE: usize = 32;
/// For TLS and HTTP together.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a stopping gateway waits for its clients to be told.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
/// A free UDP port may be taken for TCP.
const BIND_TRIES: usize = 32;

pub struct Sockets {
    udp: Port,
    tcp: TcpListener,
    pub port: u16,
}

impl Sockets {
    pub async fn bind(address: SocketAddr) -> Result<Self, NetError> {
        let bind = async || {
            let udp = Port::bind(address).map_err(|error| NetError::Bind { address, error })?;
            let bound = udp.address();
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
pub struct ReadySockets {
    sockets: Sockets,
    /// For the QUIC clients that are not the port's own.
    others: Endpoint,
    /// Absent in development, and behind a proxy that ends TLS.
    tls: Option<TlsAcceptor>,
    origins: Origins,
    is_behind_proxy: bool,
}

impl ReadySockets {
    pub fn new(
        mut sockets: Sockets,
        config: &Config,
        keys: &Keys,
        certificates: Arc<BrowserCertificate>,
    ) -> io::Result<Self> {
        let quic = server_config(keys, certificates.clone(), cfg!(feature = "webtransport"))?;
        sockets.udp.packet_interval = Duration::from_secs(1) / u32::from(config.world.tick_hz);
        Ok(Self {
            others: sockets.udp.listen(quic)?,
            sockets,
            tls: (config.tls.is_set() && !config.gateway.behind_tls_proxy)
                .then(|| certificates.acceptor()),
            origins: Origins::new(&config.login.origins),
            is_behind_proxy: config.login.proxies > 0 || config.gateway.behind_tls_proxy,
        })
    }
}

pub async fn serve(
    mut driver: Driver<Member<Gateway>>,
    mut core: Member<Gateway>,
    ReadySockets { sockets: Sockets { udp, tcp, .. }, others, tls, origins, is_behind_proxy }: ReadySockets,
    exits: Exits,
) -> Ending {
    let lobby = StrangerLimit::new(MAX_STRANGERS, MAX_STRANGERS_OF_ONE_ADDRESS);
    let (opener, mut lines) = ChannelOpener::new(driver.caller(), origins.clone(), is_behind_proxy);
    let direct = Rc::new(RefCell::new(DirectClients::new(udp, lobby.clone(), opener.clone())));
    let caller = driver.caller();
    // A proxy's address is everyone's.
    let tcp_lobby = if is_behind_proxy {
        StrangerLimit::new(MAX_STRANGERS, MAX_STRANGERS)
    } else {
        lobby.clone()
    };
    let acceptors = [
        tokio::spawn(quic::accept(others.clone(), lobby.clone(), opener.clone())),
        tokio::spawn(websocket::accept(tcp, tls, tcp_lobby, opener)),
    ];
    core.role_logic().job_runner = |jobs| jobs.par_iter_mut().for_each(|job| job());
    driver.on_wake({
        let direct = direct.clone();
        move |core, now, wake| {
            let direct = &mut direct.borrow_mut();
            // Views then have the latest receipts, and nodes the latest inputs.
            if wake == Wake::Timeout {
                direct.read();
            }
            if direct.has_news() {
                core.with(now, |gateway, cx| direct.tell(gateway, cx));
            }
        }
    });
    let perform = |core: &mut Member<Gateway>| {
        origins.follow(core.directory());
        lines.perform(direct.borrow_mut().perform(core.role_logic().poll_effects()));
    };
    let mut pump = std::pin::pin!(async {
        loop {
            let wait = direct.borrow().port.wait();
            wait.await;
            if !direct.borrow().port.can_wait(Instant::now()) {
                direct.borrow_mut().read();
            }
            if direct.borrow().has_news() {
                caller.tell(|_, _| {}).await;
            }
            // A socket that is always readable must not keep the core from its tick.
            tokio::task::yield_now().await;
        }
    });
    let ending = tokio::select! { ending = driver.run(core, exits, perform) => ending, ending = &mut pump => ending };
    for acceptor in &acceptors {
        acceptor.abort();
    }
    others.set_server_config(None);
    let reason =
        if ending == Ending::Stopped { CloseReason::Stopping } else { CloseReason::Failed };
    direct.borrow_mut().close_all(reason);
    let farewell = async {
        ClientChannels::close_all(lines, reason).await;
        others.wait_idle().await;
        while !direct.borrow().port.is_idle() {
            tokio::time::sleep(READ_INTERVAL).await;
        }
    };
    tokio::select! { _ = tokio::time::timeout(CLOSE_TIMEOUT, farewell) => ending, _ = pump => ending }
}
