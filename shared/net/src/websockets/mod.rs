//! Many WebSockets, served from one loop.

mod handshake;
mod link;
mod stream;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, ServerConfig, ServerConnection};
use tokio::io::unix::AsyncFd;
use worldmesh_base::cache::prefetch;
use worldmesh_config::host_of;

use crate::client_links::{HANDSHAKE_TIMEOUT, MAX_READ_INTERVAL, Wait};
use crate::{ClientLinks, LinkEvent, LinkId, Origins, READ_INTERVAL};
use handshake::Handshake;
use link::Link;
use stream::Stream;

const LISTENER: Token = Token(usize::MAX);
const EVENTS_AT_ONCE: usize = 1024;
/// So that a flood cannot keep the thread from its tick. The rest wait in the system.
const MAX_POLLS_IN_A_READ: usize = 16;
const MAX_ACCEPTS_IN_A_READ: usize = 256;

struct Listening {
    socket: TcpListener,
    /// Absent in development, and behind a proxy that ends TLS.
    tls: Option<Arc<ServerConfig>>,
    origins: Origins,
    may_have_newcomers: bool,
}

/// Small, since every turn looks at them all.
#[derive(Default)]
struct Slot {
    due: Option<Instant>,
    link: Option<Box<Link>>,
}

pub struct WebSockets {
    poll: Poll,
    events: Events,
    listening: Option<Listening>,
    slots: Vec<Slot>,
    free: Vec<LinkId>,
    /// Those that have gone in the last turn.
    gone: Vec<LinkId>,
    last_read: Instant,
}

impl WebSockets {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            poll: Poll::new()?,
            events: Events::with_capacity(EVENTS_AT_ONCE),
            listening: None,
            slots: Vec::new(),
            free: Vec::new(),
            gone: Vec::new(),
            last_read: Instant::now(),
        })
    }

    /// `socket` must not block.
    pub fn listen(
        &mut self,
        socket: std::net::TcpListener,
        tls: Option<Arc<ServerConfig>>,
        origins: Origins,
    ) -> io::Result<()> {
        let mut socket = TcpListener::from_std(socket);
        self.poll.registry().register(&mut socket, LISTENER, Interest::READABLE)?;
        self.listening = Some(Listening { socket, tls, origins, may_have_newcomers: true });
        Ok(())
    }

    pub fn stop_listening(&mut self) {
        self.listening = None;
    }

    /// Finds the links for which something has come. Each newcomer is given to `accept`, or dropped.
    pub fn read(&mut self, now: Instant) -> Vec<(TcpStream, SocketAddr)> {
        self.last_read = now;
        for _ in 0..MAX_POLLS_IN_A_READ {
            let _ = self.poll.poll(&mut self.events, Some(Duration::ZERO));
            for event in &self.events {
                if let Some(Slot { due, link: Some(link) }) = self.slots.get_mut(event.token().0)
                    && let Some(tcp) = link.tcp()
                {
                    tcp.is_ending |= event.is_read_closed() || event.is_error();
                    tcp.is_readable |= event.is_readable() || tcp.is_ending;
                    *due = Some(now);
                } else if let (LISTENER, Some(listening)) = (event.token(), &mut self.listening) {
                    listening.may_have_newcomers = true;
                }
            }
            if self.events.iter().count() < EVENTS_AT_ONCE {
                break;
            }
        }
        let mut newcomers = Vec::new();
        while let Some(listening) = self.listening.as_mut().filter(|it| it.may_have_newcomers)
            && newcomers.len() < MAX_ACCEPTS_IN_A_READ
        {
            match listening.socket.accept() {
                Ok(newcomer) => newcomers.push(newcomer),
                Err(error) => {
                    listening.may_have_newcomers = error.kind() != io::ErrorKind::WouldBlock;
                    break;
                }
            }
        }
        newcomers
    }

    pub fn accept(&mut self, socket: TcpStream, now: Instant) -> io::Result<LinkId> {
        let Listening { tls, origins, .. } =
            self.listening.as_ref().ok_or(io::ErrorKind::NotConnected)?;
        let tls = tls.clone().map(ServerConnection::new).transpose().map_err(io::Error::other)?;
        self.add_link(
            Handshake::accept(Stream::new(socket, tls.map(Into::into)), origins.clone()),
            now,
        )
    }

    /// `gateway` is the `HOST:PORT` that has led to `to`.
    pub fn dial(
        &mut self,
        tls: Option<Arc<ClientConfig>>,
        (to, gateway): (SocketAddr, &str),
        now: Instant,
    ) -> io::Result<LinkId> {
        let name = ServerName::try_from(host_of(gateway).trim_matches(['[', ']']).to_owned())
            .map_err(io::Error::other)?;
        let tls = tls
            .map(|tls| ClientConnection::new(tls, name))
            .transpose()
            .map_err(io::Error::other)?;
        let stream = Stream::new(TcpStream::connect(to)?, tls.map(Into::into));
        self.add_link(Handshake::dial(stream, &format!("ws://{gateway}/"))?, now)
    }

    fn add_link(&mut self, mut handshake: Handshake, now: Instant) -> io::Result<LinkId> {
        let id = self.free.last().copied().unwrap_or(self.slots.len());
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.registry().register(&mut handshake.stream().tcp.socket, Token(id), interest)?;
        if self.free.pop().is_none() {
            self.slots.push(Slot::default());
        }
        // The system tells when the socket has connected, and that gives the link its first turn.
        let due = now + HANDSHAKE_TIMEOUT;
        self.slots[id] = Slot { due: Some(due), link: Some(Link::new(handshake, now).into()) };
        Ok(id)
    }

    fn mark_ready(&mut self, id: LinkId) -> Option<&mut Link> {
        let Slot { due, link: Some(link) } = self.slots.get_mut(id)? else { return None };
        *due = Some(self.last_read);
        Some(link)
    }
}

