//! The gateway's side of QUIC.

use std::io;
use std::sync::Arc;

use quinn::crypto::rustls::QuicServerConfig;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use worldmesh_protocol::ALPN;
use worldmesh_transport::{HTTP3_ALPN, server_tls, transport_config};

use crate::key_handles::NotingConfig;
use crate::{BrowserCertificate, Keys, packet_keys};

/// HTTP/3 needs one more than the protocol's own for its request, and some of its own. A browser wants to
/// see them in the handshake.
const SERVER_STREAMS: [u8; 2] = [2, 4];
const MAX_PENDING_HANDSHAKES: usize = 4096;

/// Takes QUIC clients, and WebTransport too if `takes_browsers`.
pub fn server_config(
    keys: &Keys,
    public: Arc<BrowserCertificate>,
    takes_browsers: bool,
) -> io::Result<quinn::ServerConfig> {
    let faces = ServerCertificates { own: keys.identity.clone(), public };
    let tls = server_tls(packet_keys::provider()).map_err(io::Error::other)?;
    let mut tls = tls.with_no_client_auth().with_cert_resolver(Arc::new(faces));
    tls.alpn_protocols = vec![ALPN.into()];
    tls.alpn_protocols.extend(takes_browsers.then(|| HTTP3_ALPN.into()));
    let tls = QuicServerConfig::try_from(tls).map_err(io::Error::other)?;
    let mut config = quinn::ServerConfig::with_crypto(Arc::new(NotingConfig(Arc::new(tls))));
    config
        .transport_config(transport_config(SERVER_STREAMS, 8 << 10).into())
        .max_incoming(MAX_PENDING_HANDSHAKES)
        .incoming_buffer_size(16 << 10);
    Ok(config)
}

/// The cluster's own certificate for its own protocol, and the public one for a browser.
#[derive(Debug)]
struct ServerCertificates {
    own: Arc<CertifiedKey>,
    public: Arc<BrowserCertificate>,
}

impl ResolvesServerCert for ServerCertificates {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        if hello.alpn().is_some_and(|mut offered| offered.any(|name| name == ALPN)) {
            Some(self.own.clone())
        } else {
            self.public.resolve(hello)
        }
    }
}
