//! One connection of a port, with the one stream that its client opens.

use std::time::{Duration, Instant};

use bytes::Bytes;
use quinn::crypto::rustls::HandshakeData;
use quinn_proto::{Connection, ConnectionError, Dir, Event, StreamEvent, StreamId, VarInt};
use web_transport_proto::{error_from_http3, error_to_http3};
use worldmesh_transport::{HTTP3_ALPN, TIMER_PATIENCE};

use super::socket::{Batch, Route};
use super::stream::{self, Stream};
use super::webtransport::{SESSION_ID, WebSession};
use crate::client_links::{CLOSE_TIMEOUT, HANDSHAKE_TIMEOUT};
use crate::key_places::KeyPlaces;
use crate::{LinkEnd, LinkEvent, Origins};

/// For this long, a link answers each packet at once. Its ticks have yet to begin.
const EAGER_TIME: Duration = Duration::from_secs(1);
/// Any code but 0, which would log a client out.
const FAULT_CODE: u32 = 1;

enum Stage {
    /// Until then.
    Opening(Instant),
    Open,
    /// A session that has ended keeps its connection until then, for the peer to read why.
    Parting {
        until: Instant,
        code: u32,
    },
    Closed,
}

pub struct Link {
    pub connection: Connection,
    pub key_places: KeyPlaces,
    opened: Instant,
    stage: Stage,
    /// How it has ended, until that has been heard.
    end: Option<LinkEnd>,
    stream: Stream,
    /// Present for WebTransport.
    web: Option<Box<WebSession>>,
    route: Route,
    /// When none waits.
    room_for_datagrams: usize,
}

impl Link {
    pub fn new(mut connection: Connection, key_places: KeyPlaces, now: Instant) -> Self {
        Self {
            room_for_datagrams: connection.datagrams().send_buffer_space(),
            connection,
            key_places,
            opened: now,
            stage: Stage::Opening(now + HANDSHAKE_TIMEOUT),
            end: None,
            stream: Stream::default(),
            web: None,
            route: Route::default(),
        }
    }

    pub fn send_datagram(&mut self, bytes: Bytes) {
        if let Stage::Open = self.stage {
            let bytes = if self.web.is_some() {
                [&[SESSION_ID], &bytes[..]].concat().into()
            } else if self.has_unsent() {
                Bytes::copy_from_slice(&bytes)
            } else {
                bytes
            };
            let _ = self.connection.datagrams().send(bytes, true);
        }
    }

    pub fn has_unsent(&mut self) -> bool {
        self.connection.datagrams().send_buffer_space() < self.room_for_datagrams
    }

    pub fn write(&mut self, bytes: Bytes) {
        self.stream.unwritten.push_back(bytes);
    }

    pub fn unwritten(&self) -> usize {
        self.stream.unwritten.len()
    }

    pub fn close(&mut self, now: Instant, code: u32, detail: &str) {
        self.close_for(now, LinkEnd::local(), code, detail);
    }

    fn close_for(&mut self, now: Instant, end: LinkEnd, code: u32, detail: &str) {
        if self.has_ended() {
            return;
        }
        if let Some(web) = &mut self.web {
            if !matches!(end, LinkEnd::Code { .. }) {
                web.close(code, detail);
            }
            self.stage = Stage::Parting { until: now + CLOSE_TIMEOUT, code };
        } else {
            self.connection.close(now, code.into(), Bytes::copy_from_slice(detail.as_bytes()));
            self.stage = Stage::Closed;
        }
        self.end = Some(end);
    }

    fn has_ended(&self) -> bool {
        matches!(self.stage, Stage::Parting { .. } | Stage::Closed)
    }

    fn deadline(&self) -> Option<Instant> {
        match self.stage {
            Stage::Opening(until) | Stage::Parting { until, .. } => Some(until),
            Stage::Open | Stage::Closed => None,
        }
    }

    /// How long its acknowledgements and its timers wait for a packet to ride on. A bot that stands in for a
    /// browser does not wait, since a browser does not.
    fn patience(&mut self, now: Instant) -> Duration {
        let is_settled = matches!(self.stage, Stage::Open)
            && self.stream.id.is_some()
            && now >= self.opened + EAGER_TIME;
        let is_browser = self.web.is_some() && self.connection.side().is_client();
        if is_settled && !is_browser && !self.has_unsent() {
            TIMER_PATIENCE
        } else {
            Duration::ZERO
        }
    }

