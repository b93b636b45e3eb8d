//! One WebSocket. Each binary message starts with a byte that says whether it holds bytes of the stream or one
//! datagram.
//!
//! TCP loses nothing, so a slow client would get a backlog of stale positions. Datagrams therefore wait here and
//! not in the kernel, and the oldest are dropped.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use bytes::Bytes;
use tungstenite::protocol::CloseFrame;
use tungstenite::{Error, Message, WebSocket};
use worldmesh_protocol::{CloseReason, LOGOUT_CODE};

use super::handshake::{Handshake, Progress};
use super::stream::{Stream, Tcp};
use crate::client_links::{CLOSE_TIMEOUT, HANDSHAKE_TIMEOUT};
use crate::{LinkEnd, LinkEvent};

const STREAM: u8 = 0;
const DATAGRAM: u8 = 1;
/// A close code is this much more than the protocol's.
const CLOSE_BASE: u16 = 4000;
const NORMAL_CLOSURE: u16 = 1000;
const MAX_CLOSE_DETAIL_BYTES: usize = 123;

/// One tick of the largest view.
const MAX_WAITING_DATAGRAM_BYTES: usize = 64 << 10;
/// A client confirms snapshots several times a second. One that is quiet, as it waits to enter, answers pings.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);
const PING_INTERVAL: Duration = Duration::from_secs(3);
/// A ping costs a write, so reading pauses after each. It pauses too when a turn has read all that it may.
const READ_PAUSE: Duration = Duration::from_millis(10);

enum Stage {
    Opening(Box<Handshake>),
    Open(WebSocket<Stream>),
    /// Closing with bytes unread would reset the connection, and the peer might never learn why.
    Parting(WebSocket<Stream>),
    Gone,
}

pub struct Link {
    stage: Stage,
    /// When the stage runs out of time.
    deadline: Instant,
    next_ping: Instant,
    reads_from: Instant,
    /// How it has ended, until that has been heard.
    end: Option<LinkEnd>,
    unwritten: VecDeque<Bytes>,
    datagrams: VecDeque<Bytes>,
    datagram_bytes: usize,
    /// The socket has not taken all that it was given.
    is_blocked: bool,
}

impl Link {
    pub fn new(handshake: Handshake, now: Instant) -> Self {
        Self {
            stage: Stage::Opening(handshake.into()),
            deadline: now + HANDSHAKE_TIMEOUT,
            next_ping: now + PING_INTERVAL,
            reads_from: now,
            end: None,
            unwritten: VecDeque::new(),
            datagrams: VecDeque::new(),
            datagram_bytes: 0,
            is_blocked: false,
        }
    }

    pub fn tcp(&mut self) -> Option<&mut Tcp> {
        match &mut self.stage {
            Stage::Opening(handshake) => Some(&mut handshake.stream().tcp),
            Stage::Open(socket) | Stage::Parting(socket) => Some(&mut socket.get_mut().tcp),
            Stage::Gone => None,
        }
    }

    pub fn send_datagram(&mut self, bytes: Bytes) {
        self.datagram_bytes += bytes.len();
        let is_queued = !self.datagrams.is_empty();
        self.datagrams.push_back(if is_queued { Bytes::copy_from_slice(&bytes) } else { bytes });
        while self.datagram_bytes > MAX_WAITING_DATAGRAM_BYTES {
            self.datagram_bytes -= self.datagrams.pop_front().map_or(0, |oldest| oldest.len());
        }
    }

    pub fn write(&mut self, bytes: Bytes) -> usize {
        self.unwritten.push_back(bytes);
        self.unwritten.len()
    }

    pub fn close(&mut self, now: Instant, code: u32, detail: &str) {
        self.part(now, LinkEnd::local(), Some((code, detail)));
    }

    fn part(&mut self, now: Instant, end: LinkEnd, farewell: Option<(u32, &str)>) {
        match std::mem::replace(&mut self.stage, Stage::Gone) {
            Stage::Opening(_) => self.end = Some(end),
            Stage::Open(mut socket) => {
                let _ = socket.close(farewell.map(|(code, detail)| CloseFrame {
                    code: (CLOSE_BASE + code as u16).into(),
                    reason: detail[..detail.floor_char_boundary(MAX_CLOSE_DETAIL_BYTES)].into(),
                }));
                self.stage = Stage::Parting(socket);
                self.deadline = now + CLOSE_TIMEOUT;
                self.end = Some(end);
            }
            ended => self.stage = ended,
        }
    }

    /// Returns when it is next due, or `None` if it is gone.
    pub fn turn(&mut self, now: Instant, mut hear: impl FnMut(LinkEvent)) -> Option<Instant> {
        if let Some(tcp) = self.tcp() {
            tcp.start_turn();
        }
        self.shake_hands(now, &mut hear);
        self.read(now, &mut hear);
        if let Err(error) = self.flush(now) {
            self.read_last_words(now, &mut hear);
            self.part(now, LinkEnd::lost(error), None);
        }
        if self.deadline <= now {
            self.part(now, LinkEnd::lost("the peer is silent"), None);
        }
        self.await_farewell(now);
        if let Some(end) = self.end.take() {
            hear(LinkEvent::Closed(end));
        }
        let has_unread = self.tcp()?.is_readable || now < self.reads_from;
        let ping = matches!(self.stage, Stage::Open(_)).then_some(self.next_ping);
        [Some(self.deadline), ping, has_unread.then(|| now + READ_PAUSE)]
            .into_iter()
            .flatten()
            .min()
    }

