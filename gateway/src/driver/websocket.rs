//! Clients over WebSocket. Each binary message starts with a byte that says whether it holds bytes of the
//! stream or one datagram.
//!
//! TCP loses nothing, so a slow client would get a backlog of stale positions. Datagrams therefore wait
//! here and not in the kernel, and the oldest are dropped.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout, timeout_at};
use tokio_rustls::TlsAcceptor;
use tokio_tungstenite::tungstenite::handshake::server::{
    Callback, ErrorResponse, Request, Response,
};
use tokio_tungstenite::tungstenite::http::{StatusCode, header};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};
use worldmesh_net::{Origins, StrangerLimit, StrangerPermit};
use worldmesh_protocol::{CloseReason, LOGOUT_CODE};

use super::channel::{ChannelOpener, ClientEnd, ConnectionHandle};
use super::{CLOSE_TIMEOUT, HANDSHAKE_TIMEOUT};

const STREAM: u8 = 0;
const DATAGRAM: u8 = 1;
/// A close code is this much more than the protocol's.
const CLOSE_BASE: u16 = 4000;
const NORMAL_CLOSURE: u16 = 1000;
const MAX_CLOSE_DETAIL_BYTES: usize = 123;

const MAX_MESSAGE_BYTES: usize = 16 << 10;
/// One tick of the largest view.
const MAX_WAITING_DATAGRAM_BYTES: usize = 64 << 10;
/// What the kernel may hold that it has not sent.
#[cfg(target_os = "linux")]
const MAX_UNSENT_BYTES: u32 = 8 << 10;
/// A client confirms snapshots several times a second. One that still waits to enter answers pings.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);
const PING_INTERVAL: Duration = Duration::from_secs(3);

pub async fn accept(
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    lobby: StrangerLimit,
    opener: ChannelOpener,
) {
    loop {
        let Ok((socket, peer)) = socket.accept().await else {
            tokio::time::sleep(CLOSE_TIMEOUT).await;
            continue;
        };
        let Some(place) = lobby.enter(peer.ip()) else { continue };
        let tls = tls.clone();
        let opener = opener.clone();
        let deadline = Instant::now() + HANDSHAKE_TIMEOUT;
        tune(&socket);
        tokio::spawn(async move {
            let socket: Box<dyn Socket> = match tls {
                Some(tls) => Box::new(timeout_at(deadline, tls.accept(socket)).await.ok()?.ok()?),
                None => Box::new(socket),
            };
            attend(socket, (peer, place), deadline, opener).await
        });
    }
}

trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Socket for S {}

fn tune(socket: &TcpStream) {
    let _ = socket.set_nodelay(true);
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(socket).set_tcp_notsent_lowat(MAX_UNSENT_BYTES);
}

struct CheckOrigin(Origins);

impl Callback for CheckOrigin {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        if self.0.allow(request.headers().get(header::ORIGIN).map(|origin| origin.as_bytes())) {
            return Ok(response);
        }
        let mut refusal = ErrorResponse::new(Some("that page is not among `login.origins`".into()));
        *refusal.status_mut() = StatusCode::FORBIDDEN;
        Err(refusal)
    }
}

#[derive(Default)]
struct SendQueue {
    datagrams: Mutex<VecDeque<Vec<u8>>>,
    has_datagrams: Notify,
    farewell: std::sync::OnceLock<CloseFrame>,
    has_farewell: Notify,
}

