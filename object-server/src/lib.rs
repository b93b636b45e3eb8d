//! The object server: owns every entity's record in its shards, grants leases, carries envelopes, runs
//! the game's record hooks as transactions, and writes to the store.
//!
//! It knows nothing of per-tick movement or of clients' connections.

mod ceding;
mod clients;
mod delivery;
mod doors;
mod driver;
mod due;
mod env;
mod envelopes;
mod inspect;
mod journeys;
mod leases;
mod listeners;
mod logins;
mod mail_search;
mod player_counts;
mod record;
mod records;
mod reports;
mod saves;
mod server;
mod spawners;
mod takeover;
mod transact;
mod write_behind;

pub use driver::serve;
pub use server::ObjectServer;
pub use worldmesh_jobs::JobRun;
