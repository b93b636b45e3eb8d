//! The messages that one job has made for its clients.
//!
//! Many clients' datagrams lie side by side in a chunk, so they take few allocations and are read in a row. A full chunk is
//! shared out all at once, since each change to a count of references waits for all earlier writes.

use std::ops::Range;

use bytes::Bytes;
use worldmesh_base::cache::prefetch_behind;
use worldmesh_base::id::ClientId;
use worldmesh_protocol::MAX_DATAGRAM_BYTES;

use crate::gateway::Effect;

/// A datagram keeps all of its chunk alive, so a link copies those that it must queue.
const CHUNK_BYTES: usize = 16 << 10;

pub enum Outgoing {
    Stream(Vec<u8>),
    /// With its place in the chunk.
    Datagram(Range<usize>),
}

#[derive(Default)]
pub struct Outbox {
    pub chunk: Vec<u8>,
    /// The messages since the chunk began.
    recent: Vec<(ClientId, Outgoing)>,
    /// The messages of earlier chunks.
    effects: Vec<(ClientId, Effect)>,
    /// How much of the chunk was filled when the last client began.
    last_start: usize,
}

impl Outbox {
    /// Call it before each client's first datagram is written.
    pub fn make_room(&mut self) {
        // This client is likely to get as much as the last.
        let last_bytes = self.chunk.len() - self.last_start;
        let room = last_bytes + MAX_DATAGRAM_BYTES;
        if self.chunk.capacity() - self.chunk.len() < room {
            self.share_out(Vec::with_capacity(CHUNK_BYTES.max(room)));
        }
        self.last_start = self.chunk.len();
        prefetch_behind(&self.chunk, last_bytes.min(MAX_DATAGRAM_BYTES));
    }

    #[inline]
    pub fn add(&mut self, client: ClientId, message: Outgoing) {
        self.recent.push((client, message));
    }

    pub fn into_effects(mut self) -> Vec<(ClientId, Effect)> {
        self.share_out(Vec::new());
        self.effects
    }

    fn share_out(&mut self, next_chunk: Vec<u8>) {
        let chunk = Bytes::from(std::mem::replace(&mut self.chunk, next_chunk));
        self.effects.extend(self.recent.drain(..).map(|(client, message)| match message {
            Outgoing::Stream(bytes) => (client, Effect::Stream(bytes)),
            Outgoing::Datagram(place) => (client, Effect::Datagram(chunk.slice(place))),
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_keep_their_bytes_and_their_order_across_chunks() {
        let mut outbox = Outbox::default();
        let mut expected = Vec::new();
        for number in 0..200u8 {
            let client = ClientId(number.into());
            outbox.make_room();
            outbox.add(client, Outgoing::Stream(vec![number]));
            expected.push((client, Effect::Stream(vec![number])));
            // Some clients get more than a chunk holds.
            for _ in 0..number % 20 {
                let datagram = vec![number; MAX_DATAGRAM_BYTES - usize::from(number)];
                let start = outbox.chunk.len();
                outbox.chunk.extend(&datagram);
                outbox.add(client, Outgoing::Datagram(start..outbox.chunk.len()));
                expected.push((client, Effect::Datagram(datagram.into())));
            }
        }
        assert_eq!(outbox.into_effects(), expected);
    }
}
