//! A bot's session across its connections, without I/O. Bots on real sockets and on the virtual clock enter
//! and resume by the same rules.

use std::time::Duration;

use worldmesh_base::time::Time;
use worldmesh_client::{CloseReason, ProtocolError, Resumption, Session};
use worldmesh_protocol::{Deframer, Hello};

/// How often [`BotSession::is_overdue`] is to be asked.
pub const LOOK_INTERVAL: Duration = Duration::from_millis(200);
/// Longer than a gateway lets a login take.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(25);

#[derive(Default)]
pub struct BotSession {
    greeting: Deframer,
    /// That of a connection whose body has yet to be shown.
    newcomer: Option<Session>,
    pub session: Option<Session>,
    /// With when it gives up.
    resumption: Option<(Resumption, Time)>,
    /// When the connection was made, or last brought something for the session.
    pub heard: Time,
}

#[derive(Clone, Copy)]
pub enum Delivery<'a> {
    Stream(&'a [u8]),
    Datagram(&'a [u8]),
}

/// What a delivery has brought about.
#[derive(PartialEq, Eq)]
pub enum SessionChange {
    /// The body has yet to be shown on this connection.
    Nothing,
    Entered,
    /// The session may have events.
    News,
}

/// What to do about a connection that a gateway has closed.
pub enum AfterClose {
    /// It is overdue at the next look.
    Wait,
    Resume,
    GiveUp,
}

/// Why a bot is out, though it has not left by itself.
pub struct Disconnection {
    /// Absent unless a gateway has closed the connection.
    pub reason: Option<CloseReason>,
    pub text: String,
}

impl Disconnection {
    pub fn closed(reason: CloseReason, detail: &str) -> Self {
        Self { reason: Some(reason), text: format!("{reason}: {detail}") }
    }

    pub fn failed(cause: impl ToString) -> Self {
        Self { reason: None, text: cause.to_string() }
    }
}

impl BotSession {
    pub fn note_dialled(&mut self, now: Time) {
        self.greeting = Deframer::default();
        self.newcomer = None;
        self.heard = now;
    }

    pub fn is_resuming(&self) -> bool {
        self.resumption.is_some()
    }

    pub fn take(
        &mut self,
        now: Time,
        delivery: Delivery<'_>,
    ) -> Result<SessionChange, ProtocolError> {
        let is_new = self.session.as_ref().is_none_or(Session::is_resuming);
        match (delivery, if is_new { &mut self.newcomer } else { &mut self.session }) {
            (Delivery::Datagram(_), None) => {}
            (Delivery::Datagram(bytes), Some(session)) => session.handle_datagram(bytes)?,
            (Delivery::Stream(bytes), Some(session)) => session.handle_stream(bytes)?,
            (Delivery::Stream(bytes), session) => {
                self.greeting.push(bytes);
                *session = Session::start(&mut self.greeting)?;
            }
        }
        let change = match (self.newcomer.take_if(|fresh| fresh.is_in_world()), &mut self.session) {
            (None, _) if is_new => return Ok(SessionChange::Nothing),
            (None, _) => SessionChange::News,
            (Some(fresh), Some(session)) => {
                session.resume(&self.resumption.take().expect("it was interrupted").0, fresh);
                SessionChange::News
            }
            (fresh, session) => {
                *session = fresh;
                SessionChange::Entered
            }
        };
        self.heard = now;
        Ok(change)
    }

    pub fn after_close(&self, reason: CloseReason) -> AfterClose {
        match self.resumption {
            Some(_) if Resumption::is_worth_retrying(reason) => AfterClose::Wait,
            None if reason == CloseReason::Failed && self.session.is_some() => AfterClose::Resume,
            _ => AfterClose::GiveUp,
        }
    }

    pub fn is_overdue(&self, now: Time, has_connection: bool) -> bool {
        let patience = match (&self.session, &self.resumption) {
            (None, _) => LOGIN_TIMEOUT,
            (_, None) => Resumption::SILENCE,
            _ if !has_connection => Duration::ZERO,
            _ if self.newcomer.is_none() => Resumption::DIAL_TIMEOUT,
            _ => Resumption::TRY_TIMEOUT,
        };
        now - self.heard >= patience
    }

    /// Gives up the connection, and says where to try next. `None` if the login is over.
    pub fn next_try(&mut self, now: Time) -> Option<(String, Hello)> {
        let session = self.session.as_mut()?;
        let begin = || (session.interrupt(), now + Resumption::PATIENCE);
        let (resumption, deadline) = self.resumption.get_or_insert_with(begin);
        resumption.next_try().filter(|_| now < *deadline)
    }
}
