//! The object server: owns every entity's record in its shards, grants leases, carries letters, runs
//! the game's record hooks as transactions, and writes to the store.
//!
//! It knows nothing of per-tick movement or of clients' connections.

mod ceding;
mod chat;
mod driver;
mod inspect;
mod journeys;
mod lease;
mod letters;
mod login;
mod persist;
mod record;
mod resume;
mod saves;
mod seats;
mod server;
mod spawners;
mod store_health;
mod takeover;
mod tickets;
mod transact;

pub use driver::serve;
pub use server::ObjectServer;
