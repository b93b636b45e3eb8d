//! The HTTP exchange that opens a WebSocket, from either end.

use std::io::Write;

use tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};
use tungstenite::handshake::{HandshakeRole, MidHandshake};
use tungstenite::http::{StatusCode, header};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{ClientHandshake, HandshakeError, ServerHandshake, WebSocket};
use worldmesh_protocol::MAX_NOTICE_BYTES;

use super::stream::Stream;
use crate::{LinkEnd, Origins};

const MAX_MESSAGE_BYTES: usize = 16 << 10;
/// Room for the longest message. It bounds the answers to the pings of a peer that does not read.
const MAX_UNWRITTEN_BYTES: usize = MAX_NOTICE_BYTES + (64 << 10);

pub enum Handshake {
    Accepting(MidHandshake<ServerHandshake<Stream, CheckOrigin>>),
    Dialling(MidHandshake<ClientHandshake<Stream>>),
}

#[expect(clippy::large_enum_variant, reason = "it is taken apart at once")]
pub enum Progress {
    Waiting(Box<Handshake>),
    Open(WebSocket<Stream>),
}

impl Handshake {
    pub fn accept(stream: Stream, origins: Origins) -> Self {
        let limit = Some(MAX_MESSAGE_BYTES);
        let config = config().max_message_size(limit).max_frame_size(limit);
        Self::Accepting(ServerHandshake::start(stream, CheckOrigin(origins), Some(config)))
    }

    pub fn dial(stream: Stream, url: &str) -> std::io::Result<Self> {
        let request = tungstenite::client::IntoClientRequest::into_client_request(url);
        let handshake =
            request.and_then(|request| ClientHandshake::start(stream, request, Some(config())));
        handshake.map(Self::Dialling).map_err(std::io::Error::other)
    }

    pub fn stream(&mut self) -> &mut Stream {
        match self {
            Self::Accepting(handshake) => handshake.get_mut().get_mut(),
            Self::Dialling(handshake) => handshake.get_mut().get_mut(),
        }
    }

    pub fn advance(mut self) -> Result<Progress, LinkEnd> {
        let _ = self.stream().flush();
        match self {
            Self::Accepting(handshake) => advance(handshake, Self::Accepting, |socket| socket),
            Self::Dialling(handshake) => advance(handshake, Self::Dialling, |(socket, _)| socket),
        }
    }
}

fn advance<R: HandshakeRole>(
    handshake: MidHandshake<R>,
    waiting: fn(MidHandshake<R>) -> Handshake,
    socket_of: fn(R::FinalResult) -> WebSocket<Stream>,
) -> Result<Progress, LinkEnd> {
    match handshake.handshake() {
        Ok(result) => Ok(Progress::Open(socket_of(result))),
        Err(HandshakeError::Interrupted(handshake)) => {
            Ok(Progress::Waiting(waiting(handshake).into()))
        }
        Err(HandshakeError::Failure(error)) => Err(LinkEnd::lost(error)),
    }
}

fn config() -> WebSocketConfig {
    WebSocketConfig::default()
        .read_buffer_size(2 << 10)
        .write_buffer_size(8 << 10)
        .max_write_buffer_size(MAX_UNWRITTEN_BYTES)
}

pub struct CheckOrigin(Origins);

impl Callback for CheckOrigin {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        if self.0.allow(request.headers().get(header::ORIGIN).map(|origin| origin.as_bytes())) {
            return Ok(response);
        }
        let mut refusal = ErrorResponse::new(Some("that page is not among `login.origins`".into()));
        *refusal.status_mut() = StatusCode::FORBIDDEN;
        Err(refusal)
    }
}
