//! The relays of an object server's records. Each tick, a relay seals the inputs that have come into a frame.
//!
//! All relays' frames go to the store in one write, under their shards' terms, and only then to the gateways. So the next
//! owner goes on from the last frame that anyone can have seen.

mod checksums;
mod sequencer;

use worldmesh_base::id::{EntityId, ProcessId, Session, Term};
use worldmesh_base::table::Table;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{RecordSnapshot, ToGateway};
use worldmesh_cluster::relay::{RelayNews, ToRelay};
use worldmesh_game::world::World;
use worldmesh_protocol::relay::EncodedFrame;
use worldmesh_store::{FrameWrite, Request, StoreError};

use sequencer::Sequencer;

/// The object server, as its relays have it during one call.
pub trait Host {
    fn cx(&mut self) -> &mut Context;
    fn world(&self) -> &World;
    fn ask_store(&mut self, request: Request);
    /// False while the server stops, or gives up the record's shard.
    fn keeps(&self, record: EntityId) -> bool;
}

#[derive(Default)]
pub struct Relays {
    /// Those that a gateway follows, or that have something left to store.
    running: Table<EntityId, Sequencer>,
    is_writing: bool,
}

impl Relays {
    pub fn handle_message(
        &mut self,
        host: &mut impl Host,
        gateway: ProcessId,
        record: EntityId,
        message: ToRelay,
    ) {
        let term = host.cx().directory.shards.ownership_of(record).term;
        let relay = self.running.entry(record).or_insert_with(|| Sequencer::new(record, term));
        relay.note_use(host.cx().now);
        match message {
            ToRelay::Subscribe => relay.subscribe(host, gateway),
            ToRelay::Unsubscribe => relay.unsubscribe(|other| other == gateway),
            ToRelay::Send { client, player, contribution } => {
                relay.take(host, Session { gateway, client }, player, contribution)
            }
            ToRelay::Read { client, first } => {
                host.ask_store(Request::ReadFrames(record, first, Session { gateway, client }))
            }
        }
    }

    /// Once a tick.
    pub fn advance<'a>(
        &mut self,
        host: &mut impl Host,
        last_committed: impl Fn(EntityId) -> Option<&'a RecordSnapshot>,
    ) {
        self.running.retain(|_, relay| !relay.is_unused(host.cx().now));
        for (&record, relay) in &mut self.running {
            relay.advance(host, last_committed(record));
        }
        if !self.is_writing {
            let writes = Vec::from_iter(self.running.values().filter_map(Sequencer::unstored));
            self.is_writing = !writes.is_empty();
            if self.is_writing {
                host.ask_store(Request::WriteFrames(writes));
            }
        }
    }

    fn in_term(&mut self, record: EntityId, term: Term) -> Option<&mut Sequencer> {
        self.running.get_mut(&record).filter(|relay| relay.term() == term)
    }

    pub fn note_counted(
        &mut self,
        host: &mut impl Host,
        (record, term): (EntityId, Term),
        count: Result<u32, StoreError>,
    ) {
        let count = count.inspect_err(|error| tracing::error!(%error, "cannot load a relay"));
        if let Some(relay) = self.in_term(record, term) {
            relay.note_counted(host, count.ok());
        }
    }

    /// What has failed is written again in the next tick, with the same content.
    pub fn finish_write(
        &mut self,
        host: &mut impl Host,
        writes: Vec<FrameWrite>,
        outcome: Result<Vec<EntityId>, StoreError>,
    ) {
        self.is_writing = false;
        let Ok(fenced) =
            outcome.inspect_err(|error| tracing::error!(%error, "cannot store frames; will retry"))
        else {
            return;
        };
        for write in writes.into_iter().filter(|write| !fenced.contains(&write.record)) {
            if let Some(relay) = self.in_term(write.record, write.term) {
                relay.note_stored(host, write.frames);
            }
        }
    }

    /// Whether none of those has an input or a frame that the store lacks.
    pub fn is_idle(&self, among: impl Fn(EntityId) -> bool) -> bool {
        self.running.iter().all(|(&record, relay)| !among(record) || relay.is_idle())
    }

    pub fn give_up(&mut self, has_gone: impl Fn(EntityId) -> bool) {
        self.running.retain(|&record, _| !has_gone(record));
    }

    pub fn forget_dead_gateways(&mut self, cx: &Context) {
        for relay in self.running.values_mut() {
            relay.unsubscribe(|gateway| cx.directory.is_dead(gateway));
        }
    }

    pub fn check_invariants(&self) {
        for relay in self.running.values() {
            relay.check_invariants();
        }
    }
}

/// A gateway that gets no answer asks again.
pub fn pass_on_stored(
    cx: &mut Context,
    (record, first): (EntityId, u32),
    Session { gateway, client }: Session,
    frames: Result<Vec<EncodedFrame>, StoreError>,
) {
    match frames {
        Ok(frames) => {
            cx.send(gateway, ToGateway::Relay(record, RelayNews::Stored { client, first, frames }))
        }
        Err(error) => tracing::error!(entity = %record, %error, "cannot read frames"),
    }
}
