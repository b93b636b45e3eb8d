//! How a body comes to a node and how it leaves.
//!
//! A body leaves frozen, by way of its object server, which grants it to the next node under a new
//! epoch. The frozen copy stays in this node's feed until the next node has published the body, so
//! no subscriber is ever without it. A frozen copy never thaws: a body resumes only by a new grant.

use worldmesh_shared::aoi::Departure;
use worldmesh_shared::body::{Checkpoint, FieldsError};
use worldmesh_shared::directory::Directory;
use worldmesh_shared::game::Game;
use worldmesh_shared::id::{EntityId, Epoch, ProcessId};
use worldmesh_shared::member::Context;
use worldmesh_shared::message::{Destination, Lease, ToNode, ToObjectServer};
use worldmesh_shared::movement::Pose;

use crate::borders::Standing;
use crate::held::Held;
use crate::node::Node;

pub struct Frozen {
    pub epoch: Epoch,
    pub pose: Pose,
    pub is_player: bool,
    to: Destination,
}

impl<G: Game> Node<G> {
    /// Starts a handoff for each body that is away from home and may go.
    pub(crate) fn hand_over(&mut self, cx: &mut Context, away: Vec<(EntityId, Standing)>) {
        let per_second = self.setup.config.balance.migrations_per_second as f32;
        let per_tick = per_second / f32::from(self.setup.world.rate().hz);
        self.migration_credit = self.migration_credit.fract() + per_tick;
        for (id, standing) in away {
            let (pose, layout) = (self.bodies[&id].state.pose, &cx.directory.layout);
            let Some(target) = layout.node_at(pose.space, pose.point) else { continue };
            let is_warm = self.borders.is_warm(target, layout.version);
            match standing {
                Standing::OutOfReach => {}
                Standing::Crossed if is_warm => {}
                Standing::Migrating if is_warm && self.migration_credit >= 1.0 => {
                    self.migration_credit -= 1.0;
                }
                _ => continue,
            }
            self.release(cx, id, Destination::Node(target));
        }
    }

    /// Stops simulating the body, and gives it to its object server.
    pub(crate) fn release(&mut self, cx: &mut Context, id: EntityId, to: Destination) {
        let Some(held) = self.bodies.swap_remove(&id) else { return };
        let (lease, is_player) = (held.lease(), held.state.steering.is_some());
        if !is_player && !matches!(to, Destination::Node(_)) {
            cx.send_to_owner(id, ToObjectServer::Dropped { lease, fault: None });
            return self.publisher.remove(id, Departure::Despawned, false);
        }
        match held.checkpoint() {
            Ok(body) => {
                self.frozen
                    .insert(id, Frozen { epoch: held.epoch, pose: held.state.pose, is_player, to });
                cx.send_to_owner(id, ToObjectServer::Release { epoch: held.epoch, body, to });
            }
            Err(error) => {
                report_fault(cx, lease, &error);
                self.publisher.remove(id, Departure::Despawned, false);
            }
        }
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
        let entity = body.state.id;
        let fields = match body.fields.decode() {
            _ if epoch.term < cx.directory.shards.tenure_of(entity).term => return,
            Ok(fields) => fields,
            Err(error) => {
                if let Some((node, epoch)) = from {
                    cx.send(node, ToNode::Retired(Lease { entity, epoch }));
                }
                return report_fault(cx, Lease { entity, epoch }, &error);
            }
        };
        let held = Held::new(body.state, fields, epoch);
        if self.setup.world.is_marker(held.state.kind) {
            self.publisher.adopt(held.sighting());
        }
        self.frozen.swap_remove(&entity);
        self.bodies.insert(entity, held);
        let waiting = from.filter(|&(node, _)| node != cx.id);
        self.taken.extend(waiting.map(|(node, epoch)| (node, Lease { entity, epoch })));
        if self.stopping {
            self.release(cx, entity, Destination::AnyOtherNode);
        }
    }

    /// Drops the bodies whose object server has died, since their leases died with it, and the
    /// frozen copies that a dead node will never take.
    pub(crate) fn drop_lapsed(&mut self, directory: &Directory, before: &Directory) {
        let has_lapsed = |id| directory.shards.deposed(&before.shards, id);
        for (id, _) in self.bodies.extract_if(.., |&id, _| has_lapsed(id)) {
            self.publisher.remove(id, Departure::Despawned, false);
        }
        let is_stranded = |to| matches!(to, Destination::Node(node) if directory.is_dead(node));
        for (id, _) in
            self.frozen.extract_if(.., |&id, frozen| has_lapsed(id) || is_stranded(frozen.to))
        {
            self.publisher.remove(id, Departure::Despawned, true);
        }
    }
}

/// Gives up a body whose fields cannot travel. Its record keeps the last good checkpoint.
pub fn report_fault(cx: &mut Context, lease: Lease, error: &FieldsError) {
    tracing::error!(entity = %lease.entity, %error, "dropped a body");
    cx.send_to_owner(
        lease.entity,
        ToObjectServer::Dropped { lease, fault: Some(error.to_string()) },
    );
}
