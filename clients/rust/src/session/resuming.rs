//! Takes a session over to a new connection. The player keeps their body, and their view starts afresh.

use std::time::Duration;

use worldmesh_protocol::input::Input;
use worldmesh_protocol::{
    CloseReason, Credential, Departure, Hello, RequestError, Subject, VERSION, Welcome,
};

use super::Session;
use super::prediction::Prediction;
use crate::Event;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ConnectionState {
    Connected,
    /// The gateway is being drained. Nothing new is sent, so that nothing is on its way at the change.
    Moving,
    Resuming,
}

/// The tries to resume one login.
#[derive(Clone)]
pub struct Resumption {
    pass: Vec<u8>,
    pub(super) gateways: Vec<String>,
    resumes: u32,
    last_input: u32,
    /// Since the connection was lost.
    tries: usize,
}

/// It leaves out the pass, which is as good as a password.
impl std::fmt::Debug for Resumption {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Resumption").field("gateways", &self.gateways).finish_non_exhaustive()
    }
}

impl Resumption {
    /// A gateway sends a snapshot in every tick, so one that is silent for this long is taken for lost.
    pub const SILENCE: Duration = Duration::from_secs(2);
    /// How long one gateway is given to answer at all.
    pub const DIAL_TIMEOUT: Duration = Duration::from_secs(1);
    /// How long one gateway is given to show the body.
    pub const TRY_TIMEOUT: Duration = Duration::from_secs(4);
    /// The wait between two tries.
    pub const PAUSE: Duration = Duration::from_millis(200);
    /// When to give up.
    pub const PATIENCE: Duration = Duration::from_secs(30);

    pub(super) fn new(welcome: &Welcome) -> Self {
        let pass = welcome.pass.clone();
        let gateways = welcome.gateways.clone();
        Self { pass, gateways, resumes: 0, last_input: 0, tries: 0 }
    }

    /// Whether another try could fare better than one that was closed for that reason.
    pub fn is_worth_retrying(reason: CloseReason) -> bool {
        use CloseReason::*;
        matches!(reason, Full | Stopping | Unavailable | Failed | TooSlow)
    }

    /// The gateway to dial next, and what to say to it. `None` if it knows of no gateway.
    pub fn next_try(&mut self) -> Option<(String, Hello)> {
        let gateway = self.gateways[self.tries.checked_rem(self.gateways.len())?].clone();
        self.tries += 1;
        self.resumes += 1;
        let Self { ref pass, resumes, last_input, .. } = *self;
        let credential = Credential::Pass { pass: pass.clone(), resumes, last_input };
        Some((gateway, Hello { version: VERSION, credential }))
    }
}

impl Session {
    /// Whether the connection is lost, and another is being tried. Nothing can be sent meanwhile.
    pub fn is_resuming(&self) -> bool {
        self.standing == ConnectionState::Resuming
    }

    /// Whether the gateway has asked it to go to another, and it can now do so without loss.
    pub fn is_ready_to_move(&self) -> bool {
        self.standing == ConnectionState::Moving
            && self.pending.is_empty()
            && self.open_requests.is_empty()
            && self.unwritten.is_empty()
    }

    /// Whether its last change of gateway was asked for, and lost nothing.
    pub fn has_moved(&self) -> bool {
        self.has_moved
    }

    /// Whether steps and commands are taken just now. They are not while it moves or resumes.
    pub fn takes_inputs(&self) -> bool {
        self.standing == ConnectionState::Connected
    }

    /// Gives up all that was on its way, since no one can tell how far it got.
    pub fn interrupt(&mut self) -> Resumption {
        self.has_moved = self.is_ready_to_move();
        self.standing = ConnectionState::Resuming;
        self.emit(Event::Interrupted);
        for input in std::mem::take(&mut self.pending) {
            self.me.inputs.last += 1;
            if let Input::Command(_) = input {
                let why = "the connection was lost, and it may or may not have been applied".into();
                self.emit(Event::Refused { subject: Subject::Command(self.me.inputs.last), why });
            }
        }
        for request in std::mem::take(&mut self.open_requests) {
            self.emit(Event::Answered { request, outcome: Err(RequestError::Unknown) });
        }
        self.unwritten.clear();
        self.predicted = Prediction::at(&self.me);
        Resumption { last_input: self.me.inputs.last, tries: 0, ..self.resumption.clone() }
    }

    /// Goes on as `fresh`, which a try of `resumption` has started and which is in the world.
    pub fn resume(&mut self, resumption: &Resumption, mut fresh: Self) {
        for entity in Vec::from_iter(self.entities()) {
            let distance = self.me.position.distance_to(entity.position);
            self.emit(Event::Left { entity, why: Departure::Resumed, distance });
        }
        self.emit(Event::Resumed);
        self.events.append(&mut fresh.events);
        fresh.events = std::mem::take(&mut self.events);
        fresh.resumption.resumes = resumption.resumes;
        let old = std::mem::replace(self, fresh);
        self.has_moved = old.has_moved;
        for (number, rect) in (0..).zip(old.rectangles).filter(|(_, rect)| rect.is_some()) {
            let _ = self.watch(number, rect);
        }
        if old.shows_borders {
            let _ = self.show_borders(true);
        }
    }
}
