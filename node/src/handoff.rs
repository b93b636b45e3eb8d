//! How a body comes to a node and how it leaves.
//!
//! A body leaves frozen, by way of its object server, which grants it to the next node under a new
//! epoch. The frozen copy stays in this node's feed until the next node has published the body, so
//! no subscriber is ever without it. A frozen copy never thaws: a body resumes only by a new grant.

use worldmesh_shared::aoi::Departure;
use worldmesh_shared::body::Checkpoint;
use worldmesh_shared::directory::Directory;
use worldmesh_shared::fields::FieldsError;
use worldmesh_shared::game::Game;
use worldmesh_shared::id::{EntityId, Epoch, ProcessId};
use worldmesh_shared::member::Context;
use worldmesh_shared::message::{Destination, Lease, Loss, ToNode, ToObjectServer};
use worldmesh_shared::movement::Pose;

use crate::borders::Standing;
use crate::held::Held;
use crate::letters::return_letters;
use crate::node::Node;
use crate::tick::Convoys;

pub struct Frozen {
    pub epoch: Epoch,
    pub pose: Pose,
    pub is_durable: bool,
    to: Destination,
}

impl Frozen {
    pub fn next_node(&self) -> Option<ProcessId> {
        if let Destination::Node(node) = self.to { Some(node) } else { None }
    }
}

impl<G: Game> Node<G> {
    /// Starts a handoff for each body that is away from home and may go, and for its passengers.
    pub(crate) fn hand_over(
        &mut self,
        cx: &mut Context,
        away: &[(EntityId, Standing)],
        convoys: &Convoys,
    ) {
        let per_second = self.setup.config.balance.migrations_per_second as f32;
        let per_tick = per_second / f32::from(self.setup.world.rate().hz);
        self.migration_credit = self.migration_credit.fract() + per_tick;
        for &(id, standing) in away {
            let Some(pose) = self.bodies.get(&id).map(|held| held.state.pose) else { continue };
            let layout = &cx.directory.layout;
            let Some(target) = layout.node_at(pose.space, pose.point) else {
                if cx.directory.is_closed(pose.space) {
                    self.evict(cx, id);
                }
                continue;
            };
            let is_warm = self.borders.is_warm(target, layout.version);
            match standing {
                Standing::OutOfReach => {}
                Standing::Crossed if is_warm => {}
                Standing::Migrating if is_warm && self.migration_credit >= 1.0 => {
                    self.migration_credit -= 1.0;
                }
                _ => continue,
            }
            let passengers = convoys.get(&id).map_or(&[][..], Vec::as_slice);
            for &member in passengers.iter().chain([&id]) {
                if let Some(held) = self.bodies.get_mut(&member) {
                    held.state.convoy = if member == id { passengers.into() } else { vec![id] };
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
            return_letters(cx, lease, held.state.mailbox.take_all());
        }
        let body = (lives_on || held.state.mailbox.needs_checkpoint()).then(|| held.checkpoint());
        let (epoch, pose, tick) = (held.epoch, held.state.pose, held.state.tick);
        match body {
            Some(Err(error)) => return self.give_up(cx, id, &error),
            Some(Ok(body)) if lives_on => {
                self.frozen.insert(id, Frozen { epoch, pose, is_durable, to });
                cx.send_to_owner(id, ToObjectServer::Release { epoch, body, to });
            }
            last_words => {
                if let Some(Ok(body)) = last_words {
                    cx.send_to_owner(id, ToObjectServer::Checkpoint { epoch, body });
                }
                let why =
                    if to == Destination::Nowhere { Loss::Despawned } else { Loss::Abandoned };
                cx.send_to_owner(id, ToObjectServer::Dropped { lease, tick, why });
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
        return_letters(cx, lease, held.state.mailbox.take_all());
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
        if epoch.term < cx.directory.shards.tenure_of(entity).term {
            return;
        }
        let behaviour = self.setup.make(body.state.kind);
        let mut held = Held::new(*body.state, behaviour, epoch);
        let mut outcome = held.behaviour.load(&body.fields);
        if outcome.is_ok() && held.is_shown(world) {
            self.publisher.adopt(held.sighting());
            outcome = held.publish_fields(&mut self.publisher, world);
        }
        self.in_convoy.extend((!held.state.convoy.is_empty()).then_some(entity));
        self.frozen.swap_remove(&entity);
        self.bodies.insert(entity, held);
        if let Err(error) = outcome {
            from.into_iter()
                .for_each(|(node, epoch)| cx.send(node, ToNode::Retired(Lease { entity, epoch })));
            return self.give_up(cx, entity, &error);
        }
        let waiting = from.filter(|&(node, _)| node != cx.id);
        self.taken.extend(waiting.map(|(node, epoch)| (node, Lease { entity, epoch })));
        if self.stopping {
            self.release(cx, entity, Destination::AnyOtherNode);
        }
    }

    /// Drops the bodies whose object server has died, since their leases died with it, and the
    /// frozen copies that a dead node will never take.
    pub(crate) fn drop_lapsed(&mut self, directory: &Directory, before: &Directory) {
        let has_lapsed = |id, epoch: Epoch| {
            directory.shards.deposed(&before.shards, id)
                && epoch.term < directory.shards.tenure_of(id).term
        };
        for (id, _) in self.bodies.extract_if(.., |&id, held| has_lapsed(id, held.epoch)) {
            self.publisher.remove(id, Departure::Despawned, false);
        }
        let is_stranded =
            |frozen: &Frozen| frozen.next_node().is_some_and(|node| directory.is_dead(node));
        for (id, _) in self
            .frozen
            .extract_if(.., |&id, frozen| has_lapsed(id, frozen.epoch) || is_stranded(frozen))
        {
            self.publisher.remove(id, Departure::Despawned, true);
        }
    }
}
