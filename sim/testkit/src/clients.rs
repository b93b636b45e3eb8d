//! Bots on the virtual network. They speak the same bytes as they do over QUIC, and resume as there.

use std::time::Duration;

use worldmesh_admin_api::TicketRequest;
use worldmesh_base::id::{ClientId, ProcessId};
use worldmesh_base::time::Time;
use worldmesh_bots::director::Disconnection;
use worldmesh_bots::runner::Runner;
use worldmesh_client::{Action, Connection, EntityId, Error, Event};
use worldmesh_gateway::Effect;
use worldmesh_master_core::Refused;
use worldmesh_protocol::LOGOUT_CODE;

use crate::network::{Packet, Place, ScheduledEvent, Upstream};
use crate::processes::AnyCore;
use crate::simulation::POLL_INTERVAL;
use crate::{BotId, Simulation};

/// One connection.
#[derive(Clone, Copy)]
pub struct VirtualConnection {
    pub bot: BotId,
    pub gateway: ProcessId,
}

pub struct VirtualClient {
    pub bot: Runner,
    /// Its first connection, which tells this login from the bot's earlier ones.
    login: ClientId,
    pub link: Option<ClientId>,
    pub connection: Connection,
    has_entered: bool,
    /// How fast its clock runs, as a share of the right speed.
    pub clock_rate: f64,
    pub is_connected: bool,
    /// While it is paused: the stream's bytes, which wait for it.
    pub paused: Option<Vec<u8>>,
    /// Its events, if a test has asked.
    pub history: Option<Vec<Event>>,
    /// Why it was dropped, if it was.
    pub farewell: Option<String>,
}

impl Simulation {
    pub(super) fn log_in(&mut self, bot: Runner) {
        let id = BotId(bot.index);
        let player = self.player(id);
        let request =
            TicketRequest { name: self.names.get(&player).cloned(), ..bot.ticket_request(player) };
        let now = self.network.now;
        self.director.note_asking(now, id.0, request.player);
        let given = self.offers.swap_remove(&id).map(Ok);
        let offer =
            match given.or_else(|| self.ask_master(|master, now| master.offer(now, request))) {
                Some(Ok(offer)) => offer,
                Some(Err(Refused::Queued(place))) => {
                    self.director.note_queued(now, id.0);
                    self.queued.insert(id, bot);
                    return self.network.schedule(
                        now + Duration::from_millis(place.retry_ms.into()),
                        ScheduledEvent::BotAsks(id),
                    );
                }
                Some(Err(refused)) => return self.turn_away(bot, refused.to_string()),
                None => return self.turn_away(bot, "no master answers".into()),
            };
        let ticket = self.tickets.sign(offer.ticket);
        let login = ClientId(self.links.len() as u64);
        let client = VirtualClient {
            bot,
            login,
            link: None,
            connection: Connection::with_input_log(now - Time(0), &ticket, &offer.gateways),
            has_entered: false,
            clock_rate: 1.0,
            is_connected: true,
            paused: None,
            history: self.orders.contains_key(&id).then(Vec::new),
            farewell: None,
        };
        self.network.schedule(
            Time(0) + client.connection.poll_timeout(),
            ScheduledEvent::BotLook(id, login),
        );
        self.clients.insert(id, client);
        self.settle(id);
    }

    fn turn_away(&mut self, bot: Runner, why: String) {
        self.director.note_gone(self.network.now, bot.index, Some(Disconnection::failed(why)));
        self.turned_away.push(bot);
    }

    pub(super) fn ask_again(&mut self, id: BotId) {
        match self.queued.swap_remove(&id) {
            Some(bot) if self.director.takes_newcomers() => self.log_in(bot),
            Some(_) => self.director.note_still_waiting(self.network.now, id.0),
            None => {}
        }
    }

    /// As players would, the bots that were dropped or refused log in again.
    pub(super) fn bring_back_the_dropped(&mut self) {
        let dropped = self
            .clients
            .extract_if(.., |_, client| client.farewell.is_some())
            .map(|(_, client)| client.bot);
        for mut bot in Vec::from_iter(dropped.chain(self.turned_away.drain(..))) {
            bot.start_over();
            self.log_in(bot);
        }
    }

    /// The entity that a bot plays.
    pub fn player(&self, bot: BotId) -> EntityId {
        self.players.get(&bot).copied().unwrap_or(EntityId(bot.0 as u64 + 1))
    }

    fn dial(&mut self, bot: BotId, address: &str) {
        let gateway =
            self.find(|application| application.client_address.as_deref() == Some(address));
        let link = ClientId(self.links.len() as u64);
        self.links.insert(link, VirtualConnection { bot, gateway: gateway.unwrap_or_default() });
        self.clients[&bot].link = Some(link);
        self.director.note_dialled(self.network.now, bot.0, address);
        self.send_up(bot, Upstream::Connect);
    }

    /// It is refused if that gateway has exited. Its successor at the same address would reset the connection instead.
    fn probe(&mut self, bot: BotId, gateway: String) {
        let Some(link) = self.clients[&bot].link else { return };
        if self.exited.contains(&self.links[&link].gateway) {
            let round_trip = 2 * self.network.draw(self.network.links.client_delay.clone());
            self.network.schedule(
                self.network.now + round_trip,
                ScheduledEvent::ProbeRefused(link, gateway),
            );
        }
    }

    pub(super) fn refuse_probe(&mut self, link: ClientId, gateway: &str) {
        let id = self.links[&link].bot;
        if let Some(client) = self.clients.get_mut(&id).filter(|it| it.link == Some(link)) {
            client.connection.handle_refusal(self.network.now - Time(0), gateway);
            self.settle(id);
        }
    }

