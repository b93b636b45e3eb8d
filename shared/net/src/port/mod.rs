//! Many QUIC connections on one UDP socket: the protocol's own, and browsers' WebTransport. It answers STUN too.

mod link;
mod packet_buffers;
mod queue;
mod socket;
mod stream;
mod stun;
#[cfg(test)]
mod tests;
mod visit;
mod webtransport;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use aws_lc_rs::hmac;
use bytes::Bytes;
use quinn_proto::{
    ClientConfig, ConnectError, Connection, ConnectionEvent, ConnectionHandle, DatagramEvent,
    Endpoint, EndpointConfig, EndpointEvent, HashedConnectionIdGenerator, Incoming, ServerConfig,
    Transmit,
};
use rayon::prelude::*;
use worldmesh_base::id::digest;

use crate::client_links::{MAX_READ_INTERVAL, Wait};
use crate::key_places::KeyPlaces;
use crate::{ClientLinks, LinkEvent, LinkId, Origins, READ_INTERVAL};
use link::Link;
use packet_buffers::PacketBuffers;
use queue::Queue;
use socket::{Inbox, Socket};
use stun::{StunServer, is_stun};
use visit::{ConnectionSlot, Outcome, Outgoing, Visit};

/// Reads are frequent for this long after a link has had to pace its datagrams.
const HURRY: Duration = Duration::from_secs(1);
/// So that a flood cannot keep the thread from its tick. The rest wait in the socket.
const MAX_PACKETS_IN_A_READ: usize = 8192;
/// QUIC tells its peers to send less than this. Longer packets are dropped, so that a read takes little memory.
const MAX_PACKET_BYTES: usize = 2048;
/// Less work than this would not pay for waking another thread.
pub const LINKS_FOR_A_THREAD: usize = 1500;

pub struct Port {
    socket: Arc<Socket>,
    endpoint: Endpoint,
    slots: Vec<ConnectionSlot>,
    arrived: Queue<ConnectionEvent>,
    leaving: Queue<Outgoing>,
    inbox: Inbox,
    buffers: PacketBuffers,
    /// The pages that may connect.
    origins: Origins,
    /// Present while it takes clients.
    stun: Option<StunServer>,
    /// Links that have ended in the last turn, whose ids the endpoint has yet to get back.
    drained: Vec<(LinkId, EndpointEvent)>,
    last_read: Instant,
    hurries_until: Instant,
    /// About how often each link's peer sends.
    pub packet_interval: Duration,
}

impl Port {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let endpoint = Endpoint::new(Arc::default(), None, false, None);
        Ok(Self {
            socket: Socket::bind(address)?.into(),
            endpoint,
            slots: Vec::new(),
            arrived: Queue::default(),
            leaving: Queue::default(),
            inbox: Inbox::default(),
            buffers: PacketBuffers::default(),
            origins: Origins::new(&[]),
            stun: None,
            drained: Vec::new(),
            last_read: Instant::now(),
            hurries_until: Instant::now(),
            packet_interval: Duration::from_millis(50),
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.socket.address
    }

    /// Takes clients from now on. It must have no link yet.
    ///
    /// A client of an earlier process with the same `secret` is told at its next packet that its connection is gone. No
    /// two ports that run at once may have the same, or one could be made to end the other's connections.
    pub fn listen(&mut self, config: ServerConfig, origins: Origins, secret: [u8; 32]) {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &secret);
        let id_key = digest(hmac::sign(&key, b"the key of connection ids").as_ref());
        let mut endpoint = EndpointConfig::new(Arc::new(key));
        endpoint
            .cid_generator(move || Box::new(HashedConnectionIdGenerator::from_key(id_key)))
            .min_reset_interval(Duration::ZERO);
        self.endpoint = Endpoint::new(endpoint.into(), Some(config.into()), false, None);
        self.origins = origins;
        self.stun = Some(StunServer::new(Instant::now()));
    }

    pub fn stop_listening(&mut self) {
        self.endpoint.set_server_config(None);
    }

    /// How long the socket can be left alone, when that many links fill it.
    pub fn read_interval(&self, links: usize) -> Duration {
        (self.packet_interval * self.socket.room / links.max(1) as u32)
            .clamp(READ_INTERVAL, MAX_READ_INTERVAL)
    }

    /// Sorts what has come among the links. Each newcomer must be given to `accept`, `retry` or `refuse`.
    pub fn read(&mut self, now: Instant) -> Vec<Incoming> {
        let Self { socket, endpoint, arrived, inbox, buffers, stun, last_read, .. } = self;
        *last_read = now;
        buffers.restart();
        let mut newcomers = Vec::new();
        let mut answer = Vec::new();
        inbox.drain(socket, MAX_PACKETS_IN_A_READ, |meta, packet| {
            if is_stun(packet) {
                if let Some(answer) = stun.as_mut().and_then(|it| it.answer(now, meta.addr, packet))
                {
                    socket.reply(meta, &answer);
                }
                return;
            }
            if packet.len() > MAX_PACKET_BYTES {
                return;
            }
            let packet = buffers.copy(packet);
            match endpoint.handle(now, meta.addr, meta.dst_ip, None, packet, &mut answer) {
                Some(DatagramEvent::ConnectionEvent(ConnectionHandle(id), event)) => {
                    arrived.push(id, event)
                }
                Some(DatagramEvent::NewConnection(incoming)) => newcomers.push(incoming),
                Some(DatagramEvent::Response(transmit)) => {
                    socket.send(&transmit, &std::mem::take(&mut answer))
                }
                None => {}
            }
        });
        newcomers
    }

