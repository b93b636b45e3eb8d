//! Lets a connection's timers run late, so that acknowledgements ride on the packets of the next tick.
//!
//! On a short path, quinn acknowledges after 25 ms whatever it is asked. That is half a tick, and costs a packet.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use quinn::{AsyncTimer, AsyncUdpSocket, Runtime, TokioRuntime};

/// How long a timer that is due waits for something else to wake its connection.
pub const TIMER_PATIENCE: Duration = Duration::from_millis(70);

#[derive(Debug)]
pub struct PatientRuntime;

impl Runtime for PatientRuntime {
    fn new_timer(&self, due: Instant) -> Pin<Box<dyn AsyncTimer>> {
        Box::pin(PatientTimer(TokioRuntime.new_timer(due + TIMER_PATIENCE)))
    }

    fn spawn(&self, future: Pin<Box<dyn Future<Output = ()> + Send>>) {
        TokioRuntime.spawn(future)
    }

    fn wrap_udp_socket(&self, socket: std::net::UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        TokioRuntime.wrap_udp_socket(socket)
    }

    fn now(&self) -> Instant {
        TokioRuntime.now()
    }
}

#[derive(Debug)]
struct PatientTimer(Pin<Box<dyn AsyncTimer>>);

impl AsyncTimer for PatientTimer {
    fn reset(mut self: Pin<&mut Self>, due: Instant) {
        self.0.as_mut().reset(due + TIMER_PATIENCE)
    }

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.0.as_mut().poll(cx)
    }
}
