//! How a body comes to a node and how it leaves.
//!
//! A body leaves frozen, by way of its object server, which grants it to the next node under a new
//! epoch. The frozen copy stays in this node's feed until the next node has published the body, so
//! no subscriber is ever without it. A frozen copy never thaws: a body resumes only by a new grant.

use worldmesh_base::id::{EntityId, Epoch, ProcessId};
use worldmesh_base::table::Set;
use worldmesh_base::time::Tick;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Destination, Lease, Loss, ToObjectServer};
use worldmesh_game::body_state::Checkpoint;
use worldmesh_protocol::Departure;
use worldmesh_protocol::fields::FieldsError;

use crate::borders::Standing;
use crate::held::Held;
use crate::letters::return_letters;
use crate::node::Node;
use crate::tick::Convoys;

/// A handoff that has taken this long shows that its object server or its target cannot be reached.
const STALL_TICKS: u64 = 8;

pub struct Frozen {
    pub epoch: Epoch,
    pub body: Checkpoint,
    pub to: Destination,
    /// Whether the body, or mail of its, must reach the store.
    pub is_for_the_store: bool,
    since: Tick,
}

impl Frozen {
    pub fn next_node(&self) -> Option<ProcessId> {
        if let Destination::Node(node) = self.to { Some(node) } else { None }
    }
}

impl Node {
    /// Starts a handoff for each body that is away from home and may go, and for its passengers.
    pub(crate) fn hand_over(
        &mut self,
        cx: &mut Context,
        away: &[(EntityId, Standing)],
        convoys: &Convoys,
    ) {
        let per_second = self.setup.config.balance.migrations_per_second as f32;
        let per_tick = per_second / f32::from(self.setup.world.rate().hz);
        self.migration_credit = self.migration_credit.fract() + per_tick * self.round.due as f32;
        let stalled =
            self.frozen.iter().filter(|(_, frozen)| self.tick - frozen.since > STALL_TICKS);
        let stalled: Set<_> =
            stalled.map(|(&id, frozen)| (cx.directory.shards.owner_of(id), frozen.to)).collect();
        for &(id, standing) in away {
            let Some(pose) = self.bodies.get(&id).map(|held| held.state.pose) else { continue };
            let layout = &cx.directory.layout;
            let Some(target) = layout.node_at(pose.space, pose.point) else {
                if cx.directory.is_closed(pose.space) {
                    self.evict(cx, id);
                }
                continue;
            };
            let is_ready = self.borders.is_warm(target, layout.version)
                && self.is_served(cx, id)
                && !stalled
                    .contains(&(cx.directory.shards.owner_of(id), Destination::Node(target)));
            match standing {
                Standing::OutOfReach => {}
                Standing::Crossed if is_ready => {}
                Standing::Migrating if is_ready && self.migration_credit >= 1.0 => {
                    self.migration_credit -= 1.0;
                }
                _ => continue,
            }
            let passengers = convoys.get(&id).map_or(&[][..], Vec::as_slice);
            for &member in passengers.iter().chain([&id]) {
                if let Some(held) = self.bodies.get_mut(&member) {
                    held.state.convoy = if member == id { passengers.into() } else { [id].into() };
                }
                self.release(cx, member, Destination::Node(target));
            }
        }
    }

    /// The body's space has closed. A player is there only if it was on its way in at the time.
    fn evict(&mut self, cx: &mut Context, id: EntityId) {
        let state = &mut self.bodies[&id].state;
        if state.steering.is_none() {
            return self.release(cx, id, Destination::Nowhere);
        }
        let (space, point) = state.lasting_place();
        self.setup.world.relocate(state, space, point);
        let node = cx.directory.layout.node_at(space, state.pose.point).unwrap_or(cx.id);
        self.release(cx, id, Destination::Node(node));
    }

