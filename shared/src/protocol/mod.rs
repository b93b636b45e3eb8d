//! The bytes between a client and its gateway. Integers are little-endian.
//!
//! The client opens one stream and sends a [`Hello`]. The gateway answers on it with a [`Welcome`],
//! then with [`Changes`]: who entered and left the view. Movement travels in datagrams: a
//! [`Snapshot`] down, and [`Controls`] up. A stream message stands behind its length as a `u16`.

mod close;
mod down;
mod up;
mod update;

use bytes::{Buf, BufMut};

pub use close::CloseReason;
pub use down::{Change, Changes, Notice, Snapshot, Welcome};
pub use up::{Controls, Hello, Receipts};
pub use update::{Alias, Placement, Quantum, Update};

use crate::geometry::Point;
use crate::time::Tick;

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

fn put_tick(out: &mut Vec<u8>, tick: Tick) {
    out.put_uint_le(tick.0, TICK_BYTES);
}

fn get_tick(bytes: &mut &[u8]) -> Result<Tick, WireError> {
    Ok(Tick(bytes.try_get_uint_le(TICK_BYTES)?))
}

fn put_point(out: &mut Vec<u8>, point: Point) {
    out.put_i32_le(point.x);
    out.put_i32_le(point.y);
}

fn get_point(bytes: &mut &[u8]) -> Result<Point, WireError> {
    Ok(Point { x: bytes.try_get_i32_le()?, y: bytes.try_get_i32_le()? })
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    let text = &text[..text.floor_char_boundary(MAX_REQUEST_BYTES)];
    out.put_u16_le(text.len() as u16);
    out.put_slice(text.as_bytes());
}

fn get_text(bytes: &mut &[u8]) -> Result<String, WireError> {
    let length = usize::from(bytes.try_get_u16_le()?);
    let text = bytes.split_off(..length).ok_or(WireError::Truncated)?;
    Ok(str::from_utf8(text).map_err(|_| WireError::Invalid("text"))?.to_owned())
}

fn expect_tag(bytes: &mut &[u8], tag: u8) -> Result<(), WireError> {
    if bytes.try_get_u8()? == tag { Ok(()) } else { Err(WireError::Invalid("tag")) }
}

fn expect_end<T>(bytes: &[u8], message: T) -> Result<T, WireError> {
    if bytes.is_empty() { Ok(message) } else { Err(WireError::Trailing) }
}
