//! Clients over QUIC that have not asked for the port's way. A browser comes in by the same handshake, and is told apart by its ALPN.

use quinn::{Connection, Endpoint};
use worldmesh_net::Lobby;
use worldmesh_protocol::CloseReason;

use super::direct::is_logout;
use super::line::{Extension, Outlet, Switchboard};
use super::{HANDSHAKE_TIMEOUT, RETRY_ABOVE};

pub async fn accept(endpoint: Endpoint, lobby: Lobby, switchboard: Switchboard) {
    while let Some(incoming) = endpoint.accept().await {
        if !incoming.remote_address_validated() && lobby.occupants() >= RETRY_ABOVE {
            let _ = incoming.retry();
            continue;
        }
        let (peer, switchboard) = (incoming.remote_address(), switchboard.clone());
        let Some(place) = lobby.enter(peer.ip()) else {
            incoming.refuse();
            continue;
        };
        tokio::spawn(async move {
            let Ok(Ok(connection)) = tokio::time::timeout(HANDSHAKE_TIMEOUT, incoming).await else {
                return;
            };
            #[cfg(feature = "webtransport")]
            if super::webtransport::is_spoken_by(&connection) {
                return Box::pin(super::webtransport::attend(
                    connection,
                    (peer, place),
                    switchboard,
                ))
                .await;
            }
            let (extension, to_write) =
                switchboard.connect(connection.clone(), (peer, place)).await;
            attend(connection, extension, to_write).await;
        });
    }
}

impl Outlet for Connection {
    fn send_datagram(&self, bytes: Vec<u8>) {
        let _ = Connection::send_datagram(self, bytes.into());
    }

    fn close(&self, reason: CloseReason, detail: &str) {
        Connection::close(self, reason.code().into(), detail.as_bytes())
    }
}

async fn attend(
    connection: Connection,
    extension: Extension,
    to_write: tokio::sync::mpsc::Receiver<Vec<u8>>,
) {
    // A task of its own, so that the stream is not asked for news at every datagram.
    let mut datagrams = tokio::spawn({
        let (connection, extension) = (connection.clone(), extension.clone());
        async move {
            while let Ok(bytes) = connection.read_datagram().await {
                extension.pass_datagram(bytes).await;
            }
        }
    });
    let stream = async {
        let Ok(stream) = connection.accept_bi().await else { return };
        extension.carry_stream(stream, to_write).await;
    };
    tokio::select! { _ = &mut datagrams => {}, () = stream => {} }
    datagrams.abort();

    let has_logged_out = connection.close_reason().as_ref().is_some_and(is_logout);
    extension.hang_up(!has_logged_out).await;
}
