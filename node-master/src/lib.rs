//! The node-master as a process: it stands by for the lease, runs the master's core on real links, and serves the
//! admin endpoint.

mod admin;
mod driver;
mod housekeeping;
mod standby;

pub use driver::{MasterResources, serve};
pub use standby::stand_by;
