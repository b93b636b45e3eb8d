//! Tells a port's own packets from a browser's, by their connection ids.
//!
//! A client asks for the port's way by starting with a marked id, and is then given only marked ones.

use std::time::Duration;

use quinn_proto::{ConnectionId, ConnectionIdGenerator, EndpointConfig};

use crate::random_bytes;

const MARK: [u8; 2] = *b"wm";
const ID_BYTES: usize = 10;
const LONG_HEADER: u8 = 0x80;

pub fn marked_id() -> ConnectionId {
    Ids { are_marked: true }.generate_cid()
}

pub fn is_marked(packet: &[u8]) -> bool {
    match packet {
        [form, id @ ..] if form & LONG_HEADER == 0 => id.starts_with(&MARK),
        [_, _, _, _, _, length, id @ ..] => {
            usize::from(*length) == ID_BYTES && id.starts_with(&MARK)
        }
        _ => false,
    }
}

pub fn endpoint_config(are_marked: bool) -> EndpointConfig {
    let mut config = EndpointConfig::default();
    config.cid_generator(move || Box::new(Ids { are_marked }));
    config
}

struct Ids {
    are_marked: bool,
}

impl ConnectionIdGenerator for Ids {
    fn generate_cid(&mut self) -> ConnectionId {
        let mut id = random_bytes::<ID_BYTES>();
        id[..MARK.len()].copy_from_slice(if self.are_marked { &MARK } else { &[0; 2] });
        ConnectionId::new(&id)
    }

    fn cid_len(&self) -> usize {
        ID_BYTES
    }

    fn cid_lifetime(&self) -> Option<Duration> {
        None
    }
}
