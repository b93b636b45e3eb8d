//! Bots on the virtual network. They speak the same bytes as they do over QUIC, and resume as there.

use std::time::Duration;

use worldmesh_admin_api::TicketRequest;
use worldmesh_base::id::{ClientId, ProcessId};
use worldmesh_bots::bot_session::{
    AfterClose, BotSession, Delivery, Disconnection, LOOK_INTERVAL, SessionChange,
};
use worldmesh_bots::runner::Runner;
use worldmesh_client::{CloseReason, EntityId, Event, Session};
use worldmesh_gateway::Effect;
use worldmesh_node_master::admin::Refused;
use worldmesh_protocol::Hello;

use crate::network::{Packet, Place, ScheduledEvent, Upstream};
use crate::processes::AnyCore;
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
    pub line: Option<ClientId>,
    pub bot_session: BotSession,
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
        let request = TicketRequest::for_bot(self.player(id));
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
        let (line, bot_session, paused, farewell) = Default::default();
        let history = self.orders.contains_key(&id).then(Vec::new);
        let login = ClientId(self.lines.len() as u64);
        let client = VirtualClient {
            bot,
            login,
            line,
            bot_session,
            is_connected: true,
            paused,
            history,
            farewell,
        };
        self.clients.insert(id, client);
        self.dial(id, &offer.gateways[0], Hello::with_ticket(self.tickets.sign(offer.ticket)));
        self.network.schedule(self.network.now + LOOK_INTERVAL, ScheduledEvent::BotLook(id, login));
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

    fn dial(&mut self, bot: BotId, address: &str, hello: Hello) {
        let gateway =
            self.find(|application| application.client_address.as_deref() == Some(address));
        let line = ClientId(self.lines.len() as u64);
        let client = &mut self.clients[&bot];
        self.lines.insert(line, VirtualConnection { bot, gateway: gateway.unwrap_or_default() });
        client.line = Some(line);
        client.bot_session.note_dialled(self.network.now);
        self.director.note_dialled(self.network.now, bot.0, address);
        self.send_up(bot, Upstream::Connect);
        self.send_up(bot, Upstream::Stream(hello.encode()));
    }

    fn send_up(&mut self, bot: BotId, upstream: Upstream) {
        if let Some(line) = self.clients[&bot].line {
            let lane = (Place::Client(line), Place::Process(self.lines[&line].gateway));
            self.network.send(lane, Packet::Up(upstream));
        }
    }

    fn close_line(&mut self, bot: BotId, may_resume: bool) {
        self.send_up(bot, Upstream::Disconnect { may_resume });
        self.clients[&bot].line = None;
    }

    pub(super) fn reach_gateway(&mut self, client: ClientId, upstream: Upstream) {
        self.with_process(self.lines[&client].gateway, |core, now| {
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

    pub(super) fn reach_bot(&mut self, line: ClientId, effect: Effect) {
        let id = self.lines[&line].bot;
        let now = self.network.now;
        let Some(client) = self.clients.get_mut(&id) else { return };
        let delivery = match (&effect, &mut client.paused) {
            _ if client.line != Some(line) => return,
            (Effect::Close(reason, detail), _) => return self.note_closed(id, *reason, detail),
            (Effect::Stream(bytes), Some(waiting)) => return waiting.extend(bytes),
            (Effect::Datagram(_), Some(_)) => return,
            (Effect::Stream(bytes), None) => Delivery::Stream(bytes),
            (Effect::Datagram(bytes), None) => Delivery::Datagram(bytes),
        };
        match (client.bot_session.take(now, delivery), &client.bot_session.session) {
            (Err(error), _) => return self.hang_up(id, Some(Disconnection::failed(error))),
            (Ok(SessionChange::Nothing), _) => return,
            (Ok(SessionChange::Entered), Some(session)) => {
                self.director.note_connected(now, id.0, session.me().id);
                let phase = self.network.draw(Duration::ZERO..=session.world().tick);
                self.network.schedule(now + phase, ScheduledEvent::BotTick(id, client.login));
            }
            (Ok(_), _) => {}
        }
        self.show_events(id);
        self.flush(id);
        if self.clients[&id].bot_session.session.as_ref().is_some_and(Session::is_ready_to_move) {
            self.try_to_resume(id);
        }
    }

    fn show_events(&mut self, id: BotId) {
        let client = &mut self.clients[&id];
        while let Some(session) = &mut client.bot_session.session
            && let Some(event) = session.poll_event()
        {
            client.bot.observe(self.network.now, &event, session, &mut self.director);
            if let Some(history) =
                client.history.as_mut().filter(|_| !matches!(event, Event::Received { .. }))
            {
                history.push(event);
            }
        }
    }

    fn note_closed(&mut self, id: BotId, reason: CloseReason, detail: &str) {
        match self.clients[&id].bot_session.after_close(reason) {
            AfterClose::Wait => self.close_line(id, true),
            AfterClose::Resume => self.try_to_resume(id),
            AfterClose::GiveUp => self.hang_up(id, Some(Disconnection::closed(reason, detail))),
        }
    }

    pub(super) fn look_for_silence(&mut self, id: BotId, login: ClientId) {
        let now = self.network.now;
        let Some(client) =
            self.clients.get_mut(&id).filter(|it| it.is_connected && it.login == login)
        else {
            return;
        };
        self.network.schedule(now + LOOK_INTERVAL, ScheduledEvent::BotLook(id, login));
        if client.paused.is_some() {
            client.bot_session.heard = now;
        }
        if client.bot_session.is_overdue(now, client.line.is_some()) {
            self.try_to_resume(id);
        }
    }

    pub(super) fn try_to_resume(&mut self, id: BotId) {
        let next = self.clients[&id].bot_session.next_try(self.network.now);
        self.show_events(id);
        self.close_line(id, true);
        match next {
            Some((gateway, hello)) => self.dial(id, &gateway, hello),
            None => self.hang_up(id, Some(Disconnection::failed("no gateway answers"))),
        }
    }

    pub(super) fn tick_bot(&mut self, id: BotId, login: ClientId) {
        let now = self.network.now;
        let Some(client) = self.clients.get_mut(&id).filter(|it| it.login == login) else { return };
        let Some(session) = client.bot_session.session.as_mut().filter(|_| client.is_connected)
        else {
            return;
        };
        self.network.schedule(now + session.world().tick, ScheduledEvent::BotTick(id, login));
        if client.paused.is_some() || client.bot.tick(now, session, &mut self.director) {
            self.flush(id)
        } else {
            self.hang_up(id, None)
        }
    }

    pub(super) fn flush(&mut self, id: BotId) {
        let Some(client) = self.clients.get_mut(&id) else { return };
        let may_send =
            client.paused.is_none() && client.is_connected && !client.bot_session.is_resuming();
        let Some(session) = client.bot_session.session.as_mut().filter(|_| may_send) else {
            return;
        };
        client.bot.note_inputs(self.network.now, session, &mut self.director);
        let stream = Some(std::mem::take(session.unwritten())).filter(|bytes| !bytes.is_empty());
        let datagram = session.poll_datagram().map(Upstream::Datagram);
        for it in stream.map(Upstream::Stream).into_iter().chain(datagram) {
            self.send_up(id, it);
        }
    }

    pub(super) fn hang_up(&mut self, id: BotId, unasked: Option<Disconnection>) {
        if std::mem::take(&mut self.clients[&id].is_connected) {
            self.close_line(id, false);
            self.clients[&id].farewell = unasked.as_ref().map(|why| why.text.clone());
            self.director.note_gone(self.network.now, id.0, unasked);
        }
    }
}
