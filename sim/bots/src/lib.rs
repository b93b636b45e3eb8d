//! Bots, the checkers that they carry, and the swarm that runs them as real clients against a running cluster.
//!
//! It knows no game, and no core. A bot's checker judges the cluster only by what arrives at its client.

mod admin;
mod books;
mod checker;
mod departures;
pub mod director;
pub mod excuses;
mod ground;
mod report;
pub mod runner;
pub mod scenario;
pub mod serving;
mod swarm;
pub mod tally;
mod trace;

pub use admin::{Admin, AdminError};
pub use books::{Audit, Books, BooksError, BooksInternals, LogEntry, LogParty, Values, audited};
pub use director::Phase;
pub use ground::Ground;
pub use report::{FirstIncident, Latency, Report};
pub use swarm::{Progress, Swarm, Transport};
pub use trace::{Trace, TraceError};

/// A page that needs no other file, and charts that run.
pub fn report_page(run: &serde_json::Value) -> String {
    // No text in it can then end the page's script.
    include_str!("../report.html").replacen(
        "\"__RUN__\"",
        &run.to_string().replace('<', "\\u003c"),
        1,
    )
}