    /// Returns when it is next due.
    pub fn turn(
        &mut self,
        now: Instant,
        due: Option<Instant>,
        origins: &Origins,
        batch: &mut Batch<'_>,
        mut hear: impl FnMut(LinkEvent),
    ) -> Option<Instant> {
        self.listen(now, origins, &mut hear);
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.run_out_of_time(now);
        }
        let is_sending = due.is_some_and(|due| due <= now) || self.patience(now).is_zero();
        if is_sending {
            self.transmit(now, batch);
            // What has just left has carried the acknowledgements, and has put off the probes.
            if self.connection.poll_timeout().is_some_and(|timeout| timeout <= now) {
                self.connection.handle_timeout(now);
                self.listen(now, origins, &mut hear);
                self.transmit(now, batch);
            }
        }
        if let Some(end) = self.end.take() {
            hear(LinkEvent::Closed(end));
        }
        let patience = self.patience(now);
        let timer = self.connection.poll_timeout().map(|timeout| timeout + patience);
        let unanswered =
            (!is_sending).then(|| due.map_or(now + patience, |due| due.min(now + patience)));
        [timer, unanswered, self.deadline()].into_iter().flatten().min()
    }

    fn run_out_of_time(&mut self, now: Instant) {
        if let Stage::Parting { code, .. } = self.stage {
            let code = VarInt::from_u64(error_to_http3(code)).expect("each such code has 62 bits");
            self.connection.close(now, code, Bytes::new());
            self.stage = Stage::Closed;
        } else {
            self.close_for(now, LinkEnd::lost("the handshake took too long"), FAULT_CODE, "");
        }
    }

    fn transmit(&mut self, now: Instant, batch: &mut Batch<'_>) {
        let has_ended = self.has_ended();
        if let Some(web) = self.web.as_mut().filter(|_| !self.connection.is_closed()) {
            web.flush(&mut self.connection, has_ended);
        }
        // A browser that closes stops its streams a moment before it says why.
        if !has_ended && self.stream.flush(&mut self.connection).is_err() && self.web.is_none() {
            self.close(now, FAULT_CODE, "the stream was stopped");
        }
        while batch.add(&mut self.route, |bytes| self.connection.poll_transmit(now, 1, bytes)) {}
    }

    fn listen(&mut self, now: Instant, origins: &Origins, hear: &mut impl FnMut(LinkEvent)) {
        while let Some(event) = self.connection.poll() {
            let outcome = match event {
                Event::ConnectionLost { reason } => {
                    if !self.has_ended() {
                        self.end = Some(self.read_last_words(&reason, origins));
                    }
                    self.stage = Stage::Closed;
                    Ok(())
                }
                _ if self.has_ended() => Ok(()),
                Event::Connected => {
                    self.handle_connected(hear);
                    Ok(())
                }
                Event::DatagramReceived => {
                    self.read_datagrams(hear);
                    Ok(())
                }
                Event::Stream(StreamEvent::Opened { dir }) => {
                    self.accept_streams(dir, origins, hear)
                }
                Event::Stream(StreamEvent::Readable { id }) => self.read_stream(id, origins, hear),
                _ => Ok(()),
            };
            if let Err(end) = outcome {
                self.close_for(now, end, FAULT_CODE, "");
            }
        }
    }

    fn handle_connected(&mut self, hear: &mut impl FnMut(LinkEvent)) {
        let data = self.connection.crypto_session().handshake_data();
        let protocol = data.and_then(|data| data.downcast::<HandshakeData>().ok()?.protocol);
        if protocol.as_deref() == Some(HTTP3_ALPN) {
            self.web = Some(WebSession::start(&mut self.connection).into());
        } else {
            self.open(hear);
        }
    }

    fn open(&mut self, hear: &mut impl FnMut(LinkEvent)) {
        self.stage = Stage::Open;
        if self.connection.side().is_client() {
            self.stream.id = self.connection.streams().open(Dir::Bi);
            if self.web.is_some() {
                self.stream.unwritten.push_front(WebSession::stream_header());
            }
        }
        hear(LinkEvent::Opened);
    }

    fn read_datagrams(&mut self, hear: &mut impl FnMut(LinkEvent)) {
        while let Some(bytes) = self.connection.datagrams().recv() {
            match (&self.stage, &self.web) {
                (Stage::Open, None) => hear(LinkEvent::Datagram(bytes)),
                (Stage::Open, Some(_)) if bytes.first() == Some(&SESSION_ID) => {
                    hear(LinkEvent::Datagram(bytes.slice(1..)))
                }
                _ => {}
            }
        }
    }

    fn accept_streams(
        &mut self,
        dir: Dir,
        origins: &Origins,
        hear: &mut impl FnMut(LinkEvent),
    ) -> Result<(), LinkEnd> {
        while let Some(id) = self.connection.streams().accept(dir) {
            if dir == Dir::Bi && (self.web.is_none() || id != WebSession::request_id()) {
                self.stream.id.get_or_insert(id);
            }
            self.read_stream(id, origins, hear)?;
        }
        Ok(())
    }

    /// A peer that has nothing more to say may end its side of the protocol's stream, and still listen.
    fn read_stream(
        &mut self,
        id: StreamId,
        origins: &Origins,
        hear: &mut impl FnMut(LinkEvent),
    ) -> Result<(), LinkEnd> {
        match (&mut self.web, &self.stage) {
            (Some(web), _) if id == WebSession::request_id() => {
                web.read_request(&mut self.connection, origins)?;
                if web.is_open && matches!(self.stage, Stage::Opening(_)) {
                    self.open(hear);
                    return self.stream.id.map_or(Ok(()), |id| self.read_stream(id, origins, hear));
                }
            }
            // HTTP/3's own streams say nothing that one session needs, but they take up the window.
            _ if Some(id) != self.stream.id => _ = stream::read(&mut self.connection, id, drop),
            (web, Stage::Open) => {
                let mut chunks = Vec::new();
                stream::read(&mut self.connection, id, |bytes| chunks.push(bytes));
                for mut bytes in chunks {
                    if let Some(web) = web {
                        bytes = web.strip_stream_header(bytes)?;
                    }
                    hear(LinkEvent::Stream(bytes));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// A session's capsule may have come together with the connection's close.
    fn read_last_words(&mut self, error: &ConnectionError, origins: &Origins) -> LinkEnd {
        if let Some(web) = self.web.as_mut().filter(|web| web.is_open)
            && let Err(end @ LinkEnd::Code { .. }) = web.read_request(&mut self.connection, origins)
        {
            return end;
        }
        let ConnectionError::ApplicationClosed(close) = error else { return LinkEnd::lost(error) };
        let code = close.error_code.into_inner();
        let code =
            if self.web.is_some() { error_from_http3(code).map(u64::from) } else { Some(code) };
        let detail = String::from_utf8_lossy(&close.reason).into();
        code.map_or_else(|| LinkEnd::lost(error), |code| LinkEnd::Code { code, detail })
    }
}
