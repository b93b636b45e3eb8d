//! What the three transports have in common: many links, each with one stream and datagrams, and no task for any.
//!
//! Most of what a connection costs under a general runtime is waking up for each packet. So when there are many
//! links, their sockets are read only a few times in a tick.

use std::pin::Pin;
use std::time::{Duration, Instant};

use bytes::Bytes;

/// How often busy links are read, at the most and at the least, and how many make them busy.
pub const READ_INTERVAL: Duration = Duration::from_millis(4);
pub(crate) const MAX_READ_INTERVAL: Duration = Duration::from_millis(30);
const BUSY_LINKS: usize = 32;
/// A few links have their timers looked at this often.
const TIMER_INTERVAL: Duration = Duration::from_millis(10);
/// For TLS and HTTP together.
pub(crate) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a browser is given to take in a close.
pub(crate) const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

/// Names a link until [`LinkEvent::Closed`], and no other before the turn after that.
pub type LinkId = usize;

#[derive(Debug)]
pub enum LinkEvent {
    Opened,
    Stream(Bytes),
    Datagram(Bytes),
    /// It comes once for each link, opened or not, and last.
    Closed(LinkEnd),
}

#[derive(Debug, PartialEq, Eq)]
pub enum LinkEnd {
    /// The peer has closed it with one of the protocol's codes.
    Code { code: u64, detail: String },
    /// The peer has broken the transport's rules, and has been told so.
    Violation,
    /// It has ended for this other cause, or this side has closed it.
    Lost(String),
}

impl LinkEnd {
    pub(crate) fn lost(cause: impl ToString) -> Self {
        Self::Lost(cause.to_string())
    }

    pub(crate) fn local() -> Self {
        Self::lost("this side has closed it")
    }
}

/// It borrows nothing, so the links can be used meanwhile.
pub type Wait = Pin<Box<dyn Future<Output = ()>>>;

/// What a link is given leaves in the next turn.
pub trait ClientLinks {
    /// One that cannot leave is as good as lost. One that must queue is copied, since it may be part of a large buffer.
    fn send_datagram(&mut self, id: LinkId, bytes: Bytes);
    /// For the link's one stream. Returns how many writes now wait for the peer to read.
    fn write(&mut self, id: LinkId, bytes: Bytes) -> usize;
    fn close(&mut self, id: LinkId, code: u32, detail: &str);
    /// Lets each link take in what has been read, and send what it has.
    fn turn(&mut self, now: Instant) -> Vec<(LinkId, LinkEvent)>;

    /// Those that have ended count until their peers have had time to learn of it.
    fn link_count(&self) -> usize;
    /// When the links are next to be read, if they are busy.
    fn busy_read(&self) -> Instant;
    /// Ends when something has come. The runtime knows of the sockets only meanwhile, or every packet would wake it.
    fn readable(&self) -> Wait;

    /// Ends when it may be time for a read and a turn.
    fn wait(&self) -> Wait {
        match self.link_count() {
            0 => self.readable(),
            1..BUSY_LINKS => {
                let readable = tokio::time::timeout(TIMER_INTERVAL, self.readable());
                Box::pin(async { _ = readable.await })
            }
            _ => Box::pin(tokio::time::sleep_until(self.busy_read().into())),
        }
    }

    /// Whether the links can do without a read until then.
    fn can_wait(&self, until: Instant) -> bool {
        self.link_count() >= BUSY_LINKS && until < self.busy_read()
    }
}
