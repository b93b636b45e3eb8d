//! The part of a driver that every role shares: keys, links between processes, and the loop that
//! feeds a core. Nothing outside this module and the drivers touches a socket or a clock.

mod driver;
mod frame;
mod handshake;
mod keys;
mod links;
mod listener;
mod quic;

use std::io;
use std::net::SocketAddr;

pub use driver::{Caller, Clock, Driver};
pub use frame::{append_frame, decode_frame};
pub use handshake::{Application, Joined, Welcome, join};
pub use keys::{Keys, KeysError, Secrets, random_bytes, write_private};
pub use listener::{Applicant, Listener};
pub use quic::{SERVER_NAME, client_config, quic_endpoint, server_config};

#[derive(Debug, thiserror::Error)]
pub enum NetError {
    #[error("cannot listen on {address}: {error}")]
    Bind { address: SocketAddr, error: io::Error },
    #[error("cannot join the master at {address}: {error}")]
    Join { address: SocketAddr, error: io::Error },
    #[error(transparent)]
    Keys(#[from] KeysError),
}

#[cfg(test)]
mod tests;
