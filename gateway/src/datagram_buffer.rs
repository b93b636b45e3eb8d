//! The memory in which one client's datagrams leave. It serves again once the transport has let go of them.

use bytes::{Bytes, BytesMut};
use worldmesh_base::cache::prefetch_behind;
use worldmesh_protocol::MAX_DATAGRAM_BYTES;

#[derive(Default)]
pub struct DatagramBuffer {
    room: BytesMut,
    /// What has been taken of it in this tick.
    taken: usize,
}

impl DatagramBuffer {
    /// Makes room for somewhat more than the last tick took.
    pub fn begin_tick(&mut self) {
        let wanted = std::mem::take(&mut self.taken).next_multiple_of(256);
        if !self.room.try_reclaim(wanted) {
            self.room = BytesMut::with_capacity(wanted);
        }
        prefetch_behind(&self.room, 1);
    }

    pub fn prefetch(&self) {
        prefetch_behind(&self.room, self.room.capacity().min(MAX_DATAGRAM_BYTES));
    }

    pub fn copy(&mut self, datagram: &[u8]) -> Bytes {
        self.taken += datagram.len();
        self.room.reserve(datagram.len());
        // Splitting waits for earlier writes to reach memory, so it comes first.
        let rest = self.room.split_off(datagram.len());
        let mut bytes = std::mem::replace(&mut self.room, rest);
        bytes.extend_from_slice(datagram);
        bytes.freeze()
    }
}
