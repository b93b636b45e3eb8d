//! The node: simulates the bodies that it holds, publishes their feeds, and mirrors its border zones.
//!
//! It knows nothing of clients' connections or of the store. It has no effects but messages, so the
//! shared driver runs it as it is.

mod aftermath;
#[cfg(test)]
mod aoi_tests;
mod bodies;
mod borders;
mod carrying;
mod ghosts;
mod handoff;
mod held;
mod letters;
mod load;
mod node;
mod pace;
mod paths;
mod publisher;
mod receipts;
mod sight;
mod simulator;
mod sleep;
mod squares;
mod subscribers;
mod testimony;
mod turn;

pub use node::Node;
/// For benchmarks.
pub use publisher::{Publisher, Seat};
