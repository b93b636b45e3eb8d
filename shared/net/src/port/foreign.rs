//! The packets that are not a port's own go to an ordinary endpoint, which sends by the same socket.

use std::io;
use std::io::IoSliceMut;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};

use quinn::udp::{RecvMeta, Transmit};
use quinn::{AsyncUdpSocket, Endpoint, ServerConfig, TokioRuntime, UdpPoller};
use tokio::sync::mpsc;
use worldmesh_transport::endpoint_config;

use super::socket::Socket;

/// Further packets are dropped.
const MAX_WAITING: usize = 8192;
/// No QUIC peer may send a longer one, since none is offered more.
const MAX_PACKET_BYTES: usize = 1472;

type Packet = (RecvMeta, Vec<u8>);

pub struct ForeignPackets(mpsc::Sender<Packet>);

impl ForeignPackets {
    pub fn new(socket: Arc<Socket>, config: ServerConfig) -> io::Result<(Self, Endpoint)> {
        let (sender, waiting) = mpsc::channel(MAX_WAITING);
        let shared = Arc::new(SharedSocket { socket, waiting: waiting.into() });
        let endpoint = Endpoint::new_with_abstract_socket(
            endpoint_config(false),
            Some(config),
            shared,
            Arc::new(TokioRuntime),
        )?;
        Ok((Self(sender), endpoint))
    }

    pub fn pass(&self, meta: &RecvMeta, packet: &[u8]) {
        if (1..=MAX_PACKET_BYTES).contains(&packet.len()) {
            let _ = self.0.try_send((
                RecvMeta { len: packet.len(), stride: packet.len(), ..*meta },
                packet.into(),
            ));
        }
    }
}

#[derive(Debug)]
struct SharedSocket {
    socket: Arc<Socket>,
    waiting: Mutex<mpsc::Receiver<Packet>>,
}

#[derive(Debug)]
struct AlwaysWritable;

impl UdpPoller for AlwaysWritable {
    fn poll_writable(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl AsyncUdpSocket for SharedSocket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        self.socket.send_as_it_is(transmit);
        Ok(())
    }

    fn poll_recv(
        &self,
        cx: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let Poll::Ready(Some((meta, packet))) =
            self.waiting.lock().unwrap_or_else(PoisonError::into_inner).poll_recv(cx)
        else {
            return Poll::Pending;
        };
        buffers[0][..packet.len()].copy_from_slice(&packet);
        metas[0] = meta;
        Poll::Ready(Ok(1))
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.socket.address)
    }
}
