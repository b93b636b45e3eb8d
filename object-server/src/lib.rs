//! The object server: owns every entity's record in its shards, grants leases, and writes behind to
//! the store.
//!
//! It knows nothing of per-tick movement or of clients' connections.

mod driver;
mod inspect;
mod lease;
mod login;
mod persist;
mod record;
mod server;

pub use driver::serve;
pub use server::ObjectServer;
