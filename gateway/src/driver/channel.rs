//! What joins one client's task to the core, whatever its transport.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use worldmesh_base::id::ClientId;
use worldmesh_base::table::Table;
use worldmesh_cluster::member::{Context, Member};
use worldmesh_net::{Caller, Origins, StrangerPermit};
use worldmesh_protocol::{CloseReason, MAX_REQUEST_BYTES};

use crate::{Effect, Gateway};

/// Stream messages that wait for one client. A view stops well short of this for a client that is
/// merely slow, so only one whose receipts lie gets here, and it is closed.
pub const MAX_QUEUED_NOTICES: usize = 128;

/// The part of a connection that never waits.
pub trait ConnectionHandle: Send + 'static {
    /// One that cannot leave is as good as lost, and the view recovers from that.
    fn send_datagram(&self, bytes: Vec<u8>);
    fn close(&self, reason: CloseReason, detail: &str);
}

struct ClientChannel {
    handle: Box<dyn ConnectionHandle>,
    notices: mpsc::Sender<Vec<u8>>,
    /// Given up with the welcome.
    place: Option<StrangerPermit>,
}

/// Opens or ends a client channel. Each connection causes two changes at most, so they need no limit.
type ChannelChange = (ClientId, Option<ClientChannel>);

/// The core's end of every client channel.
pub struct ClientChannels {
    open: Table<ClientId, ClientChannel>,
    changes: mpsc::UnboundedReceiver<ChannelChange>,
}

impl ClientChannels {
    pub fn perform(&mut self, effects: Vec<(ClientId, Effect)>) {
        while let Ok(change) = self.changes.try_recv() {
            self.note(change);
        }
        for (client, effect) in effects {
            let Some(ClientChannel { handle, notices, place }) = self.open.get_mut(&client) else {
                continue;
            };
            match effect {
                Effect::Datagram(bytes) => handle.send_datagram(bytes),
                Effect::Stream(bytes) => match notices.try_send(bytes) {
                    Ok(()) => *place = None,
                    Err(_) => handle.close(CloseReason::TooSlow, "it does not read its stream"),
                },
                Effect::Close(reason, detail) => handle.close(reason, &detail),
            }
        }
    }

    /// Returns once every client's task has ended.
    pub async fn close_all(mut self, reason: CloseReason) {
        for line in self.open.values() {
            line.handle.close(reason, "");
        }
        while !self.open.is_empty()
            && let Some(change) = self.changes.recv().await
        {
            self.note(change);
        }
    }

    fn note(&mut self, change: ChannelChange) {
        match change {
            (client, Some(line)) => self.open.insert(client, line),
            (client, None) => self.open.swap_remove(&client),
        };
    }
}

#[derive(Clone)]
pub struct ChannelOpener {
    pub origins: Origins,
    caller: Caller<Member<Gateway>>,
    changes: mpsc::UnboundedSender<ChannelChange>,
    last_client: Arc<AtomicU64>,
    is_behind_proxy: bool,
}

impl ChannelOpener {
    pub fn new(
        caller: Caller<Member<Gateway>>,
        origins: Origins,
        is_behind_proxy: bool,
    ) -> (Self, ClientChannels) {
        let (changes, changed) = mpsc::unbounded_channel();
        let last_client = Arc::default();
        let lines = ClientChannels { open: Table::default(), changes: changed };
        (Self { origins, caller, changes, last_client, is_behind_proxy }, lines)
    }

    /// A number for a new client, and whether it is on loopback.
    pub fn register(&self, peer: SocketAddr) -> (ClientId, bool) {
        let client = ClientId(self.last_client.fetch_add(1, Ordering::Relaxed) + 1);
        (client, peer.ip().to_canonical().is_loopback() && !self.is_behind_proxy)
    }

    /// Also returns what is to be written to the client's stream.
    pub async fn connect(
        self,
        handle: impl ConnectionHandle,
        (peer, place): (SocketAddr, StrangerPermit),
    ) -> (ClientEnd, mpsc::Receiver<Vec<u8>>) {
        let (client, is_on_loopback) = self.register(peer);
        let (notices, to_write) = mpsc::channel(MAX_QUEUED_NOTICES);
        let line = ClientChannel { handle: Box::new(handle), notices, place: Some(place) };
        let _ = self.changes.send((client, Some(line)));

        let client_end = ClientEnd { client, opener: self };
        client_end
            .tell(move |gateway, cx| gateway.handle_connect(cx, client, is_on_loopback))
            .await;
        (client_end, to_write)
    }
}

/// A client's end of its channel.
#[derive(Clone)]
pub struct ClientEnd {
    client: ClientId,
    opener: ChannelOpener,
}

impl ClientEnd {
    /// Ends when the stream can no longer be written.
    pub async fn carry_stream(
        &self,
        (mut writer, mut reader): (impl AsyncWrite + Unpin, impl AsyncRead + Unpin),
        mut to_write: mpsc::Receiver<Vec<u8>>,
    ) {
        let read = async {
            let mut chunk = [0; MAX_REQUEST_BYTES];
            while let Ok(length @ 1..) = reader.read(&mut chunk).await {
                self.pass_stream(Bytes::copy_from_slice(&chunk[..length])).await;
            }
            // A client that has nothing more to say may end its side, and still listen.
            std::future::pending().await
        };
        let write = async {
            while let Some(bytes) = to_write.recv().await
                && writer.write_all(&bytes).await.is_ok()
            {}
        };
        tokio::select! { () = read => {}, () = write => {} }
    }

    pub async fn pass_stream(&self, bytes: Bytes) {
        let client = self.client;
        self.tell(move |gateway, cx| gateway.handle_stream(cx, client, &bytes)).await;
    }

    pub async fn pass_datagram(&self, bytes: Bytes) {
        let client = self.client;
        self.tell(move |gateway, cx| gateway.handle_datagram(cx, client, &bytes)).await;
    }

    pub async fn hang_up(self, may_resume: bool) {
        let client = self.client;
        self.tell(move |gateway, cx| gateway.handle_disconnect(cx, client, may_resume)).await;
        let _ = self.opener.changes.send((client, None));
    }

    async fn tell(&self, call: impl FnOnce(&mut Gateway, &mut Context) + Send + 'static) {
        self.opener.caller.tell(|core, now| core.with(now, call)).await;
    }
}
