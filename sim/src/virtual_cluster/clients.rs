//! Bots on the virtual network. They speak the same bytes as they do over QUIC, and resume as there.

use std::time::Duration;

use worldmesh_client::{CloseReason, EntityId, Event, Resumption, Session};
use worldmesh_gateway::Effect;
use worldmesh_node_master::admin::api::TicketRequest;
use worldmesh_shared::game::Game;
use worldmesh_shared::id::{ClientId, ProcessId};
use worldmesh_shared::protocol::{Deframer, Hello};
use worldmesh_shared::time::Time;

use super::network::{Cargo, Happening, Place, Upstream};
use super::processes::AnyCore;
use super::{BotId, VirtualCluster};
use crate::runner::Runner;

const LOOK_INTERVAL: Duration = Duration::from_millis(200);
/// Longer than a gateway lets a login take.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(25);

/// One connection.
#[derive(Clone, Copy)]
pub struct Line {
    pub bot: BotId,
    pub gateway: ProcessId,
}

pub struct VirtualClient {
    pub bot: Runner,
    pub line: Option<ClientId>,
    greeting: Deframer,
    /// That of a connection whose body has yet to be shown.
    newcomer: Option<Session>,
    pub session: Option<Session>,
    /// With when it gives up.
    resumption: Option<(Resumption, Time)>,
    /// When the connection was made, or last brought something for the session.
    heard: Time,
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
        let request = TicketRequest::for_bot(self.player(id));
        let given = self.offers.swap_remove(&id).map(Ok);
        let offer = match given
            .or_else(|| self.ask_master(|master, now| master.offer(now, request)))
        {
            Some(Ok(offer)) => offer,
            Some(Err(refused)) => return self.director.note_gone(id.0, Some(refused.to_string())),
            None => return self.director.note_gone(id.0, Some("no master answers".into())),
        };
        let (line, greeting, newcomer, session, resumption, heard, paused, farewell) =
            Default::default();
        let (is_connected, history) = (true, self.goals.contains_key(&id).then(Vec::new));
        let client = VirtualClient {
            bot,
            line,
            greeting,
            newcomer,
            session,
            resumption,
            heard,
            is_connected,
            paused,
            history,
            farewell,
        };
        self.clients.insert(id, client);
        self.dial(id, &offer.gateways[0], Hello::with_ticket(self.tickets.sign(offer.ticket)));
        self.network.schedule(self.network.now + LOOK_INTERVAL, Happening::BotLook(id));
    }

    /// The entity that a bot plays.
    pub fn player(&self, bot: BotId) -> EntityId {
        self.players.get(&bot).copied().unwrap_or(EntityId(bot.0 as u64 + 1))
    }

    fn dial(&mut self, bot: BotId, address: &str, hello: Hello) {
        let gateway =
            self.find(|application| application.client_address.as_deref() == Some(address));
        let (line, client) = (ClientId(self.lines.len() as u64), &mut self.clients[&bot]);
        self.lines.insert(line, Line { bot, gateway: gateway.unwrap_or_default() });
        (client.line, client.heard) = (Some(line), self.network.now);
        (client.greeting, client.newcomer) = Default::default();
        self.send_up(bot, Upstream::Connect);
        self.send_up(bot, Upstream::Stream(hello.encode()));
    }

    fn send_up(&mut self, bot: BotId, upstream: Upstream) {
        if let Some(line) = self.clients[&bot].line {
            let lane = (Place::Client(line), Place::Process(self.lines[&line].gateway));
            self.network.send(lane, Cargo::Up(upstream));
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
        let (id, now) = (self.lines[&line].bot, self.network.now);
        let client = &mut self.clients[&id];
        let is_new = client.session.as_ref().is_none_or(Session::is_resuming);
        let session = if is_new { &mut client.newcomer } else { &mut client.session };
        let outcome = match (effect, &mut client.paused, session) {
            _ if client.line != Some(line) => return,
            (Effect::Close(reason, detail), ..) => return self.note_closed(id, reason, &detail),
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
        let fresh = client.newcomer.take_if(|fresh| fresh.is_in_world());
        match (fresh, &mut client.session) {
            (None, _) if is_new => return,
            (None, _) => {}
            (Some(fresh), Some(session)) => {
                session.resume(&client.resumption.take().expect("it was interrupted").0, fresh)
            }
            (Some(fresh), session) => {
                self.director.note_connected(now, id.0, fresh.me().id);
                let phase = self.network.draw(Duration::ZERO..=fresh.world().tick);
                self.network.schedule(now + phase, Happening::BotTick(id));
                *session = Some(fresh);
            }
        }
        client.heard = now;
        self.show_events(id);
        self.flush(id);
        if self.clients[&id].session.as_ref().is_some_and(Session::is_ready_to_move) {
            self.try_to_resume(id);
        }
    }

    fn show_events(&mut self, id: BotId) {
        let client = &mut self.clients[&id];
        while let Some(session) = &mut client.session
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
        let client = &self.clients[&id];
        match client.resumption {
            Some(_) if Resumption::is_worth_retrying(reason) => self.close_line(id, true),
            None if reason == CloseReason::Failed && client.session.is_some() => {
                self.try_to_resume(id)
            }
            _ => self.hang_up(id, Some(format!("{reason}: {detail}"))),
        }
    }

    pub(super) fn look_for_silence(&mut self, id: BotId) {
        let (client, now) = (&mut self.clients[&id], self.network.now);
        if !client.is_connected {
            return;
        }
        self.network.schedule(now + LOOK_INTERVAL, Happening::BotLook(id));
        client.heard = if client.paused.is_some() { now } else { client.heard };
        let patience = match (&client.session, &client.resumption) {
            (None, _) => LOGIN_TIMEOUT,
            (_, None) => Resumption::SILENCE,
            _ if client.line.is_none() => Duration::ZERO,
            _ if client.newcomer.is_none() => Resumption::DIAL_TIMEOUT,
            _ => Resumption::TRY_TIMEOUT,
        };
        if now - client.heard >= patience {
            self.try_to_resume(id);
        }
    }

    pub(super) fn try_to_resume(&mut self, id: BotId) {
        let (client, now) = (&mut self.clients[&id], self.network.now);
        let next = client.session.as_mut().and_then(|session| {
            let begin = || (session.interrupt(), now + Resumption::PATIENCE);
            let (resumption, deadline) = client.resumption.get_or_insert_with(begin);
            resumption.next_try().filter(|_| now < *deadline)
        });
        self.show_events(id);
        self.close_line(id, true);
        match next {
            Some((gateway, hello)) => self.dial(id, &gateway, hello),
            None => self.hang_up(id, Some("no gateway answers".into())),
        }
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
        let may_send =
            client.paused.is_none() && client.is_connected && client.resumption.is_none();
        let Some(session) = client.session.as_mut().filter(|_| may_send) else { return };
        client.bot.note_inputs(self.network.now, session, &mut self.director);
        let stream = Some(std::mem::take(session.unwritten())).filter(|bytes| !bytes.is_empty());
        let datagram = session.poll_datagram().map(Upstream::Datagram);
        stream
            .map(Upstream::Stream)
            .into_iter()
            .chain(datagram)
            .for_each(|it| self.send_up(id, it));
    }

    pub(super) fn hang_up(&mut self, id: BotId, unasked: Option<String>) {
        if std::mem::take(&mut self.clients[&id].is_connected) {
            self.close_line(id, false);
            self.clients[&id].farewell.clone_from(&unasked);
            self.director.note_gone(id.0, unasked);
        }
    }
}
