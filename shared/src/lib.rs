//! What the roles of a Worldmesh cluster must agree on, one module a subject.
//!
//! This crate is internal. A game depends on `worldmesh`, which exports what is meant to last.

pub mod account;
pub mod admission;
pub mod aoi;
pub mod assets;
pub mod body;
pub mod cache;
pub mod chat;
pub mod config;
pub mod directory;
pub mod fields;
pub mod game;
pub mod geometry;
pub mod id;
pub mod input;
pub mod layout;
pub mod letter;
pub mod map;
pub mod member;
pub mod message;
pub mod movement;
pub mod net;
pub mod pass;
pub mod process;
pub mod protocol;
pub mod report;
pub mod schema;
pub mod script;
pub mod shard;
pub mod space;
pub mod sparse;
pub mod table;
pub mod testimony;
pub mod text;
pub mod ticket;
pub mod time;
pub mod world;

/// Of this build of the engine.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
