//! The memory in which datagrams leave. Many clients' lie side by side, so they take few allocations and are read in a row.

use bytes::{Bytes, BytesMut};
use worldmesh_base::cache::prefetch_behind;

/// A datagram keeps all of its chunk alive, so a link copies those that it must queue.
const CHUNK_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct DatagramBuffer {
    room: BytesMut,
}

impl DatagramBuffer {
    pub fn copy(&mut self, datagram: &[u8]) -> Bytes {
        if self.room.capacity() < datagram.len() {
            self.room = BytesMut::with_capacity(CHUNK_BYTES);
        }
        // Splitting waits for earlier writes to reach memory, so it comes first.
        let rest = self.room.split_off(datagram.len());
        let mut bytes = std::mem::replace(&mut self.room, rest);
        bytes.extend_from_slice(datagram);
        // The next is likely to be as long.
        prefetch_behind(&self.room, datagram.len().min(self.room.capacity()));
        bytes.freeze()
    }
}
