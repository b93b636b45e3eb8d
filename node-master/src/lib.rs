//! The node-master: membership by heartbeat, the layout, the shard map, balancing, and the admin
//! endpoint.
//!
//! It knows no rule of any game, and nothing of single bodies.

pub mod admin;
mod balancer;
mod driver;
mod events;
mod master;
mod members;
mod pacing;
mod planner;
mod shards;
mod spaces;

pub use driver::{Sockets, serve};
pub use master::Master;
