//! One-way links between processes, over TCP. A process dials each peer when it first has something
//! to say, and all that it says to one peer in one turn leaves in one write.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::task::JoinSet;

use super::frame::{append_frame, decode_frame, read_frame};
use super::handshake::{self, Application, Purpose, Stream, Welcome};
use super::{Keys, NetError};
use crate::directory::Directory;
use crate::id::ProcessId;
use crate::message::Message;
use crate::process::Outbox;
use crate::table::Table;

/// What may wait for one peer. A peer that far behind has hung, and what does not fit is dropped.
const MAX_QUEUED_BYTES: usize = 256 << 20;
/// Connections that have not yet shown a certificate. More wait in the kernel's backlog.
const MAX_HANDSHAKES: usize = 64;
const REDIAL_DELAY: Duration = Duration::from_millis(100);
/// How long a process that is ending waits for its last messages to leave.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// A process that waits for the master's answer.
pub struct Applicant {
    pub application: Application,
    pub answer: oneshot::Sender<Result<Welcome, String>>,
}

pub(super) enum Arrival {
    Message(ProcessId, Message),
    Applicant(Applicant),
}

pub struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
}

impl Listener {
    pub async fn bind(address: SocketAddr) -> Result<Self, NetError> {
        let bound = TcpListener::bind(address).await;
        let bound = bound.and_then(|socket| Ok(Self { address: socket.local_addr()?, socket }));
        bound.map_err(|error| NetError::Bind { address, error })
    }

    pub fn into_socket(self) -> TcpListener {
        self.socket
    }

    pub(super) async fn serve(self, keys: Arc<Keys>, own: ProcessId, inbox: mpsc::Sender<Arrival>) {
        let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
        while let Ok(permit) = handshakes.clone().acquire_owned().await {
            match self.socket.accept().await {
                Ok((socket, peer)) => {
                    let (keys, inbox) = (keys.clone(), inbox.clone());
                    tokio::spawn(async move {
                        if let Err(error) = receive(&keys, own, socket, permit, inbox).await {
                            tracing::warn!(%peer, %error, "closed a link");
                        }
                    });
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a link");
                    tokio::time::sleep(REDIAL_DELAY).await;
                }
            }
        }
    }
}

async fn receive(
    keys: &Keys,
    own: ProcessId,
    socket: TcpStream,
    permit: OwnedSemaphorePermit,
    inbox: mpsc::Sender<Arrival>,
) -> std::io::Result<()> {
    let (mut stream, purpose) = handshake::accept(keys, socket).await?;
    drop(permit);
    let mut frame = Vec::new();
    match purpose {
        Purpose::Join(application) => {
            let (answer, answered) = oneshot::channel();
            let _ = inbox.send(Arrival::Applicant(Applicant { application, answer })).await;
            let answer = answered.await.unwrap_or_else(|_| Err("it is not a master".into()));
            append_frame(&answer, &mut frame);
            handshake::send(&mut stream, &frame).await?;
            stream.shutdown().await
        }
        // A port outlives its process, and mail for the last tenant is not ours.
        Purpose::Send { to, .. } if to != own => {
            Err(std::io::Error::other(format!("it was meant for process {to}")))
        }
        Purpose::Send { from, .. } => {
            let mut stream = BufReader::with_capacity(32 << 10, stream);
            while read_frame(&mut stream, &mut frame).await? {
                if inbox.send(Arrival::Message(from, decode_frame(&frame)?)).await.is_err() {
                    break;
                }
            }
            Ok(())
        }
    }
}

type Batch = (Vec<u8>, OwnedSemaphorePermit);

struct Link {
    /// Bounded by `room`.
    queue: mpsc::UnboundedSender<Batch>,
    room: Arc<Semaphore>,
    /// Held until the directory gives the peer's address.
    undialled: Option<mpsc::UnboundedReceiver<Batch>>,
    overflowing: bool,
}

