//! QUIC's keys for AES-128-GCM, each of which notes [its place](KeyPlaces) when it is used.
//!
//! They are ring's keys, since aws-lc does not show where it keeps a key's tables.

use std::sync::{Arc, LazyLock};

use ring::aead::{self, AES_128_GCM, Aad, LessSafeKey, UnboundKey};
use rustls::crypto::aws_lc_rs::cipher_suite::TLS13_AES_128_GCM_SHA256;
use rustls::crypto::cipher::{AeadKey, Iv, Nonce};
use rustls::crypto::{CipherSuiteCommon, CryptoProvider};
use rustls::quic::{Algorithm, HeaderProtectionKey, PacketKey, Tag};
use rustls::{Error, SupportedCipherSuite, Tls13CipherSuite};
use worldmesh_base::cache::MemorySpan;

use crate::key_places::KeyPlaces;

/// How many packets one key may protect, and how many forged ones it may be shown: RFC 9001, section 6.6.
const CONFIDENTIALITY_LIMIT: u64 = 1 << 23;
const INTEGRITY_LIMIT: u64 = 1 << 52;

const IS_LONG_HEADER: u8 = 0x80;

/// rustls's own suite, with these keys for QUIC.
static SUITE: LazyLock<Tls13CipherSuite> = LazyLock::new(|| {
    let usual = TLS13_AES_128_GCM_SHA256.tls13().expect("it is a suite of TLS 1.3");
    Tls13CipherSuite {
        common: CipherSuiteCommon { ..usual.common },
        quic: Some(&FindableKeys),
        ..*usual
    }
});

/// The usual provider, with these keys.
pub fn provider() -> Arc<CryptoProvider> {
    let mut provider = Arc::unwrap_or_clone(worldmesh_transport::provider());
    for suite in provider.cipher_suites.iter_mut().filter(|it| it.suite() == SUITE.common.suite) {
        *suite = SupportedCipherSuite::Tls13(&SUITE);
    }
    provider.into()
}

struct FindableKeys;

impl Algorithm for FindableKeys {
    fn packet_key(&self, key: AeadKey, iv: Iv) -> Box<dyn PacketKey> {
        Box::new(PayloadKey { key: payload_cipher(key.as_ref()), iv })
    }

    fn header_protection_key(&self, key: AeadKey) -> Box<dyn HeaderProtectionKey> {
        Box::new(HeaderKey(header_cipher(key.as_ref())))
    }

    fn aead_key_len(&self) -> usize {
        AES_128_GCM.key_len()
    }
}

fn payload_cipher(key: &[u8]) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&AES_128_GCM, key).expect("it has 16 bytes"))
}

fn header_cipher(key: &[u8]) -> aead::quic::HeaderProtectionKey {
    aead::quic::HeaderProtectionKey::new(&aead::quic::AES_128, key).expect("it has 16 bytes")
}

/// Ring would leave a key in freed memory, so this is written over it.
fn wipe<K>(key: &mut K, cipher: fn(&[u8]) -> K) {
    *key = cipher(&[0; 16]);
    std::hint::black_box(key);
}

struct PayloadKey {
    key: LessSafeKey,
    iv: Iv,
}

impl PayloadKey {
    fn nonce(&self, packet_number: u64) -> aead::Nonce {
        let Nonce(nonce) = Nonce::new(&self.iv, packet_number);
        aead::Nonce::assume_unique_for_key(nonce)
    }
}

impl Drop for PayloadKey {
    fn drop(&mut self) {
        wipe(&mut self.key, payload_cipher);
    }
}

impl PacketKey for PayloadKey {
    fn encrypt_in_place(
        &self,
        number: u64,
        header: &[u8],
        payload: &mut [u8],
    ) -> Result<Tag, Error> {
        KeyPlaces::note(|places| places.sending.payload_key = MemorySpan::of(self));
        let tag =
            self.key.seal_in_place_separate_tag(self.nonce(number), Aad::from(header), payload);
        Ok(tag.map_err(|_| Error::EncryptError)?.as_ref().into())
    }

    fn decrypt_in_place<'a>(
        &self,
        number: u64,
        header: &[u8],
        payload: &'a mut [u8],
    ) -> Result<&'a [u8], Error> {
        KeyPlaces::note(|places| places.receiving.payload_key = MemorySpan::of(self));
        let plain = self.key.open_in_place(self.nonce(number), Aad::from(header), payload);
        Ok(plain.map_err(|_| Error::DecryptError)?)
    }

    fn tag_len(&self) -> usize {
        AES_128_GCM.tag_len()
    }

    fn confidentiality_limit(&self) -> u64 {
        CONFIDENTIALITY_LIMIT
    }

    fn integrity_limit(&self) -> u64 {
        INTEGRITY_LIMIT
    }
}

/// Hides a packet's number, and the low bits of its first byte, which give that number's length: RFC 9001, section 5.4.
struct HeaderKey(aead::quic::HeaderProtectionKey);

