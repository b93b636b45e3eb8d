//! One-way links between processes, over TCP. A process dials each peer when it first has something
//! to say, and all that it says to one peer in one turn leaves in one write.
//!
//! Between two living processes a link loses and repeats nothing. The peer answers with how many bytes
//! it has taken, and what it has not is sent again on the next connection.
//!
//! A link that has stood, has broken, and is then refused shows that its peer has exited. The core is told of each such refusal.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::message::ToMember;
use worldmesh_cluster::process::Outbox;

use crate::frame::{MAX_FRAME_BYTES, append_frame};
use crate::handshake::{Purpose, Stream};
use crate::listener::{AcceptContext, Arrival};
use crate::{Keys, handshake};

/// What may wait for one peer that the master still counts among the living.
const MAX_QUEUED_BYTES: usize = 256 << 20;
/// A short batch that follows a snapshot holds no more memory than this.
const MAX_RESERVED_BYTES: usize = 256 << 10;
pub(super) const REDIAL_DELAY: Duration = Duration::from_millis(100);
/// A link that has just broken is dialled again this soon, and then ever later, up to that.
const FIRST_REDIAL_DELAY: Duration = Duration::from_millis(2);
/// How long a process that is ending waits for its last messages to leave.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);
/// In place of a count of bytes: the peer's directory says that the dialler is dead.
pub(super) const DISMISSAL: u64 = u64::MAX;
/// The same: another process has the peer's port now.
pub(super) const NOT_HERE: u64 = u64::MAX - 1;

type Batch = (Vec<u8>, OwnedSemaphorePermit);

struct Link {
    /// Bounded by `room`.
    queue: mpsc::UnboundedSender<Batch>,
    room: Arc<Semaphore>,
    last_batch_bytes: usize,
    /// Held until the directory gives the peer's address.
    undialled: Option<mpsc::UnboundedReceiver<Batch>>,
}

impl Link {
    fn new() -> Self {
        let (queue, waiting) = mpsc::unbounded_channel();
        let room = Semaphore::new(MAX_QUEUED_BYTES);
        Self { queue, room: room.into(), last_batch_bytes: 0, undialled: Some(waiting) }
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
            let batch = batches.entry(to).or_insert_with(|| self.empty_batch(to));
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
            link.last_batch_bytes = batch.len();
            has_news |= link.undialled.is_some();
            let permit = link.room.clone().try_acquire_many_owned(batch.len() as u32);
            let _ = link.queue.send((batch, permit.map_err(|_| Overflow(to))?));
        }
        if has_news {
            self.follow(directory);
        }
        Ok(())
    }

    /// A peer's batches are mostly those of ticks, which are alike. With room for the last one, a batch seldom has to grow.
    fn empty_batch(&self, to: ProcessId) -> Vec<u8> {
        let last_bytes = self.links.get(&to).map_or(0, |link| link.last_batch_bytes);
        Vec::with_capacity(MAX_RESERVED_BYTES.min(last_bytes + last_bytes / 8))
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
                let can_wait = joins_node_and_gateway(directory, [self.reception.own, to]);
                let writer = Writer { queue, can_wait, kept: VecDeque::new(), kept_from: 0 };
                self.writers.spawn(writer.run(self.reception.clone(), to, address));
            }
        }
    }

    pub async fn close(mut self) {
        self.links.clear();
        let _ = tokio::time::timeout(FLUSH_TIMEOUT, self.writers.join_all()).await;
    }
}

fn joins_node_and_gateway(directory: &Directory, ends: [ProcessId; 2]) -> bool {
    let has = |role| directory.peers.iter().any(|it| it.role == role && ends.contains(&it.id));
    has(Role::Node) && has(Role::Gateway)
}

/// What the dials of one address have shown so far.
#[derive(Default)]
struct Redials {
    has_stood: bool,
    connected_at: Option<Instant>,
    delay: Duration,
}

impl Redials {
    fn note_connected(&mut self) {
        self.has_stood = true;
        self.connected_at = Some(Instant::now());
    }

    /// A peer that has never answered may only be listening elsewhere than it says.
    fn shows_exit(&self, error: &io::Error) -> bool {
        self.has_stood && error.kind() == io::ErrorKind::ConnectionRefused
    }

    async fn wait(&mut self) {
        if self.connected_at.take().is_some_and(|since| since.elapsed() >= REDIAL_DELAY) {
            self.delay = Duration::ZERO;
        }
        self.delay = (2 * self.delay).clamp(FIRST_REDIAL_DELAY, REDIAL_DELAY);
        tokio::time::sleep(self.delay).await;
    }
}

/// Keeps a connection to the process at that address, and returns once that shows it to have exited.
pub async fn wait_for_exit(keys: &Keys, address: SocketAddr) {
    let mut redials = Redials::default();
    loop {
        match handshake::dial(keys, address, Purpose::Watch).await {
            Ok(mut stream) => {
                redials.note_connected();
                let _ = stream.read_u8().await;
            }
            Err(error) if redials.shows_exit(&error) => return,
            Err(_) => {}
        }
        redials.wait().await;
    }
}

struct Writer {
    queue: mpsc::UnboundedReceiver<Batch>,
    can_wait: bool,
    /// What has been written and not acknowledged, and how many bytes went before it.
    kept: VecDeque<Batch>,
    kept_from: u64,
}

impl Writer {
    async fn run(mut self, reception: AcceptContext, to: ProcessId, address: SocketAddr) {
        let AcceptContext { own, keys, inbox, .. } = reception;
        let mut redials = Redials::default();
        loop {
            let purpose = Purpose::Send { from: own, to, can_wait: self.can_wait };
            let connection = async {
                let stream = handshake::dial(&keys, address, purpose).await?;
                redials.note_connected();
                self.write_queued(stream).await
            };
            let Err(error) = connection.await else {
                let _ = inbox.send(Arrival::Message(to, ToMember::Dismissal.into())).await;
                return;
            };
            tracing::debug!(peer = %to, %error, "a link is down");
            if self.queue.is_closed() {
                return;
            }
            if redials.shows_exit(&error) {
                let _ = inbox.send(Arrival::Message(to, ToMember::Unreachable.into())).await;
            }
            redials.wait().await;
        }
    }

    /// Fails when the connection ends, unless the peer has dismissed this process.
    async fn write_queued(&mut self, stream: Stream) -> io::Result<()> {
        let (mut answers, mut stream) = tokio::io::split(stream);
        let taken = AtomicU64::new(answers.read_u64_le().await?);
        if taken.load(Ordering::Relaxed) == NOT_HERE {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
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
