//! The part of a driver that every role shares: keys, links between processes, and the loop that
//! feeds a core. Nothing outside this module and the drivers touches a socket or a clock.

mod alarm;
mod authority;
mod certificates;
mod client_links;
mod driver;
mod frame;
mod handshake;
mod key_handles;
mod key_places;
mod keys;
mod lifeline;
mod links;
mod listener;
mod origins;
mod packet_keys;
pub mod port;
mod quic;
mod quiet_sockets;
mod stranger_limit;
pub mod websockets;

use std::io;
use std::net::SocketAddr;

pub use authority::{create_keys, issue_keys};
pub use certificates::{BrowserCertificate, for_browsers, pins};
pub use client_links::{ClientLinks, LinkEnd, LinkEvent, LinkId, READ_INTERVAL};
pub use driver::{Caller, Clock, Driver, Exits, SYSTEM_CLOCKS};
pub use frame::{append_frame, decode_frame};
pub use handshake::{Build, JoinRefusal, JoinRequest, Joined, Welcome, join};
pub use keys::{Keys, KeysError, Secrets, write_private};
pub use lifeline::{FatalHook, Lifeline};
pub use links::wait_for_exit;
pub use listener::{Listener, PendingJoin};
pub use origins::Origins;
pub use quic::server_config;
pub use stranger_limit::{StrangerLimit, StrangerPermit, network_of};

#[derive(Debug, thiserror::Error)]
pub enum NetError {
    #[error("cannot listen on {address}: {error}")]
    Bind { address: SocketAddr, error: io::Error },
    #[error("cannot join the master at {address}: {error}")]
    Join { address: SocketAddr, error: io::Error },
    #[error("cannot use `tls.certificate` and `tls.key`: {0}")]
    Certificate(String),
    #[error(transparent)]
    Keys(#[from] KeysError),
}

impl NetError {
    /// Whether trying again cannot help.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Join { error, .. } if error.kind() == io::ErrorKind::Unsupported)
    }
}

#[cfg(test)]
mod tests;
