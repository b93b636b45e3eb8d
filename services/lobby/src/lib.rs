//! Rooms, matchmaking and matches for a Worldmesh game. They use only its public API.
//!
//! A game implements [`LobbyGame`], and calls [`add_to`] in its rules. [`client`] has typed calls and events for a Rust
//! client. `docs/lobby.md` is the manual.

#![warn(missing_docs)]

// The `worldmesh` command's game is in the package that this one depends on, so it compiles this module as its own.
mod lobby;

pub use lobby::*;
use worldmesh_social as social;