    fn shake_hands(&mut self, now: Instant, hear: &mut impl FnMut(LinkEvent)) {
        if !matches!(self.stage, Stage::Opening(_)) {
            return;
        }
        let Stage::Opening(handshake) = std::mem::replace(&mut self.stage, Stage::Gone) else {
            return;
        };
        match handshake.advance() {
            Ok(Progress::Waiting(handshake)) => self.stage = Stage::Opening(handshake),
            Ok(Progress::Open(socket)) => {
                self.stage = Stage::Open(socket);
                self.deadline = now + IDLE_TIMEOUT;
                hear(LinkEvent::Opened);
            }
            Err(end) => self.end = Some(end),
        }
    }

    fn read(&mut self, now: Instant, hear: &mut impl FnMut(LinkEvent)) {
        while let Stage::Open(socket) = &mut self.stage
            && now >= self.reads_from
        {
            match socket.read() {
                Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => return,
                Ok(Message::Binary(bytes)) if bytes.first() == Some(&STREAM) && bytes.len() > 1 => {
                    hear(LinkEvent::Stream(bytes.slice(1..)))
                }
                Ok(Message::Binary(bytes)) if bytes.first() == Some(&DATAGRAM) => {
                    hear(LinkEvent::Datagram(bytes.slice(1..)))
                }
                Ok(Message::Ping(_) | Message::Pong(_)) => self.reads_from = now + READ_PAUSE,
                Ok(Message::Close(frame)) => return self.part(now, end_of(frame), None),
                Ok(_) => {
                    let detail = "a message must be binary, and start with 0 or 1";
                    return self.part(
                        now,
                        LinkEnd::Violation,
                        Some((CloseReason::Malformed.code(), detail)),
                    );
                }
                Err(Error::Capacity(error)) => {
                    let farewell = (CloseReason::Oversized.code(), &*error.to_string());
                    return self.part(now, LinkEnd::Violation, Some(farewell));
                }
                Err(error) => return self.part(now, LinkEnd::lost(error), None),
            }
            self.deadline = now + IDLE_TIMEOUT;
            self.next_ping = now + PING_INTERVAL;
        }
    }

    /// A peer that can no longer be written to may have logged out just before.
    fn read_last_words(&mut self, now: Instant, hear: &mut impl FnMut(LinkEvent)) {
        if let Some(tcp) = self.tcp() {
            tcp.is_readable = true;
            tcp.is_ending = true;
            tcp.start_turn();
        }
        self.reads_from = now;
        self.read(now, hear);
    }

    /// All that a tick has brought leaves in one write, unless it is more than a few kilobytes.
    fn flush(&mut self, now: Instant) -> Result<(), Box<Error>> {
        let Stage::Open(socket) = &mut self.stage else { return Ok(()) };
        let mut outcome = if self.is_blocked { socket.flush() } else { Ok(()) };
        if self.next_ping <= now {
            self.next_ping = now + PING_INTERVAL;
            outcome = outcome.and(socket.write(Message::Ping(Bytes::new())));
        }
        while outcome.is_ok() {
            let (tag, bytes) = if let Some(bytes) = self.unwritten.pop_front() {
                (STREAM, bytes)
            } else if let Some(bytes) = self.datagrams.pop_front() {
                self.datagram_bytes -= bytes.len();
                (DATAGRAM, bytes)
            } else {
                outcome = socket.flush();
                break;
            };
            outcome = socket.write(Message::binary([&[tag], &bytes[..]].concat()));
        }
        self.is_blocked = would_block(&outcome);
        if self.is_blocked { Ok(()) } else { Ok(outcome?) }
    }

    fn await_farewell(&mut self, now: Instant) {
        let Stage::Parting(socket) = &mut self.stage else { return };
        // The answer to a peer's close leaves the WebSocket without a flush of the TLS below it.
        let outcomes = [socket.flush(), socket.get_mut().flush().map_err(Error::Io)];
        let is_said = !outcomes.iter().any(would_block);
        let tcp = &mut socket.get_mut().tcp;
        if is_said {
            let _ = tcp.socket.shutdown(std::net::Shutdown::Write);
        }
        let has_peer_ended = loop {
            match tcp.read(&mut [0; 4096]) {
                Ok(0) => break true,
                Ok(_) => {}
                Err(error) => break error.kind() != ErrorKind::WouldBlock,
            }
        };
        if has_peer_ended || self.deadline <= now {
            self.stage = Stage::Gone;
        }
    }
}

fn would_block(outcome: &Result<(), Error>) -> bool {
    matches!(outcome, Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock)
}

fn end_of(frame: Option<CloseFrame>) -> LinkEnd {
    let (code, detail) =
        frame.map_or((0, String::new()), |it| (it.code.into(), it.reason.to_string()));
    match code {
        NORMAL_CLOSURE => LinkEnd::Code { code: LOGOUT_CODE.into(), detail },
        CLOSE_BASE.. => LinkEnd::Code { code: (code - CLOSE_BASE).into(), detail },
        _ => LinkEnd::lost("it was closed without a code of the protocol"),
    }
}