impl ClientLinks for WebSockets {
    fn send_datagram(&mut self, id: LinkId, bytes: Bytes) {
        if let Some(link) = self.mark_ready(id) {
            link.send_datagram(bytes);
        }
    }

    fn write(&mut self, id: LinkId, bytes: Bytes) -> usize {
        self.mark_ready(id).map_or(0, |link| link.write(bytes))
    }

    fn close(&mut self, id: LinkId, code: u32, detail: &str) {
        if let Some(link) = self.mark_ready(id) {
            link.close(Instant::now(), code, detail);
        }
    }

    fn turn(&mut self, now: Instant) -> Vec<(LinkId, LinkEvent)> {
        self.free.append(&mut self.gone);
        let is_due = |&id: &LinkId| self.slots[id].due.is_some_and(|due| due <= now);
        let awake = Vec::from_iter((0..self.slots.len()).filter(is_due));
        let mut heard = Vec::new();
        for (place, &id) in awake.iter().enumerate() {
            if let Some(next) =
                awake.get(place + 1).and_then(|&next| self.slots[next].link.as_deref())
            {
                prefetch(next);
            }
            let slot = &mut self.slots[id];
            slot.due =
                slot.link.as_mut().and_then(|link| link.turn(now, |event| heard.push((id, event))));
            if slot.due.is_none() {
                slot.link = None;
                self.gone.push(id);
            }
        }
        heard
    }

    fn link_count(&self) -> usize {
        self.slots.len() - self.free.len() - self.gone.len()
    }

    fn busy_read(&self) -> Instant {
        self.last_read + MAX_READ_INTERVAL
    }

    fn readable(&self) -> Wait {
        // A listener that has been left with newcomers, as when the process is out of files, tells of them no more.
        let is_behind = self.listening.as_ref().is_some_and(|it| it.may_have_newcomers);
        let registry = self.poll.registry().try_clone();
        Box::pin(async move {
            #[expect(
                deprecated,
                reason = "it is sound for what owns its descriptor, as a registry does"
            )]
            let watched =
                registry.and_then(|it| AsyncFd::with_interest(it, tokio::io::Interest::READABLE));
            match watched {
                Ok(watched) if !is_behind => _ = watched.readable().await,
                _ => tokio::time::sleep(READ_INTERVAL).await,
            }
        })
    }
}
