//! The bots' connections. Each bot has its own, and many share a socket.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::Instant;

use quinn::ClientConfig;
use worldmesh_base::table::Table;
use worldmesh_net::port::{LinkId, Port, PortEvent};
use worldmesh_transport::client_config;

/// One tick's packets for so many fit the smallest buffer that a system gives a socket.
const BOTS_PER_SOCKET: usize = 64;

/// The number of a port, and a link on it.
pub type ConnectionId = (usize, LinkId);

#[derive(Default)]
pub struct BotConnections {
    /// By the run of bots that share each, and the address that it is bound to.
    ports: Table<(usize, IpAddr), Port>,
    bots: Table<ConnectionId, usize>,
    gateways: Table<String, SocketAddr>,
    config: Option<ClientConfig>,
}

impl BotConnections {
    pub fn trust(&mut self, authority: &str) -> io::Result<()> {
        if self.config.is_none() {
            self.config = Some(client_config(authority)?);
        }
        Ok(())
    }

    pub fn dial(&mut self, bot: usize, gateway: &str) -> io::Result<ConnectionId> {
        if !self.gateways.contains_key(gateway) {
            let found = gateway.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
            self.gateways.insert(gateway.into(), found.ok_or(io::ErrorKind::NotFound)?);
        }
        let to = self.gateways[gateway];
        let own = match to.ip() {
            ip if ip.is_loopback() => ip,
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let key = (bot / BOTS_PER_SOCKET, own);
        let number = match self.ports.get_index_of(&key) {
            Some(number) => number,
            None => self.ports.insert_full(key, Port::bind((own, 0).into())?).0,
        };
        let port = &mut self.ports[number];
        let config = self.config.clone().expect("the first invitation has brought it");
        let link = port.dial(config, to, Instant::now()).map_err(io::Error::other)?;
        self.bots.insert((number, link), bot);
        Ok((number, link))
    }

    /// A gateway may come back at another address.
    pub fn forget_addresses(&mut self) {
        self.gateways.clear();
    }

    pub fn send(&mut self, (port, link): ConnectionId, stream: Vec<u8>, datagram: Option<Vec<u8>>) {
        if !stream.is_empty() {
            self.ports[port].write(link, stream.into());
        }
        if let Some(bytes) = datagram {
            self.ports[port].send_datagram(link, bytes.into());
        }
    }

    /// Nothing more is heard from it.
    pub fn close(&mut self, id @ (port, link): ConnectionId, code: u32) {
        if self.bots.swap_remove(&id).is_some() {
            self.ports[port].close(link, code, "");
        }
    }

    pub fn ports(&self) -> usize {
        self.ports.len()
    }

    /// Sends what waits on that port, and returns what has come there.
    pub fn turn(&mut self, port: usize, reads: bool) -> Vec<(ConnectionId, PortEvent)> {
        let socket = &mut self.ports[port];
        let now = Instant::now();
        if reads {
            for stranger in socket.read(now) {
                socket.refuse(stranger);
            }
        }
        socket.turn(now).into_iter().map(|(link, heard)| ((port, link), heard)).collect()
    }

    /// Whose it is, unless it has been given up. `is_over` gives it up.
    pub fn owner(&mut self, id: ConnectionId, is_over: bool) -> Option<usize> {
        if is_over { self.bots.swap_remove(&id) } else { self.bots.get(&id).copied() }
    }
}
