//! The bots that have a ticket or are in the world, all run by one loop.

use quinn::ConnectionError;
use worldmesh_base::table::Table;
use worldmesh_base::time::{TickRate, Time};
use worldmesh_client::{CloseReason, Session};
use worldmesh_net::Clock;
use worldmesh_net::port::PortEvent;
use worldmesh_protocol::{Hello, Invitation, LOGOUT_CODE};

use super::connections::{BotConnections, ConnectionId};
use crate::bot_session::{
    AfterClose, BotSession, Delivery, Disconnection, LOOK_INTERVAL, SessionChange,
};
use crate::director::Director;
use crate::runner::Runner;

/// Bots tick at this many phases, spread over the tick as real clients are.
const PHASES: u32 = 7;
const MOVING_CODE: u32 = LOGOUT_CODE + 1;

struct Actor {
    bot: Runner,
    bot_session: BotSession,
    line: Option<ConnectionId>,
    /// Until it is in: with the gateways that it has yet to try.
    invitation: Option<Invitation>,
    /// A gateway that the director has yet to hear of.
    dialled: Option<String>,
}

/// The bot is out, with the reason unless it has left by itself.
type Exit = Option<Disconnection>;

pub struct ActiveBots {
    rate: TickRate,
    actors: Table<usize, Box<Actor>>,
    /// Small, since each turn looks at them all. In the order of `actors`.
    next_ticks: Vec<Time>,
    lines: BotConnections,
    entering: usize,
    next_look: Time,
}

impl ActiveBots {
    pub fn new(rate: TickRate) -> Self {
        let (actors, next_ticks, lines, entering, next_look) = Default::default();
        Self { rate, actors, next_ticks, lines, entering, next_look }
    }

    pub fn entering(&self) -> usize {
        self.entering
    }

    pub fn is_empty(&self) -> bool {
        self.actors.is_empty()
    }

    pub fn enter(
        &mut self,
        bot: Runner,
        invitation: Invitation,
        now: Time,
        director: &mut Director,
    ) {
        let index = bot.index;
        let trusted = self.lines.trust(&invitation.authority);
        self.actors.insert(
            index,
            Actor {
                bot,
                bot_session: BotSession::default(),
                line: None,
                invitation: Some(invitation),
                dialled: None,
            }
            .into(),
        );
        self.next_ticks.push(Time::NEVER);
        self.entering += 1;
        self.act(now, index, director, |actor, lines, _| {
            trusted.map_err(Disconnection::failed)?;
            actor.try_next(now, lines, Disconnection::failed("the invitation names no gateway"))
        });
    }

    pub fn turn(&mut self, clock: Clock, director: &mut Director) {
        self.hear(clock, director, true);
        let now = clock.now();
        let period = self.rate.period();
        let due =
            self.next_ticks.iter_mut().zip(self.actors.keys()).filter(|(next, _)| **next <= now);
        let due = Vec::from_iter(due.map(|(next, &index)| {
            *next = *next + period * (1 + (now - *next).div_duration_f32(period) as u32);
            index
        }));
        for index in due {
            self.act(now, index, director, |actor, lines, director| {
                actor.tick(now, lines, director)
            });
        }
        if now >= self.next_look {
            self.next_look = now + LOOK_INTERVAL;
            self.lines.forget_addresses();
            let overdue = self
                .actors
                .iter()
                .filter(|(_, it)| it.bot_session.is_overdue(now, it.line.is_some()));
            for index in Vec::from_iter(overdue.map(|(&index, _)| index)) {
                self.act(now, index, director, |actor, lines, _| {
                    actor.try_next(now, lines, Disconnection::failed("no gateway answers"))
                });
            }
        }
        self.hear(clock, director, false);
    }

    fn hear(&mut self, clock: Clock, director: &mut Director, reads: bool) {
        for port in 0..self.lines.ports() {
            let news = self.lines.turn(port, reads);
            let now = clock.now();
            for (line, heard) in news {
                let Some(index) = self.lines.owner(line, matches!(heard, PortEvent::Closed(_)))
                else {
                    continue;
                };
                self.act(now, index, director, |actor, lines, director| {
                    actor.hear(now, heard, lines, director)
                });
            }
        }
    }

