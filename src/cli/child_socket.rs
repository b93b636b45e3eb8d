//! The socket between `up` and each of its children, which is the child's standard input. By it `up`
//! gives a child its configuration, which no other user can then read, and finds a child that hangs, and a child finds that `up` has died: the system closes it even after a SIGKILL.

use std::io;
use std::io::{Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use worldmesh_config::Sources;
use worldmesh_net::Lifeline;

/// A process whose `up` has died gets this long to save, and then exits whatever it waits for.
const ORPHAN_GRACE: Duration = Duration::from_secs(3);

const SEND_TIMEOUT: Duration = Duration::from_secs(5);

/// The end that `up` holds. One byte goes back and forth on it.
pub struct ChildSocket(UnixStream);

impl ChildSocket {
    /// With the child's end.
    pub fn new() -> io::Result<(Self, Stdio)> {
        let (own, child) = UnixStream::pair()?;
        Ok((Self(own), OwnedFd::from(child).into()))
    }

    /// Once the child has been started.
    pub fn send_configuration(&mut self, sources: &Sources) -> io::Result<()> {
        let text = serde_json::to_vec(sources)?;
        self.0.set_write_timeout(Some(SEND_TIMEOUT))?;
        self.0.write_all(&[&text.len().to_le_bytes()[..], &text, &[0]].concat())?;
        self.0.set_nonblocking(true)
    }

    /// Whether the child has answered since this was last asked.
    pub fn take_answer(&mut self) -> bool {
        self.0.read_exact(&mut [0]).is_ok()
    }

    /// One that cannot be sent is not answered.
    pub fn ping(&mut self) {
        let _ = self.0.write_all(&[0]);
    }
}

/// Reads the configuration, and then answers each ping while the process makes progress. The future ends when
/// `up` does.
pub fn hold(lifeline: Arc<Lifeline>) -> io::Result<(Sources, impl Future<Output = ()>)> {
    let socket = Arc::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
    let mut length = [0; size_of::<usize>()];
    (&*socket).read_exact(&mut length)?;
    let mut text = vec![0; usize::from_le_bytes(length)];
    (&*socket).read_exact(&mut text)?;

    let (notice, noticed) = oneshot::channel();
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || {
        while (&*socket).read_exact(&mut [0]).is_ok() {
            if lifeline.is_making_progress() {
                let _ = (&*socket).write_all(&[0]);
            } else {
                // A master has no lifeline, nor has a process that has yet to join. Their runtime answers.
                let socket = socket.clone();
                runtime.spawn(async move { (&*socket).write_all(&[0]) });
            }
        }
        let _ = notice.send(());
        std::thread::sleep(ORPHAN_GRACE);
        std::process::exit(1);
    });
    Ok((serde_json::from_slice(&text)?, async { _ = noticed.await }))
}
