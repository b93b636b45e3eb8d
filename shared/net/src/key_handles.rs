//! A server's TLS, which notes the [places](KeyPlaces) of the key handles that it gives to quinn, and changes nothing.

use std::any::Any;
use std::sync::Arc;

use quinn_proto::crypto::{
    ExportKeyingMaterialError, HeaderKey, KeyPair, Keys, PacketKey, ServerConfig, Session,
    UnsupportedVersion,
};
use quinn_proto::transport_parameters::TransportParameters;
use quinn_proto::{ConnectionId, Side, TransportError};
use worldmesh_base::cache::MemorySpan;

use crate::key_places::KeyPlaces;

pub struct NotingConfig(pub Arc<dyn ServerConfig>);

impl ServerConfig for NotingConfig {
    fn start_session(
        self: Arc<Self>,
        version: u32,
        parameters: &TransportParameters,
    ) -> Box<dyn Session> {
        let tls = self.0.clone().start_session(version, parameters);
        Box::new(NotingSession { tls, latest_payload_handles: <_>::default() })
    }

    fn initial_keys(&self, version: u32, id: &ConnectionId) -> Result<Keys, UnsupportedVersion> {
        self.0.initial_keys(version, id)
    }

    fn retry_tag(&self, version: u32, first_id: &ConnectionId, packet: &[u8]) -> [u8; 16] {
        self.0.retry_tag(version, first_id, packet)
    }
}

struct NotingSession {
    tls: Box<dyn Session>,
    /// Quinn keeps one pair of payload keys in reserve. So it begins to use these when it asks for the next.
    latest_payload_handles: [MemorySpan; 2],
}

/// Returns the place of the sending handle, and then that of the receiving handle.
fn places_of<K: ?Sized>(handles: &KeyPair<Box<K>>) -> [MemorySpan; 2] {
    [MemorySpan::of(&*handles.local), MemorySpan::of(&*handles.remote)]
}

impl Session for NotingSession {
    fn write_handshake(&mut self, bytes: &mut Vec<u8>) -> Option<Keys> {
        let keys = self.tls.write_handshake(bytes)?;
        KeyPlaces::note(|KeyPlaces { sending, receiving }| {
            [sending.header_handle, receiving.header_handle] = places_of(&keys.header);
        });
        self.latest_payload_handles = places_of(&keys.packet);
        Some(keys)
    }

    fn next_1rtt_keys(&mut self) -> Option<KeyPair<Box<dyn PacketKey>>> {
        let keys = self.tls.next_1rtt_keys()?;
        KeyPlaces::note(|KeyPlaces { sending, receiving }| {
            [sending.payload_handle, receiving.payload_handle] = self.latest_payload_handles;
        });
        self.latest_payload_handles = places_of(&keys);
        Some(keys)
    }

    fn initial_keys(&self, id: &ConnectionId, side: Side) -> Keys {
        self.tls.initial_keys(id, side)
    }

    fn handshake_data(&self) -> Option<Box<dyn Any>> {
        self.tls.handshake_data()
    }

    fn peer_identity(&self) -> Option<Box<dyn Any>> {
        self.tls.peer_identity()
    }

    fn early_crypto(&self) -> Option<(Box<dyn HeaderKey>, Box<dyn PacketKey>)> {
        self.tls.early_crypto()
    }

    fn early_data_accepted(&self) -> Option<bool> {
        self.tls.early_data_accepted()
    }

    fn is_handshaking(&self) -> bool {
        self.tls.is_handshaking()
    }

    fn read_handshake(&mut self, bytes: &[u8]) -> Result<bool, TransportError> {
        self.tls.read_handshake(bytes)
    }

    fn transport_parameters(&self) -> Result<Option<TransportParameters>, TransportError> {
        self.tls.transport_parameters()
    }

    fn is_valid_retry(&self, first_id: &ConnectionId, header: &[u8], payload: &[u8]) -> bool {
        self.tls.is_valid_retry(first_id, header, payload)
    }

    fn export_keying_material(
        &self,
        output: &mut [u8],
        label: &[u8],
        context: &[u8],
    ) -> Result<(), ExportKeyingMaterialError> {
        self.tls.export_keying_material(output, label, context)
    }
}

#[cfg(test)]
mod tests {
    use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
    use quinn_proto::crypto::ClientConfig;
    use rustls::sign::SingleCertAndKey;
    use worldmesh_transport::{SERVER_NAME, browser_tls, provider, server_tls};

    use super::*;
    use crate::create_keys;

    const VERSION: u32 = 1;

    /// A server's session that has read a client's hello.
    fn greeted_session() -> Box<dyn Session> {
        let home = tempfile::tempdir().unwrap();
        let dir = home.path().join("keys");
        let keys = create_keys(&dir).and_then(|_| crate::Keys::load(&dir)).unwrap();
        let server = server_tls(provider()).unwrap().with_no_client_auth();
        let server = server.with_cert_resolver(Arc::new(SingleCertAndKey::from(keys.identity)));
        let server = NotingConfig(Arc::new(QuicServerConfig::try_from(server).unwrap()));
        let client = QuicClientConfig::try_from(browser_tls(&["00".repeat(32)]).unwrap()).unwrap();

        let parameters = TransportParameters::read(Side::Client, &mut &[][..]).unwrap();
        let mut hello = Vec::new();
        let client = Arc::new(client).start_session(VERSION, SERVER_NAME, &parameters);
        client.unwrap().write_handshake(&mut hello);
        let mut session = Arc::new(server).start_session(VERSION, &parameters);
        session.read_handshake(&hello).unwrap();
        session
    }

    #[test]
    fn the_places_are_those_of_the_handles_in_use_after_each_change_of_keys() {
        let mut session = greeted_session();
        let mut places = KeyPlaces::default();
        let handshake = || std::iter::from_fn(|| session.write_handshake(&mut Vec::new())).last();
        let Keys { header, packet: mut in_use } = places.follow(handshake).unwrap();
        for _ in 0..3 {
            let in_reserve = places.follow(|| session.next_1rtt_keys()).unwrap();
            let KeyPlaces { sending, receiving } = places;
            assert_eq!(sending.header_handle, MemorySpan::of(&*header.local));
            assert_eq!(receiving.header_handle, MemorySpan::of(&*header.remote));
            assert_eq!(sending.payload_handle, MemorySpan::of(&*in_use.local));
            assert_eq!(receiving.payload_handle, MemorySpan::of(&*in_use.remote));
            in_use = in_reserve;
        }
    }
}
