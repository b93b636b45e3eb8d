//! QUIC's keys for AES-128-GCM, kept as their 16 bytes and expanded for each packet.
//!
//! A gateway uses each key once a tick, when it has long left the cache. Expanding one takes less time than loading its
//! tables from memory would.

use std::sync::LazyLock;

use aws_lc_rs::aead::{self, AES_128_GCM, Aad, LessSafeKey, UnboundKey};
use rustls::crypto::CipherSuiteCommon;
use rustls::crypto::aws_lc_rs::cipher_suite::TLS13_AES_128_GCM_SHA256;
use rustls::crypto::cipher::{AeadKey, Iv, Nonce};
use rustls::quic::{Algorithm, HeaderProtectionKey, PacketKey, Tag};
use rustls::{Error, Tls13CipherSuite};
use worldmesh_base::cache::prefetch;
use zeroize::Zeroizing;

/// How many packets one key may protect, and how many forged ones it may be shown: RFC 9001, section 6.6.
const CONFIDENTIALITY_LIMIT: u64 = 1 << 23;
const INTEGRITY_LIMIT: u64 = 1 << 52;

const IS_LONG_HEADER: u8 = 0x80;

/// rustls's own suite, with these keys for QUIC.
pub static SUITE: LazyLock<Tls13CipherSuite> = LazyLock::new(|| {
    let usual = TLS13_AES_128_GCM_SHA256.tls13().expect("it is a suite of TLS 1.3");
    Tls13CipherSuite {
        common: CipherSuiteCommon { ..usual.common },
        quic: Some(&CompactKeys),
        ..*usual
    }
});

struct CompactKeys;

impl Algorithm for CompactKeys {
    fn packet_key(&self, key: AeadKey, iv: Iv) -> Box<dyn PacketKey> {
        Box::new(PayloadKey { key: bytes_of(&key), iv })
    }

    fn header_protection_key(&self, key: AeadKey) -> Box<dyn HeaderProtectionKey> {
        Box::new(HeaderKey(bytes_of(&key)))
    }

    fn aead_key_len(&self) -> usize {
        AES_128_GCM.key_len()
    }
}

/// Less than half of what rustls keeps of a key, so that a connection's keys share cache lines.
type KeyBytes = Zeroizing<[u8; 16]>;

fn bytes_of(key: &AeadKey) -> KeyBytes {
    Zeroizing::new(key.as_ref().try_into().expect("rustls makes keys of `aead_key_len`"))
}

struct PayloadKey {
    key: KeyBytes,
    iv: Iv,
}

impl PayloadKey {
    fn expand(&self, packet_number: u64) -> (LessSafeKey, aead::Nonce) {
        let key = UnboundKey::new(&AES_128_GCM, self.key.as_ref()).expect("it has 16 bytes");
        let Nonce(nonce) = Nonce::new(&self.iv, packet_number);
        (LessSafeKey::new(key), aead::Nonce::assume_unique_for_key(nonce))
    }
}

impl PacketKey for PayloadKey {
    fn encrypt_in_place(
        &self,
        number: u64,
        header: &[u8],
        payload: &mut [u8],
    ) -> Result<Tag, Error> {
        let (key, nonce) = self.expand(number);
        let tag = key.seal_in_place_separate_tag(nonce, Aad::from(header), payload);
        Ok(tag.map_err(|_| Error::EncryptError)?.as_ref().into())
    }

    fn decrypt_in_place<'a>(
        &self,
        number: u64,
        header: &[u8],
        payload: &'a mut [u8],
    ) -> Result<&'a [u8], Error> {
        let (key, nonce) = self.expand(number);
        Ok(key.open_in_place(nonce, Aad::from(header), payload).map_err(|_| Error::DecryptError)?)
    }

    /// Quinn asks for this well before it uses the key.
    fn tag_len(&self) -> usize {
        prefetch(self);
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
struct HeaderKey(KeyBytes);

impl HeaderKey {
    /// What is laid over the first byte, and over the number.
    fn masks(&self, sample: &[u8], first: u8) -> Result<(u8, [u8; 4]), Error> {
        let key = aead::quic::HeaderProtectionKey::new(&aead::quic::AES_128, self.0.as_ref());
        let mask = key.and_then(|key| key.new_mask(sample));
        let [for_first, for_number @ ..] =
            mask.map_err(|_| Error::General("a packet's sample is not 16 bytes".into()))?;
        let hidden_bits = if first & IS_LONG_HEADER == 0 { 0x1f } else { 0x0f };
        Ok((for_first & hidden_bits, for_number))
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
