//! Runs one bot: asks it what to do, and has a checker watch what comes of it.

use worldmesh_admin_api::TicketRequest;
use worldmesh_base::time::Time;
use worldmesh_client::{EntityId, Event, Session, Step};

use crate::checker::{Checker, in_walls, view_errors};
use crate::director::{Director, Phase};
use crate::ground::Course;
use crate::scenario::{Action, Moment, Part};

pub struct Runner {
    pub index: usize,
    pub(crate) part: Part,
    checker: Checker,
    course: std::cell::RefCell<Course>,
    has_started: bool,
    has_compared: bool,
    /// It acts whenever this reaches 1, and so only as often as its node ticks.
    turns: f32,
}

impl Runner {
    pub fn new(index: usize, part: Part) -> Self {
        Self {
            index,
            part,
            checker: Checker::default(),
            course: <_>::default(),
            has_started: false,
            has_compared: false,
            turns: 0.0,
        }
    }

    pub fn ticket_request(&self, player: EntityId) -> TicketRequest {
        TicketRequest { without_body: !self.part.has_body, ..TicketRequest::for_bot(player) }
    }

    pub fn observe(
        &mut self,
        now: Time,
        event: &Event,
        session: &Session,
        director: &mut Director,
    ) {
        self.checker.note_event(now, event, session, &mut director.departures, &mut director.tally);
        if let Event::Resumed = event {
            director.note_welcomed(self.index);
        }
        self.part.bot.observe(event, session);
    }

    /// For a new login.
    pub fn start_over(&mut self) {
        self.checker = Checker::default();
    }

    pub fn excuse_absence(&mut self) {
        self.checker.excuse_absence();
    }

    /// Must be called before the session's new inputs leave.
    pub fn note_inputs(&mut self, now: Time, session: &Session, director: &mut Director) {
        self.checker.note_inputs(now, session, &mut director.departures);
    }

    /// Acts once a tick. False when the bot is to log out.
    pub fn tick(&mut self, now: Time, session: &mut Session, director: &mut Director) -> bool {
        let elapsed = director.elapsed(now);
        let is_idle = session.pending_inputs() + session.pending_requests() == 0
            && !session.is_resuming()
            && !session.me().push.holds_steps();
        let is_running = director.phase() == Phase::Running;
        self.checker.note_time(now, &mut director.tally, is_running);
        director.tally.report.in_walls += in_walls(session, &director.ground);
        director.note_body(
            self.index,
            session.me(),
            self.has_started && (session.me().last_input() > 0 || !session.has_body()),
            is_idle,
        );

        self.turns = self.turns.fract() + session.pace();
        match director.phase() {
            Phase::Joining | Phase::Running
                if self.part.leaves.is_some_and(|leaves| elapsed > leaves) =>
            {
                return !is_idle;
            }
            Phase::Joining | Phase::Running if self.turns >= 1.0 && session.takes_inputs() => {
                let position = session.predicted_position();
                let regions = director.regions();
                let action = if std::mem::replace(&mut self.has_started, true) {
                    self.part.bot.act(&mut Moment {
                        elapsed,
                        position,
                        session,
                        regions,
                        ground: &director.ground,
                        course: &self.course,
                    })
                } else {
                    self.part.start.map_or(Action::Step(Step::default()), Action::Teleport)
                };
                // A bot whose backlog is full loses a step, as a player would.
                let _ = match action {
                    Action::Rest => Ok(0),
                    Action::Step(step) => session.step(step),
                    Action::Teleport(to) => session.teleport(to),
                };
            }
            Phase::Comparing if !self.has_compared => {
                let errors =
                    if session.has_body() { view_errors(session, director.roster()) } else { 0 };
                // One that has just jumped may be on its way to another gateway.
                if errors == 0 && session.takes_inputs() || director.is_out_of_patience(now) {
                    self.has_compared = true;
                    self.checker.note_end(now, session.me().id, &mut director.tally);
                    director.tally.stranded +=
                        u64::from(session.is_resuming() || session.pending_inputs() > 0);
                    director.note_compared(self.index, errors);
                }
            }
            Phase::Over => return false,
            _ => {}
        }
        self.note_inputs(now, session, director);
        true
    }
}
