//! Joins the links of all transports to the core, which knows each only by its client's number.

use std::net::SocketAddr;
use std::time::Instant;

use worldmesh_base::cache::BATCH;
use worldmesh_base::id::ClientId;
use worldmesh_base::table::Table;
use worldmesh_cluster::member::Context;
use worldmesh_net::port::Port;
use worldmesh_net::websockets::WebSockets;
use worldmesh_net::{ClientLinks, LinkEnd, LinkEvent, LinkId, StrangerLimit, StrangerPermit};
use worldmesh_protocol::{CloseReason, LOGOUT_CODE};

use crate::{Effect, Gateway};

/// Connections that have yet to be welcomed, in all and from one address. More are refused.
const MAX_STRANGERS: usize = 4096;
const MAX_STRANGERS_OF_ONE_ADDRESS: usize = 256;
/// With this many strangers, a QUIC client must first prove its address, so that forged ones hold no place.
const RETRY_ABOVE: usize = 32;
/// Stream messages that wait for one client. A view stops well short of this for a client that is
/// merely slow, so only one whose receipts lie gets here, and it is closed.
const MAX_QUEUED_NOTICES: usize = 128;

/// WebTransport shares the UDP socket with QUIC.
#[derive(Clone, Copy)]
pub enum Socket {
    Udp,
    Tcp,
}

impl Socket {
    pub const BOTH: [Self; 2] = [Self::Udp, Self::Tcp];
}

#[derive(Clone, Copy, Default)]
struct LinkOwner {
    client: ClientId,
    is_on_loopback: bool,
}

pub struct Clients {
    port: Port,
    websockets: WebSockets,
    /// These two are by socket, and `owners` then by link.
    stranger_limits: [StrangerLimit; 2],
    owners: [Vec<LinkOwner>; 2],
    links: Table<ClientId, (Socket, LinkId)>,
    /// Each is given up with the welcome.
    strangers: Table<ClientId, StrangerPermit>,
    last_client: ClientId,
    is_behind_proxy: bool,
    /// What the core has yet to be told.
    news: Vec<(LinkOwner, LinkEvent)>,
}

impl Clients {
    pub fn new(port: Port, websockets: WebSockets, is_behind_proxy: bool) -> Self {
        let limit = StrangerLimit::new(MAX_STRANGERS, MAX_STRANGERS_OF_ONE_ADDRESS);
        // A proxy's address is everyone's.
        let tcp_limit = if is_behind_proxy {
            StrangerLimit::new(MAX_STRANGERS, MAX_STRANGERS)
        } else {
            limit.clone()
        };
        Self {
            port,
            websockets,
            stranger_limits: [limit, tcp_limit],
            owners: <_>::default(),
            links: Table::default(),
            strangers: Table::default(),
            last_client: ClientId::default(),
            is_behind_proxy,
            news: Vec::new(),
        }
    }

    pub fn links_of(&mut self, socket: Socket) -> &mut dyn ClientLinks {
        match socket {
            Socket::Udp => &mut self.port,
            Socket::Tcp => &mut self.websockets,
        }
    }

    pub fn read(&mut self, socket: Socket) {
        let now = Instant::now();
        match socket {
            Socket::Udp => self.read_udp(now),
            Socket::Tcp => self.read_tcp(now),
        }
        self.turn(socket);
    }

    fn read_udp(&mut self, now: Instant) {
        for incoming in self.port.read(now) {
            let peer = incoming.remote_address();
            let limit = &self.stranger_limits[Socket::Udp as usize];
            if !incoming.remote_address_validated() && limit.occupants() >= RETRY_ABOVE {
                self.port.retry(incoming);
            } else if let Some(permit) = limit.enter(peer.ip()) {
                let Some(link) = self.port.accept(incoming, now) else { continue };
                self.register((Socket::Udp, link), peer, permit);
            } else {
                self.port.refuse(incoming);
            }
        }
    }

