//! The receiving end of links. It counts each peer's bytes, so that a link which breaks and is dialled
//! again goes on from exactly where it was.

use std::io;
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use worldmesh_base::id::ProcessId;
use worldmesh_base::table::Table;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::message::Message;

use crate::frame::{append_frame, decode_frame, read_frame};
use crate::handshake::{JoinRefusal, JoinRequest, Purpose, Stream, Welcome};
use crate::links::{DISMISSAL, NOT_HERE, REDIAL_DELAY};
use crate::quiet_sockets::QuietSockets;
use crate::{Keys, NetError, handshake};

/// Connections that have not yet shown a certificate. More wait in the kernel's backlog.
const MAX_HANDSHAKES: usize = 64;
/// The sender keeps what has not been acknowledged, but each acknowledgement wakes it. So an acknowledgement waits for this
/// many bytes and this interval, unless the most that may go without one have come.
const ACKNOWLEDGE_BYTES: u64 = 32 << 10;
const ACKNOWLEDGE_INTERVAL: Duration = Duration::from_secs(1);
const MAX_UNACKNOWLEDGED_BYTES: u64 = 512 << 10;

/// A process that waits for the master's answer.
pub struct PendingJoin {
    pub application: JoinRequest,
    pub answer: oneshot::Sender<Result<Welcome, JoinRefusal>>,
}

pub(super) enum Arrival {
    Message(ProcessId, Message),
    Applicant(PendingJoin),
}

#[derive(Default, Clone, Copy)]
struct ReceivedCount {
    /// Only the latest of a peer's connections is read.
    connections: u64,
    bytes: u64,
}

#[derive(Default)]
pub(super) struct PeerCounts {
    tallies: Table<ProcessId, ReceivedCount>,
    /// Only who lives is kept of it.
    directory: Directory,
}

#[derive(Clone, Default)]
pub(super) struct SharedPeerCounts(Arc<Mutex<PeerCounts>>);

impl SharedPeerCounts {
    fn lock(&self) -> MutexGuard<'_, PeerCounts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn follow(&self, directory: &Directory) {
        let mut register = self.lock();
        register.tallies.retain(|&peer, _| !directory.is_dead(peer));
        register.directory.peers.clone_from(&directory.peers);
        register.directory.last_id = directory.last_id;
    }

    /// `None` for the dead.
    fn open(&self, peer: ProcessId) -> Option<ReceivedCount> {
        let PeerCounts { tallies, directory } = &mut *self.lock();
        let tally = (!directory.is_dead(peer)).then(|| tallies.entry(peer).or_default())?;
        tally.connections += 1;
        Some(*tally)
    }

    /// False if the peer has died, or has dialled again.
    fn advance(&self, peer: ProcessId, tally: ReceivedCount) -> bool {
        let mut register = self.lock();
        let known = register.tallies.get_mut(&peer);
        known
            .filter(|known| known.connections == tally.connections)
            .map(|known| *known = tally)
            .is_some()
    }
}

pub struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
}

#[derive(Clone)]
pub(super) struct AcceptContext {
    pub own: ProcessId,
    pub keys: Arc<Keys>,
    pub register: SharedPeerCounts,
    pub quiet_sockets: QuietSockets,
    pub inbox: mpsc::Sender<Arrival>,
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

    /// A second handle on the same socket.
    pub fn duplicate(&self) -> io::Result<TcpListener> {
        TcpListener::from_std(self.socket.as_fd().try_clone_to_owned()?.into())
    }

    /// Hangs up on whoever dials, so that they try another master.
    pub async fn turn_away(&self) -> std::convert::Infallible {
        loop {
            if self.socket.accept().await.is_err() {
                tokio::time::sleep(REDIAL_DELAY).await;
            }
        }
    }

