//! A whole cluster and its bots in one process, on a virtual clock. These are the cores that run in
//! production, and a seed replays exactly.
//!
//! [`Simulation`] is the one harness. The engine's tests and chaos use all of it, and games get the part that
//! [`VirtualCluster`] shows.

mod chaos;
mod clients;
mod death_causes;
mod fault_reports;
mod faults;
mod game_faults;
mod joining;
mod network;
mod patches;
mod processes;
mod purchases;
mod reading;
mod real_time;
mod referee;
mod shape;
mod simulation;
mod slowness;
mod steered_bots;
mod tampering;
mod usage;
mod virtual_cluster;

pub use chaos::{Chaos, Coverage, Moderation, SeedOutcome};
pub use game_faults::Fault;
pub use network::{Links, Place};
pub use purchases::MessageState;
pub use reading::Seen;
pub use shape::Shape;
pub use simulation::{BotId, Simulation};
pub use steered_bots::Order;
pub use usage::Usage;
pub use virtual_cluster::VirtualCluster;
