//! Browsers over WebTransport, which carries one stream and datagrams just as QUIC does.

use std::net::SocketAddr;

use quinn::Connection;
use quinn::crypto::rustls::HandshakeData;
use web_transport_quinn::http::{StatusCode, header};
use web_transport_quinn::{Request, Session, SessionError, WebTransportError};
use worldmesh_net::{Origins, StrangerPermit};
use worldmesh_protocol::{CloseReason, LOGOUT_CODE, MAX_REQUEST_BYTES};

use super::HANDSHAKE_TIMEOUT;
use super::channel::{ChannelOpener, ConnectionHandle};

pub fn is_spoken_by(connection: &Connection) -> bool {
    let data = connection.handshake_data().and_then(|data| data.downcast::<HandshakeData>().ok());
    data.is_some_and(|data| data.protocol.as_deref() == Some(web_transport_quinn::ALPN.as_bytes()))
}

impl ConnectionHandle for Session {
    fn send_datagram(&self, bytes: Vec<u8>) {
        let _ = Session::send_datagram(self, bytes.into());
    }

    fn close(&self, reason: CloseReason, detail: &str) {
        let detail = &detail[..detail.floor_char_boundary(MAX_REQUEST_BYTES)];
        Session::close(self, reason.code(), detail.as_bytes())
    }
}

async fn open(connection: Connection, origins: &Origins) -> Option<Session> {
    let request = Request::accept(connection.clone()).await.ok()?;
    if origins.allow(request.headers.get(header::ORIGIN).map(|origin| origin.as_bytes())) {
        return request.ok().await.ok();
    }
    request.reject(StatusCode::FORBIDDEN).await.ok()?;
    connection.closed().await;
    None
}

pub async fn attend(
    connection: Connection,
    caller: (SocketAddr, StrangerPermit),
    opener: ChannelOpener,
) {
    let opening =
        tokio::time::timeout(HANDSHAKE_TIMEOUT, open(connection.clone(), &opener.origins));
    let Ok(Some(session)) = opening.await else { return connection.close(0u8.into(), b"") };
    let (client_end, to_write) = opener.connect(session.clone(), caller).await;
    let datagrams = async {
        while let Ok(bytes) = session.read_datagram().await {
            client_end.pass_datagram(bytes).await;
        }
    };
    let stream = async {
        let Ok(stream) = session.accept_bi().await else { return };
        client_end.carry_stream(stream, to_write).await;
    };
    tokio::select! { () = datagrams => {}, () = stream => {} }

    // A browser that closes resets its streams a moment before it says why.
    let ending = tokio::time::timeout(super::CLOSE_TIMEOUT, session.closed()).await;
    connection.close(0u8.into(), b"");
    let has_logged_out = matches!(
        ending,
        Ok(SessionError::WebTransportError(WebTransportError::Closed(LOGOUT_CODE, _)))
    );
    client_end.hang_up(!has_logged_out).await;
}