    pub(super) async fn serve(self, reception: AcceptContext) {
        let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
        while let Ok(permit) = handshakes.clone().acquire_owned().await {
            match self.socket.accept().await {
                Ok((socket, peer)) => {
                    let reception = reception.clone();
                    tokio::spawn(async move {
                        if let Err(error) = reception.receive(socket, permit).await {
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

impl AcceptContext {
    async fn receive(&self, socket: TcpStream, permit: OwnedSemaphorePermit) -> io::Result<()> {
        let (mut stream, purpose) = handshake::accept(&self.keys, socket).await?;
        drop(permit);
        match purpose {
            Purpose::Join(application) => {
                let role = application.role;
                let mut frame = Vec::new();
                let answer = if handshake::may_be(&stream, role) {
                    self.apply(application).await
                } else {
                    Err(JoinRefusal::Never(format!(
                        "this process's keys were not issued for the role {role}"
                    )))
                };
                append_frame(&answer, &mut frame);
                handshake::send(&mut stream, &frame).await?;
                stream.shutdown().await
            }
            // A port outlives its process, and mail for the last tenant is not ours.
            Purpose::Send { to, .. } if to != self.own => {
                handshake::send(&mut stream, &NOT_HERE.to_le_bytes()).await
            }
            Purpose::Lifeline { to, .. } if to != self.own => Ok(()),
            Purpose::Watch => {
                let _ = stream.read_u8().await;
                Ok(())
            }
            Purpose::Send { from, can_wait, .. } => {
                let socket = stream.get_ref().0.get_ref();
                let _quiet = can_wait.then(|| self.quiet_sockets.add(socket)).transpose()?;
                self.read_messages(from, stream).await
            }
            Purpose::Lifeline { from, .. } => {
                // It ends abruptly whenever its process does.
                let _ = self.read_lifeline(from, stream).await;
                Ok(())
            }
        }
    }

    async fn apply(&self, application: JoinRequest) -> Result<Welcome, JoinRefusal> {
        let (answer, answered) = oneshot::channel();
        let _ = self.inbox.send(Arrival::Applicant(PendingJoin { application, answer })).await;
        answered.await.unwrap_or_else(|_| Err(JoinRefusal::NotNow("it is not a master".into())))
    }

    async fn read_lifeline(&self, from: ProcessId, mut stream: Stream) -> io::Result<()> {
        let mut frame = Vec::new();
        while read_frame(&mut stream, &mut frame).await? {
            let _ = self.inbox.send(Arrival::Message(from, decode_frame(&frame)?)).await;
            handshake::send(&mut stream, &[0]).await?;
        }
        Ok(())
    }

    async fn read_messages(&self, from: ProcessId, mut stream: Stream) -> io::Result<()> {
        let Some(mut tally) = self.register.open(from) else {
            return handshake::send(&mut stream, &DISMISSAL.to_le_bytes()).await;
        };
        handshake::send(&mut stream, &tally.bytes.to_le_bytes()).await?;
        let mut frame = Vec::new();
        let mut acknowledged = tally.bytes;
        let mut acknowledged_at = Instant::now();
        while read_frame(&mut stream, &mut frame).await? {
            let Ok(room) = self.inbox.reserve().await else { break };
            tally.bytes += 4 + frame.len() as u64;
            if !self.register.advance(from, tally) {
                break;
            }
            match decode_frame(&frame) {
                Ok(message) => room.send(Arrival::Message(from, message)),
                Err(error) => tracing::error!(peer = %from, %error, "ignored a damaged message"),
            }
            let unacknowledged = tally.bytes - acknowledged;
            if unacknowledged >= MAX_UNACKNOWLEDGED_BYTES
                || unacknowledged >= ACKNOWLEDGE_BYTES
                    && acknowledged_at.elapsed() >= ACKNOWLEDGE_INTERVAL
            {
                acknowledged = tally.bytes;
                acknowledged_at = Instant::now();
                handshake::send(&mut stream, &acknowledged.to_le_bytes()).await?;
            }
        }
        Ok(())
    }
}
