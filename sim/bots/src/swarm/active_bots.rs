//! The bots that have a ticket or are in the world, all run by one loop.

use std::time::Duration;

use worldmesh_base::table::Table;
use worldmesh_base::time::{TickRate, Time};
use worldmesh_client::{Action, Connection, Invitation};
use worldmesh_net::{Clock, LinkEnd, LinkEvent};

use super::connections::{BotConnections, ConnectionId, Transport};
use crate::director::{Director, Disconnection};
use crate::runner::Runner;

/// Bots tick at this many phases, spread over the tick as real clients are.
const PHASES: u32 = 7;
/// How often the bots' timeouts are looked at.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

struct Actor {
    bot: Runner,
    connection: Connection,
    link: Option<ConnectionId>,
    has_entered: bool,
}

pub struct ActiveBots {
    rate: TickRate,
    actors: Table<usize, Box<Actor>>,
    /// Small, since each turn looks at them all. In the order of `actors`.
    next_ticks: Vec<Time>,
    links: BotConnections,
    entering: usize,
    next_look: Time,
}

impl ActiveBots {
    pub fn new(rate: TickRate, transport: Transport) -> Self {
        let (actors, next_ticks, entering, next_look) = Default::default();
        let links = BotConnections::new(transport);
        Self { rate, actors, next_ticks, links, entering, next_look }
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
        if let Err(error) = self.links.trust(&invitation) {
            return director.note_gone(now, index, Some(Disconnection::failed(error)));
        }
        let connection =
            Connection::with_input_log(now - Time(0), &invitation.ticket, &invitation.gateways);
        self.actors.insert(index, Actor { bot, connection, link: None, has_entered: false }.into());
        self.next_ticks.push(Time::NEVER);
        self.entering += 1;
        self.settle(now, index, director);
    }

    pub fn next_tick(&self) -> Time {
        self.next_ticks.iter().copied().min().unwrap_or(Time::NEVER)
    }

    pub fn turn(&mut self, clock: Clock, director: &mut Director) {
        // A crowd's snapshots take a good part of a tick to read. A real client's step waits for no one else's.
        for group in 0..self.links.groups() {
            self.tick_due(clock, director);
            self.hear(group, true, clock, director);
        }
        let now = clock.now();
        for (index, gateway) in self.links.poll_refusals() {
            if let Some(actor) = self.actors.get_mut(&index) {
                actor.connection.handle_refusal(now - Time(0), &gateway);
                self.settle(now, index, director);
            }
        }
        if now >= self.next_look {
            self.next_look = now + LOOK_INTERVAL;
            self.links.forget_addresses();
            let actors = self.actors.iter();
            let due = actors.filter(|(_, actor)| actor.connection.poll_timeout() <= now - Time(0));
            for index in Vec::from_iter(due.map(|(&index, _)| index)) {
                self.actors[&index].connection.handle_timeout(now - Time(0));
                self.settle(now, index, director);
            }
        }
        self.flush(clock, director);
    }

    fn tick_due(&mut self, clock: Clock, director: &mut Director) {
        let now = clock.now();
        let period = self.rate.period();
        let due =
            self.next_ticks.iter_mut().zip(self.actors.keys()).filter(|(next, _)| **next <= now);
        let due = Vec::from_iter(due.map(|(next, &index)| {
            *next = *next + period * (1 + (now - *next).div_duration_f32(period) as u32);
            index
        }));
        for &index in &due {
            self.actors[&index].tick(now, &mut self.links, director);
            self.settle(now, index, director);
        }
        if !due.is_empty() {
            self.flush(clock, director);
        }
    }

    fn flush(&mut self, clock: Clock, director: &mut Director) {
        for group in 0..self.links.groups() {
            self.hear(group, false, clock, director);
        }
    }

    fn hear(&mut self, group: usize, reads: bool, clock: Clock, director: &mut Director) {
        let news = self.links.turn(group, reads);
        let now = clock.now();
        for (link, event) in news {
            if let Some(index) = self.links.owner(link, matches!(event, LinkEvent::Closed(_))) {
                self.actors[&index].hear(now - Time(0), event);
                self.settle(now, index, director);
            }
        }
    }

    /// Follows up whatever has just happened to a bot's connection.
    fn settle(&mut self, now: Time, index: usize, director: &mut Director) {
        let (place, _, actor) = self.actors.get_full_mut(&index).expect("it is on the stage");
        actor.carry_out_actions(now, &mut self.links, director);
        if let (false, Some(session)) = (actor.has_entered, actor.connection.session()) {
            director.note_connected(now, index, session.me().id);
            actor.has_entered = true;
            self.entering -= 1;
            let start = self.rate.start_of(self.rate.tick_at(now) + 1);
            self.next_ticks[place] = start + self.rate.period() * (index as u32 % PHASES) / PHASES;
        }
        while let Some(session) = actor.connection.session_mut()
            && let Some(event) = session.poll_event()
        {
            actor.bot.observe(now, &event, session, director);
        }
        if let Some(error) = actor.connection.error() {
            let has_left = *error == worldmesh_client::Error::LoggedOut;
            director.note_gone(now, index, (!has_left).then(|| error.into()));
            self.entering -= usize::from(!actor.has_entered);
            self.actors.swap_remove_index(place);
            self.next_ticks.swap_remove(place);
        }
    }
}

impl Actor {
    fn hear(&mut self, now: Duration, event: LinkEvent) {
        match event {
            LinkEvent::Opened => self.connection.handle_open(),
            LinkEvent::Stream(bytes) => self.connection.handle_stream(now, &bytes),
            LinkEvent::Datagram(bytes) => self.connection.handle_datagram(now, &bytes),
            LinkEvent::Closed(LinkEnd::Code { code, detail }) => {
                self.connection.handle_close(now, code, &detail)
            }
            LinkEvent::Closed(LinkEnd::Lost(cause)) => self.connection.handle_loss(now, &cause),
            LinkEvent::Closed(LinkEnd::Violation) => {
                self.connection.handle_loss(now, "the gateway has broken the transport's rules")
            }
        }
    }

    fn carry_out_actions(
        &mut self,
        now: Time,
        links: &mut BotConnections,
        director: &mut Director,
    ) {
        while let Some(action) = self.connection.poll_action() {
            match (action, self.link.take()) {
                (Action::Close(code), Some(link)) => links.close(link, code),
                (Action::Close(_), None) => {}
                (Action::Probe(gateway), link) => {
                    self.link = link;
                    links.probe(self.bot.index, gateway);
                }
                (Action::Dial(gateway), _) => {
                    director.note_dialled(now, self.bot.index, &gateway);
                    match links.dial(self.bot.index, &gateway) {
                        Ok(link) => self.link = Some(link),
                        Err(error) => self
                            .connection
                            .handle_loss(now - Time(0), &format!("{gateway}: {error}")),
                    }
                    self.send(links, None);
                }
            }
        }
    }

    fn tick(&mut self, now: Time, links: &mut BotConnections, director: &mut Director) {
        let Some(session) = self.connection.session_mut() else { return };
        if !self.bot.tick(now, session, director) {
            return self.connection.log_out();
        }
        let datagram = self.connection.poll_datagram(now - Time(0));
        self.send(links, datagram);
    }

    fn send(&mut self, links: &mut BotConnections, datagram: Option<Vec<u8>>) {
        if let (Some(link), Some(unwritten)) = (self.link, self.connection.unwritten()) {
            links.send(link, std::mem::take(unwritten), datagram);
        }
    }
}
