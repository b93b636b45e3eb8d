//! Sockets that do not wake their process for a small message.
//!
//! What a node and a gateway tell each other is not needed before the receiver's next timeout, and waking a process costs more
//! than reading a tick's messages does. So those wait in their socket until that timeout. Only Linux is asked to do this.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// This much wakes the process all the same, so that a long message never waits for room in the socket. So does a hang-up.
const QUIET_BYTES: i32 = 48 << 10;

#[derive(Clone, Default)]
pub(super) struct QuietSockets(Arc<Mutex<Vec<Weak<OwnedFd>>>>);

impl QuietSockets {
    /// The socket is among them for as long as the result is kept.
    pub fn add(&self, socket: &impl AsFd) -> io::Result<Arc<OwnedFd>> {
        let handle = Arc::new(socket.as_fd().try_clone_to_owned()?);
        self.lock().push(Arc::downgrade(&handle));
        Ok(handle)
    }

    /// Lets the runtime's other tasks read what has come by any socket, quiet or not.
    pub async fn let_tasks_read(&self) {
        self.wake_for(1);
        // The first turn polls the sockets, and the second runs the tasks that read them.
        tokio::task::yield_now().await;
        tokio::task::yield_now().await;
        self.wake_for(QUIET_BYTES);
    }

    fn wake_for(&self, bytes: i32) {
        self.lock().retain(|socket| {
            socket.upgrade().inspect(|socket| set_low_water_mark(socket, bytes)).is_some()
        });
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Weak<OwnedFd>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The socket is readable from that many bytes on. A system that refuses wakes the process for each message.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "no library has the option; docs/performance.md has what it gains")]
fn set_low_water_mark(socket: &OwnedFd, bytes: i32) {
    use std::os::fd::AsRawFd;
    let value = std::ptr::from_ref(&bytes).cast();
    let size = size_of_val(&bytes) as libc::socklen_t;
    // SAFETY: the socket is open, and the system only reads `size` bytes at `value`, which outlives the call.
    unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_RCVLOWAT, value, size)
    };
}

#[cfg(not(target_os = "linux"))]
fn set_low_water_mark(_: &OwnedFd, _: i32) {}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::time::Duration;

    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::{TcpListener, TcpStream};
    use tokio::sync::mpsc;
    use tokio::time::timeout;

    use super::*;

    /// The sending end of a quiet socket, and the length of each read at the other end, where 0 is the last.
    async fn connect(quiet: &QuietSockets) -> (TcpStream, mpsc::UnboundedReceiver<usize>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let sender = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (mut receiver, _) = listener.accept().await.unwrap();
        let handle = quiet.add(&receiver).unwrap();
        let (tell, reads) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let _handle = handle;
            let mut length = 1;
            while length > 0 {
                length = receiver.read(&mut [0; 4096]).await.unwrap();
                tell.send(length).unwrap();
            }
        });
        quiet.let_tasks_read().await;
        (sender, reads)
    }

    #[tokio::test]
    async fn a_small_message_waits_until_it_is_asked_for() {
        let quiet = QuietSockets::default();
        let (mut sender, mut reads) = connect(&quiet).await;
        for _ in 0..3 {
            sender.write_all(b"inputs").await.unwrap();
            assert!(timeout(Duration::from_millis(100), reads.recv()).await.is_err());
            quiet.let_tasks_read().await;
            assert_eq!(reads.try_recv(), Ok(6));
        }
    }

    #[tokio::test]
    async fn a_long_message_and_a_hang_up_come_unasked() {
        let quiet = QuietSockets::default();
        let (mut sender, mut reads) = connect(&quiet).await;
        sender.write_all(&vec![0; 20 << 20]).await.unwrap();
        sender.shutdown().await.unwrap();
        let mut total = 0;
        while let Some(length) = reads.recv().await {
            total += length;
        }
        assert_eq!(total, 20 << 20);
        assert_eq!(sender.read(&mut [0]).await.unwrap(), 0, "no handle keeps the socket open");
    }
}
