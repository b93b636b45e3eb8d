//! Cuts a stream into messages.

use bytes::{Buf, BufMut, BytesMut};

use crate::wire::get_uint;
use crate::{MAX_NOTICE_BYTES, MAX_REQUEST_BYTES, WireError};

/// Gathers a stream's bytes into messages. It holds at most one message and one read.
#[derive(Debug, Default)]
pub struct Deframer(BytesMut);

impl Deframer {
    /// Takes the stream's next bytes.
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.put_slice(bytes);
    }

    /// A message that is too long is refused by its length alone.
    fn pop(
        &mut self,
        header: usize,
        length: usize,
        limit: usize,
    ) -> Result<Option<BytesMut>, WireError> {
        if length > limit {
            return Err(WireError::Oversized { bytes: length, limit });
        }
        Ok((self.0.len() >= header + length).then(|| self.0.split_to(header + length)))
    }
}

/// What the two ends of the protocol do with a [`Deframer`].
pub trait DeframerInternals {
    /// The next whole message from a client, without its length.
    fn pop_request(&mut self) -> Result<Option<BytesMut>, WireError>;
    /// The next whole message from a gateway, which is one part.
    fn pop_notice(&mut self) -> Result<Option<BytesMut>, WireError>;
}

impl DeframerInternals for Deframer {
    fn pop_request(&mut self) -> Result<Option<BytesMut>, WireError> {
        let Ok(length) = (&self.0[..]).try_get_u16_le() else { return Ok(None) };
        let message = self.pop(2, length.into(), MAX_REQUEST_BYTES)?;
        Ok(message.map(|mut message| message.split_off(2)))
    }

    fn pop_notice(&mut self) -> Result<Option<BytesMut>, WireError> {
        let Some(mut rest) = self.0.get(1..) else { return Ok(None) };
        match get_uint(&mut rest) {
            Ok(length) => self.pop(self.0.len() - rest.len(), length, MAX_NOTICE_BYTES),
            Err(WireError::Truncated) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// A client's message stands behind a `u16` length in every version, so that any gateway can read any Hello.
pub(crate) fn framed(tag: u8, write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = vec![0, 0, tag];
    write(&mut out);
    let length = u16::try_from(out.len() - 2).expect("senders keep stream messages under 64 KiB");
    out[..2].copy_from_slice(&length.to_le_bytes());
    out
}
