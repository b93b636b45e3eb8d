//! Leases: who may simulate a body.
//!
//! A body has one lessee at a time, and every grant raises its epoch. Nothing that a node says under
//! any other epoch reaches the record.

use worldmesh_base::id::{EntityId, Epoch, Incarnation, KindId, ProcessId};
use worldmesh_base::time::Tick;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Destination, Lease, Loss, ToGateway, ToNode};
use worldmesh_cluster::report::PastHandoff;
use worldmesh_game::body_state::Checkpoint;
use worldmesh_game::letter::{Letter, Postings};
use worldmesh_protocol::CloseReason;

use crate::letters::Round;
use crate::record::{Custody, Nature, Presence, Record};
use crate::server::ObjectServer;

impl ObjectServer {
    /// The record, if `node` holds it under exactly this lease.
    pub(crate) fn leased(&mut self, node: ProcessId, lease: Lease) -> Option<&mut Record> {
        let record = self.records.get_mut(&lease.entity)?;
        (record.epoch == lease.epoch && record.custody.lessee() == Some(node)).then_some(record)
    }

    /// Whether the body belongs in the world.
    pub(crate) fn is_wanted(&self, record: &Record) -> bool {
        match record.nature {
            Nature::Player(presence) => presence != Presence::Away,
            Nature::Durable => !self.stopping,
            Nature::Gone { .. } => false,
            Nature::Transient => true,
        }
    }

    pub(crate) fn nature_of(&self, kind: KindId) -> Nature {
        if self.setup.world.kind(kind).is_durable { Nature::Durable } else { Nature::Transient }
    }

    pub(crate) fn note_spawned(
        &mut self,
        cx: &mut Context,
        node: ProcessId,
        id: EntityId,
        kind: KindId,
    ) {
        let record = Record {
            round: Round::begun(),
            ..Record::new(id, kind, self.nature_of(kind), Custody::Leased(node))
        };
        self.records.entry(id).or_insert(record);
        self.unpark(cx, id);
    }

    /// Takes the durable effects out of `body`, to be stored with it. False if the lease has lapsed.
    pub(crate) fn note_checkpoint(
        &mut self,
        cx: &Context,
        from: ProcessId,
        epoch: Epoch,
        body: &mut Checkpoint,
    ) -> bool {
        let entity = body.state.id;
        let Some(record) = self.leased(from, Lease { entity, epoch }) else { return false };
        let mut postings = Postings::default();
        if body.state.mailbox.has_unstored() {
            postings = body.state.mailbox.take_postings();
            body.state.mailbox.unstored = Postings::default();
        }
        record.round.note_read(&postings.read);
        if record.nature != Nature::Transient {
            record.checkpoint = Some(body.clone());
            self.write_behind.mark(entity, cx.now);
        }
        self.write_behind.add_postings(entity, postings, cx.now);
        true
    }

    /// Takes back a frozen body, and decides where it goes.
    pub(crate) fn take_back(
        &mut self,
        cx: &mut Context,
        from: ProcessId,
        epoch: Epoch,
        mut body: Checkpoint,
        to: Destination,
    ) {
        let (id, lease) = (body.state.id, Lease { entity: body.state.id, epoch });
        if !self.note_checkpoint(cx, from, epoch, &mut body) {
            return cx.send(from, ToNode::Superseded(lease));
        }
        let (is_wanted, record) = (self.is_wanted(&self.records[&id]), &mut self.records[&id]);
        if matches!(to, Destination::Record | Destination::Nowhere) {
            record.round.end();
        }
        let next = match to {
            // A dead node's ground has a new holder. The sender takes the body back, and hands it on.
            Destination::Node(node) if cx.directory.is_dead(node) => from,
            Destination::Node(node) => node,
            // The player has logged in again.
            Destination::Record if record.player().is_some() => from,
            Destination::AnyOtherNode if is_wanted => {
                record.custody = Custody::Unplaced { not: Some(from) };
                cx.send(from, ToNode::Superseded(lease));
                return self.place(cx, id);
            }
            Destination::Record | Destination::AnyOtherNode | Destination::Nowhere => {
                record.custody = Custody::Retiring(from);
                self.return_unread(cx, id);
                if to == Destination::Nowhere {
                    self.note_despawned(cx, id, body.state.tick);
                }
                return self.write_behind.mark_urgent(id, cx.now);
            }
        };
        if next != from {
            record.note_handoff(PastHandoff { tick: body.state.tick, from, to: next });
            self.handoffs += 1;
        }
        self.grant(cx, next, body, Some((from, epoch)));
        if !is_wanted {
            // The recall has crossed with the handoff, and the body has yet to run its despawn hook.
            self.recall(cx, id);
        }
    }

    /// Puts an unplaced body on the node that holds its ground, if there is one.
    pub(crate) fn place(&mut self, cx: &mut Context, id: EntityId) {
        let Some(record) = self.records.get(&id) else { return };
        let (Custody::Unplaced { not }, Some(body)) = (record.custody, &record.checkpoint) else {
            return;
        };
        if !self.is_wanted(record) || record.session() != record.player() {
            return;
        }
        let (mut body, world) = (body.clone(), &self.setup.world);
        if cx.directory.is_closed(body.state.pose.space) {
            if !id.is_player() {
                return self.note_despawned(cx, id, body.state.tick);
            }
            let (space, point) = body.state.lasting_place();
            world.relocate(&mut body.state, space, point);
        }
        let node = cx.directory.layout.node_at(body.state.pose.space, body.state.pose.point);
        if let Some(node) = node.filter(|&node| Some(node) != not) {
            body.state.tick = body.state.tick.max(world.rate().tick_at(cx.now));
            self.grant(cx, node, body, None);
        }
    }

