//! Friends, parties, guilds, mail, a market and leaderboards for a Worldmesh game. They use only its public API.
//!
//! A game implements [`Inventory`] on its record and [`SocialGame`] on itself, and turns on each service that it wants
//! with [`Services`]. [`client`] has typed calls and events for a Rust client. `docs/social.md` is the manual.

#![warn(missing_docs)]

// The `worldmesh` command's game is in the package that this one depends on, so it compiles this module as its own.
mod social;

pub use social::*;
