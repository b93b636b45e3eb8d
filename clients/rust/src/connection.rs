//! Enters the world, resumes after a lost connection, and moves away from a draining gateway, all without I/O.

use std::collections::VecDeque;
use std::time::Duration;

use worldmesh_protocol::{CloseReason, Credential, Deframer, Hello, LOGOUT_CODE};

use crate::clock::Clock;
use crate::{Error, ProtocolError, Session};

/// Waits are counted in looks, so that a program which was paused does not blame its gateway.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// A gateway sends a snapshot in every tick, so one that is silent for this long is taken for lost.
const SILENCE: Duration = Duration::from_secs(2);
/// After this long, or after three ticks if that is longer, the client looks whether its gateway has exited.
const SHORT_SILENCE: Duration = Duration::from_millis(200);
/// Between two tries to resume.
const RETRY_DELAY: Duration = Duration::from_millis(200);
/// How long one gateway is given to answer at all, and then to show the body.
const ENTRY_TIMEOUTS: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(25)];
const RESUME_TIMEOUTS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
/// When to give up resuming.
const PATIENCE: Duration = Duration::from_secs(30);
/// Closes a connection without logging out.
const MOVING_CODE: u32 = LOGOUT_CODE + 1;

/// What a [`Connection`] needs of its transport.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    /// Connect to that `HOST:PORT`, and open the stream.
    Dial(String),
    /// Close the connection with that code, and pass on nothing more from it.
    Close(u32),
    /// The gateway at that `HOST:PORT` has been silent for a moment. Open a TCP connection to it and close that again, and call
    /// [`Connection::handle_refusal`] if it is refused. A transport that runs on TCP needs to do nothing.
    Probe(String),
}

/// One login, over as many gateways as it takes. It has no socket and no clock: each `now` is the time since any
/// fixed moment.
///
/// After each call, carry out every [`Self::poll_action`], and send what [`Self::unwritten`] and
/// [`Self::poll_datagram`] give. Call [`Self::handle_timeout`] at [`Self::poll_timeout`]. The login is over when
/// [`Self::error`] gives one.
pub struct Connection {
    /// Present from the first time that the player is in the world.
    session: Option<Session>,
    stage: Stage,
    wants_input_log: bool,
    /// The try that is under way, until it has shown the body.
    attempt: Option<Attempt>,
    /// That of the last try that has.
    gateway: String,
    actions: VecDeque<Action>,
    clock: Clock,
    next_look: Duration,
    /// Since the last sign of progress.
    quiet_looks: u32,
    /// In this login.
    resumes: u32,
}

enum Stage {
    /// With the gateways that have yet to be tried.
    Entering {
        ticket: String,
        gateways: VecDeque<String>,
    },
    Playing,
    /// `last_error` is reported if no gateway takes the player.
    Resuming {
        tries: usize,
        deadline: Duration,
        last_error: Error,
    },
    Ended(Error),
}

struct Attempt {
    gateway: String,
    is_open: bool,
    hello: Vec<u8>,
    greeting: Deframer,
    /// Present once the gateway's welcome has come.
    session: Option<Session>,
}

/// It leaves out the ticket and the pass, which are as good as passwords.
impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Connection").field("session", &self.session).finish_non_exhaustive()
    }
}

impl Connection {
    /// Begins to enter with an invitation's ticket, by the first of its gateways that answers and has room.
    pub fn new(now: Duration, ticket: &str, gateways: &[String]) -> Self {
        Self::begin(now, ticket, gateways, false)
    }

    /// The same, and [`crate::Me::inputs`] has the count and the hash of the applied inputs, at 8 bytes a snapshot.
    pub fn with_input_log(now: Duration, ticket: &str, gateways: &[String]) -> Self {
        Self::begin(now, ticket, gateways, true)
    }

    fn begin(now: Duration, ticket: &str, gateways: &[String], wants_input_log: bool) -> Self {
        let mut connection = Self {
            session: None,
            stage: Stage::Entering { ticket: ticket.into(), gateways: gateways.to_vec().into() },
            wants_input_log,
            attempt: None,
            gateway: String::new(),
            actions: VecDeque::new(),
            clock: Clock::default(),
            next_look: now + LOOK_INTERVAL,
            quiet_looks: 0,
            resumes: 0,
        };
        connection.try_next(now, Error::Network("the invitation names no gateway".into()));
        connection
    }

    /// What the client knows, once the player has been in the world.
    pub fn session(&self) -> Option<&Session> {
        self.session.as_ref()
    }

    /// For giving inputs and taking events.
    pub fn session_mut(&mut self) -> Option<&mut Session> {
        self.session.as_mut()
    }

    /// Why the login is over, if it is.
    pub fn error(&self) -> Option<&Error> {
        if let Stage::Ended(error) = &self.stage { Some(error) } else { None }
    }

