//! One connection of a port, with the one stream that its client opens.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use quinn_proto::{Connection, ConnectionError, Dir, Event, StreamEvent, StreamId, WriteError};

use super::socket::Batch;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// For this long, a link answers each packet at once. Its ticks have yet to begin.
const EAGER_TIME: Duration = Duration::from_secs(1);
/// After that, an answer waits this long for something to ride on.
const LINGER: Duration = Duration::from_millis(70);
/// Any code but 0, which would log a client out.
const FAULT_CODE: u32 = 1;

#[derive(Debug)]
pub enum PortEvent {
    Opened,
    Stream(Bytes),
    Datagram(Bytes),
    /// It comes once for each link, opened or not, and last.
    Closed(ConnectionError),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Open,
    /// Closed from this side, which has yet to be told.
    Closing,
    Closed,
}

pub struct Link {
    pub connection: Connection,
    opened: Instant,
    stream: Option<StreamId>,
    unwritten: VecDeque<Bytes>,
    /// When none waits.
    room_for_datagrams: usize,
    stage: Stage,
}

impl Link {
    pub fn new(mut connection: Connection, now: Instant) -> Self {
        Self {
            room_for_datagrams: connection.datagrams().send_buffer_space(),
            connection,
            opened: now,
            stream: None,
            unwritten: VecDeque::new(),
            stage: Stage::Open,
        }
    }

    pub fn send_datagram(&mut self, bytes: Bytes) {
        let _ = self.connection.datagrams().send(bytes, true);
    }

    pub fn has_unsent(&mut self) -> bool {
        self.connection.datagrams().send_buffer_space() < self.room_for_datagrams
    }

    pub fn write(&mut self, bytes: Bytes) -> usize {
        self.unwritten.push_back(bytes);
        self.unwritten.len()
    }

    pub fn close(&mut self, now: Instant, code: u32, reason: &str) {
        if self.stage == Stage::Open {
            self.connection.close(now, code.into(), Bytes::copy_from_slice(reason.as_bytes()));
            self.stage = Stage::Closing;
        }
    }

    /// Returns when it is next due.
    pub fn turn(
        &mut self,
        now: Instant,
        due: Option<Instant>,
        batch: &mut Batch<'_>,
        mut hear: impl FnMut(PortEvent),
    ) -> Option<Instant> {
        if self.connection.poll_timeout().is_some_and(|timeout| timeout <= now) {
            self.connection.handle_timeout(now);
        }
        let deadline = self.connection.is_handshaking().then(|| self.opened + HANDSHAKE_TIMEOUT);
        if deadline.is_some_and(|deadline| deadline <= now) {
            self.close(now, FAULT_CODE, "");
        }
        self.listen(&mut hear);
        if self.write_queued().is_err() {
            self.close(now, FAULT_CODE, "the stream was stopped");
        }
        if self.stage == Stage::Closing {
            self.stage = Stage::Closed;
            hear(PortEvent::Closed(ConnectionError::LocallyClosed));
        }
        let is_eager =
            self.stage != Stage::Open || self.stream.is_none() || now - self.opened < EAGER_TIME;
        if is_eager || due.is_some_and(|due| due <= now) {
            while batch.add(|bytes| self.connection.poll_transmit(now, 1, bytes)) {}
            return self
                .connection
                .poll_timeout()
                .into_iter()
                .chain(deadline.filter(|&it| it > now))
                .min();
        }
        [due, self.connection.poll_timeout(), Some(now + LINGER)].into_iter().flatten().min()
    }

    fn listen(&mut self, hear: &mut impl FnMut(PortEvent)) {
        while let Some(event) = self.connection.poll() {
            match event {
                _ if self.stage != Stage::Open => {}
                Event::Connected => {
                    if self.connection.side().is_client() {
                        self.stream = self.connection.streams().open(Dir::Bi);
                    }
                    hear(PortEvent::Opened);
                }
                Event::DatagramReceived => {
                    while let Some(bytes) = self.connection.datagrams().recv() {
                        hear(PortEvent::Datagram(bytes));
                    }
                }
                Event::Stream(StreamEvent::Opened { .. } | StreamEvent::Readable { .. }) => {
                    self.stream = self.stream.or_else(|| self.connection.streams().accept(Dir::Bi));
                    self.read(hear);
                }
                Event::ConnectionLost { reason } => {
                    self.stage = Stage::Closed;
                    hear(PortEvent::Closed(reason));
                }
                _ => {}
            }
        }
    }

    /// A peer that has nothing more to say may end its side, and still listen.
    fn read(&mut self, hear: &mut impl FnMut(PortEvent)) {
        let Some(id) = self.stream else { return };
        let mut stream = self.connection.recv_stream(id);
        let Ok(mut chunks) = stream.read(true) else { return };
        while let Ok(Some(chunk)) = chunks.next(usize::MAX) {
            hear(PortEvent::Stream(chunk.bytes));
        }
        let _ = chunks.finalize();
    }

    fn write_queued(&mut self) -> Result<(), WriteError> {
        while let (Some(id), Some(bytes), Stage::Open) =
            (self.stream, self.unwritten.front_mut(), self.stage)
        {
            match self.connection.send_stream(id).write_chunks(std::slice::from_mut(bytes)) {
                Ok(_) if bytes.is_empty() => _ = self.unwritten.pop_front(),
                Ok(_) | Err(WriteError::Blocked) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
