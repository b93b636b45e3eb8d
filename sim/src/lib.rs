//! Bots, the checkers that they carry, and two ways to run them: as real QUIC clients against a
//! running cluster, or with the whole cluster in one process on a virtual clock.
//!
//! It knows no game. A bot's checker judges the cluster only by what arrives at its client. On the
//! virtual clock a referee can also watch what passes between the processes.

mod admin;
mod alibis;
mod books;
mod checker;
mod director;
mod excuses;
mod ground;
mod presence;
mod report;
mod runner;
pub mod scenario;
mod staffing;
mod swarm;
mod tally;
mod trace;
mod virtual_cluster;

pub use admin::{Admin, AdminError};
pub use books::{Audit, Books, BooksError, LogEntry, LogParty, Values, audited};
pub use director::Phase;
pub use ground::Ground;
pub use report::{Latency, Report};
pub use swarm::{Progress, Swarm};
pub use trace::{Trace, TraceError};
pub use virtual_cluster::{
    BotId, Chaos, Exercise, Links, Place, Seen, Shape, Trial, Usage, VirtualCluster,
};

/// A page that needs no other file, and charts that run.
pub fn report_page(run: &serde_json::Value) -> String {
    // No text in it can then end the page's script.
    include_str!("../report.html").replacen(
        "\"__RUN__\"",
        &run.to_string().replace('<', "\\u003c"),
        1,
    )
}
