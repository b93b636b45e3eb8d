//! How a hook ends. A call takes effect whole, or not at all.

use worldmesh_base::id::EntityId;
use worldmesh_protocol::Refusal;
use worldmesh_protocol::fields::{Payload, PayloadInternals};

/// A body may have this many timers running. Setting another fails.
pub const MAX_TIMERS: usize = 64;
/// One body may spawn this many others in one tick.
pub const MAX_SPAWNS_PER_TICK: usize = 256;
/// Messages, events, lines and journeys, from one body in one tick or from one transaction.
pub const MAX_SENDS: usize = 1024;
pub const MAX_MESSAGE_BYTES: usize = 16 * 1024;
/// The records in one transaction.
pub const MAX_PARTIES: usize = 16;
/// The bodies on one journey.
pub const MAX_TRAVELLERS: usize = 256;

/// What a hook returns. On an error, all that the call has changed or sent is undone.
pub type Outcome = Result<(), Abort>;

/// Why a hook gave up. If the hook ran for a client's command, the client is told.
///
/// Any text turns into one, as in `gold.checked_sub(price).ok_or("not enough gold")?`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{why}")]
pub struct Abort {
    why: String,
    cause: Cause,
}

impl Abort {
    /// One with a code, such as `not_enough_gold`, which a client can act on or translate. Without one, the code is
    /// `refused`.
    pub fn with_code(code: &str, why: impl Into<String>) -> Self {
        Self { why: why.into(), cause: Cause::Choice(code.into()) }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Cause {
    /// With its code.
    Choice(Box<str>),
    /// The hook was never run, since its command or message is not of the game's type.
    Unreadable,
    /// A script's mistake, which is to it what a panic is to Rust.
    Fault,
    /// A script has run out of time, which is a fault too.
    Overtime,
}

impl From<&str> for Abort {
    fn from(why: &str) -> Self {
        why.to_owned().into()
    }
}

impl From<String> for Abort {
    fn from(why: String) -> Self {
        Self::with_code(Refusal::REFUSED, why)
    }
}

impl From<Refused> for Abort {
    fn from(refused: Refused) -> Self {
        let code = match refused {
            // The build is at fault, so a message is set aside for the next, and not refused for good.
            Refused::UnfitTable(_) | Refused::NotInForce(_) => {
                return Self::fault(refused.to_string());
            }
            Refused::Duplicate { .. } => "duplicate",
            Refused::BadQuery(_) => "bad_query",
            Refused::TooMany { .. } => "too_many",
            _ => Refusal::REFUSED,
        };
        Self::with_code(code, refused.to_string())
    }
}

/// Why the engine would not do what a hook asked. `?` passes it on as an [`Abort`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refused {
    /// The game's rules have no kind of that name.
    #[error("the kind `{0}` is not in the game's rules")]
    UnknownKind(&'static str),
    /// The game's rules have no space of that name.
    #[error("the space `{0}` is not in the game's rules")]
    UnknownSpace(String),
    /// It is new, and not every process has it yet. For an index: it is still being built.
    #[error("{0} is new, and cannot be used yet")]
    NotInForce(String),
    /// The map of the body's space has no door of that name.
    #[error("the map has no door `{0}`")]
    UnknownDoor(String),
    /// The body has spawned 256 others in this tick, or its node is full.
    #[error("the body has spawned {MAX_SPAWNS_PER_TICK} others in this tick, or its node is full")]
    TooManySpawns,
    /// The body has 64 timers running.
    #[error("the body has {MAX_TIMERS} timers running")]
    TooManyTimers,
    /// 1,024 things have been sent in this tick or transaction, or the store is far behind.
    #[error("the outbox is full")]
    OutboxFull,
    /// The value takes over 16 KiB, or serde refused it.
    #[error("the value cannot be sent: {0}")]
    Unsendable(String),
    /// The entity is not a player who has logged in, nor a record that is named or has been created.
    #[error("entity {0} has no record")]
    NoRecord(EntityId),
    /// Only a player can be sent that.
    #[error("entity {0} is not a player")]
    NotAPlayer(EntityId),
    /// A transaction has at most 16 records, and a journey from 1 to 256 bodies.
    #[error(
        "a transaction has at most {MAX_PARTIES} records, and a journey 1 to {MAX_TRAVELLERS} bodies"
    )]
    PartySize,
    /// A hook has its own record as `self`, and cannot open it again.
    #[error("a record cannot open itself")]
    OwnRecord,
    /// The record has yet to be locked. The engine locks it, and calls the hook again.
    #[error("the record of {0} is not locked yet")]
    NotLocked(EntityId),
    /// The carrier is not another marker within the rules' `carry_radius`.
    #[error("entity {0} is not within the carry radius")]
    OutOfReach(EntityId),
    /// The game's rules have no kind of record, table or job of that name.
    #[error("the {what} `{name}` is not in the game's rules")]
    Undeclared {
        /// Which of the three.
        what: &'static str,
        /// Its name.
        name: String,
    },
    /// The record is of another kind.
    #[error("the record {id} is not of the kind `{kind}`")]
    WrongKind {
        /// The record.
        id: EntityId,
        /// The kind that it was taken for.
        kind: &'static str,
    },
    /// The answer has yet to be fetched. The engine fetches it, and calls the hook again.
    #[error("the answer has not come yet")]
    NotRead,
    /// Another row has the same values in a unique index. A client gets the code `duplicate`.
    #[error("the table `{table}` has a row with the same `{index}` already")]
    Duplicate {
        /// The table's name.
        table: &'static str,
        /// The index's name.
        index: String,
    },
    /// The row or its key is too large, or is not of the table's type.
    #[error("that is no row of the table `{table}`: {why}")]
    BadRow {
        /// The table's name.
        table: &'static str,
        /// What is wrong with it.
        why: String,
    },
    /// The query has no index, a bad cursor or too large a page. A client gets the code `bad_query`.
    #[error("the query is refused: {0}")]
    BadQuery(String),
    /// The table's stored rows could not be brought up to this version of the game.
    #[error(
        "the stored rows of `{0}` do not fit this version of the game; the server's log says how"
    )]
    UnfitTable(&'static str),
    /// A timer's pattern or its time zone is wrong.
    #[error("the schedule is refused: {0}")]
    BadSchedule(String),
    /// There would be more than a limit allows. A client gets the code `too_many`.
    #[error("there can be at most {limit} {what}")]
    TooMany {
        /// Of what.
        what: String,
        /// The limit.
        limit: u64,
    },
}

