//! A client's greeting.

use std::ops::RangeInclusive;

use bytes::{Buf, BufMut};

use crate::deframer::framed;
use crate::wire::{get_bytes, get_text, get_uint, put_bytes, put_text, put_uint};
use crate::{VERSIONS, WireError};

const HELLO: u8 = 1;
const RESUME: u8 = 16;
const WANTS_INPUT_LOG: u64 = 1;

/// The first message on the stream.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hello {
    /// The versions of the protocol that the client speaks.
    pub versions: RangeInclusive<u16>,
    /// Whether each snapshot is to have a count and a hash of the applied inputs.
    pub wants_input_log: bool,
    /// What lets the client in.
    pub credential: Credential,
}

/// What lets a client in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Credential {
    /// That of an invitation.
    Ticket(String),
    /// Resumes the login whose welcome held `pass`.
    Pass {
        /// From that welcome.
        pass: Vec<u8>,
        /// Higher than in any earlier try.
        resumes: u32,
        /// The last input that the client has seen applied. It sends the later ones again.
        last_input: u32,
    },
}

impl Hello {
    /// For a new login.
    pub fn with_ticket(ticket: String) -> Self {
        Self::new(Credential::Ticket(ticket))
    }

    /// With every version that this release speaks.
    pub fn new(credential: Credential) -> Self {
        Self { versions: VERSIONS, wants_input_log: false, credential }
    }

    /// The bytes to write to the stream.
    pub fn encode(&self) -> Vec<u8> {
        let tag = if let Credential::Ticket(_) = self.credential { HELLO } else { RESUME };
        framed(tag, |out| {
            out.put_u16_le(*self.versions.end());
            out.put_u16_le(*self.versions.start());
            put_uint(out, if self.wants_input_log { WANTS_INPUT_LOG } else { 0 });
            match &self.credential {
                Credential::Ticket(ticket) => put_text(out, ticket),
                Credential::Pass { pass, resumes, last_input } => {
                    put_bytes(out, pass);
                    put_uint(out, (*resumes).into());
                    put_uint(out, (*last_input).into());
                }
            }
        })
    }

    /// Reads one without its length. It fails if the client and this release share no version.
    pub fn decode(mut bytes: &[u8]) -> Result<Self, WireError> {
        let bytes = &mut bytes;
        let tag = bytes.try_get_u8()?;
        if tag != HELLO && tag != RESUME {
            return Err(WireError::Invalid("first message"));
        }
        // The highest comes first, since version 1 has its only version there.
        let highest = bytes.try_get_u16_le()?;
        if highest < *VERSIONS.start() {
            return Err(WireError::OldClient(highest));
        }
        let lowest = bytes.try_get_u16_le()?;
        if lowest > *VERSIONS.end() {
            return Err(WireError::NewClient(lowest));
        }
        let wants_input_log = get_uint::<u64>(bytes)? & WANTS_INPUT_LOG != 0;
        let credential = match tag {
            HELLO => Credential::Ticket(get_text(bytes)?),
            _ => Credential::Pass {
                pass: get_bytes(bytes)?.into(),
                resumes: get_uint(bytes)?,
                last_input: get_uint(bytes)?,
            },
        };
        Ok(Self { versions: lowest..=highest, wants_input_log, credential })
    }

    /// The highest version that the client and this release share.
    pub fn common_version(&self) -> u16 {
        *self.versions.end().min(VERSIONS.end())
    }
}
