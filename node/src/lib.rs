//! The node: simulates the bodies that it holds, publishes their feeds, and mirrors its border zones.
//!
//! It knows nothing of clients' connections or of the store. It has no effects but messages, so the
//! shared driver runs it as it is.

#[cfg(test)]
mod aoi_tests;
mod borders;
mod handoff;
mod held;
mod load;
mod node;
mod publisher;
mod sight;
mod subscribers;
mod tick;

pub use node::Node;
