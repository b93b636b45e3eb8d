//! The ways in which a body leaves a view.

use rkyv::{Archive, Deserialize, Serialize};

/// Why a body is no longer seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Departure {
    /// It is too far away.
    OutOfRange,
    /// It has teleported away, or the viewer has gone to another space.
    Teleported,
    /// It has left the world.
    Despawned,
    /// The game's masks hide it.
    Hidden,
    /// The client has resumed on another connection, and its view starts afresh.
    Resumed,
}
