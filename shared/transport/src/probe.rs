//! Finds out whether a gateway has exited. UDP cannot tell, but the same port takes TCP too.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpStream, lookup_host};

const TIMEOUT: Duration = Duration::from_secs(1);

/// Whether the machine at that `HOST:PORT` says that no one listens there.
pub async fn is_refused(gateway: &str) -> bool {
    let dial = async {
        let address = lookup_host(gateway).await.ok()?.min_by_key(SocketAddr::is_ipv6)?;
        TcpStream::connect(address).await.err().map(|error| error.kind())
    };
    tokio::time::timeout(TIMEOUT, dial).await == Ok(Some(io::ErrorKind::ConnectionRefused))
}
