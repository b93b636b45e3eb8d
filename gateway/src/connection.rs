//! One connection: its greeting, and the limits on what it may send. A client that breaks them loses
//! its own connection, and costs no one else anything.

use std::time::Duration;

use worldmesh_base::time::{TickRate, Time};
use worldmesh_cluster::pass::{Pass, PassKey};
use worldmesh_cluster::ticket::{Ticket, TicketError, TicketVerifier};
use worldmesh_protocol::{
    ClientMessage, CloseReason, Controls, Credential, Deframer, DeframerInternals, Hello,
    MAX_DATAGRAM_BYTES, Ping, WireError,
};

use crate::evacuation;
use crate::player::Player;

const HELLO_TIMEOUT: Duration = Duration::from_secs(5);
/// From a good ticket to the body's first tick.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(20);
/// Datagrams and stream messages together.
const MESSAGES_PER_TICK: f32 = 8.0;
/// A client may save up this many messages, for a burst after a stall. Then it is throttled, and
/// its datagrams are dropped.
const BURST_MESSAGES: f32 = 256.0;
/// A throttled client that runs up this many more is closed.
const FLOOD_MESSAGES: f32 = 1024.0;

/// Inputs are numbered from below this, which leaves years before their numbers run out.
const MAX_FIRST_INPUT: u32 = 1 << 31;

/// Why a connection is to be closed.
#[derive(Debug)]
pub struct Closure {
    pub reason: CloseReason,
    pub detail: String,
}

impl Closure {
    pub fn new(reason: CloseReason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into() }
    }
}

impl From<WireError> for Closure {
    fn from(error: WireError) -> Self {
        match error {
            WireError::Oversized { .. } => Self::new(CloseReason::Oversized, error.to_string()),
            WireError::OldClient(_) | WireError::NewClient(_) => {
                Self::new(CloseReason::WrongVersion, error.to_string())
            }
            _ => Self::new(CloseReason::Malformed, error.to_string()),
        }
    }
}

/// A message on the stream.
pub enum StreamMessage {
    Ticket(Ticket),
    Pass {
        pass: Pass,
        resumes: u32,
        last_input: u32,
    },
    Request(ClientMessage),
    /// A newer client's, which is skipped.
    Unknown,
}

/// What a client's greeting has settled.
#[derive(Default, Clone, Copy)]
pub struct Terms {
    pub version: u16,
    pub has_input_log: bool,
}

pub struct Connection {
    /// Present once a ticket has been accepted.
    pub player: Option<Player>,
    pub terms: Terms,
    may_see_borders: bool,
    opened: Time,
    stream: Deframer,
    allowance: f32,
    allowance_at: Time,
}

impl Connection {
    pub fn new(now: Time, may_see_borders: bool) -> Self {
        Self {
            player: None,
            terms: Terms::default(),
            may_see_borders,
            opened: now,
            stream: Deframer::default(),
            allowance: BURST_MESSAGES,
            allowance_at: now,
        }
    }

    pub fn push_stream(&mut self, bytes: &[u8]) {
        self.stream.push(bytes);
    }

    /// The next whole message. A ticket must be given a player before the one after it is read.
    pub fn read_stream(
        &mut self,
        now: Time,
        (tickets, passes): (&TicketVerifier, &PassKey),
        rate: TickRate,
    ) -> Result<Option<StreamMessage>, Closure> {
        let Some(message) = self.stream.pop_request()? else { return Ok(None) };
        self.charge(now, rate)?;
        if self.player.is_some() {
            return Ok(Some(match ClientMessage::decode(&message)? {
                Some(ClientMessage::ShowBorders(shows)) => StreamMessage::Request(
                    ClientMessage::ShowBorders(shows && self.may_see_borders),
                ),
                Some(request) => StreamMessage::Request(request),
                None => StreamMessage::Unknown,
            }));
        }
        let hello = Hello::decode(&message)?;
        self.terms =
            Terms { version: hello.common_version(), has_input_log: hello.wants_input_log };
        let heard = match hello.credential {
            Credential::Ticket(ticket) => tickets.verify(&ticket, now).map(StreamMessage::Ticket),
            Credential::Pass { last_input: MAX_FIRST_INPUT.., .. } => {
                return Err(WireError::Invalid("number of the last input").into());
            }
            Credential::Pass { pass, resumes, last_input } => {
                let pass = passes.verify(&pass).ok_or(TicketError::Forged);
                pass.map(|pass| StreamMessage::Pass { pass, resumes, last_input })
            }
        };
        heard.map(Some).map_err(|error| Closure::new(CloseReason::BadTicket, error.to_string()))
    }

    fn charge(&mut self, now: Time, rate: TickRate) -> Result<(), Closure> {
        let ticks =
            (now - std::mem::replace(&mut self.allowance_at, now)).div_duration_f32(rate.period());
        self.allowance = (self.allowance + ticks * MESSAGES_PER_TICK).min(BURST_MESSAGES) - 1.0;
        if self.allowance < -FLOOD_MESSAGES {
            Err(Closure::new(
                CloseReason::TooFrequent,
                format!("the limit is {MESSAGES_PER_TICK} a tick"),
            ))
        } else {
            Ok(())
        }
    }

    /// Returns a ping that is to be answered.
    pub fn read_datagram(
        &mut self,
        now: Time,
        bytes: &[u8],
        rate: TickRate,
    ) -> Result<Option<Ping>, Closure> {
        self.charge(now, rate)?;
        if bytes.len() > MAX_DATAGRAM_BYTES {
            return Err(
                WireError::Oversized { bytes: bytes.len(), limit: MAX_DATAGRAM_BYTES }.into()
            );
        }
        let Some(player) = self.player.as_mut().filter(|_| self.allowance >= 0.0) else {
            return Ok(None);
        };
        let controls = Controls::decode(bytes)?;
        let ping = controls.ping;
        player.note_controls(controls)?;
        Ok(ping)
    }

    pub fn check_deadline(&self, now: Time) -> Result<(), Closure> {
        match &self.player {
            None if now - self.opened > HELLO_TIMEOUT => {
                Err(Closure::new(CloseReason::TooSlow, "no hello came"))
            }
            Some(player @ Player { body: None, .. })
                if !player.plays_without_body() && now - self.opened > LOGIN_TIMEOUT =>
            {
                Err(Closure::new(CloseReason::Unavailable, "no node took the body"))
            }
            Some(Player { asked_to_move: Some(asked), .. })
                if now - *asked > evacuation::PATIENCE =>
            {
                Err(Closure::new(CloseReason::Failed, "it is being drained"))
            }
            _ => Ok(()),
        }
    }
}