    fn send_up(&mut self, bot: BotId, upstream: Upstream) {
        if let Some(link) = self.clients[&bot].link {
            let lane = (Place::Client(link), Place::Process(self.links[&link].gateway));
            self.network.send(lane, Packet::Up(upstream));
        }
    }

    pub(super) fn reach_gateway(&mut self, client: ClientId, upstream: Upstream) {
        self.with_process(self.links[&client].gateway, |core, now| {
            let AnyCore::Gateway(member) = core else { unreachable!("clients talk to gateways") };
            member.with(now, |gateway, cx| match upstream {
                Upstream::Connect => gateway.handle_connect(cx, client, true),
                Upstream::Stream(bytes) => gateway.handle_stream(cx, client, &bytes),
                Upstream::Datagram(bytes) => gateway.handle_datagram(cx, client, &bytes),
                Upstream::Disconnect { may_resume } => {
                    gateway.handle_disconnect(cx, client, may_resume)
                }
            });
        });
    }

    pub(super) fn reach_bot(&mut self, link: ClientId, effect: Effect) {
        let id = self.links[&link].bot;
        let now = self.network.now - Time(0);
        let Some(client) = self.clients.get_mut(&id).filter(|it| it.link == Some(link)) else {
            return;
        };
        match (effect, &mut client.paused) {
            (Effect::Close(reason, detail), _) => {
                client.link = None;
                client.connection.handle_close(now, reason.code().into(), &detail);
            }
            (Effect::Stream(bytes), Some(waiting)) => return waiting.extend(bytes),
            (Effect::Datagram(_), Some(_)) => return,
            (Effect::Stream(bytes), None) => client.connection.handle_stream(now, &bytes),
            (Effect::Datagram(bytes), None) => client.connection.handle_datagram(now, &bytes),
        }
        self.settle(id);
    }

    /// Follows up whatever has just happened to a bot's connection.
    fn settle(&mut self, id: BotId) {
        let now = self.network.now;
        while let Some(action) = self.clients[&id].connection.poll_action() {
            match action {
                Action::Dial(gateway) => self.dial(id, &gateway),
                Action::Close(code) => {
                    self.send_up(id, Upstream::Disconnect { may_resume: code != LOGOUT_CODE });
                    self.clients[&id].link = None;
                }
                Action::Probe(gateway) => self.probe(id, gateway),
            }
        }
        let client = &mut self.clients[&id];
        if let (false, Some(session)) = (client.has_entered, client.connection.session()) {
            client.has_entered = true;
            self.director.note_connected(now, id.0, session.me().id);
            let phase = self.network.draw(Duration::ZERO..=session.world().tick);
            self.network.schedule(now + phase, ScheduledEvent::BotTick(id, client.login));
        }
        while let Some(session) = client.connection.session_mut()
            && let Some(event) = session.poll_event()
        {
            if let Some(referee) = &mut self.referee {
                referee.note_client_event(&event);
            }
            client.bot.observe(now, &event, session, &mut self.director);
            if let Some(history) = &mut client.history
                && !matches!(event, Event::Received { .. })
            {
                history.push(event);
            }
        }
        match client.connection.error() {
            None => self.flush(id),
            Some(error) if std::mem::take(&mut client.is_connected) => {
                let unasked = (*error != Error::LoggedOut).then(|| Disconnection::from(error));
                client.farewell = unasked.as_ref().map(|why| why.text.clone());
                self.director.note_gone(now, id.0, unasked);
            }
            Some(_) => {}
        }
    }

    /// A paused bot's timer does not run.
    pub(super) fn look_for_silence(&mut self, id: BotId, login: ClientId) {
        let now = self.network.now;
        let Some(client) =
            self.clients.get_mut(&id).filter(|it| it.is_connected && it.login == login)
        else {
            return;
        };
        if client.paused.is_none() {
            client.connection.handle_timeout(now - Time(0));
        }
        let next = (Time(0) + client.connection.poll_timeout()).max(now + POLL_INTERVAL);
        self.network.schedule(next, ScheduledEvent::BotLook(id, login));
        self.settle(id);
    }

    pub(super) fn lose_connection(&mut self, id: BotId) {
        let now = self.network.now - Time(0);
        self.clients[&id].connection.handle_loss(now, "the network has failed");
        self.settle(id);
    }

    pub(super) fn tick_bot(&mut self, id: BotId, login: ClientId) {
        let now = self.network.now;
        let Some(client) = self.clients.get_mut(&id).filter(|it| it.login == login) else { return };
        let Some(session) = client.connection.session_mut().filter(|_| client.is_connected) else {
            return;
        };
        let period = session.world().tick.div_f64(client.clock_rate);
        self.network.schedule(now + period, ScheduledEvent::BotTick(id, login));
        if client.paused.is_some() || client.bot.tick(now, session, &mut self.director) {
            self.flush(id)
        } else {
            self.log_out(id)
        }
    }

    pub(super) fn flush(&mut self, id: BotId) {
        let now = self.network.now;
        let Some(client) = self.clients.get_mut(&id).filter(|it| it.paused.is_none()) else {
            return;
        };
        if let Some(session) = client.connection.session().filter(|_| client.is_connected) {
            client.bot.note_inputs(now, session, &mut self.director);
        }
        let stream = client.connection.unwritten().map(std::mem::take).unwrap_or_default();
        let datagram = client.connection.poll_datagram(now - Time(0));
        if !stream.is_empty() {
            self.send_up(id, Upstream::Stream(stream));
        }
        if let Some(datagram) = datagram {
            self.send_up(id, Upstream::Datagram(datagram));
        }
    }

    pub(super) fn log_out(&mut self, id: BotId) {
        self.clients[&id].connection.log_out();
        self.settle(id);
    }
}
