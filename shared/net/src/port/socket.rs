//! A port's socket, read and written many packets at a time. A packet that the system will not take is lost,
//! as it might have been on its way.

use std::io;
use std::io::IoSliceMut;
use std::net::{IpAddr, SocketAddr, UdpSocket};

use quinn::udp;
use quinn::udp::{RecvMeta, UdpSocketState};
use quinn_proto::Transmit;
use worldmesh_transport::udp_socket;

use crate::READ_INTERVAL;

const PACKETS_AT_ONCE: usize = 32;
/// The system may join packets from one sender up to 64 kB. With a little more, the buffers do not compete for the same
/// few places in the cache.
const MAX_READ_BYTES: usize = (64 << 10) + 128;

/// What the system charges a buffer for a small packet, with as much again to spare.
const PACKET_CHARGE_BYTES: usize = 2048;

#[derive(Debug)]
pub struct Socket {
    io: UdpSocket,
    state: UdpSocketState,
    pub address: SocketAddr,
    /// How many packets may wait in it.
    pub room: u32,
}

impl Socket {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let io = udp_socket(address)?;
        let state = UdpSocketState::new((&io).into())?;
        let options = socket2::SockRef::from(&io);
        // Quinn's socket asks for each packet's ECN bits, which a port does not read. A socket may have only one of these options.
        let _ = options.set_recv_tos_v4(false);
        let _ = options.set_recv_tclass_v6(false);
        let room = (options.recv_buffer_size()? / PACKET_CHARGE_BYTES) as u32;
        Ok(Self { state, address: io.local_addr()?, room, io })
    }

    pub async fn readable(&self) {
        match self.io.try_clone().and_then(tokio::net::UdpSocket::from_std) {
            Ok(socket) => _ = socket.readable().await,
            Err(_) => tokio::time::sleep(READ_INTERVAL).await,
        }
    }

    pub fn send(&self, &Transmit { destination, size, src_ip, .. }: &Transmit, bytes: &[u8]) {
        self.send_from(src_ip, destination, &bytes[..size]);
    }

    pub fn reply(&self, to: &RecvMeta, bytes: &[u8]) {
        self.send_from(to.dst_ip, to.addr, bytes);
    }

    fn send_from(&self, src_ip: Option<IpAddr>, destination: SocketAddr, contents: &[u8]) {
        let transmit =
            udp::Transmit { destination, ecn: None, contents, segment_size: None, src_ip };
        let _ = self.state.try_send((&self.io).into(), &transmit);
    }

    /// The address that the system gives a packet to that peer, unless it is told another.
    fn usual_source(&self, peer: SocketAddr) -> io::Result<IpAddr> {
        if !self.address.ip().is_unspecified() {
            return Ok(self.address.ip());
        }
        let probe = udp_socket(SocketAddr::new(self.address.ip(), 0))?;
        probe.connect(peer)?;
        Ok(probe.local_addr()?.ip())
    }

    /// None of them may name its source.
    #[cfg(target_os = "linux")]
    fn send_together(&self, packets: &[(Transmit, Vec<u8>)]) {
        use rustix::net::{MMsgHdr, SendAncillaryBuffer, SendFlags, SocketAddrAny, sendmmsg};
        let mut parts = Vec::from_iter(packets.iter().map(|(transmit, bytes)| {
            let to = SocketAddrAny::from(transmit.destination);
            (to, [io::IoSlice::new(&bytes[..transmit.size])], SendAncillaryBuffer::default())
        }));
        let headers =
            parts.iter_mut().map(|(to, bytes, none)| MMsgHdr::new_with_addr(to, bytes, none));
        let mut headers = Vec::from_iter(headers);
        let mut sent = 0;
        while sent < headers.len() {
            sent +=
                sendmmsg(&self.io, &mut headers[sent..], SendFlags::empty()).unwrap_or(1).max(1);
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn send_together(&self, packets: &[(Transmit, Vec<u8>)]) {
        for (transmit, bytes) in packets {
            self.send(transmit, bytes);
        }
    }
}

/// A link's peer, and the source that the system chooses for it.
///
/// A packet must leave from the address that its peer has dialled. On a wildcard socket that is nearly always the
/// system's own choice too. Any other packet names its source, and takes a system call of its own.
#[derive(Default)]
pub struct Route(Option<(IpAddr, Option<IpAddr>)>);

impl Route {
    fn must_name_source(&mut self, socket: &Socket, transmit: &Transmit) -> bool {
        let Some(source) = transmit.src_ip else { return false };
        let peer = transmit.destination;
        self.0.take_if(|(known, _)| *known != peer.ip());
        let (_, usual) = self.0.get_or_insert_with(|| (peer.ip(), socket.usual_source(peer).ok()));
        usual.is_none_or(|usual| usual.to_canonical() != source.to_canonical())
    }
}

/// Packets that wait to leave together.
pub struct Batch<'a> {
    socket: &'a Socket,
    packets: Vec<(Transmit, Vec<u8>)>,
    spare: Vec<Vec<u8>>,
}

impl<'a> Batch<'a> {
    pub fn new(socket: &'a Socket) -> Self {
        Self { socket, packets: Vec::new(), spare: Vec::new() }
    }

    /// False if `write` had no packet.
    pub fn add(
        &mut self,
        route: &mut Route,
        write: impl FnOnce(&mut Vec<u8>) -> Option<Transmit>,
    ) -> bool {
        let mut bytes = self.spare.pop().unwrap_or_default();
        bytes.clear();
        let Some(transmit) = write(&mut bytes) else {
            self.spare.push(bytes);
            return false;
        };
        if route.must_name_source(self.socket, &transmit) {
            self.socket.send(&transmit, &bytes);
            self.spare.push(bytes);
            return true;
        }
        self.packets.push((transmit, bytes));
        if self.packets.len() == PACKETS_AT_ONCE {
            self.send();
        }
        true
    }

    pub fn send(&mut self) {
        self.socket.send_together(&self.packets);
        self.spare.extend(self.packets.drain(..).map(|(_, bytes)| bytes));
    }
}

/// Room for what one call reads. Only the pages that are written to take memory.
pub struct Inbox(Vec<u8>);

impl Default for Inbox {
    fn default() -> Self {
        Self(vec![0; udp::BATCH_SIZE * MAX_READ_BYTES])
    }
}

impl Inbox {
    /// Stops after the call that takes it to `max_packets`.
    pub fn drain(
        &mut self,
        socket: &Socket,
        max_packets: usize,
        mut take: impl FnMut(&RecvMeta, &[u8]),
    ) {
        let mut chunks = self.0.chunks_mut(MAX_READ_BYTES);
        let mut buffers: [_; udp::BATCH_SIZE] =
            std::array::from_fn(|_| IoSliceMut::new(chunks.next().unwrap_or_default()));
        let mut metas = [RecvMeta::default(); udp::BATCH_SIZE];
        let mut taken = 0;
        while taken < max_packets {
            let count = match socket.state.recv((&socket.io).into(), &mut buffers, &mut metas) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                // An error that an earlier packet has brought back says nothing of the next.
                Err(_) => {
                    taken += 1;
                    continue;
                }
                Ok(count) => count,
            };
            for (meta, buffer) in metas.iter().zip(&buffers).take(count) {
                let packets = buffer[..meta.len].chunks(meta.stride.max(1));
                taken += packets.len().max(1);
                for packet in packets {
                    take(meta, packet);
                }
            }
            if count < udp::BATCH_SIZE {
                return;
            }
        }
    }
}