impl Link {
    fn new() -> Self {
        let ((queue, waiting), room) =
            (mpsc::unbounded_channel(), Semaphore::new(MAX_QUEUED_BYTES));
        Self { queue, room: room.into(), undialled: Some(waiting), overflowing: false }
    }

    fn push(&mut self, peer: ProcessId, batch: Vec<u8>) {
        let permit = self.room.clone().try_acquire_many_owned(batch.len() as u32);
        if !std::mem::replace(&mut self.overflowing, permit.is_err()) && permit.is_err() {
            tracing::error!(%peer, "a link's queue is full, so its messages are being dropped");
        }
        if let Ok(permit) = permit {
            let _ = self.queue.send((batch, permit));
        }
    }
}

pub(super) struct Links {
    own: ProcessId,
    keys: Arc<Keys>,
    /// The master is dialled before any directory has come.
    master: (ProcessId, SocketAddr),
    links: Table<ProcessId, Link>,
    writers: JoinSet<()>,
    directory_version: u64,
}

impl Links {
    pub fn new(own: ProcessId, keys: Arc<Keys>, master: (ProcessId, SocketAddr)) -> Self {
        Self {
            own,
            keys,
            master,
            links: Table::default(),
            writers: JoinSet::new(),
            directory_version: 0,
        }
    }

    pub fn send(&mut self, outbox: Outbox, directory: &Directory) {
        let mut batches = Table::<ProcessId, Vec<u8>>::default();
        for (to, message) in outbox {
            append_frame(&message, batches.entry(to).or_default());
        }
        let mut has_news =
            std::mem::replace(&mut self.directory_version, directory.version) != directory.version;
        for (to, batch) in batches {
            let link = self.links.entry(to).or_insert_with(Link::new);
            has_news |= link.undialled.is_some();
            link.push(to, batch);
        }
        if has_news {
            self.follow(directory);
        }
    }

    /// Dials the peers whose addresses are now known, and lets go of the dead. What is already
    /// queued for them still leaves, so one that only hung will read that it is dead.
    fn follow(&mut self, directory: &Directory) {
        self.links.retain(|&peer, _| !directory.is_dead(peer));
        while self.writers.try_join_next().is_some() {}
        let peers = directory.peers.iter().map(|peer| (peer.id, peer.address));
        for (to, address) in [self.master].into_iter().chain(peers) {
            if let Some(queue) = self.links.get_mut(&to).and_then(|link| link.undialled.take()) {
                self.writers.spawn(write(self.keys.clone(), self.own, to, address, queue));
            }
        }
    }

    pub async fn close(mut self) {
        self.links.clear();
        let _ = tokio::time::timeout(FLUSH_TIMEOUT, self.writers.join_all()).await;
    }
}

async fn write(
    keys: Arc<Keys>,
    from: ProcessId,
    to: ProcessId,
    address: SocketAddr,
    mut queue: mpsc::UnboundedReceiver<Batch>,
) {
    let mut breakage = None;
    loop {
        match handshake::dial(&keys, address, Purpose::Send { from, to }).await {
            Ok(stream) => {
                // A link also breaks when its peer exits, which is the master's to report.
                if let Some(error) = breakage {
                    tracing::error!(peer = %to, %error, "a link broke and is back; messages may be lost");
                }
                let Err(error) = pour(stream, &mut queue).await else { return };
                breakage = Some(error);
            }
            Err(error) => tracing::debug!(peer = %to, %error, "cannot dial"),
        }
        if queue.is_closed() {
            return;
        }
        tokio::time::sleep(REDIAL_DELAY).await;
    }
}

async fn pour(
    mut stream: Stream,
    queue: &mut mpsc::UnboundedReceiver<Batch>,
) -> std::io::Result<()> {
    while let Some((batch, _permit)) = queue.recv().await {
        handshake::send(&mut stream, &batch).await?;
    }
    stream.shutdown().await
}
