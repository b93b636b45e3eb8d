//! The ways in which a process is asked to stop.

use std::io::Read;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;

/// A process whose `up` has died gets this long to save, and then exits whatever it waits for.
const ORPHAN_GRACE: Duration = Duration::from_secs(3);

/// SIGINT and SIGTERM, from the moment that this is made.
pub struct Signals([Signal; 2]);

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    }
}

/// Ends when the parent does. Only `up` holds the other end of standard input, and the system
/// closes that even after a SIGKILL.
pub fn orphaned() -> impl Future<Output = ()> {
    let (notice, noticed) = oneshot::channel();
    std::thread::spawn(|| {
        let _ = std::io::stdin().read(&mut [0]);
        let _ = notice.send(());
        std::thread::sleep(ORPHAN_GRACE);
        std::process::exit(1);
    });
    async { _ = noticed.await }
}
