//! Bots on the virtual network. They speak the same bytes as they do over QUIC.

use std::time::Duration;

use worldmesh_client::{EntityId, Event, Session};
use worldmesh_gateway::Effect;
use worldmesh_node_master::admin::api::TicketRequest;
use worldmesh_shared::game::Game;
use worldmesh_shared::id::{ClientId, ProcessId};
use worldmesh_shared::protocol::{Deframer, Hello, VERSION};

use super::network::{Happening, Upstream};
use super::processes::AnyCore;
use super::{BotId, VirtualCluster};
use crate::runner::Runner;

pub struct VirtualClient {
    pub bot: Runner,
    gateway: ProcessId,
    greeting: Deframer,
    pub session: Option<Session>,
    pub is_connected: bool,
    /// While it is paused: the stream's bytes, which wait for it.
    pub paused: Option<Vec<u8>>,
    /// Its events, if a test has asked.
    pub history: Option<Vec<Event>>,
    /// Why it was dropped, if it was.
    pub farewell: Option<String>,
}

impl<G: Game> VirtualCluster<G> {
    pub(super) fn log_in(&mut self, bot: Runner) {
        let id = BotId(bot.index);
        let request = TicketRequest { player: self.player(id), may_teleport: true };
        let offer = match self.with_master(|master, now| master.offer(now, request)) {
            Ok(offer) => offer,
            Err(refused) => return self.director.note_gone(id.0, Some(refused.to_string())),
        };
        let (gateway, greeting) =
            (self.gateways[usize::from(offer.gateways[0].port())], Deframer::default());
        let client = VirtualClient {
            bot,
            gateway,
            greeting,
            session: None,
            is_connected: true,
            paused: None,
            history: self.goals.contains_key(&id).then(Vec::new),
            farewell: None,
        };
        self.clients.insert(id, client);
        let hello = Hello { version: VERSION, ticket: self.tickets.sign(offer.ticket) };
        self.network.send(Happening::ToGateway(id, Upstream::Connect));
        self.network.send(Happening::ToGateway(id, Upstream::Stream(hello.encode())));
    }

    /// The entity that a bot plays.
    pub fn player(&self, bot: BotId) -> EntityId {
        self.players.get(&bot).copied().unwrap_or(EntityId(bot.0 as u64 + 1))
    }

    pub(super) fn reach_gateway(&mut self, bot: BotId, upstream: Upstream) {
        let client = ClientId(bot.0 as u64);
        self.with_process(self.clients[&bot].gateway, |core, now| {
            let AnyCore::Gateway(member) = core else { unreachable!("clients talk to gateways") };
            member.with(now, |gateway, cx| match upstream {
                Upstream::Connect => gateway.handle_connect(cx, client),
                Upstream::Stream(bytes) => gateway.handle_stream(cx, client, &bytes),
                Upstream::Datagram(bytes) => gateway.handle_datagram(cx, client, &bytes),
                Upstream::Disconnect => gateway.handle_disconnect(cx, client),
            });
        });
    }

    pub(super) fn reach_bot(&mut self, id: BotId, effect: Effect) {
        let (client, now) = (&mut self.clients[&id], self.network.now);
        let was_in = client.session.as_ref().is_some_and(Session::is_in_world);
        let outcome = match (effect, &mut client.paused, &mut client.session) {
            _ if !client.is_connected => return,
            (Effect::Close(reason, detail), ..) => {
                return self.hang_up(id, Some(format!("{reason}: {detail}")));
            }
            (Effect::Stream(bytes), Some(waiting), _) => return waiting.extend(bytes),
            (Effect::Datagram(_), Some(_), _) | (Effect::Datagram(_), _, None) => return,
            (Effect::Stream(bytes), _, Some(session)) => session.handle_stream(&bytes),
            (Effect::Datagram(bytes), _, Some(session)) => session.handle_datagram(&bytes),
            (Effect::Stream(bytes), _, session) => {
                client.greeting.push(&bytes);
                Session::start(&mut client.greeting).map(|started| *session = started)
            }
        };
        if let Err(error) = outcome {
            return self.hang_up(id, Some(error.to_string()));
        }
        let Some(session) = client.session.as_mut().filter(|session| session.is_in_world()) else {
            return;
        };
        if !was_in {
            self.director.note_connected(now, id.0, session.me().id);
            let phase = self.network.draw(Duration::ZERO..=session.world().tick);
            self.network.schedule(now + phase, Happening::BotTick(id));
        }
        while let Some(event) = session.poll_event() {
            client.bot.observe(now, &event, session, &mut self.director);
            if let Some(history) =
                client.history.as_mut().filter(|_| !matches!(event, Event::Received { .. }))
            {
                history.push(event);
            }
        }
        self.flush(id);
    }

    pub(super) fn tick_bot(&mut self, id: BotId) {
        let (client, now) = (&mut self.clients[&id], self.network.now);
        let Some(session) = client.session.as_mut().filter(|_| client.is_connected) else { return };
        self.network.schedule(now + session.world().tick, Happening::BotTick(id));
        match client.paused.is_some() || client.bot.tick(now, session, &mut self.director) {
            true => self.flush(id),
            false => self.hang_up(id, None),
        }
    }

    pub(super) fn flush(&mut self, id: BotId) {
        let Some(client) = self.clients.get_mut(&id) else { return };
        let Some(session) =
            client.session.as_mut().filter(|_| client.paused.is_none() && client.is_connected)
        else {
            return;
        };
        client.bot.note_inputs(self.network.now, session, &mut self.director);
        if !session.unwritten().is_empty() {
            self.network.send(Happening::ToGateway(
                id,
                Upstream::Stream(std::mem::take(session.unwritten())),
            ));
        }
        if let Some(datagram) = session.poll_datagram() {
            self.network.send(Happening::ToGateway(id, Upstream::Datagram(datagram)));
        }
    }

    pub(super) fn hang_up(&mut self, id: BotId, unasked: Option<String>) {
        if std::mem::take(&mut self.clients[&id].is_connected) {
            self.network.send(Happening::ToGateway(id, Upstream::Disconnect));
            self.clients[&id].farewell.clone_from(&unasked);
            self.director.note_gone(id.0, unasked);
        }
    }
}