    fn act(
        &mut self,
        now: Time,
        index: usize,
        director: &mut Director,
        act: impl FnOnce(&mut Actor, &mut BotConnections, &mut Director) -> Result<(), Exit>,
    ) {
        let (place, _, actor) = self.actors.get_full_mut(&index).expect("it is on the stage");
        let was_entering = actor.invitation.is_some();
        let outcome = act(actor, &mut self.lines, director);
        if let Some(gateway) = actor.dialled.take() {
            director.note_dialled(now, index, &gateway);
        }
        if was_entering && (actor.invitation.is_none() || outcome.is_err()) {
            let start = self.rate.start_of(self.rate.tick_at(actor.bot_session.heard) + 1);
            self.next_ticks[place] = start + self.rate.period() * (index as u32 % PHASES) / PHASES;
            self.entering -= 1;
        }
        if let Err(unasked) = outcome {
            if let Some(line) = actor.line {
                self.lines.close(line, LOGOUT_CODE);
            }
            self.actors.swap_remove_index(place);
            self.next_ticks.swap_remove(place);
            director.note_gone(now, index, unasked);
        }
    }
}

impl Actor {
    fn hear(
        &mut self,
        now: Time,
        heard: PortEvent,
        lines: &mut BotConnections,
        director: &mut Director,
    ) -> Result<(), Exit> {
        let delivery = match &heard {
            PortEvent::Opened => return Ok(()),
            PortEvent::Closed(why) => return self.note_closed(now, why, lines),
            PortEvent::Stream(bytes) => Delivery::Stream(bytes),
            PortEvent::Datagram(bytes) => Delivery::Datagram(bytes),
        };
        let change = self.bot_session.take(now, delivery).map_err(Disconnection::failed)?;
        if let (SessionChange::Entered, Some(session)) = (change, &self.bot_session.session) {
            director.note_connected(now, self.bot.index, session.me().id);
            self.invitation = None;
        }
        self.show_events(now, director);
        if self.bot_session.session.as_ref().is_some_and(Session::is_ready_to_move) {
            self.try_next(now, lines, Disconnection::failed("there is no other gateway"))
        } else {
            Ok(())
        }
    }

    fn show_events(&mut self, now: Time, director: &mut Director) {
        while let Some(session) = &mut self.bot_session.session
            && let Some(event) = session.poll_event()
        {
            self.bot.observe(now, &event, session, director);
        }
    }

    fn note_closed(
        &mut self,
        now: Time,
        error: &ConnectionError,
        lines: &mut BotConnections,
    ) -> Result<(), Exit> {
        let (reason, detail) = match error {
            ConnectionError::ApplicationClosed(close) => (
                CloseReason::from_code(close.error_code.into()),
                String::from_utf8_lossy(&close.reason),
            ),
            _ => (None, "".into()),
        };
        let why = reason.map_or_else(
            || Disconnection::failed(format!("no connection to the gateway: {error}")),
            |reason| Disconnection::closed(reason, &detail),
        );
        let may_enter_elsewhere =
            matches!(reason, None | Some(CloseReason::Full | CloseReason::Stopping));
        self.line = None;
        match self.bot_session.after_close(reason.unwrap_or(CloseReason::Failed)) {
            AfterClose::Wait => Ok(()),
            AfterClose::GiveUp if self.invitation.is_none() || !may_enter_elsewhere => {
                Err(Some(why))
            }
            AfterClose::Resume | AfterClose::GiveUp => self.try_next(now, lines, why),
        }
    }

    /// Fails with `why` if there is no gateway left to try.
    fn try_next(
        &mut self,
        now: Time,
        lines: &mut BotConnections,
        why: Disconnection,
    ) -> Result<(), Exit> {
        if let Some(line) = self.line.take() {
            lines.close(line, MOVING_CODE);
        }
        let next = match &mut self.invitation {
            Some(it) => (!it.gateways.is_empty())
                .then(|| (it.gateways.remove(0), Hello::with_ticket(it.ticket.clone()))),
            None => self.bot_session.next_try(now),
        };
        let (gateway, hello) = next.ok_or(why)?;
        self.bot_session.note_dialled(now);
        self.dialled = Some(gateway.clone());
        match lines.dial(self.bot.index, &gateway, hello) {
            Ok(line) => self.line = Some(line),
            Err(error) if self.invitation.is_some() => {
                return self.try_next(
                    now,
                    lines,
                    Disconnection::failed(format!("{gateway}: {error}")),
                );
            }
            // Without a connection, the bot is overdue at the next look.
            Err(_) => {}
        }
        Ok(())
    }

    fn tick(
        &mut self,
        now: Time,
        lines: &mut BotConnections,
        director: &mut Director,
    ) -> Result<(), Exit> {
        self.show_events(now, director);
        let Some(session) = &mut self.bot_session.session else { return Ok(()) };
        if !self.bot.tick(now, session, director) {
            return Err(None);
        }
        if let Some(line) = self.line.filter(|_| !session.is_resuming()) {
            lines.send(line, std::mem::take(session.unwritten()), session.poll_datagram());
        }
        Ok(())
    }
}
