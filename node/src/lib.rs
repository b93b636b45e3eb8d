//! The node: simulates the bodies that it holds, publishes their feeds, and mirrors its border zones.
//!
//! It knows nothing of clients' connections or of the store. It has no effects but messages, so the
//! shared driver runs it as it is.

#[cfg(test)]
mod aoi_tests;
mod bodies;
mod body_inputs;
mod body_tick;
mod borders;
mod carrying;
mod checkpoints;
mod editions;
mod entries;
mod envelopes;
mod ghosts;
mod handoff;
mod load;
mod local_body;
mod node;
mod pace;
mod paths;
mod publisher;
mod receipts;
mod sent_messages;
mod sight;
mod simulator;
mod sleep;
mod squares;
mod subscribers;
mod takeover_report;
mod tick_output;

pub use node::Node;
/// For benchmarks.
pub use publisher::{EntryIndex, Publisher};
