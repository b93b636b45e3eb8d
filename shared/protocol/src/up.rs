//! A client's greeting, and its datagram.

use bytes::{Buf, BufMut};
use worldmesh_base::time::Tick;

use crate::fields::Payload;
use crate::input::{Input, MAX_PENDING_INPUTS, Step};
use crate::{
    VERSION, WireError, expect_end, expect_tag, framed, get_bytes, get_point, get_text, get_tick,
    put_bytes, put_point, put_text, put_tick,
};

const HELLO: u8 = 1;
/// The tags between are those of what a client asks.
const RESUME: u8 = 16;
const CONTROLS: u8 = 1;
const STEP: u8 = 0;
const TELEPORT: u8 = 1;
const COMMAND: u8 = 2;

/// The first message on the stream.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hello {
    pub version: u16,
    pub credential: Credential,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Credential {
    Ticket(String),
    /// Resumes the login whose welcome held `pass`.
    Pass {
        pass: Vec<u8>,
        /// Higher than in any earlier try.
        resumes: u32,
        /// The client numbers its inputs on from this one, and has given up all before.
        last_input: u32,
    },
}

impl Hello {
    pub fn with_ticket(ticket: String) -> Self {
        Self { version: VERSION, credential: Credential::Ticket(ticket) }
    }

    pub fn encode(&self) -> Vec<u8> {
        let tag = if let Credential::Ticket(_) = self.credential { HELLO } else { RESUME };
        framed(tag, |out| {
            out.put_u16_le(self.version);
            match &self.credential {
                Credential::Ticket(ticket) => put_text(out, ticket),
                Credential::Pass { pass, resumes, last_input } => {
                    put_bytes(out, pass);
                    out.put_u32_le(*resumes);
                    out.put_u32_le(*last_input);
                }
            }
        })
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, WireError> {
        let bytes = &mut bytes;
        let tag = if bytes.first() == Some(&RESUME) { RESUME } else { HELLO };
        expect_tag(bytes, tag)?;
        let version = bytes.try_get_u16_le()?;
        if version != VERSION {
            return Err(WireError::Version(version));
        }
        let credential = match tag {
            HELLO => Credential::Ticket(get_text(bytes)?),
            _ => Credential::Pass {
                pass: get_bytes(bytes)?.into(),
                resumes: bytes.try_get_u32_le()?,
                last_input: bytes.try_get_u32_le()?,
            },
        };
        expect_end(bytes, Self { version, credential })
    }
}

/// What a client has applied.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Receipts {
    /// The number of the newest snapshot. The first is 1.
    pub newest: u32,
    /// Bit n stands for snapshot `newest - n`.
    pub recent: u64,
    /// The tick of the newest [`super::Changes`].
    pub changes: Tick,
}

impl Receipts {
    /// Notes a snapshot. False if it is no newer than the newest, and so must be dropped.
    pub fn accept(&mut self, number: u32) -> bool {
        let is_newer = number > self.newest;
        if is_newer {
            self.recent = self.recent.unbounded_shl(number - self.newest) | 1;
            self.newest = number;
        }
        is_newer
    }

    /// Whether that snapshot was applied, or `None` if it may still be on its way.
    pub fn fate_of(&self, number: u32) -> Option<bool> {
        self.newest.checked_sub(number).map(|age| self.recent.unbounded_shr(age) & 1 == 1)
    }
}

/// The one datagram that a client sends: its receipts, and every input not yet seen applied.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Controls {
    pub receipts: Receipts,
    /// The number of the first of `inputs`.
    pub first: u32,
    pub inputs: Vec<Input>,
}

impl Controls {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(64);
        out.put_u8(CONTROLS);
        out.put_u32_le(self.receipts.newest);
        out.put_u64_le(self.receipts.recent);
        put_tick(&mut out, self.receipts.changes);
        out.put_u32_le(self.first);
        for input in &self.inputs {
            match *input {
                Input::Step(Step { stick: [x, y], buttons }) => {
                    out.put_slice(&[STEP, x as u8, y as u8]);
                    out.put_u16_le(buttons);
                }
                Input::Teleport(to) => {
                    out.put_u8(TELEPORT);
                    put_point(&mut out, to);
                }
                Input::Command(_) | Input::Withdrawn => out.put_u8(COMMAND),
            }
        }
        out
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, WireError> {
        let bytes = &mut bytes;
        expect_tag(bytes, CONTROLS)?;
        let receipts = Receipts {
            newest: bytes.try_get_u32_le()?,
            recent: bytes.try_get_u64_le()?,
            changes: get_tick(bytes)?,
        };
        let first = bytes.try_get_u32_le()?;
        let mut inputs = Vec::new();
        while let Ok(tag) = bytes.try_get_u8() {
            inputs.push(match tag {
                _ if inputs.len() == MAX_PENDING_INPUTS => {
                    Err(WireError::Invalid("number of inputs"))?
                }
                STEP => Input::Step(Step {
                    stick: [bytes.try_get_i8()?, bytes.try_get_i8()?],
                    buttons: bytes.try_get_u16_le()?,
                }),
                TELEPORT => Input::Teleport(get_point(bytes)?),
                COMMAND => Input::Command(Payload::default()),
                _ => Err(WireError::Invalid("input"))?,
            });
        }
        Ok(Self { receipts, first, inputs })
    }
}
