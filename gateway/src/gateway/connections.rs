//! Clients' connections: what comes on them, who is admitted, and how they end.

use smallvec::SmallVec;
use worldmesh_base::cache::{BATCH, prefetch};
use worldmesh_base::id::{ClientId, ProcessId, Session, mix};
use worldmesh_base::role::Role;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::ToObjectServer;
use worldmesh_cluster::ticket::{Ticket, TicketError};
use worldmesh_protocol::{CloseReason, Pong};

use crate::connection::{Closure, Connection, StreamMessage};
use crate::lost_logins;
use crate::player::Player;

use super::{Effect, Gateway};

/// Connections that have yet to show a ticket. They are counted apart, so that they cannot take the
/// places of players.
const MAX_UNGREETED: usize = 4096;

const MAX_REFUGES: usize = 8;

impl Gateway {
    /// `client` is a number that this gateway has never used.
    pub fn handle_connect(&mut self, cx: &mut Context, client: ClientId, is_on_loopback: bool) {
        let may_see_borders = self.config.show_layout.holds(is_on_loopback);
        self.connections.insert(client, Connection::new(cx.now, may_see_borders));
        if self.stopping {
            self.close(cx, client, Closure::new(CloseReason::Stopping, ""));
        } else if self.connections.len() - self.players > MAX_UNGREETED {
            self.close(cx, client, Closure::new(CloseReason::Full, ""));
        }
    }

    pub fn handle_stream(&mut self, cx: &mut Context, client: ClientId, bytes: &[u8]) {
        let Some(connection) = self.connections.get_mut(&client) else { return };
        connection.push_stream(bytes);
        if let Err(closure) = self.read_stream(cx, client) {
            self.close(cx, client, closure);
        }
    }

    fn read_stream(&mut self, cx: &mut Context, client: ClientId) -> Result<(), Closure> {
        while let Some(heard) = self.connections[&client].read_stream(
            cx.now,
            (&self.tickets, &self.passes),
            self.world.rate(),
        )? {
            match (heard, &mut self.connections[&client].player) {
                (StreamMessage::Ticket(ticket), _) => self.admit_holder(cx, client, ticket)?,
                (StreamMessage::Pass { pass, resumes, last_input }, _) => {
                    self.admit(cx, client, Player::resuming(pass, resumes, last_input))?
                }
                (StreamMessage::Request(request), Some(player)) => player.handle_client_message(
                    cx,
                    client,
                    request,
                    &mut self.relays,
                    &self.world.rules,
                    &self.config,
                )?,
                (StreamMessage::Unknown, _) => {}
                (StreamMessage::Request(_), None) => {
                    unreachable!("a connection's first message is its ticket")
                }
            }
        }
        Ok(())
    }

    /// Starts to load what will be read for a batch of clients, when their datagrams are handled.
    pub fn prefetch(&self, clients: impl IntoIterator<Item = ClientId>) {
        let connections = clients.into_iter().filter_map(|client| self.connections.get(&client));
        for connection in SmallVec::<[_; BATCH]>::from_iter(connections) {
            prefetch(connection);
        }
    }

    pub fn handle_datagram(&mut self, cx: &mut Context, client: ClientId, bytes: &[u8]) {
        let Some(connection) = self.connections.get_mut(&client) else { return };
        match connection.read_datagram(cx.now, bytes, self.world.rate()) {
            Ok(None) => {}
            Ok(Some(ping)) => {
                self.effects.push((client, Effect::Datagram(Pong(ping, cx.now).encode().into())))
            }
            Err(closure) => self.close(cx, client, closure),
        }
    }

