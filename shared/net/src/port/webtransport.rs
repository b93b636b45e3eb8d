//! The one WebTransport session of an HTTP/3 connection, from either end.
//!
//! The client's first stream holds the request, its answer, and at last the capsule that closes the session. Its
//! second is the protocol's own stream.

use bytes::{Buf, Bytes};
use quinn_proto::{Connection, Dir, Side, StreamId};
use web_transport_proto::http::{StatusCode, header};
use web_transport_proto::{
    Capsule, CapsuleError, ConnectError, ConnectRequest, ConnectResponse, Frame, Settings, VarInt,
};
use worldmesh_protocol::MAX_TEXT_BYTES;

use super::stream::{self, Stream};
use crate::{LinkEnd, Origins};

/// The session's id is that of its request's stream. It begins each datagram.
pub const SESSION_ID: u8 = 0;
/// For the request and all capsules together.
const MAX_REQUEST_STREAM_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct WebSession {
    control: Stream,
    request: Stream,
    /// What has come on the request's stream, and the capsules that it has held.
    unread: Vec<u8>,
    capsules: Vec<u8>,
    received_bytes: usize,
    pub is_open: bool,
    /// On a server: the first bytes of the protocol's stream, until they have named the session.
    stream_header: Option<Vec<u8>>,
}

impl WebSession {
    pub fn start(connection: &mut Connection) -> Self {
        let mut session = Self::default();
        let mut settings = Settings::default();
        settings.enable_webtransport(1);
        session.control.id = connection.streams().open(Dir::Uni);
        session.control.unwritten.push_back(encoded(|out| settings.encode(out)));
        if connection.side().is_server() {
            session.stream_header = Some(Vec::new());
            return session;
        }
        let url = format!("https://{}/", connection.remote_address()).parse::<url::Url>();
        if let Ok(url) = url {
            session.request.id = connection.streams().open(Dir::Bi);
            session
                .request
                .unwritten
                .push_back(encoded(|out| _ = ConnectRequest::new(url).encode(out)));
        }
        session
    }

    pub fn request_id() -> StreamId {
        StreamId::new(Side::Client, Dir::Bi, 0)
    }

    /// What a client's own stream begins with.
    pub fn stream_header() -> Bytes {
        encoded(|out| {
            Frame::WEBTRANSPORT.encode(out);
            out.push(SESSION_ID);
        })
    }

    /// Takes that header off what has come on the protocol's stream.
    pub fn strip_stream_header(&mut self, bytes: Bytes) -> Result<Bytes, LinkEnd> {
        let Some(header) = &mut self.stream_header else { return Ok(bytes) };
        header.extend_from_slice(&bytes);
        let mut rest = &header[..];
        let (Ok(frame), Ok(session)) = (Frame::decode(&mut rest), VarInt::decode(&mut rest)) else {
            return Ok(Bytes::new());
        };
        if frame != Frame::WEBTRANSPORT || session.into_inner() != u64::from(SESSION_ID) {
            return Err(LinkEnd::Violation);
        }
        let rest = Bytes::copy_from_slice(rest);
        self.stream_header = None;
        Ok(rest)
    }

    /// Reads the request's stream. It fails when the session has ended, or is refused.
    pub fn read_request(
        &mut self,
        connection: &mut Connection,
        origins: &Origins,
    ) -> Result<(), LinkEnd> {
        self.request.id = Some(Self::request_id());
        let has_ended = stream::read(connection, Self::request_id(), |bytes| {
            self.received_bytes += bytes.len();
            self.unread.extend(bytes);
        });
        if self.received_bytes > MAX_REQUEST_STREAM_BYTES {
            return Err(LinkEnd::Violation);
        }
        if !self.is_open {
            self.read_headers(connection.side(), origins)?;
        }
        if self.is_open {
            self.read_capsules()?;
        }
        if has_ended { Err(LinkEnd::lost("the session has ended without a code")) } else { Ok(()) }
    }

    fn read_headers(&mut self, side: Side, origins: &Origins) -> Result<(), LinkEnd> {
        let mut rest = &self.unread[..];
        let is_allowed = match side {
            Side::Client => ConnectResponse::decode(&mut rest).map(|_| true),
            Side::Server => ConnectRequest::decode(&mut rest).map(|request| {
                origins.allow(request.headers.get(header::ORIGIN).map(|it| it.as_bytes()))
            }),
        };
        self.is_open = match is_allowed {
            Ok(is_allowed) => is_allowed,
            Err(ConnectError::UnexpectedEnd) => return Ok(()),
            Err(error) => return Err(LinkEnd::lost(error)),
        };
        self.unread = rest.to_vec();
        if side.is_server() {
            let status = if self.is_open { StatusCode::OK } else { StatusCode::FORBIDDEN };
            self.request
                .unwritten
                .push_back(encoded(|out| _ = ConnectResponse::new(status).encode(out)));
        }
        if self.is_open { Ok(()) } else { Err(LinkEnd::Violation) }
    }

    fn read_capsules(&mut self) -> Result<(), LinkEnd> {
        let mut rest = &self.unread[..];
        let mut unread = rest.len();
        while let Ok((frame, mut payload)) = Frame::read(&mut rest) {
            let bytes = payload.copy_to_bytes(payload.remaining());
            if frame == Frame::DATA {
                self.capsules.extend(bytes);
            }
            unread = rest.len();
        }
        self.unread.drain(..self.unread.len() - unread);
        let mut rest = &self.capsules[..];
        loop {
            let unread = rest.len();
            match Capsule::decode(&mut rest) {
                Ok(Capsule::CloseWebTransportSession { code, reason }) => {
                    return Err(LinkEnd::Code { code: code.into(), detail: reason });
                }
                Ok(_) => {}
                Err(CapsuleError::UnexpectedEnd | CapsuleError::VarInt(_)) => {
                    self.capsules.drain(..self.capsules.len() - unread);
                    return Ok(());
                }
                Err(_) => return Err(LinkEnd::Violation),
            }
        }
    }

    /// Tells the peer why the session ends.
    pub fn close(&mut self, code: u32, detail: &str) {
        if !self.is_open {
            return;
        }
        let reason = detail[..detail.floor_char_boundary(MAX_TEXT_BYTES)].into();
        let capsule = encoded(|out| Capsule::CloseWebTransportSession { code, reason }.encode(out));
        self.request.unwritten.push_back(encoded(|out| {
            Frame::DATA.encode(out);
            VarInt::from_u32(capsule.len() as u32).encode(out);
            out.extend(capsule);
        }));
    }

    /// A peer that has stopped one of these streams is about to close, so that is no error.
    pub fn flush(&mut self, connection: &mut Connection, is_last: bool) {
        let _ = self.control.flush(connection);
        let _ = self.request.flush(connection);
        if let Some(id) = self.request.id.take_if(|_| is_last && self.request.unwritten.is_empty())
        {
            let _ = connection.send_stream(id).finish();
        }
    }
}

fn encoded(encode: impl FnOnce(&mut Vec<u8>)) -> Bytes {
    let mut out = Vec::new();
    encode(&mut out);
    out.into()
}
