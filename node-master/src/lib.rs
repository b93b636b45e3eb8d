//! The node-master: membership by heartbeat, the layout, the shard map, balancing, and the admin
//! endpoint.
//!
//! It knows no rule of any game, and nothing of single bodies.

pub mod admin;
mod admission;
mod balancer;
mod draining;
mod driver;
mod editions;
mod events;
mod history;
mod housekeeping;
mod liveness;
mod master;
mod members;
mod metrics;
mod overload;
mod pacing;
pub mod planner;
mod queue;
mod relief;
mod set_aside;
mod shards;
mod spaces;
mod standby;
mod steering;
mod succession;

pub use driver::{Premises, serve};
pub use master::Master;
pub use standby::stand_by;
pub use steering::Order;
pub use succession::{LEASE_INTERVAL, inheritance, lease_time};