    pub fn accept(&mut self, incoming: Incoming, now: Instant) -> Option<LinkId> {
        let mut answer = Vec::new();
        let mut key_places = KeyPlaces::default();
        let accepted = key_places.follow(|| {
            self.endpoint.accept(incoming, now, &mut answer, None).map_err(|error| error.response)
        });
        accepted
            .map(|accepted| self.add_link(accepted, key_places, now))
            .map_err(|response| self.answer(response, &answer))
            .ok()
    }

    /// Has it prove its address first, which it must not have done yet.
    pub fn retry(&mut self, incoming: Incoming) {
        let mut answer = Vec::new();
        match self.endpoint.retry(incoming, &mut answer) {
            Ok(transmit) => self.answer(Some(transmit), &answer),
            Err(error) => self.endpoint.ignore(error.into_incoming()),
        }
    }

    pub fn refuse(&mut self, incoming: Incoming) {
        let mut answer = Vec::new();
        let transmit = self.endpoint.refuse(incoming, &mut answer);
        self.answer(Some(transmit), &answer);
    }

    fn answer(&self, transmit: Option<Transmit>, bytes: &[u8]) {
        if let Some(transmit) = &transmit {
            self.socket.send(transmit, bytes);
        }
    }

    /// The config's ALPN decides between the protocol's own QUIC and WebTransport.
    pub fn dial(
        &mut self,
        config: ClientConfig,
        (to, server_name): (SocketAddr, &str),
        now: Instant,
    ) -> Result<LinkId, ConnectError> {
        let dialled = self.endpoint.connect(now, config, to, server_name)?;
        Ok(self.add_link(dialled, KeyPlaces::default(), now))
    }

    fn add_link(
        &mut self,
        (ConnectionHandle(id), connection): (ConnectionHandle, Connection),
        key_places: KeyPlaces,
        now: Instant,
    ) -> LinkId {
        self.slots.resize_with(self.slots.len().max(id + 1), ConnectionSlot::default);
        self.slots[id] = ConnectionSlot {
            due: Some(now),
            link: Some(Link::new(connection, key_places, now).into()),
            ..ConnectionSlot::default()
        };
        id
    }

    fn slot_of_link(&mut self, id: LinkId) -> Option<&mut ConnectionSlot> {
        self.slots.get_mut(id).filter(|slot| slot.link.is_some())
    }

    /// The links that have something to read or to send, or whose time has come.
    fn visit_links(&mut self, now: Instant) -> Vec<Outcome> {
        let room = self.slots.len().min(self.arrived.count() + self.leaving.count());
        let mut arrived = self.arrived.by_link();
        let mut leaving = self.leaving.by_link();
        let mut visits = Vec::with_capacity(room);
        for (id, slot) in self.slots.iter_mut().enumerate() {
            visits.extend(Visit::if_needed((id, now), slot, arrived(id), leaving(id)));
        }
        let run = |visits: &mut [Visit<'_>]| visit::all(visits, now, &self.origins, &self.socket);
        match visits.len() {
            0 => Vec::new(),
            1..=LINKS_FOR_A_THREAD => vec![run(&mut visits)],
            _ => visits.par_chunks_mut(LINKS_FOR_A_THREAD / 8).map(run).collect(),
        }
    }
}

impl ClientLinks for Port {
    fn link_count(&self) -> usize {
        self.endpoint.open_connections()
    }

    fn busy_read(&self) -> Instant {
        let is_hurried = self.last_read < self.hurries_until;
        self.last_read
            + if is_hurried { READ_INTERVAL } else { self.read_interval(self.link_count()) }
    }

    fn readable(&self) -> Wait {
        let socket = self.socket.clone();
        Box::pin(async move { socket.readable().await })
    }

    fn send_datagram(&mut self, id: LinkId, bytes: Bytes) {
        if self.slot_of_link(id).is_some() {
            self.leaving.push(id, Outgoing::Datagram(bytes));
        }
    }

    fn write(&mut self, id: LinkId, bytes: Bytes) -> usize {
        let Some(slot) = self.slot_of_link(id) else { return 0 };
        slot.unwritten += 1;
        let unwritten = slot.unwritten;
        self.leaving.push(id, Outgoing::Stream(bytes));
        unwritten
    }

    fn close(&mut self, id: LinkId, code: u32, reason: &str) {
        if let Some(ConnectionSlot { link: Some(link), due, .. }) = self.slots.get_mut(id) {
            *due = Some(self.last_read);
            link.close(Instant::now(), code, reason);
        }
    }

    fn turn(&mut self, now: Instant) -> Vec<(LinkId, LinkEvent)> {
        for (id, event) in self.drained.drain(..) {
            self.slots[id] = ConnectionSlot::default();
            self.endpoint.handle_event(ConnectionHandle(id), event);
        }
        let outcomes = self.visit_links(now);
        self.arrived.clear();
        self.leaving.clear();
        let mut all_heard = Vec::new();
        for Outcome { mut heard, for_endpoint, is_pacing } in outcomes {
            all_heard.append(&mut heard);
            if is_pacing {
                self.hurries_until = now + HURRY;
            }
            for (id, event) in for_endpoint {
                if event.is_drained() {
                    self.drained.push((id, event));
                } else if let Some(answer) = self.endpoint.handle_event(ConnectionHandle(id), event)
                {
                    self.arrived.push(id, answer);
                }
            }
        }
        all_heard
    }
}
