//! The node: simulates the bodies that it holds, publishes their feeds, and mirrors its border zones.
//!
//! It knows nothing of clients' connections or of the store. It has no effects but messages, so the
//! shared driver runs it as it is.

mod aftermath;
#[cfg(test)]
mod aoi_tests;
mod borders;
mod carrying;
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
mod sleep;
mod squares;
mod subscribers;
mod testimony;
mod tick;
mod turn;

pub use node::Node;
/// For benchmarks.
pub use publisher::{Publisher, Seat};
