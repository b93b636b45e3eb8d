//! Bots, the checkers that they carry, and two ways to run them: as real QUIC clients against a
//! running cluster, or with the whole cluster in one process on a virtual clock.
//!
//! It knows no game. Checkers judge the cluster only by what arrives at a client.

mod admin;
mod alibis;
mod books;
mod checker;
mod director;
mod report;
mod runner;
pub mod scenario;
mod swarm;
mod trace;
mod virtual_cluster;

pub use admin::{Admin, AdminError};
pub use books::{Audit, Books, BooksError, LogEntry, LogParty, Values, audited};
pub use director::Phase;
pub use report::{Latency, Report};
pub use swarm::{Progress, Swarm};
pub use trace::{Trace, TraceError};
pub use virtual_cluster::{BotId, Links, Seen, Shape, VirtualCluster};