    /// The tick that the cluster is at, with its fraction. It is known one round trip after entering.
    pub fn cluster_tick(&self, now: Duration) -> Option<f64> {
        let ticks_per_second = self.session()?.world().tick.as_secs_f64().recip().round();
        Some(self.clock.cluster_time(now)?.as_secs_f64() * ticks_per_second)
    }

    /// The quickest of the last few round trips to the gateway.
    pub fn round_trip(&self) -> Option<Duration> {
        self.clock.round_trip()
    }

    /// The next thing that the transport must do.
    pub fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// What waits for the stream, if there is a connection. The caller removes what it has written.
    pub fn unwritten(&mut self) -> Option<&mut Vec<u8>> {
        match (&mut self.attempt, &self.stage) {
            (Some(attempt), _) => Some(&mut attempt.hello),
            (None, Stage::Playing) => self.session.as_mut().map(Session::unwritten),
            (None, _) => None,
        }
    }

    /// The next datagram to send.
    pub fn poll_datagram(&mut self, now: Duration) -> Option<Vec<u8>> {
        let mut controls = self.connected_session()?.poll_controls()?;
        // Those of the session that is being resumed have the same numbers, and go first.
        if self.attempt.is_some() {
            controls.inputs.clear();
        }
        controls.ping = self.clock.poll_ping(now);
        Some(controls.encode())
    }

    /// When [`Self::handle_timeout`] is next due.
    pub fn poll_timeout(&self) -> Duration {
        self.next_look
    }

    /// The transport's handshake has ended well.
    pub fn handle_open(&mut self) {
        if let Some(attempt) = self.attempt.as_mut().filter(|attempt| !attempt.is_open) {
            attempt.is_open = true;
            self.quiet_looks = 0;
        }
    }

    /// Takes the next bytes that the stream has brought.
    pub fn handle_stream(&mut self, now: Duration, bytes: &[u8]) {
        self.handle_open();
        if let Some(Attempt { greeting, session: session @ None, .. }) = &mut self.attempt {
            greeting.push(bytes);
            match Session::start(greeting) {
                Ok(started) => *session = started,
                Err(error) => self.fail(error),
            }
        } else {
            self.receive(now, |session| session.handle_stream(bytes));
        }
    }

    /// Takes one datagram.
    pub fn handle_datagram(&mut self, now: Duration, bytes: &[u8]) {
        self.receive(now, |session| session.handle_datagram(bytes));
    }

    /// The gateway has closed the connection with that code and detail.
    pub fn handle_close(&mut self, now: Duration, code: u64, detail: &str) {
        let detail = detail.into();
        let error = match CloseReason::from_code(code) {
            Some(reason) => Error::Closed { reason, detail },
            None if code == u64::from(LOGOUT_CODE) => Error::Network("the gateway has gone".into()),
            None => Error::UnknownClose { code, detail },
        };
        self.handle_end(now, error);
    }

    /// The connection could not be made, or has ended without a code.
    pub fn handle_loss(&mut self, now: Duration, cause: &str) {
        self.give_up_on_gateway(now, Error::Network(cause.into()));
    }

    /// The probe of that gateway has been refused.
    pub fn handle_refusal(&mut self, now: Duration, gateway: &str) {
        if self.awaited_gateway() == Some(gateway) && self.quiet_looks > 1 {
            self.give_up_on_gateway(now, Error::Network("the gateway has exited".into()));
        }
    }

    /// Looks whether the gateway is overdue.
    pub fn handle_timeout(&mut self, now: Duration) {
        if now < self.next_look {
            return;
        }
        self.next_look = now + LOOK_INTERVAL;
        self.quiet_looks += 1;
        let waited = LOOK_INTERVAL * (self.quiet_looks - 1);
        if let (Some(gateway), Some(session)) = (self.awaited_gateway(), &self.session) {
            let patience = SHORT_SILENCE.max(3 * session.world().tick);
            if (patience..patience + LOOK_INTERVAL).contains(&waited) {
                self.actions.push_back(Action::Probe(gateway.into()));
            }
        }
        let timeouts = match &self.stage {
            Stage::Ended(_) => return,
            Stage::Resuming { last_error, .. } if self.attempt.is_none() => {
                if waited + LOOK_INTERVAL >= RETRY_DELAY {
                    self.try_next(now, last_error.clone());
                }
                return;
            }
            Stage::Entering { .. } => ENTRY_TIMEOUTS,
            Stage::Resuming { .. } | Stage::Playing => RESUME_TIMEOUTS,
        };
        let cause = match &self.attempt {
            None if waited >= SILENCE => "the gateway has fallen silent".into(),
            Some(Attempt { is_open: false, gateway, .. }) if waited >= timeouts[0] => {
                format!("{gateway} did not answer")
            }
            Some(Attempt { is_open: true, gateway, .. }) if waited >= timeouts[1] => {
                format!("{gateway} showed no body")
            }
            _ => return,
        };
        self.give_up_on_gateway(now, Error::Network(cause));
    }

