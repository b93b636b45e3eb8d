//! Luau scripts, which add kinds and hooks to any game.
//!
//! What scripts declare is data, and joins the game's rules. What they do runs in a [`Vm`]
//! of each node and object server, which holds no state: a reload replaces it between two ticks. Only
//! `luau/` knows the interpreter. All that crosses into it is a MessagePack value.

// Without Luau, nothing calls what scripts are given.
#![cfg_attr(not(feature = "luau"), allow(dead_code))]

mod body;
mod declarations;
mod host;
mod interpreters;
#[cfg_attr(not(feature = "luau"), path = "no_luau.rs")]
mod luau;
mod record;
mod setup;
mod shared_data;
mod shared_declarations;
mod stopwatch;
mod world_info;

pub use interpreters::Interpreters;
pub use luau::Vm;
pub use setup::{load, set_up};
pub use stopwatch::{Clocks, limit_time};

/// Whether this build can run scripts.
pub const HAS_LUAU: bool = cfg!(feature = "luau");
