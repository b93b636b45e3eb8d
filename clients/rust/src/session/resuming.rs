//! Takes a session over to a new connection. The player keeps their body and their steps, and their view starts
//! afresh.

use worldmesh_protocol::input::Input;
use worldmesh_protocol::{Answer, ClientMessage, Credential, Departure, Refusal, Subject};

use super::Session;
use crate::Event;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ConnectionState {
    Connected,
    /// The gateway is being drained. Nothing new is sent, so that nothing is on its way at the change.
    Moving,
    Resuming,
}

/// As good as a password, and so never shown.
#[derive(Clone)]
pub(super) struct Pass(pub Vec<u8>);

impl std::fmt::Debug for Pass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Pass")
    }
}

impl Session {
    /// Whether the connection is lost, and another is being tried. Nothing can be sent meanwhile.
    pub fn is_resuming(&self) -> bool {
        self.connection == ConnectionState::Resuming
    }

    /// Whether its last change of gateway was asked for by a gateway that was draining.
    pub fn has_moved(&self) -> bool {
        self.has_moved
    }

    /// Whether steps and commands are taken just now. They are not while it moves or resumes.
    pub fn takes_inputs(&self) -> bool {
        self.connection == ConnectionState::Connected
    }

    /// Whether the gateway has asked it to go to another, and it can now do so without loss.
    pub(crate) fn is_ready_to_move(&self) -> bool {
        self.connection == ConnectionState::Moving
            && self.pending.is_empty()
            && self.open_requests.is_empty()
            && self.unanswered_follows == 0
            && self.unwritten.is_empty()
    }

    pub(crate) fn gateways(&self) -> &[String] {
        &self.gateways
    }

    pub(crate) fn credential(&self, resumes: u32) -> Credential {
        Credential::Pass { pass: self.pass.0.clone(), resumes, last_input: self.me.inputs.last }
    }

    /// Gives up the commands and requests that were on their way, since no one can tell how far they got. Steps
    /// are sent again, and the body skips those that it has had.
    pub(crate) fn interrupt(&mut self) {
        self.has_moved = self.is_ready_to_move();
        self.connection = ConnectionState::Resuming;
        self.emit(Event::Interrupted);
        for place in 0..self.pending.len() {
            if let input @ Input::Command(_) = &mut self.pending[place].input {
                *input = Input::Withdrawn;
                let number = self.me.inputs.last.wrapping_add(1 + place as u32);
                self.emit(Event::Refused {
                    subject: Subject::Command(number),
                    why: "the connection was lost, and it may or may not have been applied".into(),
                    code: Refusal::UNKNOWN.into(),
                });
            }
        }
        for request in std::mem::take(&mut self.open_requests) {
            self.emit(Event::answered(request, Answer::Unknown));
        }
        self.unwritten.clear();
    }

    /// Goes on as `fresh`, which has resumed this login and is in the world.
    pub(crate) fn resume(&mut self, mut fresh: Self) {
        for entity in Vec::from_iter(self.entities()) {
            let distance = self.me.position.distance_to(entity.position);
            self.emit(Event::Left { entity, why: Departure::Resumed, distance });
        }
        for record in std::mem::take(&mut self.watched.0).into_keys() {
            self.emit(Event::WatchEnded(record));
        }
        self.emit(Event::Resumed);
        self.events.append(&mut fresh.events);
        let old = std::mem::replace(self, fresh);
        self.events = old.events;
        self.has_moved = old.has_moved;
        self.drawn_lag = old.drawn_lag;
        self.last_step = old.last_step;
        self.pending = old.pending;
        self.predicted = old.predicted;
        self.reconcile(Some(old.me));
        self.has_new_input = !self.pending.is_empty();
        self.followed = old.followed;
        self.follow_again();
        self.rectangles = old.rectangles;
        self.shows_borders = old.shows_borders;
        for (number, rect) in (0..).zip(old.rectangles).filter(|(_, rect)| rect.is_some()) {
            self.unwritten.extend(ClientMessage::Watch(number, rect).encode());
        }
        if old.shows_borders {
            self.unwritten.extend(ClientMessage::ShowBorders(true).encode());
        }
    }
}
