//! One-way links between processes, over TCP. A process dials each peer when it first has something
//! to say, and all that it says to one peer in one turn leaves in one write.
//!
//! Between two living processes a link loses and repeats nothing. The peer answers with how many bytes
//! it has taken, and what it has not is sent again on the next connection.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use worldmesh_base::id::ProcessId;
use worldmesh_base::table::Table;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::message::ToMember;
use worldmesh_cluster::process::Outbox;

use crate::frame::{MAX_FRAME_BYTES, append_frame};
use crate::handshake;
use crate::handshake::{Purpose, Stream};
use crate::listener::{AcceptContext, Arrival};

/// What may wait for one peer that the master still counts among the living.
const MAX_QUEUED_BYTES: usize = 256 << 20;
pub(super) const REDIAL_DELAY: Duration = Duration::from_millis(100);
/// How long a process that is ending waits for its last messages to leave.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);
/// In place of a count of bytes: the peer's directory says that the dialler is dead.
pub(super) const DISMISSAL: u64 = u64::MAX;

type Batch = (Vec<u8>, OwnedSemaphorePermit);

struct Link {
    /// Bounded by `room`.
    queue: mpsc::UnboundedSender<Batch>,
    room: Arc<Semaphore>,
    /// Held until the directory gives the peer's address.
    undialled: Option<mpsc::UnboundedReceiver<Batch>>,
}

impl Link {
    fn new() -> Self {
        let (queue, waiting) = mpsc::unbounded_channel();
        let room = Semaphore::new(MAX_QUEUED_BYTES);
        Self { queue, room: room.into(), undialled: Some(waiting) }
    }
}

/// What is for that peer does not fit its link.
pub(super) struct Overflow(pub ProcessId);

pub(super) struct Links {
    reception: AcceptContext,
    /// The master is dialled before any directory has come.
    master: (ProcessId, SocketAddr),
    links: Table<ProcessId, Link>,
    writers: JoinSet<()>,
    directory_version: u64,
}

impl Links {
    pub fn new(reception: AcceptContext, master: (ProcessId, SocketAddr)) -> Self {
        let (links, writers, directory_version) = Default::default();
        Self { reception, master, links, writers, directory_version }
    }

    pub fn send(&mut self, outbox: Outbox, directory: &Directory) -> Result<(), Overflow> {
        let mut batches = Table::<ProcessId, Vec<u8>>::default();
        for (to, message) in outbox {
            let batch = batches.entry(to).or_default();
            let start = batch.len();
            append_frame(&message, batch);
            if batch.len() - start > MAX_FRAME_BYTES {
                return Err(Overflow(to));
            }
        }
        let mut has_news =
            std::mem::replace(&mut self.directory_version, directory.version) != directory.version;
        for (to, batch) in batches {
            let link = self.links.entry(to).or_insert_with(Link::new);
            has_news |= link.undialled.is_some();
            let permit = link.room.clone().try_acquire_many_owned(batch.len() as u32);
            let _ = link.queue.send((batch, permit.map_err(|_| Overflow(to))?));
        }
        if has_news {
            self.follow(directory);
        }
        Ok(())
    }

    /// Dials the peers whose addresses are now known, and lets go of the dead. What is already
    /// queued for them still leaves, so one that only hung will read that it is dead.
    fn follow(&mut self, directory: &Directory) {
        self.reception.register.follow(directory);
        self.links.retain(|&peer, _| !directory.is_dead(peer));
        while self.writers.try_join_next().is_some() {}
        let peers = directory.peers.iter().map(|peer| (peer.id, peer.address));
        for (to, address) in [self.master].into_iter().chain(peers) {
            if let Some(queue) = self.links.get_mut(&to).and_then(|link| link.undialled.take()) {
                let writer = Writer { queue, kept: VecDeque::new(), kept_from: 0 };
                self.writers.spawn(writer.run(self.reception.clone(), to, address));
            }
        }
    }

    pub async fn close(mut self) {
        self.links.clear();
        let _ = tokio::time::timeout(FLUSH_TIMEOUT, self.writers.join_all()).await;
    }
}

struct Writer {
    queue: mpsc::UnboundedReceiver<Batch>,
    /// What has been written and not acknowledged, and how many bytes went before it.
    kept: VecDeque<Batch>,
    kept_from: u64,
}

impl Writer {
    async fn run(mut self, reception: AcceptContext, to: ProcessId, address: SocketAddr) {
        let AcceptContext { own, keys, inbox, .. } = reception;
        loop {
            let purpose = Purpose::Send { from: own, to };
            match async { self.write_queued(handshake::dial(&keys, address, purpose).await?).await }
                .await
            {
                Ok(()) => {
                    let _ = inbox.send(Arrival::Message(to, ToMember::Dismissal.into())).await;
                    return;
                }
                // A link also breaks when its peer exits, which is the master's to report.
                Err(error) => tracing::debug!(peer = %to, %error, "a link is down"),
            }
            if self.queue.is_closed() {
                return;
            }
            tokio::time::sleep(REDIAL_DELAY).await;
        }
    }

    /// Fails when the connection ends, unless the peer has dismissed this process.
    async fn write_queued(&mut self, stream: Stream) -> io::Result<()> {
        let (mut answers, mut stream) = tokio::io::split(stream);
        let taken = AtomicU64::new(answers.read_u64_le().await?);
        let listen = async {
            while taken.load(Ordering::Relaxed) != DISMISSAL {
                taken.store(answers.read_u64_le().await?, Ordering::Relaxed);
            }
            Ok(())
        };
        let write = async {
            let mut skip = self.forget(taken.load(Ordering::Relaxed));
            for (batch, _) in &self.kept {
                stream.write_all(&batch[std::mem::take(&mut skip)..]).await?;
            }
            loop {
                stream.flush().await?;
                let Some(batch) = self.queue.recv().await else { break };
                self.forget(taken.load(Ordering::Relaxed));
                self.kept.push_back(batch);
                stream.write_all(&self.kept[self.kept.len() - 1].0).await?;
            }
            // The peer hangs up when it has read it all.
            stream.shutdown().await?;
            std::future::pending().await
        };
        tokio::select! { biased; outcome = listen => outcome, outcome = write => outcome }
    }

    /// Drops the batches that the peer has taken whole, and returns how much it has of the next.
    fn forget(&mut self, taken: u64) -> usize {
        while let Some((batch, _)) =
            self.kept.pop_front_if(|(batch, _)| self.kept_from + batch.len() as u64 <= taken)
        {
            self.kept_from += batch.len() as u64;
        }
        taken.saturating_sub(self.kept_from) as usize
    }
}
