//! The bots' connections. Each bot has its own, and on UDP many share a socket.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Instant;

use tokio::task::JoinSet;
use worldmesh_base::table::Table;
use worldmesh_config::host_of;
use worldmesh_net::port::Port;
use worldmesh_net::websockets::WebSockets;
use worldmesh_net::{ClientLinks, LinkEvent, LinkId};
use worldmesh_protocol::Invitation;
use worldmesh_transport::{
    SERVER_NAME, browser_tls, client_config, is_refused, webtransport_config,
};

/// One tick's packets for so many fit the smallest buffer that a system gives a socket.
const BOTS_PER_SOCKET: usize = 64;

/// How bots reach their gateways.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    #[default]
    Quic,
    WebTransport,
    WebSocket,
}

/// The number of a group of links, and a link in it.
pub type ConnectionId = (usize, LinkId);

enum Security {
    Quic(quinn::ClientConfig),
    WebTransport(quinn::ClientConfig),
    WebSocket(Option<Arc<rustls::ClientConfig>>),
}

enum Group {
    Udp(Box<Port>),
    Tcp(Box<WebSockets>),
}

impl Group {
    fn links(&mut self) -> &mut dyn ClientLinks {
        match self {
            Self::Udp(port) => &mut **port,
            Self::Tcp(websockets) => &mut **websockets,
        }
    }
}

#[derive(Default)]
pub struct BotConnections {
    transport: Transport,
    /// By the run of bots that share each, and the address that it is bound to.
    groups: Table<(usize, IpAddr), Group>,
    bots: Table<ConnectionId, usize>,
    gateways: Table<String, SocketAddr>,
    security: Option<Security>,
    /// Each gives its bot and its gateway if it is refused.
    probes: JoinSet<Option<(usize, String)>>,
}

impl BotConnections {
    pub fn new(transport: Transport) -> Self {
        Self { transport, ..Self::default() }
    }

    pub fn trust(&mut self, invitation: &Invitation) -> io::Result<()> {
        if self.security.is_some() {
            return Ok(());
        }
        self.security = Some(match self.transport {
            Transport::Quic => Security::Quic(client_config(&invitation.authority)?),
            Transport::WebTransport => {
                Security::WebTransport(webtransport_config(&invitation.pins)?)
            }
            Transport::WebSocket => {
                let scheme = invitation.websocket_scheme.as_deref();
                let has_tls = scheme.map_or(invitation.pins.is_empty(), |scheme| scheme == "wss");
                let tls =
                    has_tls.then(|| browser_tls(&[])).transpose().map_err(io::Error::other)?;
                Security::WebSocket(tls.map(Arc::new))
            }
        });
        Ok(())
    }

    pub fn dial(&mut self, bot: usize, gateway: &str) -> io::Result<ConnectionId> {
        if !self.gateways.contains_key(gateway) {
            let found = gateway.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
            self.gateways.insert(gateway.into(), found.ok_or(io::ErrorKind::NotFound)?);
        }
        let to = self.gateways[gateway];
        let group = self.group_for(bot, to)?;
        let now = Instant::now();
        let security = self.security.as_ref().expect("the first invitation has brought it");
        let link = match (&mut self.groups[group], security) {
            (Group::Udp(port), Security::Quic(config)) => {
                port.dial(config.clone(), (to, SERVER_NAME), now).map_err(io::Error::other)?
            }
            (Group::Udp(port), Security::WebTransport(config)) => port
                .dial(config.clone(), (to, host_of(gateway).trim_matches(['[', ']'])), now)
                .map_err(io::Error::other)?,
            (Group::Tcp(websockets), Security::WebSocket(tls)) => {
                websockets.dial(tls.clone(), (to, gateway), now)?
            }
            _ => unreachable!("both follow from the transport"),
        };
        self.bots.insert((group, link), bot);
        Ok((group, link))
    }

    fn group_for(&mut self, bot: usize, to: SocketAddr) -> io::Result<usize> {
        let own = match to.ip() {
            ip if ip.is_loopback() => ip,
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let key = (bot / BOTS_PER_SOCKET, own);
        if let Some(number) = self.groups.get_index_of(&key) {
            return Ok(number);
        }
        let group = match self.transport {
            Transport::WebSocket => Group::Tcp(WebSockets::new()?.into()),
            Transport::Quic | Transport::WebTransport => {
                Group::Udp(Port::bind((own, 0).into())?.into())
            }
        };
        Ok(self.groups.insert_full(key, group).0)
    }

    pub fn probe(&mut self, bot: usize, gateway: String) {
        if self.transport != Transport::WebSocket {
            self.probes.spawn(async move { is_refused(&gateway).await.then_some((bot, gateway)) });
        }
    }

    /// The bots whose probes have been refused, each with that gateway.
    pub fn poll_refusals(&mut self) -> Vec<(usize, String)> {
        std::iter::from_fn(|| self.probes.try_join_next()).flatten().flatten().collect()
    }

    /// A gateway may come back at another address.
    pub fn forget_addresses(&mut self) {
        self.gateways.clear();
    }

    pub fn send(
        &mut self,
        (group, link): ConnectionId,
        stream: Vec<u8>,
        datagram: Option<Vec<u8>>,
    ) {
        let links = self.groups[group].links();
        if !stream.is_empty() {
            links.write(link, stream.into());
        }
        if let Some(bytes) = datagram {
            links.send_datagram(link, bytes.into());
        }
    }

    /// Nothing more is heard from it.
    pub fn close(&mut self, id @ (group, link): ConnectionId, code: u32) {
        if self.bots.swap_remove(&id).is_some() {
            self.groups[group].links().close(link, code, "");
        }
    }

    pub fn groups(&self) -> usize {
        self.groups.len()
    }

    /// Sends what waits in that group, and returns what has come there.
    pub fn turn(&mut self, group: usize, reads: bool) -> Vec<(ConnectionId, LinkEvent)> {
        let now = Instant::now();
        match &mut self.groups[group] {
            _ if !reads => {}
            Group::Udp(port) => {
                for stranger in port.read(now) {
                    port.refuse(stranger);
                }
            }
            Group::Tcp(websockets) => drop(websockets.read(now)),
        }
        let heard = self.groups[group].links().turn(now);
        heard.into_iter().map(|(link, event)| ((group, link), event)).collect()
    }

    /// Whose it is, unless it has been given up. `is_over` gives it up.
    pub fn owner(&mut self, id: ConnectionId, is_over: bool) -> Option<usize> {
        if is_over { self.bots.swap_remove(&id) } else { self.bots.get(&id).copied() }
    }
}
