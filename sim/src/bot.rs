//! One bot: a script that says where to go, and a checker that watches what comes of it.

use worldmesh_client::{Event, Session};
use worldmesh_shared::input::Input;
use worldmesh_shared::time::Time;

use crate::checker::{Checker, view_errors};
use crate::director::{Director, Phase};
use crate::scenario::{Action, Moment, Part};

/// A bot skips its step while this many are unapplied, so that a stall leaves no lasting delay.
const MAX_AHEAD: usize = 8;

pub struct Bot {
    pub index: usize,
    part: Part,
    checker: Checker,
    has_started: bool,
    has_compared: bool,
}

impl Bot {
    pub fn new(index: usize, part: Part) -> Self {
        Self { index, part, checker: Checker::default(), has_started: false, has_compared: false }
    }

    pub fn observe(&mut self, now: Time, event: Event, session: &Session, director: &mut Director) {
        self.checker.note_event(now, event, session, &director.alibis, &mut director.tally);
    }

    pub fn excuse_absence(&mut self) {
        self.checker.excuse_absence();
    }

    /// Acts once a tick. False when the bot is to log out.
    pub fn tick(&mut self, now: Time, session: &mut Session, director: &mut Director) -> bool {
        let (elapsed, is_idle) = (director.elapsed(now), session.pending_inputs() == 0);
        let is_running = matches!(director.phase(), Phase::Running);
        self.checker.note_time(now, &mut director.tally, is_running);
        director.note_position(
            self.index,
            session.me().position,
            self.has_started && session.me().last_input() > 0,
            is_idle,
        );

        match director.phase() {
            Phase::Joining | Phase::Running
                if self.part.leaves.is_some_and(|leaves| elapsed > leaves) =>
            {
                return !is_idle;
            }
            Phase::Joining | Phase::Running if session.pending_inputs() < MAX_AHEAD => {
                let (position, world) = (session.predicted_position(), session.world());
                let action = match std::mem::replace(&mut self.has_started, true) {
                    false => Action::Teleport(self.part.start),
                    true => (self.part.script)(&Moment {
                        elapsed,
                        position,
                        world,
                        regions: director.regions(),
                    }),
                };
                if let Action::Teleport(_) = action {
                    director.alibis.entry(session.me().id).or_default().teleported =
                        Some(session.me().tick);
                }
                self.perform(now, action, session);
            }
            Phase::Comparing if !self.has_compared => {
                let errors = view_errors(session, director.roster());
                if errors == 0 || director.is_out_of_patience(now) {
                    self.has_compared = true;
                    self.checker.note_end(&mut director.tally);
                    director.note_compared(self.index, errors);
                }
            }
            Phase::Over => return false,
            _ => {}
        }
        true
    }

    fn perform(&mut self, now: Time, action: Action, session: &mut Session) {
        let (input, sent) = match action {
            Action::Rest => return,
            Action::Step(step) => (Input::Step(step), session.step(step)),
            Action::Teleport(to) => (Input::Teleport(to), session.teleport(to)),
        };
        sent.into_iter().for_each(|number| self.checker.note_sent(now, number, input));
    }
}
