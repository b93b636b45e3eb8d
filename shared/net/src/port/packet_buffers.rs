//! Room for the small packets that clients send in every tick, so that reading one allocates nothing.

use bytes::BytesMut;
use worldmesh_base::cache::prefetch;

/// Each packet has a buffer of its own, so one that QUIC holds on to keeps no more memory than this.
const BUFFER_BYTES: usize = 128;
const MAX_BUFFERS: usize = 4096;
/// So many are taken back together.
const AT_ONCE: usize = 32;

#[derive(Default)]
pub struct PacketBuffers {
    buffers: Vec<BytesMut>,
    used: usize,
}

impl PacketBuffers {
    /// Call it when the earlier packets have been dealt with.
    pub fn restart(&mut self) {
        self.used = 0;
    }

    pub fn copy(&mut self, packet: &[u8]) -> BytesMut {
        if packet.len() > BUFFER_BYTES || self.used == MAX_BUFFERS {
            return packet.into();
        }
        if self.used.is_multiple_of(AT_ONCE) {
            self.take_back_next();
        }
        let buffer = &mut self.buffers[self.used];
        self.used += 1;
        buffer.extend_from_slice(packet);
        buffer.split()
    }

    fn take_back_next(&mut self) {
        let end = self.used + AT_ONCE;
        self.buffers.resize(self.buffers.len().max(end), BytesMut::new());
        for buffer in &mut self.buffers[self.used..end] {
            if !buffer.try_reclaim(BUFFER_BYTES) {
                *buffer = BytesMut::with_capacity(BUFFER_BYTES);
            }
            prefetch(buffer.spare_capacity_mut());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_is_used_again_only_when_its_packet_is_gone() {
        let mut buffers = PacketBuffers::default();
        let [kept, dropped] = [b"kept", b"gone"].map(|packet| buffers.copy(packet));
        let room = dropped.as_ptr();
        drop(dropped);
        buffers.restart();
        let [first, second] = [b"one", b"two"].map(|packet| buffers.copy(packet));
        assert_eq!([&kept[..], &first, &second], [&b"kept"[..], b"one", b"two"]);
        assert_eq!(second.as_ptr(), room);
    }
}
