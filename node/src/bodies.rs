//! How a body comes to a node and how it leaves.
//!
//! A body leaves frozen, by way of its object server, which grants it to the next node under a new
//! epoch. The frozen copy stays in this node's feed until the next node has published the body, so
//! no subscriber is ever without it. A frozen copy never thaws: a body resumes only by a new grant.

use std::sync::Arc;

use worldmesh_aoi::{Mirror, Sighting};
use worldmesh_base::id::Session;
use worldmesh_base::id::{EntityId, Epoch, ProcessId};
use worldmesh_base::table::Table;
use worldmesh_base::time::Tick;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::InputWindow;
use worldmesh_cluster::message::{BodyLoss, Destination, Lease, ToObjectServer};
use worldmesh_game::body_state::{BodyState, Checkpoint};
use worldmesh_game::envelope::Envelope;
use worldmesh_game::{Behaviour, Setup};
use worldmesh_protocol::Departure;
use worldmesh_protocol::fields::FieldMap;
use worldmesh_protocol::fields::FieldsError;

use crate::Publisher;
use crate::envelopes::return_envelopes;
use crate::local_body::LocalBody;
use crate::receipts::HandoffReceipts;
use crate::sent_messages::SentMessages;

/// A node that stops waits this long for its bodies' last messages to arrive.
const LAST_MESSAGE_TICKS: u64 = 20;
/// Its neighbours send it messages until they have seen its last body go, which takes them so long.
const FAREWELL_TICKS: u64 = 4;

pub struct FrozenBody {
    pub epoch: Epoch,
    pub body: Checkpoint,
    pub to: Destination,
    /// Whether the body, or mail of its, must reach the store.
    pub is_for_the_store: bool,
    pub since: Tick,
}

impl FrozenBody {
    pub fn next_node(&self) -> Option<ProcessId> {
        if let Destination::Node(node) = self.to { Some(node) } else { None }
    }
}

/// The bodies that a node runs, those that it keeps frozen, and the feed that shows both.
pub struct Bodies {
    setup: Arc<Setup>,
    /// The node's last tick.
    tick: Tick,
    running: Table<EntityId, LocalBody>,
    frozen: Table<EntityId, FrozenBody>,
    /// Bodies that wait for others that were handed over with them.
    in_convoy: Vec<EntityId>,
    receipts: HandoffReceipts,
    messages: SentMessages,
    publisher: Publisher,
    stopping_since: Option<Tick>,
    /// The last tick that began with a body here.
    last_occupied: Tick,
}

impl Bodies {
    pub fn new(setup: Arc<Setup>, tick: Tick) -> Self {
        Self {
            publisher: Publisher::new(setup.world.cell_size),
            setup,
            tick,
            running: Table::default(),
            frozen: Table::default(),
            in_convoy: Vec::new(),
            receipts: HandoffReceipts::default(),
            messages: SentMessages::default(),
            stopping_since: None,
            last_occupied: Tick(0),
        }
    }

    pub fn tick(&self) -> Tick {
        self.tick
    }

    pub fn running(&self) -> &Table<EntityId, LocalBody> {
        &self.running
    }

    pub fn frozen(&self) -> &Table<EntityId, FrozenBody> {
        &self.frozen
    }

    pub fn get_mut(&mut self, id: EntityId) -> Option<&mut LocalBody> {
        self.running.get_mut(&id)
    }

    pub fn held_under(&mut self, lease: Lease) -> Option<&mut LocalBody> {
        self.get_mut(lease.entity).filter(|held| held.epoch == lease.epoch)
    }

    /// Each pass loads what the next will read, so that the waits for memory overlap.
    pub fn offer_inputs(&mut self, gateway: ProcessId, windows: Vec<InputWindow>) {
        let places = Vec::from_iter(windows.iter().map(|it| self.running.get_index_of(&it.entity)));
        for &place in places.iter().flatten() {
            self.running[place].prefetch_parts();
        }
        for &place in places.iter().flatten() {
            self.running[place].prefetch_inputs();
        }
        for (window, place) in windows.into_iter().zip(places) {
            let session = Session { gateway, client: window.client };
            let Some(place) = place else { continue };
            let held = &mut self.running[place];
            if held.state.steering.as_ref().is_some_and(|it| it.session == session) {
                held.offer(window);
            }
        }
    }

    /// For whoever changes running bodies, and must publish that.
    pub fn running_and_publisher(&mut self) -> (&mut Table<EntityId, LocalBody>, &mut Publisher) {
        (&mut self.running, &mut self.publisher)
    }