pub fn encode(value: &impl serde::Serialize) -> Result<Payload, Refused> {
    sendable(Payload::encode(value).map_err(Refused::Unsendable)?)
}

pub fn sendable(payload: Payload) -> Result<Payload, Refused> {
    match payload {
        payload if payload.as_bytes().len() <= MAX_MESSAGE_BYTES => Ok(payload),
        _ => Err(Refused::Unsendable(format!("it takes over {MAX_MESSAGE_BYTES} bytes"))),
    }
}

/// What the engine does with an [`Abort`], and games cannot.
pub trait AbortInternals {
    fn unreadable(cause: impl std::fmt::Display) -> Self;
    fn fault(why: impl Into<String>) -> Self;
    fn overtime(why: String) -> Self;
    fn is_unreadable(&self) -> bool;
    fn is_fault(&self) -> bool;
    fn is_overtime(&self) -> bool;
    fn code(&self) -> &str;
}

impl AbortInternals for Abort {
    fn unreadable(cause: impl std::fmt::Display) -> Self {
        Self { why: format!("the game cannot read that: {cause}"), cause: Cause::Unreadable }
    }

    fn fault(why: impl Into<String>) -> Self {
        Self { why: why.into(), cause: Cause::Fault }
    }

    fn overtime(why: String) -> Self {
        Self { why, cause: Cause::Overtime }
    }

    fn is_unreadable(&self) -> bool {
        self.cause == Cause::Unreadable
    }

    fn is_fault(&self) -> bool {
        matches!(self.cause, Cause::Fault | Cause::Overtime)
    }

    fn is_overtime(&self) -> bool {
        self.cause == Cause::Overtime
    }

    fn code(&self) -> &str {
        match &self.cause {
            Cause::Choice(code) => code,
            Cause::Unreadable => Refusal::UNREADABLE,
            Cause::Fault | Cause::Overtime => Refusal::FAILED,
        }
    }
}
