//! The master's core: membership by heartbeat, the layout, the shard map, the queue, editions and drains.
//!
//! It knows no rule of any game, and nothing of single bodies.

mod admission;
mod announcer;
mod balancer;
mod editions;
mod events;
mod gateway_ground;
mod history;
mod inheritance;
mod lease;
mod liveness;
mod master;
mod members;
mod operator_mail;
mod overload;
mod pacing;
mod queue;
mod real_clock;
mod refused;
mod relief;
mod saved;
mod shards;
mod spaces;

pub use inheritance::Inheritance;
pub use lease::{LEASE_INTERVAL, lease_time};
pub use master::answers::TicketOffer;
pub use master::steering::RegionOrder;
pub use master::{Answer, Master, incompatible};
pub use operator_mail::operator_mail;
pub use refused::{Refused, failure};