    /// Ends the login.
    pub fn log_out(&mut self) {
        self.close(LOGOUT_CODE);
        self.end(Error::LoggedOut);
    }

    /// The one that has answered, and now owes the player snapshots.
    fn awaited_gateway(&self) -> Option<&str> {
        match (&self.stage, &self.attempt) {
            (Stage::Playing, _) => Some(&self.gateway),
            (Stage::Resuming { .. }, Some(Attempt { is_open: true, gateway, .. })) => Some(gateway),
            _ => None,
        }
    }

    /// The session that the present connection speaks for: that of the try under way, or else the player's.
    fn connected_session(&mut self) -> Option<&mut Session> {
        match (&mut self.attempt, &self.stage) {
            (Some(attempt), _) => attempt.session.as_mut(),
            (None, Stage::Playing) => self.session.as_mut(),
            (None, _) => None,
        }
    }

    fn receive(
        &mut self,
        now: Duration,
        handle: impl FnOnce(&mut Session) -> Result<(), ProtocolError>,
    ) {
        let Some(session) = self.connected_session() else { return };
        if let Err(error) = handle(session) {
            return self.fail(error);
        }
        let is_in_world = session.is_in_world();
        if let Some(pong) = session.take_pong() {
            self.clock.handle_pong(now, pong);
        }
        if !is_in_world {
            return;
        }
        self.quiet_looks = 0;
        if let Some(Attempt { session: Some(fresh), gateway, .. }) = self.attempt.take() {
            self.gateway = gateway;
            self.stage = Stage::Playing;
            match &mut self.session {
                Some(session) => session.resume(fresh),
                None => self.session = Some(fresh),
            }
        }
        if self.session.as_ref().is_some_and(Session::is_ready_to_move) {
            self.give_up_on_gateway(now, Error::Network("the gateway is being drained".into()));
        }
    }

    fn give_up_on_gateway(&mut self, now: Duration, error: Error) {
        self.close(MOVING_CODE);
        self.handle_end(now, error);
    }

    /// The transport has no connection any more.
    fn handle_end(&mut self, now: Duration, error: Error) {
        use CloseReason::{Failed, Full, Stopping, TooSlow, Unavailable};
        self.attempt = None;
        let is_among = |reasons: &[CloseReason]| match &error {
            Error::Closed { reason, .. } => reasons.contains(reason),
            error => matches!(error, Error::Network(_)),
        };
        match (&mut self.stage, &mut self.session) {
            (Stage::Entering { .. }, _) if is_among(&[Full, Stopping]) => self.try_next(now, error),
            (Stage::Playing, Some(session)) if is_among(&[Failed]) => {
                session.interrupt();
                self.clock = Clock::default();
                let deadline = now + PATIENCE;
                self.stage = Stage::Resuming { tries: 0, deadline, last_error: error.clone() };
                self.try_next(now, error);
            }
            // The next try waits for a later look.
            (Stage::Resuming { last_error, .. }, _)
                if is_among(&[Full, Stopping, Unavailable, Failed, TooSlow]) =>
            {
                *last_error = error
            }
            _ => self.end(error),
        }
    }

    /// Ends with `error` if there is no gateway left to try.
    fn try_next(&mut self, now: Duration, error: Error) {
        let next = match (&mut self.stage, &self.session) {
            (Stage::Entering { ticket, gateways }, _) => {
                gateways.pop_front().map(|gateway| (gateway, Credential::Ticket(ticket.clone())))
            }
            (Stage::Resuming { tries, deadline, .. }, Some(session)) if now < *deadline => {
                let gateway = session.gateways().iter().cycle().nth(*tries).cloned();
                *tries += 1;
                self.resumes += 1;
                gateway.map(|gateway| (gateway, session.credential(self.resumes)))
            }
            _ => None,
        };
        let Some((gateway, credential)) = next else { return self.end(error) };
        let hello = Hello { wants_input_log: self.wants_input_log, ..Hello::new(credential) };
        self.actions.push_back(Action::Dial(gateway.clone()));
        self.quiet_looks = 0;
        self.attempt = Some(Attempt {
            gateway,
            is_open: false,
            hello: hello.encode(),
            greeting: Deframer::default(),
            session: None,
        });
    }

    fn fail(&mut self, error: ProtocolError) {
        self.close(LOGOUT_CODE);
        self.end(error.into());
    }

    fn close(&mut self, code: u32) {
        if self.attempt.is_some() || matches!(self.stage, Stage::Playing) {
            self.actions.push_back(Action::Close(code));
        }
    }

    /// The first error stands.
    fn end(&mut self, error: Error) {
        self.attempt = None;
        if self.error().is_none() {
            self.stage = Stage::Ended(error);
        }
    }
}
