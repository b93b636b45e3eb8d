//! The node-master: membership by heartbeat, the layout, the shard map, balancing, and the admin
//! endpoint.
//!
//! It knows no rule of any game, and nothing of single bodies.

pub mod admin;
mod admission;
mod announcer;
mod balancer;
mod driver;
mod editions;
mod events;
mod gateway_ground;
mod history;
mod housekeeping;
mod inheritance;
mod lease;
mod liveness;
mod master;
mod members;
mod overload;
mod pacing;
mod queue;
mod real_clock;
mod relief;
mod saved;
mod shards;
mod spaces;
mod standby;

pub use driver::{MasterResources, serve};
pub use inheritance::Inheritance;
pub use lease::{LEASE_INTERVAL, lease_time};
pub use master::steering::RegionOrder;
pub use master::{Master, incompatible};
pub use standby::stand_by;
