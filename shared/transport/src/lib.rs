//! The settings of TLS, QUIC and HTTP that clients and servers share.
//!
//! It knows nothing of the cluster, and makes no certificate.

mod marks;
mod quic;
mod tls;
mod web;

pub use marks::{endpoint_config, is_marked, marked_id};
pub use quic::{SERVER_NAME, client_config, quic_endpoint, transport_config, udp_socket};
pub use tls::{client_tls, provider, random_bytes, server_tls, trust};
pub use web::web_agent;
