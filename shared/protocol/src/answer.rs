//! How a request ends, and why anything is refused.

use bytes::{Buf, BufMut};
use rkyv::{Archive, Deserialize, Serialize};

use crate::WireError;
use crate::fields::Payload;
use crate::wire::{get_bytes, get_text, put_bytes, put_text};

const COMMITTED: u8 = 0;
const REFUSED: u8 = 1;
const UNAVAILABLE: u8 = 2;
const UNKNOWN: u8 = 3;

/// A refusal's code is for programs, which can translate it, and its text is for people.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Refusal {
    pub code: String,
    pub why: String,
}

/// The engine's own codes.
impl Refusal {
    /// The game has given no code.
    pub const REFUSED: &str = "refused";
    /// The value is not of the game's type.
    pub const UNREADABLE: &str = "unreadable";
    /// The game's hook has failed, or a save does not fit the game.
    pub const FAILED: &str = "failed";
    pub const TOO_FREQUENT: &str = "too_frequent";
    pub const TOO_MANY: &str = "too_many";
    /// The staff have muted the player.
    pub const MUTED: &str = "muted";
    /// It is outside the protocol's limits.
    pub const INVALID: &str = "invalid";
    pub const UNAVAILABLE: &str = "unavailable";
    /// It may or may not have taken effect.
    pub const UNKNOWN: &str = "unknown";

    pub fn new(code: &str, why: impl Into<String>) -> Self {
        Self { code: code.into(), why: why.into() }
    }

    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        put_text(out, &self.code);
        put_text(out, &self.why);
    }

    pub(crate) fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        Ok(Self { code: get_text(bytes)?, why: get_text(bytes)? })
    }
}

/// Why a request to a record has no reply. Only after `Unknown` may it have been carried out.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// The game has refused it, for this reason. Nothing has changed.
    #[error("{0}")]
    Refused(String),
    /// The cluster could not run it just now. Nothing has changed, and it may be sent again.
    #[error("{0}")]
    Unavailable(String),
    /// A process or the store failed while it was under way. Repeat it under the same id to find out.
    #[error("the server has failed, and the request may or may not have committed")]
    Unknown,
}

/// How a request has ended.
#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Answer {
    /// With the hook's reply, if it gave one.
    Committed(Option<Payload>),
    Refused(Refusal),
    Unavailable(String),
    Unknown,
}

impl Answer {
    /// The reply, or the error with its code.
    pub fn into_result(self) -> Result<Option<Payload>, (RequestError, String)> {
        match self {
            Self::Committed(reply) => Ok(reply),
            Self::Refused(Refusal { code, why }) => Err((RequestError::Refused(why), code)),
            Self::Unavailable(why) => {
                Err((RequestError::Unavailable(why), Refusal::UNAVAILABLE.into()))
            }
            Self::Unknown => Err((RequestError::Unknown, Refusal::UNKNOWN.into())),
        }
    }

    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        let outcome = match self {
            Self::Committed(_) => COMMITTED,
            Self::Refused(_) => REFUSED,
            Self::Unavailable(_) => UNAVAILABLE,
            Self::Unknown => UNKNOWN,
        };
        out.put_u8(outcome);
        match self.clone().into_result() {
            Ok(reply) => put_bytes(out, &reply.unwrap_or_default().0),
            Err((error, code)) => Refusal { code, why: error.to_string() }.put(out),
        }
    }

    pub(crate) fn get(bytes: &mut &[u8]) -> Result<Self, WireError> {
        Ok(match bytes.try_get_u8()? {
            COMMITTED => match get_bytes(bytes)? {
                [] => Self::Committed(None),
                reply => Self::Committed(Some(Payload(reply.into()))),
            },
            REFUSED => Self::Refused(Refusal::get(bytes)?),
            UNAVAILABLE => Self::Unavailable(Refusal::get(bytes)?.why),
            _ => Self::Unknown,
        })
    }
}
