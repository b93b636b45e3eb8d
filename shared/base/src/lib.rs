//! Ids, time, geometry, seeded random numbers and the containers that every other crate uses.
//!
//! It knows nothing of games, messages or I/O, but for reading a text file.

pub mod bits;
pub mod cache;
pub mod geometry;
pub mod id;
pub mod random;
pub mod role;
pub mod serial;
pub mod sparse;
pub mod table;
#[cfg(feature = "files")]
pub mod text;
pub mod time;

/// Of this build of the engine.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
