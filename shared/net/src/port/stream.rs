//! One of a QUIC connection's streams.

use std::collections::VecDeque;

use bytes::Bytes;
use quinn_proto::{Connection, StreamId, WriteError};

/// What waits for a stream, which need not be open yet.
#[derive(Default)]
pub struct Stream {
    pub id: Option<StreamId>,
    pub unwritten: VecDeque<Bytes>,
}

impl Stream {
    pub fn flush(&mut self, connection: &mut Connection) -> Result<(), WriteError> {
        while let (Some(id), Some(bytes)) = (self.id, self.unwritten.front_mut()) {
            match connection.send_stream(id).write_chunks(std::slice::from_mut(bytes)) {
                Ok(_) if bytes.is_empty() => _ = self.unwritten.pop_front(),
                Ok(_) | Err(WriteError::Blocked) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// Gives out what has come on that stream. Returns whether the peer has ended or reset it.
pub fn read(connection: &mut Connection, id: StreamId, mut take: impl FnMut(Bytes)) -> bool {
    let mut stream = connection.recv_stream(id);
    let Ok(mut chunks) = stream.read(true) else { return false };
    let has_ended = loop {
        match chunks.next(usize::MAX) {
            Ok(Some(chunk)) => take(chunk.bytes),
            Err(quinn_proto::ReadError::Blocked) => break false,
            Ok(None) | Err(_) => break true,
        }
    };
    let _ = chunks.finalize();
    has_ended
}
