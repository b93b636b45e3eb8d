//! The gateway: holds clients' connections, checks, limits and forwards what they send, and filters
//! its mirror into each client's view.
//!
//! It knows no rule of any game, and holds no state that anything else depends on.

mod absences;
mod beliefs;
mod charts;
mod connection;
mod draft;
mod driver;
mod evacuation;
mod gateway;
mod inputs;
mod known;
mod ledger;
mod lens;
mod missing;
mod news;
mod player;
mod rectangles;
mod requests;
mod sounds;
mod strain;
mod subscriptions;
mod view;

pub use driver::{Doors, Sockets, serve};
pub use gateway::{Crew, Effect, Gateway};
