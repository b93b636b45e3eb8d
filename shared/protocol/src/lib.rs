//! The bytes between a client and its gateway. docs/protocol.md specifies them.
//!
//! The client opens one stream and sends a [`Hello`], then any [`ClientMessage`]. The gateway answers on it with
//! a [`Welcome`], then with [`Changes`]: who entered and left the view, fields, events and answers.
//! Movement travels in datagrams: a [`Snapshot`] down, and [`Controls`] up. A stream message stands
//! behind its length as a `u16`. Text and a game's values stand behind theirs as a varint.

mod changes;
pub mod chat;
mod client_message;
mod close;
mod departure;
pub mod fields;
pub mod input;
mod invitation;
mod note;
mod ping;
mod range;
mod snapshot;
mod up;
mod update;
mod welcome;

use bytes::{Buf, BufMut};

pub use changes::{Change, Changes, Fragment, Notice};
pub use client_message::{ClientMessage, MAX_COMMAND_BYTES, MAX_OPEN_REQUESTS, MAX_RECTANGLES};
pub use close::{CloseReason, LOGOUT_CODE};
pub use departure::Departure;
pub use invitation::Invitation;
pub use note::{Borders, BordersInternals, Note, RequestError, Subject};
pub use ping::{Ping, Pong};
pub use range::Range;
pub use snapshot::{Gait, Snapshot};
pub use up::{Controls, Credential, Hello, Receipts};
pub use update::{Alias, Placement, Quantum, Update};
pub use welcome::{FieldInfo, KindInfo, SpaceInfo, Welcome};

use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::EntityId;
use worldmesh_base::time::Tick;

use crate::chat::Channel;

pub const VERSION: u16 = 1;
pub const ALPN: &[u8] = b"worldmesh";
/// Fits the smallest packet that QUIC allows.
pub const MAX_DATAGRAM_BYTES: usize = 1100;
/// The longest stream message that a client may send.
pub const MAX_REQUEST_BYTES: usize = 1024;

/// Why some bytes are not a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum WireError {
    #[error("a message is cut short")]
    Truncated,
    #[error("a message has bytes after its end")]
    Trailing,
    #[error("a message of {bytes} bytes is over the limit of {limit}")]
    Oversized { bytes: usize, limit: usize },
    #[error("a message has an invalid {0}")]
    Invalid(&'static str),
    /// What follows the version in a hello may differ between versions, and is not read.
    #[error("it speaks {0}, and the gateway {VERSION}")]
    Version(u16),
}

impl From<bytes::TryGetError> for WireError {
    fn from(_: bytes::TryGetError) -> Self {
        Self::Truncated
    }
}

/// Gathers a stream's bytes into messages. It holds at most one message and one read.
#[derive(Debug, Default)]
pub struct Deframer(bytes::BytesMut);

impl Deframer {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.put_slice(bytes);
    }

    /// The next whole message. One that is too long is refused by its length alone.
    pub fn pop(&mut self, limit: usize) -> Result<Option<bytes::BytesMut>, WireError> {
        let Some(length) = self.0.first_chunk().map(|&b| usize::from(u16::from_le_bytes(b))) else {
            return Ok(None);
        };
        if length > limit {
            return Err(WireError::Oversized { bytes: length, limit });
        }
        Ok((self.0.len() >= 2 + length).then(|| self.0.split_to(2 + length).split_off(2)))
    }
}

fn framed(tag: u8, write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = vec![0, 0, tag];
    write(&mut out);
    let length = u16::try_from(out.len() - 2).expect("senders keep stream messages under 64 KiB");
    out[..2].copy_from_slice(&length.to_le_bytes());
    out
}

/// Forty bits last for centuries.
const TICK_BYTES: usize = 5;

fn put_tick(out: &mut impl BufMut, tick: Tick) {
    out.put_uint_le(tick.0, TICK_BYTES);
}

fn get_tick(bytes: &mut &[u8]) -> Result<Tick, WireError> {
    Ok(Tick(bytes.try_get_uint_le(TICK_BYTES)?))
}

fn put_point(out: &mut impl BufMut, point: Point) {
    out.put_i32_le(point.x);
    out.put_i32_le(point.y);
}

fn get_point(bytes: &mut &[u8]) -> Result<Point, WireError> {
    Ok(Point { x: bytes.try_get_i32_le()?, y: bytes.try_get_i32_le()? })
}

fn put_rect(out: &mut Vec<u8>, rect: Rect) {
    put_point(out, rect.min);
    put_point(out, rect.max);
}

fn get_rect(bytes: &mut &[u8]) -> Result<Rect, WireError> {
    Ok(Rect { min: get_point(bytes)?, max: get_point(bytes)? })
}

fn get_id(bytes: &mut &[u8]) -> Result<EntityId, WireError> {
    Ok(EntityId(bytes.try_get_u64_le()?))
}

/// The length goes first: seven bits a byte, the lowest first, with the top bit set if more follow.
pub(crate) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    let mut length = bytes.len();
    while length >= 0x80 {
        out.put_u8(length as u8 | 0x80);
        length >>= 7;
    }
    out.put_u8(length as u8);
    out.put_slice(bytes);
}

/// What [`put_bytes`] writes for so many.
fn bytes_size(length: usize) -> usize {
    length + 1 + length.max(1).ilog2() as usize / 7
}

pub(crate) fn get_bytes<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], WireError> {
    let mut length = 0;
    for shift in [0, 7, 14, 21] {
        let byte = bytes.try_get_u8()?;
        length |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return bytes.split_off(..length).ok_or(WireError::Truncated);
        }
    }
    Err(WireError::Invalid("length"))
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    put_bytes(out, &text.as_bytes()[..text.floor_char_boundary(MAX_REQUEST_BYTES)]);
}

fn get_text(bytes: &mut &[u8]) -> Result<String, WireError> {
    Ok(str::from_utf8(get_bytes(bytes)?).map_err(|_| WireError::Invalid("text"))?.to_owned())
}

fn put_addresses(out: &mut Vec<u8>, addresses: &[String]) {
    out.put_u8(addresses.len() as u8);
    for address in addresses.iter() {
        put_text(out, address);
    }
}

fn get_addresses(bytes: &mut &[u8]) -> Result<Vec<String>, WireError> {
    (0..bytes.try_get_u8()?).map(|_| get_text(bytes)).collect()
}

fn put_channel(out: &mut Vec<u8>, channel: &Channel) {
    match channel {
        Channel::Nearby => out.put_u8(0),
        Channel::Whisper(player) => {
            out.put_u8(1);
            out.put_u64_le(player.0);
        }
        Channel::Named(name) => {
            out.put_u8(2);
            put_text(out, name);
        }
        Channel::World => out.put_u8(3),
    }
}

fn get_channel(bytes: &mut &[u8]) -> Result<Channel, WireError> {
    Ok(match bytes.try_get_u8()? {
        0 => Channel::Nearby,
        1 => Channel::Whisper(get_id(bytes)?),
        2 => Channel::Named(get_text(bytes)?),
        3 => Channel::World,
        _ => return Err(WireError::Invalid("channel")),
    })
}

fn expect_tag(bytes: &mut &[u8], tag: u8) -> Result<(), WireError> {
    if bytes.try_get_u8()? == tag { Ok(()) } else { Err(WireError::Invalid("tag")) }
}

fn expect_end<T>(bytes: &[u8], message: T) -> Result<T, WireError> {
    if bytes.is_empty() { Ok(message) } else { Err(WireError::Trailing) }
}
