//! The settings of TLS, QUIC and HTTP that clients and servers share.
//!
//! It knows nothing of the cluster, and makes no certificate.

mod patience;
mod pins;
mod probe;
mod quic;
mod tls;
mod web;

pub use patience::TIMER_PATIENCE;
pub use pins::{browser_tls, pin_of};
pub use probe::is_refused;
pub use quic::{
    HTTP3_ALPN, SERVER_NAME, client_config, quic_endpoint, transport_config, udp_socket,
    webtransport_config,
};
pub use tls::{client_tls, provider, random_bytes, server_tls, trust};
pub use web::web_agent;
