//! QUIC as both a gateway and a client set it up.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use quinn::crypto::rustls::QuicClientConfig;
use quinn::{AckFrequencyConfig, Endpoint, EndpointConfig, TransportConfig, VarInt};
use socket2::{Domain, Socket, Type};
use worldmesh_protocol::ALPN;

use crate::patience::PatientRuntime;
use crate::{browser_tls, client_tls, trust};

/// The name in every certificate that a cluster's CA signs.
pub const SERVER_NAME: &str = "worldmesh";
pub const HTTP3_ALPN: &[u8] = b"h3";

/// The kernel's default loses inputs at a thousand clients. It caps this at `net.core.rmem_max`.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;
/// One tick of the largest view. A full buffer drops its oldest, so a slow client gets fresh
/// positions and no backlog.
const DATAGRAM_BUFFER_BYTES: usize = 64 << 10;
/// What is kept of a stream until the peer acknowledges it.
const SEND_WINDOW_BYTES: u64 = 256 << 10;
const IDLE_TIMEOUT_MS: u32 = 10_000;

pub fn quic_endpoint(address: SocketAddr) -> io::Result<Endpoint> {
    Endpoint::new(EndpointConfig::default(), None, udp_socket(address)?, Arc::new(PatientRuntime))
}

pub fn udp_socket(address: SocketAddr) -> io::Result<std::net::UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    // Some systems refuse a size over their cap. The default still works there.
    let _ = socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES);
    let _ = socket.set_send_buffer_size(SOCKET_BUFFER_BYTES);
    if address.is_ipv6() {
        let _ = socket.set_only_v6(false);
    }
    socket.bind(&address.into())?;
    Ok(socket.into())
}

/// `streams` are how many the peer may open: both ways, and one way.
pub fn transport_config(streams: [u8; 2], receive_window: u32) -> TransportConfig {
    // Both sides send every tick, so acknowledgements can ride along instead of costing packets.
    let mut acks = AckFrequencyConfig::default();
    acks.ack_eliciting_threshold(8u8.into()).max_ack_delay(Some(Duration::from_millis(100)));
    let mut transport = TransportConfig::default();
    transport
        .max_concurrent_bidi_streams(streams[0].into())
        .max_concurrent_uni_streams(streams[1].into())
        .receive_window(receive_window.into())
        .stream_receive_window(receive_window.into())
        .send_window(SEND_WINDOW_BYTES)
        .datagram_receive_buffer_size(Some(DATAGRAM_BUFFER_BYTES))
        .datagram_send_buffer_size(DATAGRAM_BUFFER_BYTES)
        .max_idle_timeout(Some(VarInt::from(IDLE_TIMEOUT_MS).into()))
        .keep_alive_interval(Some(Duration::from_secs(3)))
        .mtu_discovery_config(None)
        .ack_frequency_config(Some(acks));
    transport
}

/// Trusts the gateways whose certificates lead to `authority_pem`, and no others.
pub fn client_config(authority_pem: &str) -> io::Result<quinn::ClientConfig> {
    let roots = trust(authority_pem).map_err(io::Error::other)?;
    let mut tls = client_tls(roots).map_err(io::Error::other)?.with_no_client_auth();
    tls.alpn_protocols = vec![ALPN.into()];
    let tls = QuicClientConfig::try_from(tls).map_err(io::Error::other)?;
    let mut config = quinn::ClientConfig::new(Arc::new(tls));
    config.transport_config(transport_config([0, 0], 1 << 20).into());
    Ok(config)
}

/// For a program that stands in for a browser, which asks for no fewer acknowledgements.
pub fn webtransport_config(pins: &[String]) -> io::Result<quinn::ClientConfig> {
    let mut tls = browser_tls(pins).map_err(io::Error::other)?;
    tls.alpn_protocols = vec![HTTP3_ALPN.into()];
    let tls = QuicClientConfig::try_from(tls).map_err(io::Error::other)?;
    let mut transport = transport_config([0, 3], 1 << 20);
    transport.ack_frequency_config(None);
    let mut config = quinn::ClientConfig::new(Arc::new(tls));
    config.transport_config(transport.into());
    Ok(config)
}
