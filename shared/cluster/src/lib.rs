//! What the processes of a cluster say to each other, and what every member does alike.
//!
//! It knows no socket, no clock and no one role's logic.

pub mod admission;
pub mod directory;
pub mod edition;
pub mod layout;
pub mod member;
pub mod message;
pub mod pass;
pub mod process;
pub mod relay;
pub mod report;
pub mod shard;
pub mod takeover_report;
pub mod ticket;
pub mod watch;
