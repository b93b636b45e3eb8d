//! Tells a client the address that its packets come from, by STUN (RFC 8489), so that players can reach each other.
//!
//! It shares the clients' UDP port. A STUN message starts with two zero bits, and has a cookie and its own length.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use governor::{DefaultKeyedRateLimiter, Quota};
use stun_types::attribute::XorMappedAddress;
use stun_types::message::{
    BINDING, Message, MessageClass, MessageWrite, MessageWriteExt, MessageWriteVec,
};

use crate::network_of;

const HEADER_BYTES: usize = 20;
const COOKIE: [u8; 4] = [0x21, 0x12, 0xa4, 0x42];
/// No client's request for its address is larger.
const MAX_REQUEST_BYTES: usize = 548;
/// A browser asks once for each of its peers and interfaces, and many players may share an address.
const ANSWERS_PER_SECOND: NonZeroU32 = NonZeroU32::new(50).expect("it is not 0");
const BURST: NonZeroU32 = NonZeroU32::new(200).expect("it is not 0");
/// Addresses that have asked lately. With more, as in a flood from forged ones, no one is answered until they are forgotten.
const MAX_ADDRESSES: usize = 100_000;
const PRUNING_INTERVAL: Duration = Duration::from_secs(1);

pub fn is_stun(packet: &[u8]) -> bool {
    matches!(*packet, [0..=0x3f, _, high, low, ..]
        if usize::from(u16::from_be_bytes([high, low])) + HEADER_BYTES == packet.len()
            && packet[4..8] == COOKIE)
}

pub struct StunServer {
    answers: DefaultKeyedRateLimiter<IpAddr>,
    pruned: Instant,
}

impl StunServer {
    pub fn new(now: Instant) -> Self {
        let quota = Quota::per_second(ANSWERS_PER_SECOND).allow_burst(BURST);
        Self { answers: DefaultKeyedRateLimiter::keyed(quota), pruned: now }
    }

    /// `None` for all but a well-formed Binding request from an address that is within its limit.
    pub fn answer(&mut self, now: Instant, from: SocketAddr, packet: &[u8]) -> Option<Vec<u8>> {
        if now - self.pruned > PRUNING_INTERVAL {
            self.pruned = now;
            self.answers.retain_recent();
        }
        if packet.len() > MAX_REQUEST_BYTES || self.answers.len() > MAX_ADDRESSES {
            return None;
        }
        self.answers.check_key(&network_of(from.ip())).ok()?;
        answer(from, packet)
    }
}

fn answer(from: SocketAddr, packet: &[u8]) -> Option<Vec<u8>> {
    let request = Message::from_bytes(packet).ok()?;
    if !request.has_class(MessageClass::Request) || !request.has_method(BINDING) {
        return None;
    }
    if let Some(refusal) =
        Message::check_attribute_types(&request, &[], &[], MessageWriteVec::new())
    {
        return Some(refusal.finish());
    }
    let from = SocketAddr::new(from.ip().to_canonical(), from.port());
    let mut answer = Message::builder_success(&request, MessageWriteVec::new());
    answer.add_attribute(&XorMappedAddress::new(from, request.transaction_id())).ok()?;
    answer.add_fingerprint().ok()?;
    Some(answer.finish())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn message(kind: [u8; 2], attributes: &[u8]) -> Vec<u8> {
        [&kind[..], &(attributes.len() as u16).to_be_bytes(), &COOKIE, &[7; 12], attributes]
            .concat()
    }

    fn client(address: &str) -> SocketAddr {
        address.parse().unwrap()
    }

    #[test]
    fn a_binding_request_gets_its_own_address() {
        let request = message([0, 1], &[]);
        assert!(is_stun(&request));
        for from in ["192.0.2.1:32853", "[::ffff:192.0.2.1]:32853"] {
            let answer = answer(client(from), &request).unwrap();
            assert_eq!(answer[..2], [1, 1]);
            assert_eq!(answer[4..20], request[4..20]);
            // The port and the address, each XORed with the cookie.
            assert_eq!(answer[20..32], [0, 0x20, 0, 8, 0, 1, 0xa1, 0x47, 0xe1, 0x12, 0xa6, 0x43]);
        }
    }

    #[test]
    fn anything_else_is_ignored_but_for_an_attribute_that_must_be_understood() {
        let from = client("192.0.2.1:9");
        let wrong_fingerprint = [0x80, 0x28, 0, 4, 1, 2, 3, 4];
        for (kind, attributes) in [
            ([1, 1], &[][..]),
            ([0, 0x11], &[]),
            ([0, 3], &[]),
            ([0, 1], &[0x80, 0x22, 0, 9]),
            ([0, 1], &wrong_fingerprint),
        ] {
            assert_eq!(answer(from, &message(kind, attributes)), None, "{kind:?} {attributes:?}");
        }
        assert_eq!(answer(from, &message([0, 1], &[0x7f, 0, 0, 0])).unwrap()[..2], [1, 0x11]);
    }

    #[test]
    fn one_address_gets_a_burst_and_takes_nothing_from_another() {
        let start = Instant::now();
        let mut server = StunServer::new(start);
        let mut ask = |from| server.answer(start, client(from), &message([0, 1], &[])).is_some();
        let answered = (0..5000).filter(|_| ask("192.0.2.1:9")).count();
        let earned = 1 + (start.elapsed().as_secs_f32() * 50.0) as usize;
        assert!((200..=200 + earned).contains(&answered), "{answered}");
        assert!(ask("192.0.2.2:9"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 5000, ..ProptestConfig::default() })]

        #[test]
        fn no_attributes_make_it_panic_or_answer_at_length(
            attributes in prop::collection::vec(prop::sample::select(vec![0, 0, 0, 1, 4, 8, 0x1c, 0x28, 0x80, 0xff]), 0..48),
        ) {
            let request = message([0, 1], &attributes);
            let answer = answer(client("192.0.2.1:9"), &request).unwrap_or_default();
            prop_assert!(answer.len() <= 4 * request.len());
        }
    }
}
