//! The relays of this server's records. Each tick, a relay seals the inputs that have come into a frame.
//!
//! All relays' frames go to the store in one write, under their shards' terms, and only then to the gateways. So the next
//! owner goes on from the last frame that anyone can have seen.

mod checksums;
mod sequencer;

use worldmesh_base::id::{EntityId, ProcessId, Session, Term};
use worldmesh_base::table::Table;
use worldmesh_cluster::message::ToGateway;
use worldmesh_cluster::relay::{RelayNews, ToRelay};
use worldmesh_protocol::relay::EncodedFrame;
use worldmesh_store::{FrameWrite, Request, StoreError};

use crate::env::Env;
use crate::transact::Transactions;
use sequencer::Sequencer;

#[derive(Default)]
pub struct Relays {
    /// Those that a gateway follows, or that have something left to store.
    running: Table<EntityId, Sequencer>,
    is_writing: bool,
}

impl Relays {
    pub fn handle_message(
        &mut self,
        env: &mut Env<'_>,
        gateway: ProcessId,
        record: EntityId,
        message: ToRelay,
    ) {
        let term = env.cx.directory.shards.ownership_of(record).term;
        let relay = self.running.entry(record).or_insert_with(|| Sequencer::new(record, term));
        relay.note_use(env.cx.now);
        match message {
            ToRelay::Subscribe => relay.subscribe(env, gateway),
            ToRelay::Unsubscribe => relay.unsubscribe(|other| other == gateway),
            ToRelay::Send { client, player, contribution } => {
                relay.take(env, Session { gateway, client }, player, contribution)
            }
            ToRelay::Read { client, first } => {
                env.ask_store(Request::ReadFrames(record, first, Session { gateway, client }))
            }
        }
    }

    /// Once a tick.
    pub fn advance(&mut self, env: &mut Env<'_>, transactions: &Transactions) {
        self.running.retain(|_, relay| !relay.is_unused(env.cx.now));
        for (&record, relay) in &mut self.running {
            relay.advance(env, transactions.last_committed(record));
        }
        if !self.is_writing {
            let writes = Vec::from_iter(self.running.values().filter_map(Sequencer::unstored));
            self.is_writing = !writes.is_empty();
            if self.is_writing {
                env.ask_store(Request::WriteFrames(writes));
            }
        }
    }

    fn in_term(&mut self, record: EntityId, term: Term) -> Option<&mut Sequencer> {
        self.running.get_mut(&record).filter(|relay| relay.term() == term)
    }

    pub fn note_counted(
        &mut self,
        env: &mut Env<'_>,
        (record, term): (EntityId, Term),
        count: Result<u32, StoreError>,
    ) {
        let count = count.inspect_err(|error| tracing::error!(%error, "cannot load a relay"));
        if let Some(relay) = self.in_term(record, term) {
            relay.note_counted(env, count.ok());
        }
    }

    /// What has failed is written again in the next tick, with the same content.
    pub fn finish_write(
        &mut self,
        env: &mut Env<'_>,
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
                relay.note_stored(env, write.frames);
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

    pub fn forget_dead_gateways(&mut self, env: &Env<'_>) {
        for relay in self.running.values_mut() {
            relay.unsubscribe(|gateway| env.cx.directory.is_dead(gateway));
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
    env: &mut Env<'_>,
    (record, first): (EntityId, u32),
    Session { gateway, client }: Session,
    frames: Result<Vec<EncodedFrame>, StoreError>,
) {
    match frames {
        Ok(frames) => env
            .cx
            .send(gateway, ToGateway::Relay(record, RelayNews::Stored { client, first, frames })),
        Err(error) => tracing::error!(entity = %record, %error, "cannot read frames"),
    }
}
