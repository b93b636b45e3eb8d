//! Messages between processes: rkyv, validated, each behind its length as a `u32`.

use std::io;

use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::ser::writer::IoWriter;
use tokio::io::{AsyncRead, AsyncReadExt};

/// A longer frame ends the link. The snapshot of a full node is the longest.
pub(super) const MAX_FRAME_BYTES: usize = 64 << 20;
/// What a reader's buffer keeps of a longer frame's room.
const KEPT_BYTES: usize = 1 << 20;

pub fn append_frame<T>(message: &T, out: &mut Vec<u8>)
where
    T: for<'a, 'b> rkyv::Serialize<
            HighSerializer<IoWriter<&'b mut Vec<u8>>, ArenaHandle<'a>, rancor::Error>,
        >,
{
    let start = out.len();
    out.extend([0; 4]);
    rkyv::api::high::to_bytes_in(message, IoWriter::new(&mut *out)).expect("a Vec takes any write");
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

/// Decodes what follows the length.
pub fn decode_frame<T>(bytes: &[u8]) -> io::Result<T>
where
    T: rkyv::Archive,
    T::Archived: for<'a> CheckBytes<HighValidator<'a, rancor::Error>>
        + rkyv::Deserialize<T, HighDeserializer<rancor::Error>>,
{
    rkyv::from_bytes::<T, rancor::Error>(bytes).map_err(io::Error::other)
}

/// Fills `buffer` with the next frame. False if the stream has ended between frames.
pub(super) async fn read_frame(
    stream: &mut (impl AsyncRead + Unpin),
    buffer: &mut Vec<u8>,
) -> io::Result<bool> {
    let length = match stream.read_u32_le().await {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(false),
        length => length? as usize,
    };
    if length > MAX_FRAME_BYTES {
        return Err(io::Error::other(format!("a frame of {length} bytes is over the limit")));
    }
    // Grown as the bytes come, so that a length alone allocates nothing.
    buffer.clear();
    buffer.shrink_to(length.max(KEPT_BYTES));
    if stream.take(length as u64).read_to_end(buffer).await? == length {
        Ok(true)
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}