    /// The client `may_resume` unless it has said that it logs out.
    pub fn handle_disconnect(&mut self, cx: &mut Context, client: ClientId, may_resume: bool) {
        let Some(player) = self.connections.swap_remove(&client).and_then(|c| c.player) else {
            return;
        };
        tracing::info!(entity = %player.entity, %client, may_resume, "a player has disconnected");
        cx.send_to_owner(
            player.entity,
            ToObjectServer::Logout { entity: player.entity, client, may_resume },
        );
        let session = Session { gateway: cx.id, client };
        if may_resume && let Some(absence) = player.absence(session, cx.now + lost_logins::MEMORY) {
            self.lost_logins.note(player.entity, absence);
        }
        self.players -= 1;
        self.watches.forget_client(cx, client);
        self.relays.forget_client(cx, client);
        player.leave_channels(cx, &mut self.channels);
        player.stop_watching(&mut self.subscriptions);
        player.view.close(&mut self.mirror);
    }

    /// The object server refuses a ticket that another gateway has accepted.
    fn admit_holder(
        &mut self,
        cx: &mut Context,
        client: ClientId,
        ticket: Ticket,
    ) -> Result<(), Closure> {
        let stub = (ticket.player, ticket.expires);
        if self.spent.contains_key(&stub) {
            return Err(Closure::new(CloseReason::BadTicket, TicketError::Spent.to_string()));
        }
        self.admit(cx, client, Player::arriving(ticket, Session { gateway: cx.id, client }))?;
        self.spent.insert(stub, client);
        self.admitted.push(stub.1);
        Ok(())
    }

    fn admit(
        &mut self,
        cx: &mut Context,
        client: ClientId,
        mut player: Player,
    ) -> Result<(), Closure> {
        if self.players >= self.config.max_clients as usize {
            return Err(Closure::new(CloseReason::Full, ""));
        }
        tracing::info!(entity = %player.entity, %client, "a player has connected");
        cx.send_to_owner(player.entity, player.login_message(client));
        self.players += 1;
        (self.welcome.player, self.welcome.pass) = (player.entity, self.passes.sign(player.pass()));
        self.welcome.has_body = player.pass().has_body;
        let connection = &mut self.connections[&client];
        self.welcome.version = connection.terms.version;
        player.has_input_log = connection.terms.has_input_log;
        connection.player = Some(player);
        self.welcome.gateways = fallback_addresses(&cx.directory, cx.id, client);
        self.welcome.first_request = Session { gateway: cx.id, client }.first_request();
        self.effects.push((client, Effect::Stream(self.welcome.encode())));
        Ok(())
    }

    pub(super) fn close(
        &mut self,
        cx: &mut Context,
        client: ClientId,
        Closure { reason, detail }: Closure,
    ) {
        if let Some(connection) = self.connections.get(&client) {
            let entity = connection.player.as_ref().map(|player| player.entity.0);
            tracing::info!(entity, %client, %reason, detail, "closed a connection");
            self.handle_disconnect(
                cx,
                client,
                matches!(reason, CloseReason::Unavailable | CloseReason::Failed),
            );
            self.effects.push((client, Effect::Close(reason, detail)));
        }
    }

    pub(super) fn close_where(
        &mut self,
        cx: &mut Context,
        check: impl Fn(&Context, &Connection) -> Result<(), Closure>,
    ) {
        let closures =
            self.connections.iter().filter_map(|(&client, c)| Some((client, check(cx, c).err()?)));
        for (client, closure) in closures.collect::<Vec<_>>() {
            self.close(cx, client, closure);
        }
    }
}

/// Where a client is to try if it loses this gateway: the others, in an order that spreads the clients
/// over them, and then this one's own address.
pub fn fallback_addresses(directory: &Directory, own: ProcessId, client: ClientId) -> Vec<String> {
    let ready_sockets = directory
        .working(Role::Gateway)
        .filter_map(|peer| Some((peer.id, peer.client_address.as_deref()?)));
    let mut all = Vec::from_iter(ready_sockets);
    all.sort_by_key(|&(id, _)| (id == own, mix([client.0, id.0.into()])));
    all.into_iter().map(|(_, address)| address.into()).take(MAX_REFUGES).collect()
}
