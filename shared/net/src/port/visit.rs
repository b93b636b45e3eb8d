//! One visit to each link that has something to do: it takes in its packets, and sends what it has been given.

use std::time::Instant;

use bytes::Bytes;
use quinn_proto::{ConnectionEvent, EndpointEvent};
use worldmesh_base::cache::{BATCH, prefetch};

use super::link::Link;
use super::queue::Items;
use super::socket::{Batch, Socket};
use crate::{LinkEvent, LinkId, Origins, READ_INTERVAL};

/// Further packets for that link are dropped before they are decrypted.
pub const MAX_PACKETS_IN_A_TURN: usize = 256;

/// Small, since every turn looks at them all.
#[derive(Default)]
pub struct ConnectionSlot {
    /// When the link next has something to send, or a timer.
    pub due: Option<Instant>,
    /// How many writes wait for the peer to read, with those that the link has yet to be given.
    pub unwritten: usize,
    pub link: Option<Box<Link>>,
}

pub enum Outgoing {
    Datagram(Bytes),
    Stream(Bytes),
}

/// What came of some visits.
#[derive(Default)]
pub struct Outcome {
    pub heard: Vec<(LinkId, LinkEvent)>,
    pub for_endpoint: Vec<(LinkId, EndpointEvent)>,
    pub is_pacing: bool,
}

pub struct Visit<'a> {
    id: LinkId,
    link: &'a mut Link,
    due: &'a mut Option<Instant>,
    unwritten: &'a mut usize,
    arrived: Items<'a, ConnectionEvent>,
    leaving: Items<'a, Outgoing>,
}

pub fn all(visits: &mut [Visit<'_>], now: Instant, origins: &Origins, socket: &Socket) -> Outcome {
    let mut outcome = Outcome::default();
    let mut packets = Batch::new(socket);
    for visits in visits.chunks_mut(BATCH) {
        for visit in visits.iter() {
            prefetch(visit.link);
            prefetch(visit.arrived);
        }
        for visit in visits.iter() {
            visit.prefetch_keys(now);
        }
        for visit in visits.iter() {
            visit.prefetch_rest();
        }
        for visit in visits.iter_mut() {
            visit.hand_over_leaving();
            prefetch(visit.link);
            visit.prefetch_keys(now);
        }
        for visit in visits {
            let mut key_places = visit.link.key_places;
            key_places.follow(|| visit.turn(now, origins, &mut packets, &mut outcome));
            visit.link.key_places = key_places;
        }
    }
    packets.send();
    outcome
}

impl<'a> Visit<'a> {
    pub fn if_needed(
        (id, now): (LinkId, Instant),
        ConnectionSlot { due, unwritten, link }: &'a mut ConnectionSlot,
        arrived: Items<'a, ConnectionEvent>,
        leaving: Items<'a, Outgoing>,
    ) -> Option<Self> {
        let link = link.as_deref_mut()?;
        if !leaving.is_empty() {
            *due = Some(now);
        }
        let is_needed = !arrived.is_empty() || due.is_some_and(|due| due <= now);
        is_needed.then_some(Self { id, link, due, unwritten, arrived, leaving })
    }

    fn prefetch_keys(&self, now: Instant) {
        if !self.arrived.is_empty() {
            self.link.key_places.receiving.prefetch();
        }
        if self.due.is_some_and(|due| due <= now) {
            self.link.key_places.sending.prefetch();
        }
    }

    fn prefetch_rest(&self) {
        prefetch(self.link);
        prefetch(self.link.connection.congestion_state());
        for (_, outgoing) in self.leaving.iter() {
            if let Some(Outgoing::Datagram(bytes) | Outgoing::Stream(bytes)) = outgoing {
                prefetch(&bytes[..]);
            }
        }
    }

    fn hand_over_leaving(&mut self) {
        for outgoing in self.leaving.iter_mut().filter_map(|(_, it)| it.take()) {
            match outgoing {
                Outgoing::Datagram(bytes) => self.link.send_datagram(bytes),
                Outgoing::Stream(bytes) => self.link.write(bytes),
            }
        }
    }

    fn turn(
        &mut self,
        now: Instant,
        origins: &Origins,
        packets: &mut Batch<'_>,
        outcome: &mut Outcome,
    ) {
        let Self { id, link, due, unwritten, arrived, .. } = self;
        for event in arrived.iter_mut().take(MAX_PACKETS_IN_A_TURN).filter_map(|(_, it)| it.take())
        {
            link.connection.handle_event(event);
        }
        **due = link.turn(now, **due, origins, packets, |heard| outcome.heard.push((*id, heard)));
        **unwritten = link.unwritten();
        outcome.is_pacing |=
            due.is_some_and(|due| due < now + 2 * READ_INTERVAL) && link.has_unsent();
        while let Some(event) = link.connection.poll_endpoint_events() {
            outcome.for_endpoint.push((*id, event));
        }
    }
}