    pub fn publisher(&mut self) -> &mut Publisher {
        &mut self.publisher
    }

    pub fn receipts(&mut self) -> &mut HandoffReceipts {
        &mut self.receipts
    }

    pub fn messages(&mut self) -> &mut SentMessages {
        &mut self.messages
    }

    pub fn has_messages_under_way(&self) -> bool {
        !self.messages.is_idle()
    }

    /// Takes one tick's, each with its sender's epoch.
    pub fn add_messages(&mut self, cx: &mut Context, messages: Vec<(Epoch, Envelope)>) {
        self.messages.begin_tick();
        for (epoch, envelope) in messages {
            self.messages.add(cx, &mut self.running, epoch, envelope);
        }
    }

    pub fn send_messages(&mut self, cx: &mut Context, mirror: &Mirror) {
        self.messages.send(cx, self.tick, &mut self.running, mirror);
    }

    pub fn sighting_of(&self, id: EntityId) -> Option<Sighting> {
        let frozen = || self.frozen.get(&id).map(|it| it.body.state.sighting(it.epoch));
        self.running.get(&id).map(LocalBody::sighting).or_else(frozen)
    }

    /// Moves on to that tick, and lets the bodies run whose whole convoy has come.
    pub fn begin_tick(&mut self, tick: Tick) {
        self.tick = tick;
        if !self.running.is_empty() || !self.frozen.is_empty() {
            self.last_occupied = tick;
        }
        self.in_convoy.retain(|id| {
            let Some(convoy) = self.running.get(id).map(|held| &held.state.convoy) else {
                return false;
            };
            let is_whole = convoy.iter().all(|other| self.running.contains_key(other));
            if is_whole {
                self.running[id].state.convoy.clear();
            }
            !is_whole
        });
    }

    pub fn begin_edition(&mut self, cx: &mut Context, next: Arc<Setup>) {
        let before = std::mem::replace(&mut self.setup, next);
        let mut faults = Vec::new();
        for (&id, held) in &mut self.running {
            faults.extend(held.switch_edition(&before, &self.setup).err().map(|error| (id, error)));
            if !self.setup.world.kind(held.state.kind).is_marker {
                self.publisher.remove(id, Departure::Despawned, false);
            }
        }
        for (id, error) in faults {
            self.give_up(cx, id, &error);
        }
    }

    pub fn add_spawned(
        &mut self,
        cx: &mut Context,
        state: BodyState,
        behaviour: Box<dyn Behaviour>,
    ) {
        let entity = state.id;
        let kind = state.kind;
        cx.send_to_owner(entity, ToObjectServer::Spawned { entity, kind });
        self.running.insert(
            entity,
            LocalBody::new(state, behaviour, Epoch::default(), self.setup.random_key),
        );
    }

    pub fn checkpoint(&mut self, cx: &mut Context, id: EntityId) {
        let Some(held) = self.running.get_mut(&id) else { return };
        match held.checkpoint(&self.setup) {
            Ok(body) => {
                cx.send_to_owner(id, ToObjectServer::Checkpoint { epoch: held.epoch, body })
            }
            Err(error) => self.give_up(cx, id, &error),
        }
    }

    /// Gives every body away, and any that comes later.
    pub fn stop(&mut self, cx: &mut Context) {
        self.stopping_since = Some(self.tick);
        for id in Vec::from_iter(self.running.keys().copied()) {
            self.release(cx, id, Destination::AnyOtherNode);
        }
    }

    pub fn has_saved(&self) -> bool {
        let has_waited =
            self.stopping_since.is_some_and(|since| self.tick - since >= LAST_MESSAGE_TICKS);
        let is_forgotten = self.tick - self.last_occupied >= FAREWELL_TICKS;
        (has_waited || is_forgotten && self.messages.is_idle())
            && self.receipts.are_sent()
            && self.frozen.values().all(|frozen| !frozen.is_for_the_store)
    }

    pub fn check_invariants(&self) {
        self.messages.check_invariants();
        assert!(
            self.stopping_since.is_none() || self.running.is_empty(),
            "a node that stops runs no body"
        );
        for (id, frozen) in &self.frozen {
            assert_eq!(*id, frozen.body.state.id);
            assert!(!self.running.contains_key(id), "the body {id} both runs and is frozen");
        }
    }

