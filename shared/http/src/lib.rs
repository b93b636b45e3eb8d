//! What the cluster's HTTP endpoints have in common: limits on connections, bodies and rates, probes, metrics, and
//! the OpenAPI document.
//!
//! It knows no role's routes.

mod activity;
mod body;
mod connections;
mod guesses;
mod limits;
mod metrics;
mod openapi;
mod probes;

pub use body::{BodyError, from_json, read_json};
pub use connections::{Peer, serve};
pub use guesses::PasswordGuesses;
pub use limits::{Limit, Limited};
pub use metrics::Metrics;
pub use openapi::describe;
pub use probes::Probes;

/// A router with these handlers, each at the path that its `#[utoipa::path]` gives. So no route can be
/// missing from the document.
#[macro_export]
macro_rules! documented {
    ($($handler:path),* $(,)?) => {
        utoipa_axum::router::OpenApiRouter::new()$(.routes(utoipa_axum::routes!($handler)))*
    };
}

/// In seconds.
pub fn unix_time() -> u64 {
    std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
