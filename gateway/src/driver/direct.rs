//! Clients that have asked for the port's way, which costs about half of what a task for each would.

use std::time::Instant;

use quinn::ConnectionError;
use worldmesh_base::id::ClientId;
use worldmesh_base::table::Table;
use worldmesh_cluster::member::Context;
use worldmesh_net::port::{Heard, LinkId, Port};
use worldmesh_net::{Lobby, Place};
use worldmesh_protocol::{CloseReason, LOGOUT_CODE};

use super::RETRY_ABOVE;
use super::line::{MAX_QUEUED_NOTICES, Switchboard};
use crate::{Effect, Gateway};

struct Guest {
    client: ClientId,
    is_on_loopback: bool,
    /// Given up with the welcome.
    place: Option<Place>,
}

pub struct Direct {
    pub port: Port,
    lobby: Lobby,
    switchboard: Switchboard,
    guests: Table<LinkId, Guest>,
    links: Table<ClientId, LinkId>,
    /// What the core has yet to be told, each with its client and whether that is on loopback.
    news: Vec<(ClientId, bool, Heard)>,
}

pub fn is_logout(why: &ConnectionError) -> bool {
    matches!(why, ConnectionError::ApplicationClosed(close) if close.error_code == LOGOUT_CODE.into())
}

impl Direct {
    pub fn new(port: Port, lobby: Lobby, switchboard: Switchboard) -> Self {
        Self {
            port,
            lobby,
            switchboard,
            guests: Table::default(),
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
                let (client, is_on_loopback) = self.switchboard.register(peer);
                self.guests.insert(link, Guest { client, is_on_loopback, place: Some(place) });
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
                Heard::Opened => gateway.handle_connect(cx, client, is_on_loopback),
                Heard::Stream(bytes) => gateway.handle_stream(cx, client, &bytes),
                Heard::Datagram(bytes) => gateway.handle_datagram(cx, client, &bytes),
                Heard::Closed(why) => gateway.handle_disconnect(cx, client, !is_logout(&why)),
            }
        }
    }

    /// Carries out those effects that are for its clients, and returns the rest.
    pub fn perform(&mut self, effects: Vec<(ClientId, Effect)>) -> Vec<(ClientId, Effect)> {
        let (count, mut rest) = (effects.len(), Vec::new());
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
                    self.guests[&link].place = None;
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
        self.guests.keys().for_each(|&link| self.port.close(link, reason.code(), ""));
        self.turn();
    }

    fn turn(&mut self) {
        for (link, heard) in self.port.turn(Instant::now()) {
            let Guest { client, is_on_loopback, .. } = self.guests[&link];
            if let Heard::Closed(_) = heard {
                self.guests.swap_remove(&link);
                self.links.swap_remove(&client);
            }
            self.news.push((client, is_on_loopback, heard));
        }
    }
}
