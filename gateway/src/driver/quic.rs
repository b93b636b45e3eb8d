//! Clients over QUIC that have not asked for the port's way. A browser comes in by the same handshake, and is told apart by its ALPN.

use quinn::{Connection, Endpoint};
use worldmesh_net::StrangerLimit;
use worldmesh_protocol::CloseReason;

use super::channel::{ChannelOpener, ClientEnd, ConnectionHandle};
use super::direct::is_logout;
use super::{HANDSHAKE_TIMEOUT, RETRY_ABOVE};

pub async fn accept(endpoint: Endpoint, lobby: StrangerLimit, opener: ChannelOpener) {
    while let Some(incoming) = endpoint.accept().await {
        if !incoming.remote_address_validated() && lobby.occupants() >= RETRY_ABOVE {
            let _ = incoming.retry();
            continue;
        }
        let peer = incoming.remote_address();
        let opener = opener.clone();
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
                return Box::pin(super::webtransport::attend(connection, (peer, place), opener))
                    .await;
            }
            let (client_end, to_write) = opener.connect(connection.clone(), (peer, place)).await;
            attend(connection, client_end, to_write).await;
        });
    }
}

impl ConnectionHandle for Connection {
    fn send_datagram(&self, bytes: Vec<u8>) {
        let _ = Connection::send_datagram(self, bytes.into());
    }

    fn close(&self, reason: CloseReason, detail: &str) {
        Connection::close(self, reason.code().into(), detail.as_bytes())
    }
}

async fn attend(
    connection: Connection,
    client_end: ClientEnd,
    to_write: tokio::sync::mpsc::Receiver<Vec<u8>>,
) {
    // A task of its own, so that the stream is not asked for news at every datagram.
    let mut datagrams = tokio::spawn({
        let connection = connection.clone();
        let client_end = client_end.clone();
        async move {
            while let Ok(bytes) = connection.read_datagram().await {
                client_end.pass_datagram(bytes).await;
            }
        }
    });
    let stream = async {
        let Ok(stream) = connection.accept_bi().await else { return };
        client_end.carry_stream(stream, to_write).await;
    };
    tokio::select! { _ = &mut datagrams => {}, () = stream => {} }
    datagrams.abort();

    let has_logged_out = connection.close_reason().as_ref().is_some_and(is_logout);
    client_end.hang_up(!has_logged_out).await;
}
