//! Why a login ends.

use worldmesh_protocol::CloseReason;

use crate::ProtocolError;

/// Why a client is not, or no longer, in the world.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The gateway closed the connection, and said why.
    #[error("{reason}{}{detail}", if detail.is_empty() { "" } else { ": " })]
    #[non_exhaustive]
    Closed {
        /// The kind of reason.
        reason: CloseReason,
        /// More about it, for a log. It may be empty.
        detail: String,
    },
    /// The gateway closed the connection for a reason that is newer than this client.
    #[error("the gateway has closed the connection with code {code}: {detail}")]
    #[non_exhaustive]
    UnknownClose {
        /// The reason's number.
        code: u64,
        /// The reason, for people.
        detail: String,
    },
    /// The connection could not be made, or was lost.
    #[error("no connection to the gateway: {0}")]
    Network(String),
    /// The gateway sent something unreadable.
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    /// The client itself has ended the login.
    #[error("the player has logged out")]
    LoggedOut,
}
