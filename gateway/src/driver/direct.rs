//! Clients that have asked for the port's way, which costs about half of what a task for each would.

use std::time::Instant;

use quinn::ConnectionError;
use worldmesh_base::id::ClientId;
use worldmesh_base::table::Table;
use worldmesh_cluster::member::Context;
use worldmesh_net::port::{LinkId, Port, PortEvent};
use worldmesh_net::{StrangerLimit, StrangerPermit};
use worldmesh_protocol::{CloseReason, LOGOUT_CODE};

use super::RETRY_ABOVE;
use super::channel::{ChannelOpener, MAX_QUEUED_NOTICES};
use crate::{Effect, Gateway};

struct DirectClient {
    client: ClientId,
    is_on_loopback: bool,
    /// Given up with the welcome.
    place: Option<StrangerPermit>,
}

pub struct DirectClients {
    pub port: Port,
    lobby: StrangerLimit,
    opener: ChannelOpener,
    direct_clients: Table<LinkId, DirectClient>,
    links: Table<ClientId, LinkId>,
    /// What the core has yet to be told, each with its client and whether that is on loopback.
    news: Vec<(ClientId, bool, PortEvent)>,
}

pub fn is_logout(why: &ConnectionError) -> bool {
    matches!(why, ConnectionError::ApplicationClosed(close) if close.error_code == LOGOUT_CODE.into())
}

impl DirectClients {
    pub fn new(port: Port, lobby: StrangerLimit, opener: ChannelOpener) -> Self {
        Self {
            port,
            lobby,
            opener,
            direct_clients: Table::default(),
            links: Table::default(),
            news: Vec::new(),
        }
    }

    pub fn read(&mut self) {
        let now = Instant::now();
        for incoming in self.port.read(now) {
            let peer = incoming.remote_address();
            if !incoming.remote_address_validated() && self.lobby.occupants() >= RETRY_ABOVE {
                self.port.retry(incoming);
            } else if let Some(place) = self.lobby.enter(peer.ip()) {
                let Some(link) = self.port.accept(incoming, now) else { continue };
                let (client, is_on_loopback) = self.opener.register(peer);
                self.direct_clients
                    .insert(link, DirectClient { client, is_on_loopback, place: Some(place) });
                self.links.insert(client, link);
            } else {
                self.port.refuse(incoming);
            }
        }
        self.turn();
    }

    pub fn has_news(&self) -> bool {
        !self.news.is_empty()
    }

    pub fn tell(&mut self, gateway: &mut Gateway, cx: &mut Context) {
        for (client, is_on_loopback, heard) in self.news.drain(..) {
            match heard {
                PortEvent::Opened => gateway.handle_connect(cx, client, is_on_loopback),
                PortEvent::Stream(bytes) => gateway.handle_stream(cx, client, &bytes),
                PortEvent::Datagram(bytes) => gateway.handle_datagram(cx, client, &bytes),
                PortEvent::Closed(why) => gateway.handle_disconnect(cx, client, !is_logout(&why)),
            }
        }
    }

    /// Carries out those effects that are for its clients, and returns the rest.
    pub fn perform(&mut self, effects: Vec<(ClientId, Effect)>) -> Vec<(ClientId, Effect)> {
        let count = effects.len();
        let mut rest = Vec::new();
        for (client, effect) in effects {
            match (self.links.get(&client).copied(), effect) {
                (None, effect) => rest.push((client, effect)),
                (Some(link), Effect::Datagram(bytes)) => {
                    self.port.send_datagram(link, bytes.into())
                }
                (Some(link), Effect::Close(reason, detail)) => {
                    self.port.close(link, reason.code(), &detail)
                }
                (Some(link), Effect::Stream(bytes)) => {
                    self.direct_clients[&link].place = None;
                    if self.port.write(link, bytes.into()) > MAX_QUEUED_NOTICES {
                        self.port.close(
                            link,
                            CloseReason::TooSlow.code(),
                            "it does not read its stream",
                        );
                    }
                }
            }
        }
        if rest.len() < count {
            self.turn();
        }
        rest
    }

    pub fn close_all(&mut self, reason: CloseReason) {
        self.port.stop_listening();
        for &link in self.direct_clients.keys() {
            self.port.close(link, reason.code(), "");
        }
        self.turn();
    }

    fn turn(&mut self) {
        for (link, heard) in self.port.turn(Instant::now()) {
            let DirectClient { client, is_on_loopback, .. } = self.direct_clients[&link];
            if let PortEvent::Closed(_) = heard {
                self.direct_clients.swap_remove(&link);
                self.links.swap_remove(&client);
            }
            self.news.push((client, is_on_loopback, heard));
        }
    }
}