impl HeaderKey {
    /// What is laid over the first byte, and over the number.
    fn masks(&self, sample: &[u8], first: u8) -> Result<(u8, [u8; 4]), Error> {
        let mask = self.0.new_mask(sample);
        let [for_first, for_number @ ..] =
            mask.map_err(|_| Error::General("a packet's sample is not 16 bytes".into()))?;
        let hidden_bits = if first & IS_LONG_HEADER == 0 { 0x1f } else { 0x0f };
        Ok((for_first & hidden_bits, for_number))
    }
}

impl Drop for HeaderKey {
    fn drop(&mut self) {
        wipe(&mut self.0, header_cipher);
    }
}

fn mask_number(number: &mut [u8], plain_first: u8, mask: [u8; 4]) {
    let length = usize::from(plain_first & 3) + 1;
    for (byte, mask) in number.iter_mut().zip(mask).take(length) {
        *byte ^= mask;
    }
}

impl HeaderProtectionKey for HeaderKey {
    fn encrypt_in_place(
        &self,
        sample: &[u8],
        first: &mut u8,
        number: &mut [u8],
    ) -> Result<(), Error> {
        KeyPlaces::note(|places| places.sending.header_key = MemorySpan::of(self));
        let (for_first, for_number) = self.masks(sample, *first)?;
        mask_number(number, *first, for_number);
        *first ^= for_first;
        Ok(())
    }

    fn decrypt_in_place(
        &self,
        sample: &[u8],
        first: &mut u8,
        number: &mut [u8],
    ) -> Result<(), Error> {
        KeyPlaces::note(|places| places.receiving.header_key = MemorySpan::of(self));
        let (for_first, for_number) = self.masks(sample, *first)?;
        *first ^= for_first;
        mask_number(number, *first, for_number);
        Ok(())
    }

    fn sample_len(&self) -> usize {
        aead::quic::AES_128.sample_len()
    }
}

#[cfg(test)]
mod tests {
    use rustls::Side;
    use rustls::quic::{Keys, Version};

    use super::*;

    /// Ours for a server, and rustls's own for its client.
    fn both_ends(id: u8) -> [Keys; 2] {
        let usual = TLS13_AES_128_GCM_SHA256.tls13().unwrap();
        [(&*SUITE, Side::Server), (usual, Side::Client)]
            .map(|(suite, side)| suite.quic_suite().unwrap().keys(&[id; 8], side, Version::V1))
    }

    #[test]
    fn every_header_is_protected_as_rustls_does_it() {
        for first in 0..=u8::MAX {
            let [ours, theirs] = both_ends(first);
            for (from, to) in [(&ours, &theirs), (&theirs, &ours)] {
                let sample = [first; 16];
                let mut header = (first, [1, 2, 3, 4]);
                from.local.header.encrypt_in_place(&sample, &mut header.0, &mut header.1).unwrap();
                to.remote.header.decrypt_in_place(&sample, &mut header.0, &mut header.1).unwrap();
                assert_eq!(header, (first, [1, 2, 3, 4]));
            }
        }
    }

    #[test]
    fn a_key_that_is_used_gives_its_place_and_the_others_keep_theirs() {
        let [ours, _] = both_ends(7);
        let mut places = KeyPlaces::default();
        places.follow(|| ours.local.packet.encrypt_in_place(0, b"header", &mut [0; 8])).unwrap();
        places
            .follow(|| ours.remote.header.decrypt_in_place(&[0; 16], &mut 0, &mut [0; 4]))
            .unwrap();
        assert_eq!(places.sending.payload_key, MemorySpan::of(&*ours.local.packet));
        assert_eq!(places.receiving.header_key, MemorySpan::of(&*ours.remote.header));
        assert_eq!(places.receiving.payload_key, MemorySpan::default());
    }

    #[test]
    fn a_payload_opens_at_the_other_end_only_with_its_own_number_and_header() {
        let [ours, theirs] = both_ends(7);
        for (from, to) in [(&ours, &theirs), (&theirs, &ours)] {
            let mut payload = b"a step".to_vec();
            let tag = from.local.packet.encrypt_in_place(1 << 40, b"header", &mut payload).unwrap();
            payload.extend(tag.as_ref());
            let open = |number, header| {
                let mut payload = payload.clone();
                to.remote.packet.decrypt_in_place(number, header, &mut payload).map(Vec::from)
            };
            assert_eq!(open(1 << 40, b"header"), Ok(b"a step".into()));
            assert_eq!(open(0, b"header"), Err(Error::DecryptError));
            assert_eq!(open(1 << 40, b"Header"), Err(Error::DecryptError));
        }
        let limits = |keys: &Keys| {
            (keys.local.packet.confidentiality_limit(), keys.local.packet.integrity_limit())
        };
        assert_eq!(limits(&ours), limits(&theirs));
    }
}