    fn read_tcp(&mut self, now: Instant) {
        for (stream, peer) in self.websockets.read(now) {
            if let Some(permit) = self.stranger_limits[Socket::Tcp as usize].enter(peer.ip())
                && let Ok(link) = self.websockets.accept(stream, now)
            {
                self.register((Socket::Tcp, link), peer, permit);
            }
        }
    }

    fn register(
        &mut self,
        (socket, link): (Socket, LinkId),
        peer: SocketAddr,
        permit: StrangerPermit,
    ) {
        self.last_client.0 += 1;
        let client = self.last_client;
        let is_on_loopback = peer.ip().to_canonical().is_loopback() && !self.is_behind_proxy;
        let owners = &mut self.owners[socket as usize];
        owners.resize(owners.len().max(link + 1), LinkOwner::default());
        owners[link] = LinkOwner { client, is_on_loopback };
        self.links.insert(client, (socket, link));
        self.strangers.insert(client, permit);
    }

    pub fn has_news(&self) -> bool {
        !self.news.is_empty()
    }

    pub fn tell(&mut self, gateway: &mut Gateway, cx: &mut Context) {
        for batch in self.news.chunks(BATCH) {
            gateway.prefetch(batch.iter().map(|(owner, _)| owner.client));
            for &(LinkOwner { client, is_on_loopback }, ref event) in batch {
                match event {
                    LinkEvent::Opened => gateway.handle_connect(cx, client, is_on_loopback),
                    LinkEvent::Stream(bytes) => gateway.handle_stream(cx, client, bytes),
                    LinkEvent::Datagram(bytes) => gateway.handle_datagram(cx, client, bytes),
                    LinkEvent::Closed(end) => {
                        gateway.handle_disconnect(cx, client, may_resume_after(end))
                    }
                }
            }
        }
        self.news.clear();
    }

    pub fn perform(&mut self, effects: Vec<(ClientId, Effect)>) {
        let mut has_work = [false; 2];
        for (client, effect) in effects {
            let Some(&(socket, link)) = self.links.get(&client) else { continue };
            has_work[socket as usize] = true;
            match effect {
                Effect::Datagram(bytes) => self.links_of(socket).send_datagram(link, bytes),
                Effect::Close(reason, detail) => {
                    self.links_of(socket).close(link, reason.code(), &detail)
                }
                Effect::Stream(bytes) => {
                    self.strangers.swap_remove(&client);
                    let links = self.links_of(socket);
                    if links.write(link, bytes.into()) > MAX_QUEUED_NOTICES {
                        links.close(
                            link,
                            CloseReason::TooSlow.code(),
                            "it does not read its stream",
                        );
                    }
                }
            }
        }
        for socket in Socket::BOTH {
            if has_work[socket as usize] {
                self.turn(socket);
            }
        }
    }

    pub fn close_all(&mut self, reason: CloseReason) {
        self.port.stop_listening();
        self.websockets.stop_listening();
        let closes =
            self.links.keys().map(|&client| (client, Effect::Close(reason, String::new())));
        self.perform(closes.collect());
    }

    /// Whether each link has ended, and its peer has had time to learn of it.
    pub fn is_idle(&self) -> bool {
        self.port.link_count() + self.websockets.link_count() == 0
    }

    fn turn(&mut self, socket: Socket) {
        for (link, event) in self.links_of(socket).turn(Instant::now()) {
            let owner = self.owners[socket as usize][link];
            if let LinkEvent::Closed(_) = event {
                self.links.swap_remove(&owner.client);
                self.strangers.swap_remove(&owner.client);
            }
            self.news.push((owner, event));
        }
    }
}

fn may_resume_after(end: &LinkEnd) -> bool {
    match *end {
        LinkEnd::Code { code, .. } => code != u64::from(LOGOUT_CODE),
        LinkEnd::Violation => false,
        LinkEnd::Lost(_) => true,
    }
}