    fn grant(
        &mut self,
        cx: &mut Context,
        node: ProcessId,
        mut body: Checkpoint,
        from: Option<(ProcessId, Epoch)>,
    ) {
        let (id, record) = (body.state.id, &mut self.records[&body.state.id]);
        let epoch = record.epoch.next(cx.directory.shards.tenure_of(id).term);
        (record.epoch, record.custody) = (epoch, Custody::Leased(node));
        record.round.resume(epoch, &mut body.state.mailbox);
        body.state.mailbox.unstored = self.write_behind.unstored(id);
        body.state.mailbox.shrink();
        if let Some((session, login)) = record.player().zip(record.login) {
            body.state.steer_by(session, login);
            let (client, incarnation) = (session.client, body.state.incarnation);
            cx.send(session.gateway, ToGateway::Route { client, epoch, incarnation, node });
        }
        match record.nature {
            Nature::Transient => record.checkpoint = None,
            _ => self.write_behind.mark(id, cx.now),
        }
        cx.send(node, ToNode::Grant { epoch, body, from });
        self.unpark(cx, id);
        self.fetch_body_mail(cx, id);
    }

    /// Takes a body that is no longer wanted out of the world.
    pub(crate) fn recall(&mut self, cx: &mut Context, id: EntityId) {
        if let Custody::Unplaced { .. } = self.records[&id].custody {
            self.return_unread(cx, id);
        }
        let record = &mut self.records[&id];
        match record.custody {
            Custody::Leased(node) => {
                record.custody = Custody::Recalled(node);
                cx.send(node, ToNode::Recall(record.lease()));
            }
            Custody::Unplaced { .. } if self.write_behind.holds(id) => {
                self.write_behind.mark_urgent(id, cx.now)
            }
            Custody::Unplaced { .. } => _ = self.records.swap_remove(&id),
            Custody::Loading | Custody::Recalled(_) | Custody::Retiring(_) => {}
        }
    }

    /// Ends the stay of a body that a stopping node has handed back with its mailbox.
    fn return_unread(&mut self, cx: &mut Context, id: EntityId) {
        let record = &mut self.records[&id];
        let body = record.checkpoint.as_mut().filter(|_| record.round.is_under_way());
        let unread = body.map(|body| body.state.mailbox.take_all()).unwrap_or_default();
        record.round.end();
        unread
            .into_iter()
            .filter_map(Letter::returned)
            .for_each(|letter| self.send_letter(cx, letter));
    }

    fn note_despawned(&mut self, cx: &mut Context, id: EntityId, tick: Tick) {
        let spends_post = self.records[&id].post.is_some_and(|post| self.vacate(post, id, tick));
        match &mut self.records[&id].nature {
            Nature::Player(_) => self.end_session(cx, id, Some((CloseReason::Despawned, ""))),
            Nature::Transient if !self.write_behind.holds(id) => {
                if let Some(record @ Record { custody: Custody::Retiring(node), .. }) =
                    &self.records.swap_remove(&id)
                {
                    cx.send(*node, ToNode::Retired(record.lease()));
                }
            }
            nature => {
                *nature = Nature::Gone { spends_post: spends_post && *nature == Nature::Durable };
                self.write_behind.mark_urgent(id, cx.now);
            }
        }
    }

    pub(crate) fn note_dropped(
        &mut self,
        cx: &mut Context,
        from: ProcessId,
        lease: Lease,
        tick: Tick,
        why: Loss,
    ) {
        let Some(record) = self.leased(from, lease) else { return };
        record.custody = Custody::Unplaced { not: None };
        record.round.end();
        match (why, record.nature) {
            (Loss::Abandoned, _) => self.restore(cx, lease.entity),
            (Loss::Fault(fault), Nature::Player(_)) => {
                self.end_session(cx, lease.entity, Some((CloseReason::Unavailable, &fault)))
            }
            // It goes on from its last good checkpoint.
            (Loss::Fault(_), Nature::Durable) if record.checkpoint.is_some() => {
                self.restore(cx, lease.entity)
            }
            _ => self.note_despawned(cx, lease.entity, tick),
        }
    }

    /// The lessee is gone. The body goes on from its last checkpoint, if it has one.
    pub(crate) fn restore(&mut self, cx: &mut Context, id: EntityId) {
        let (now, record) = (self.tick_at(cx), &mut self.records[&id]);
        let Some(body) = &mut record.checkpoint else {
            let post = self.records.swap_remove(&id).and_then(|record| record.post);
            return post.into_iter().for_each(|post| self.spawners.refill(post, id, Some(now)));
        };
        body.state.incarnation = Incarnation(body.state.incarnation.0 + 1);
        record.custody = Custody::Unplaced { not: None };
        record.round.end();
        self.write_behind.mark_urgent(id, cx.now);
    }
}