    /// Stops simulating the body, and gives it to its object server.
    pub(crate) fn release(&mut self, cx: &mut Context, id: EntityId, to: Destination) {
        let Some(held) = self.bodies.get_mut(&id) else { return };
        let (lease, is_durable) = (held.lease(), held.is_durable(&self.setup.world));
        let lives_on = is_durable || matches!(to, Destination::Node(_));
        if !lives_on || matches!(to, Destination::Record | Destination::Nowhere) {
            return_letters(cx, id, held.state.mailbox.take_all());
        }
        let is_for_the_store = is_durable || held.state.mailbox.has_unstored();
        match (lives_on || is_for_the_store).then(|| held.checkpoint()) {
            Some(Err(error)) => return self.give_up(cx, id, &error),
            Some(Ok(body)) => {
                let (epoch, to) = (lease.epoch, if lives_on { to } else { Destination::Nowhere });
                let frozen =
                    Frozen { epoch, body: body.clone(), to, is_for_the_store, since: self.tick };
                self.frozen.insert(id, frozen);
                cx.send_to_owner(id, ToObjectServer::Release { epoch, body, to });
            }
            None => {
                let why =
                    if to == Destination::Nowhere { Loss::Despawned } else { Loss::Abandoned };
                cx.send_to_owner(id, ToObjectServer::Dropped { lease, tick: held.state.tick, why });
            }
        }
        self.bodies.swap_remove(&id);
        if !lives_on || to == Destination::Nowhere {
            self.publisher.remove(id, Departure::Despawned, false);
        }
    }

    /// Drops a body whose fields cannot travel. Its record keeps the last good checkpoint.
    pub(crate) fn give_up(&mut self, cx: &mut Context, id: EntityId, error: &FieldsError) {
        let Some(mut held) = self.bodies.swap_remove(&id) else { return };
        tracing::error!(entity = %id, %error, "dropped a body");
        let (lease, tick, why) = (held.lease(), held.state.tick, Loss::Fault(error.to_string()));
        return_letters(cx, id, held.state.mailbox.take_all());
        cx.send_to_owner(id, ToObjectServer::Dropped { lease, tick, why });
        self.publisher.remove(id, Departure::Despawned, false);
    }

    /// Ends a handoff: forgets the frozen copy, unless the body has come back since.
    pub(crate) fn let_go(&mut self, lease: Lease, why: Departure) {
        if self.frozen.get(&lease.entity).is_some_and(|frozen| frozen.epoch == lease.epoch) {
            self.frozen.swap_remove(&lease.entity);
            self.publisher.remove(lease.entity, why, why != Departure::Despawned);
        }
    }

    pub(crate) fn take(
        &mut self,
        cx: &mut Context,
        epoch: Epoch,
        body: Checkpoint,
        from: Option<(ProcessId, Epoch)>,
    ) {
        let (entity, world) = (body.state.id, &self.setup.world);
        let behaviour = self.setup.make(body.state.kind);
        let mut held = Held::new(*body.state, behaviour, epoch, self.setup.random_key);
        let mut outcome = held.behaviour.load(&body.fields);
        if outcome.is_ok() && held.is_shown(world) {
            held.seat = self.publisher.adopt(held.sighting());
            outcome = held.publish_fields(&mut self.publisher, world);
        }
        self.in_convoy.extend((!held.state.convoy.is_empty()).then_some(entity));
        self.frozen.swap_remove(&entity);
        self.bodies.insert(entity, held);
        if let Some((node, epoch)) = from.filter(|&(node, _)| node != cx.id) {
            self.receipts.note_taken(node, Lease { entity, epoch });
        }
        if let Err(error) = outcome {
            return self.give_up(cx, entity, &error);
        }
        if self.stopping {
            self.release(cx, entity, Destination::AnyOtherNode);
        }
    }

    /// A node that has died will never say that it has taken a body, so its object server is asked again.
    pub(crate) fn release_stranded(&mut self, cx: &mut Context, before: &Directory) {
        for (&id, frozen @ Frozen { epoch, body, to, .. }) in &self.frozen {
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
