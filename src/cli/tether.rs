//! The socket between `up` and each of its children, which is the child's standard input. By it `up`
//! finds a child that hangs, and a child finds that `up` has died: the system closes it even after a SIGKILL.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

/// A process whose `up` has died gets this long to save, and then exits whatever it waits for.
const ORPHAN_GRACE: Duration = Duration::from_secs(3);

/// The end that `up` holds. One byte goes back and forth on it.
pub struct Tether(UnixStream);

impl Tether {
    /// With the child's end.
    pub fn new() -> io::Result<(Self, Stdio)> {
        let (mut own, child) = UnixStream::pair()?;
        own.set_nonblocking(true)?;
        own.write_all(&[0])?;
        Ok((Self(own), OwnedFd::from(child).into()))
    }

    /// Whether the child has answered since the last tug.
    pub fn tug(&mut self) -> bool {
        self.0.read_exact(&mut [0]).and_then(|()| self.0.write_all(&[0])).is_ok()
    }
}

/// Answers each tug from the runtime's own thread, which is the one that must not hang. What it returns
/// ends when `up` does.
pub fn hold() -> io::Result<impl Future<Output = ()>> {
    let socket = Arc::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
    let ((notice, noticed), runtime) = (oneshot::channel(), tokio::runtime::Handle::current());
    std::thread::spawn(move || {
        while (&*socket).read_exact(&mut [0]).is_ok() {
            let socket = socket.clone();
            runtime.spawn(async move { (&*socket).write_all(&[0]) });
        }
        let _ = notice.send(());
        std::thread::sleep(ORPHAN_GRACE);
        std::process::exit(1);
    });
    Ok(async { _ = noticed.await })
}
