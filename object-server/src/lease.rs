//! Leases: who may simulate a body.
//!
//! A body has one lessee at a time, and every grant raises its epoch. Nothing that a node says under
//! any other epoch reaches the record.

use worldmesh_shared::body::Checkpoint;
use worldmesh_shared::game::Game;
use worldmesh_shared::id::{EntityId, Epoch, Incarnation, ProcessId};
use worldmesh_shared::member::Context;
use worldmesh_shared::message::{Destination, Lease, ToGateway, ToNode};
use worldmesh_shared::protocol::CloseReason;
use worldmesh_shared::report::PastHandoff;

use crate::record::{Custody, Record};
use crate::server::ObjectServer;

impl<G: Game> ObjectServer<G> {
    /// The record, if `node` holds it under exactly this lease.
    fn leased(&mut self, node: ProcessId, lease: Lease) -> Option<&mut Record> {
        let record = self.records.get_mut(&lease.entity)?;
        (record.epoch == lease.epoch && record.custody.lessee() == Some(node)).then_some(record)
    }

    pub(crate) fn note_checkpoint(
        &mut self,
        cx: &Context,
        from: ProcessId,
        epoch: Epoch,
        body: Checkpoint,
    ) {
        let entity = body.state.id;
        let record = self.leased(from, Lease { entity, epoch });
        if let Some(checkpoint) = record.and_then(|record| record.checkpoint.as_mut()) {
            *checkpoint = body;
            self.write_behind.mark(entity, cx.now);
        }
    }

    /// Takes back a frozen body, and decides where it goes.
    pub(crate) fn take_back(
        &mut self,
        cx: &mut Context,
        from: ProcessId,
        epoch: Epoch,
        body: Checkpoint,
        to: Destination,
    ) {
        let (id, lease) = (body.state.id, Lease { entity: body.state.id, epoch });
        let Some(record) = self.leased(from, lease) else {
            return cx.send(from, ToNode::Retired(lease));
        };
        let is_player = record.checkpoint.is_some();
        if is_player {
            record.checkpoint = Some(body.clone());
        }
        let next = match to {
            _ if is_player && record.session.is_none() => None,
            Destination::Node(node) if !cx.directory.is_dead(node) => Some(node),
            // A dead node's ground has a new holder, and a recalled player has logged in again. The
            // sender takes the body back, and hands it on if it must.
            Destination::Node(_) | Destination::Record => Some(from),
            Destination::Nowhere => None,
            Destination::AnyOtherNode => {
                record.custody = Custody::Unplaced { not: Some(from) };
                self.write_behind.mark(id, cx.now);
                cx.send(from, ToNode::Taken(lease));
                return self.place(cx, id);
            }
        };
        let Some(next) = next else {
            record.custody = Custody::Retiring(from);
            self.end_session(cx, id, Some((CloseReason::Despawned, "")));
            return self.write_behind.mark_urgent(id, cx.now);
        };
        if next != from {
            record.note_handoff(PastHandoff { tick: body.state.tick, from, to: next });
            self.handoffs += 1;
        }
        self.grant(cx, next, body, Some((from, epoch)));
    }

    /// Puts an unplaced player on the node that holds its ground, if there is one.
    pub(crate) fn place(&mut self, cx: &mut Context, id: EntityId) {
        let Record {
            custody: Custody::Unplaced { not },
            session: Some(_),
            checkpoint: Some(body),
            ..
        } = &self.records[&id]
        else {
            return;
        };
        let node = cx.directory.layout.node_at(body.state.pose.space, body.state.pose.point);
        let Some(node) = node.filter(|&node| Some(node) != *not) else { return };
        let mut body = body.clone();
        body.state.tick = self.setup.world.rate().tick_at(cx.now);
        self.grant(cx, node, body, None);
    }

    fn grant(
        &mut self,
        cx: &mut Context,
        node: ProcessId,
        mut body: Checkpoint,
        from: Option<(ProcessId, Epoch)>,
    ) {
        let record = &mut self.records[&body.state.id];
        let epoch = record.epoch.next(cx.directory.shards.tenure_of(record.id).term);
        (record.epoch, record.custody) = (epoch, Custody::Leased(node));
        if let Some(session) = record.session {
            body.state.steer_by(session);
            cx.send(session.gateway, ToGateway::Route { client: session.client, epoch, node });
            self.write_behind.mark(record.id, cx.now);
        }
        cx.send(node, ToNode::Grant { epoch, body, from });
    }

    pub(crate) fn note_dropped(
        &mut self,
        cx: &mut Context,
        from: ProcessId,
        lease: Lease,
        fault: Option<String>,
    ) {
        let Some(record) = self.leased(from, lease) else { return };
        if record.checkpoint.is_none() {
            self.records.swap_remove(&lease.entity);
        } else {
            record.custody = Custody::Unplaced { not: None };
            self.end_session(
                cx,
                lease.entity,
                Some((CloseReason::Unavailable, &fault.unwrap_or_default())),
            );
        }
    }

    /// The lessee has died. A player goes on from its last checkpoint, and a transient body is gone.
    pub(crate) fn restore(&mut self, cx: &Context, id: EntityId) {
        let record = &mut self.records[&id];
        let Some(Checkpoint { state, .. }) = &mut record.checkpoint else {
            self.records.swap_remove(&id);
            return;
        };
        state.incarnation = Incarnation(state.incarnation.0 + 1);
        record.custody = Custody::Unplaced { not: None };
        self.write_behind.mark_urgent(id, cx.now);
    }
}