impl SendQueue {
    fn datagrams(&self) -> MutexGuard<'_, VecDeque<Vec<u8>>> {
        self.datagrams.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ConnectionHandle for Arc<SendQueue> {
    fn send_datagram(&self, bytes: Vec<u8>) {
        let mut waiting = self.datagrams();
        waiting.push_back(bytes);
        while waiting.iter().map(Vec::len).sum::<usize>() > MAX_WAITING_DATAGRAM_BYTES {
            waiting.pop_front();
        }
        self.has_datagrams.notify_one();
    }

    fn close(&self, reason: CloseReason, detail: &str) {
        let code = (CLOSE_BASE + reason.code() as u16).into();
        let reason = detail[..detail.floor_char_boundary(MAX_CLOSE_DETAIL_BYTES)].into();
        let _ = self.farewell.set(CloseFrame { code, reason });
        self.has_farewell.notify_one();
    }
}

fn tagged(tag: u8, bytes: &[u8]) -> Message {
    Message::binary([&[tag], bytes].concat())
}

async fn attend(
    socket: Box<dyn Socket>,
    caller: (SocketAddr, StrangerPermit),
    deadline: Instant,
    opener: ChannelOpener,
) -> Option<()> {
    let config = WebSocketConfig::default()
        .read_buffer_size(2 << 10)
        .write_buffer_size(8 << 10)
        .max_message_size(Some(MAX_MESSAGE_BYTES))
        .max_frame_size(Some(MAX_MESSAGE_BYTES));
    let check = CheckOrigin(opener.origins.clone());
    let opening = tokio_tungstenite::accept_hdr_async_with_config(socket, check, Some(config));
    let (mut writer, mut reader) = timeout_at(deadline, opening).await.ok()?.ok()?.split();
    let send_queue = Arc::new(SendQueue::default());
    let (client_end, mut to_write) = opener.connect(send_queue.clone(), caller).await;

    let read = async {
        loop {
            let message = timeout(IDLE_TIMEOUT, reader.next()).await.ok().flatten();
            if let Some(has_logged_out) = pass_on(message, &client_end, &send_queue).await {
                return has_logged_out;
            }
        }
    };
    let write = async {
        let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                Some(bytes) = to_write.recv() => writer.feed(tagged(STREAM, &bytes)).await?,
                () = send_queue.has_datagrams.notified() => {}
                _ = pings.tick() => writer.feed(Message::Ping(Default::default())).await?,
            }
            let datagrams = std::mem::take(&mut *send_queue.datagrams());
            for datagram in datagrams {
                writer.feed(tagged(DATAGRAM, &datagram)).await?;
            }
            writer.flush().await?;
        }
    };
    let has_logged_out = tokio::select! {
        has_logged_out = read => has_logged_out,
        Err::<(), Error>(_) = write => false,
        () = send_queue.has_farewell.notified() => false,
    };

    // Closing with bytes unread would reset the connection, and the client might never learn why.
    let farewell = async {
        let _ = writer.send(Message::Close(send_queue.farewell.get().cloned())).await;
        while let Some(Ok(_)) = reader.next().await {}
    };
    let _ = timeout(CLOSE_TIMEOUT, farewell).await;
    client_end.hang_up(!has_logged_out).await;
    Some(())
}

/// If the connection is over: whether the client has logged out.
async fn pass_on(
    message: Option<Result<Message, Error>>,
    client_end: &ClientEnd,
    send_queue: &Arc<SendQueue>,
) -> Option<bool> {
    match message {
        Some(Ok(Message::Binary(bytes))) if bytes.first() == Some(&STREAM) && bytes.len() > 1 => {
            client_end.pass_stream(bytes.slice(1..)).await
        }
        Some(Ok(Message::Binary(bytes))) if bytes.first() == Some(&DATAGRAM) => {
            client_end.pass_datagram(bytes.slice(1..)).await
        }
        // Each costs a write, so none may come faster than this.
        Some(Ok(Message::Ping(_) | Message::Pong(_))) => {
            tokio::time::sleep(Duration::from_millis(10)).await
        }
        Some(Ok(Message::Close(frame))) => {
            let logouts = [NORMAL_CLOSURE, CLOSE_BASE + LOGOUT_CODE as u16];
            return Some(frame.is_some_and(|frame| logouts.contains(&frame.code.into())));
        }
        Some(Ok(_)) => {
            send_queue
                .close(CloseReason::Malformed, "a message must be binary, and start with 0 or 1");
            return Some(true);
        }
        Some(Err(Error::Capacity(error))) => {
            send_queue.close(CloseReason::Oversized, &error.to_string());
            return Some(true);
        }
        Some(Err(_)) | None => return Some(false),
    }
    None
}
