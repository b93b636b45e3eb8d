//! The bytes between a client and its gateway. docs/protocol.md specifies them.
//!
//! The client opens one stream and sends a [`Hello`], then any [`ClientMessage`]. The gateway answers on it with
//! a [`Welcome`], then with [`Changes`]: who entered and left the view, fields, events and answers.
//! Movement travels in datagrams: a [`Snapshot`] down, and [`Controls`] up.
//!
//! Everything has a length. A reader skips a part whose tag it does not know, and what follows the values that it
//! knows in a part. So the protocol grows by new tags and by longer tails.

mod answer;
mod block;
mod changes;
pub mod chat;
mod client_message;
mod close;
mod controls;
mod deframer;
mod departure;
pub mod fields;
mod hello;
pub mod input;
pub mod input_state;
mod invitation;
mod mesh;
mod note;
mod range;
pub mod relay;
mod schema;
mod snapshot;
mod type_table;
mod update;
mod watch;
mod welcome;
pub mod wire;

pub use answer::{Answer, Refusal, RequestError};
pub use block::{AliasSet, Block, BlockEntry, BlockWriter};
pub use changes::{Change, Changes, Fragment, Notice};
pub use client_message::{ClientMessage, MAX_COMMAND_BYTES, MAX_OPEN_REQUESTS, MAX_RECTANGLES};
pub use close::{CloseReason, LOGOUT_CODE};
pub use controls::{Controls, Ping, Receipts};
pub use deframer::{Deframer, DeframerInternals};
pub use departure::Departure;
pub use hello::{Credential, Hello};
pub use invitation::Invitation;
pub use note::{Borders, BordersInternals, Note, Subject};
pub use range::Range;
pub use schema::{
    FieldInfo, GameSchema, Ground, KindInfo, MessageTypes, RecordKindInfo, SpaceInfo, TableInfo,
};
pub use snapshot::{Datagram, Gait, OwnState, Pong, Snapshot, SnapshotWriter};
pub use type_table::{Member, TypeForm, TypeInfo, Variant};
pub use update::{Alias, Placement, Quantum, Update};
pub use watch::{MAX_WATCHES, WatchNote};
pub use welcome::Welcome;

/// The versions that this release speaks.
pub const VERSIONS: std::ops::RangeInclusive<u16> = 2..=2;
pub const ALPN: &[u8] = b"worldmesh";
/// Fits the smallest packet that QUIC allows.
pub const MAX_DATAGRAM_BYTES: usize = 1100;
/// A smaller budget would leave a client little but the headers of its own body's snapshot and of the changes.
pub const MIN_BYTES_PER_TICK: u32 = 150;
/// The longest stream message that a client may send.
pub const MAX_REQUEST_BYTES: usize = 1032;
/// Longer text is cut as it is written.
pub const MAX_TEXT_BYTES: usize = 1024;
/// The longest stream message that a gateway may send, and the most that fragments add up to.
pub const MAX_NOTICE_BYTES: usize = 1 << 20;

/// Why some bytes are not a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum WireError {
    #[error("a message is cut short")]
    Truncated,
    #[error("a message of {bytes} bytes is over the limit of {limit}")]
    Oversized { bytes: usize, limit: usize },
    #[error("a message has an invalid {0}")]
    Invalid(&'static str),
    /// The texts of these two are for players.
    #[error("this game is too old for the server: please update it (protocol {0})")]
    OldClient(u16),
    #[error("this game is newer than the server: please try again later (protocol {0})")]
    NewClient(u16),
}

impl From<bytes::TryGetError> for WireError {
    fn from(_: bytes::TryGetError) -> Self {
        Self::Truncated
    }
}
