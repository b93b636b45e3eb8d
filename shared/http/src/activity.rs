//! How long a connection may take over each thing that it does. Hyper has one limit for a request's headers
//! and for the wait before them, and a load balancer needs that wait to be long.

use std::io;
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Instant;
use worldmesh_net::StrangerPermit;

use crate::connections::READ_TIMEOUT;

/// A balancer answers 502 if it is not the first to hang up. AWS's wait 60 s, and Google's 600.
const IDLE_TIMEOUT: Duration = Duration::from_secs(650);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// The last answer may still be on its way out.
    Idle,
    Receiving,
    Answering,
}

/// With when it began.
pub struct Activity(Mutex<(Phase, Instant)>);

impl Activity {
    pub fn new(phase: Phase) -> Self {
        Self(Mutex::new((phase, Instant::now())))
    }

    fn lock(&self) -> MutexGuard<'_, (Phase, Instant)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn enter(&self, phase: Phase) {
        *self.lock() = (phase, Instant::now());
    }

    fn leave_idle_for(&self, phase: Phase) {
        if self.lock().0 == Phase::Idle {
            self.enter(phase);
        }
    }

    /// Ends when the connection has taken too long. An idle one soon makes way if places are short.
    pub async fn run_out(&self, place: &StrangerPermit) {
        loop {
            let (phase, since) = *self.lock();
            let limit = match phase {
                Phase::Answering => ANSWER_TIMEOUT,
                Phase::Idle if !place.is_in_demand() => IDLE_TIMEOUT,
                Phase::Idle | Phase::Receiving => READ_TIMEOUT,
            };
            match limit.checked_sub(since.elapsed()).filter(|left| !left.is_zero()) {
                Some(left) => tokio::time::sleep(left.min(READ_TIMEOUT)).await,
                None => return,
            }
        }
    }
}

pub struct TimedStream<'a, S> {
    pub socket: S,
    pub activity: &'a Activity,
}

impl<S: AsyncRead + Unpin> AsyncRead for TimedStream<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let outcome = Pin::new(&mut self.socket).poll_read(cx, buffer);
        if buffer.filled().len() > before {
            self.activity.leave_idle_for(Phase::Receiving);
        }
        outcome
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for TimedStream<'_, S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let outcome = Pin::new(&mut self.socket).poll_write(cx, bytes);
        if outcome.is_ready() {
            self.activity.leave_idle_for(Phase::Idle);
        }
        outcome
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