    /// Stops simulating the body, and gives it to its object server.
    pub fn release(&mut self, cx: &mut Context, id: EntityId, to: Destination) {
        let Some(held) = self.running.get_mut(&id) else { return };
        let lease = held.lease();
        let is_durable = held.is_durable(&self.setup.world);
        let lives_on = is_durable || matches!(to, Destination::Node(_));
        if !lives_on || matches!(to, Destination::Record | Destination::Nowhere) {
            return_envelopes(cx, id, held.state.mailbox.take_all());
        }
        if self.messages.has_any_from(lease) {
            held.state.mailbox.earlier_stay = Some((cx.id, lease.epoch));
        }
        let is_for_the_store = is_durable || held.state.mailbox.has_unstored();
        match (lives_on || is_for_the_store).then(|| held.checkpoint(&self.setup)) {
            Some(Err(error)) => return self.give_up(cx, id, &error),
            Some(Ok(body)) => {
                let epoch = lease.epoch;
                let to = if lives_on { to } else { Destination::Nowhere };
                let frozen = FrozenBody {
                    epoch,
                    body: body.clone(),
                    to,
                    is_for_the_store,
                    since: self.tick,
                };
                self.frozen.insert(id, frozen);
                cx.send_to_owner(id, ToObjectServer::Release { epoch, body, to });
            }
            None => {
                let why = if to == Destination::Nowhere {
                    BodyLoss::Despawned
                } else {
                    BodyLoss::Abandoned
                };
                cx.send_to_owner(id, ToObjectServer::Dropped { lease, tick: held.state.tick, why });
            }
        }
        self.running.swap_remove(&id);
        if !lives_on || to == Destination::Nowhere {
            self.publisher.remove(id, Departure::Despawned, false);
        }
    }

    /// Drops a body whose fields cannot travel. Its record keeps the last good checkpoint.
    pub fn give_up(&mut self, cx: &mut Context, id: EntityId, error: &FieldsError) {
        let Some(mut held) = self.running.swap_remove(&id) else { return };
        tracing::error!(entity = %id, %error, "dropped a body");
        let lease = held.lease();
        let tick = held.state.tick;
        let why = BodyLoss::Fault(error.to_string());
        return_envelopes(cx, id, held.state.mailbox.take_all());
        cx.send_to_owner(id, ToObjectServer::Dropped { lease, tick, why });
        self.publisher.remove(id, Departure::Despawned, false);
    }

    /// Ends a handoff: forgets the frozen copy, unless the body has come back since.
    pub fn let_go(&mut self, lease: Lease, why: Departure) {
        if self.frozen.get(&lease.entity).is_some_and(|frozen| frozen.epoch == lease.epoch) {
            self.frozen.swap_remove(&lease.entity);
            self.publisher.remove(lease.entity, why, why != Departure::Despawned);
        }
    }

    pub fn take(
        &mut self,
        cx: &mut Context,
        epoch: Epoch,
        body: Checkpoint,
        from: Option<(ProcessId, Epoch)>,
        record: Option<FieldMap>,
    ) {
        let entity = body.state.id;
        let world = &self.setup.world;
        let behaviour = self.setup.make(body.state.kind);
        let mut held = LocalBody::new(*body.state, behaviour, epoch, self.setup.random_key);
        if record.is_some() {
            held.rare.record = record;
        }
        if let Some(earlier) = held.state.mailbox.earlier_stay {
            held.state.mailbox.earlier_stay = None;
            self.messages.wait_for(cx, held.lease(), earlier);
        }
        held.has_new_ground = body.content.stamp != self.setup.stamp;
        let mut outcome = held.load(&self.setup, body.content);
        if outcome.is_ok() && held.is_shown(world) {
            held.entry_index = self.publisher.adopt(held.sighting());
            outcome = held.publish_fields(&mut self.publisher, world);
        }
        self.in_convoy.extend((!held.state.convoy.is_empty()).then_some(entity));
        self.frozen.swap_remove(&entity);
        self.running.insert(entity, held);
        if let Some((node, epoch)) = from.filter(|&(node, _)| node != cx.id) {
            self.receipts.note_taken(node, Lease { entity, epoch });
        }
        if let Err(error) = outcome {
            return self.give_up(cx, entity, &error);
        }
        if self.stopping_since.is_some() {
            self.release(cx, entity, Destination::AnyOtherNode);
        }
    }

    /// A node that has died will never say that it has taken a body, so its object server is asked again.
    pub fn release_stranded(&mut self, cx: &mut Context, before: &Directory) {
        for (&id, frozen @ FrozenBody { epoch, body, to, .. }) in &self.frozen {
            if frozen
                .next_node()
                .is_some_and(|node| cx.directory.is_dead(node) && !before.is_dead(node))
            {
                cx.send_to_owner(
                    id,
                    ToObjectServer::Release { epoch: *epoch, body: body.clone(), to: *to },
                );
            }
        }
    }
}
