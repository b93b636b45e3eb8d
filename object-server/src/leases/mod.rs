//! Leases: who may simulate a body.
//!
//! A body has one lessee at a time, and every grant raises its epoch. Nothing that a node says under
//! any other epoch reaches the record.

mod saving;

use worldmesh_base::id::{EntityId, Epoch, Incarnation, KindId, ProcessId};
use worldmesh_base::table::Set;
use worldmesh_base::time::Tick;
use worldmesh_cluster::layout::LayoutNews;
use worldmesh_cluster::message::{BodyLoss, Destination, Lease, ToGateway, ToNode};
use worldmesh_cluster::report::PastHandoff;
use worldmesh_game::body_state::Checkpoint;
use worldmesh_game::envelope::{Envelope, MailChanges};
use worldmesh_protocol::CloseReason;
use worldmesh_protocol::fields::FieldMap;

use crate::delivery::DeliveryState;
use crate::env::{Effect, Env};
use crate::record::{BodyLocation, BodyRole, Record};
use crate::records::Records;
use crate::spawners::Spawners;
use crate::write_behind::WriteBehind;

#[derive(Default)]
pub struct Leases {
    records: Records,
    write_behind: WriteBehind,
    spawners: Spawners,
    /// The bodies that wait for a node to hold their ground.
    without_node: Set<EntityId>,
    handoffs: u64,
}

impl Leases {
    pub fn records(&self) -> &Records {
        &self.records
    }

    /// For the parts that keep a player's login or a body's envelopes in its record.
    pub fn records_mut(&mut self) -> &mut Records {
        &mut self.records
    }

    pub fn spawners(&mut self) -> &mut Spawners {
        &mut self.spawners
    }

    pub fn handoffs(&self) -> u64 {
        self.handoffs
    }

    pub fn ids_where(&self, test: impl Fn(&Record) -> bool) -> Vec<EntityId> {
        self.records.values().filter(|record| test(record)).map(|record| record.id).collect()
    }

    pub fn follow_layout(&mut self, env: &mut Env<'_>, news: &LayoutNews) {
        self.spawners.follow_layout(env, news);
        for id in std::mem::take(&mut self.without_node) {
            self.place(env, id);
        }
    }

    pub fn fill_vacancies(&mut self, env: &mut Env<'_>) {
        while !env.is_stopping
            && let Some(record) = self.spawners.fill_next_vacancy(env.setup, env.tick())
        {
            let id = record.id;
            self.records.insert_if_absent(record);
            self.place(env, id);
        }
    }

    pub fn restore_from_dead_nodes(&mut self, env: &mut Env<'_>) {
        let is_dead = |node| env.cx.directory.is_dead(node);
        for id in self.ids_where(|record| record.location.lease_holder().is_some_and(is_dead)) {
            self.restore(env, id);
            self.place(env, id);
        }
    }

    /// Takes out of the world what a patch has dropped. A durable body stays in the store, in case its kind returns.
    pub fn recall_dropped(&mut self, env: &mut Env<'_>) {
        let has_lost_spawner = |record: &Record| {
            record.body_role == BodyRole::Transient
                && record.spawn_slot.is_some_and(|slot| !self.spawners.has(slot))
        };
        let is_dropped =
            |it: &Record| env.setup.world.kind(it.kind).is_retired || has_lost_spawner(it);
        for id in self
            .ids_where(|record| !record.id.is_player() && !record.is_dropped && is_dropped(record))
        {
            self.records[&id].is_dropped = true;
            self.recall(env, id);
        }
    }

    /// Takes out the records whose shards have gone to another owner.
    pub fn give_up(&mut self, has_gone: impl Fn(EntityId) -> bool) -> Vec<Record> {
        self.write_behind.give_up(&has_gone);
        self.records.remove_where(has_gone)
    }

    pub fn check_invariants(&self) {
        self.records.check_invariants();
        for record in self.records.values() {
            let is_player = matches!(record.body_role, BodyRole::Player(_));
            assert_eq!(is_player, record.id.is_player(), "only players have logins: {record:?}");
            assert!(
                record.session().is_none() || record.login.is_some(),
                "a session is of a login: {record:?}"
            );
            assert!(
                record.location != BodyLocation::Loading || is_player,
                "only players are loaded singly: {record:?}"
            );
        }
    }

    /// The record, if `node` holds it under exactly this lease.
    fn leased(&mut self, node: ProcessId, lease: Lease) -> Option<&mut Record> {
        let record = self.records.get_mut(&lease.entity)?;
        (record.epoch == lease.epoch && record.location.lease_holder() == Some(node))
            .then_some(record)
    }

    pub fn note_spawned(&mut self, env: &mut Env<'_>, node: ProcessId, id: EntityId, kind: KindId) {
        let record = Record {
            delivery: DeliveryState::begun(),
            ..Record::new(
                id,
                kind,
                BodyRole::of(kind, &env.setup.world),
                BodyLocation::Leased(node),
            )
        };
        self.records.insert_if_absent(record);
        env.emit(Effect::Leased(id));
    }

    /// Takes the durable effects out of `body`, to be stored with it. False if the lease has lapsed.
    pub fn note_checkpoint(
        &mut self,
        env: &mut Env<'_>,
        from: ProcessId,
        epoch: Epoch,
        body: &mut Checkpoint,
    ) -> bool {
        let entity = body.state.id;
        let Some(record) = self.leased(from, Lease { entity, epoch }) else { return false };
        let mut mail_changes = MailChanges::default();
        if body.state.mailbox.has_unstored() {
            mail_changes = body.state.mailbox.take_mail_changes();
            body.state.mailbox.unstored = MailChanges::default();
        }
        record.delivery.note_read(&mail_changes.read);
        if record.body_role != BodyRole::Transient {
            record.checkpoint = Some(body.clone());
            self.write_behind.mark(entity, env.cx.now);
        }
        self.write_behind.add_mail_changes(entity, mail_changes, env.cx.now);
        true
    }

    /// Takes back a frozen body, and decides where it goes.
    pub fn take_back(
        &mut self,
        env: &mut Env<'_>,
        from: ProcessId,
        epoch: Epoch,
        mut body: Checkpoint,
        to: Destination,
    ) {
        let id = body.state.id;
        let lease = Lease { entity: body.state.id, epoch };
        if !self.note_checkpoint(env, from, epoch, &mut body) {
            return env.cx.send(from, ToNode::Superseded(lease));
        }
        let is_wanted = self.records[&id].is_wanted(env.is_stopping);
        let record = &mut self.records[&id];
        if matches!(to, Destination::Record | Destination::Nowhere) {
            record.delivery.end();
        }
        let next = match to {
            // A dead node's ground has a new holder. The sender takes the body back, and hands it on.
            Destination::Node(node) if env.cx.directory.is_dead(node) => from,
            Destination::Node(node) => node,
            // The player has logged in again.
            Destination::Record if record.steerer().is_some() => from,
            Destination::AnyOtherNode if is_wanted => {
                record.location = BodyLocation::Unplaced { not: Some(from) };
                env.cx.send(from, ToNode::Superseded(lease));
                return self.place(env, id);
            }
            Destination::Record | Destination::AnyOtherNode | Destination::Nowhere => {
                record.location = BodyLocation::Retiring(from);
                self.return_unread(env, id);
                if to == Destination::Nowhere {
                    self.note_despawned(env, id, body.state.tick);
                }
                return self.write_behind.mark_urgent(id, env.cx.now);
            }
        };
        if next != from {
            record.note_handoff(PastHandoff { tick: body.state.tick, from, to: next });
            self.handoffs += 1;
        }
        self.grant(env, next, body, Some((from, epoch)));
        if !is_wanted {
            // The recall has crossed with the handoff, and the body has yet to run its despawn hook.
            self.recall(env, id);
        }
    }

    /// Puts an unplaced body on the node that holds its ground, if there is one.
    pub fn place(&mut self, env: &mut Env<'_>, id: EntityId) {
        let Some(record) = self.records.get(&id) else { return };
        let (BodyLocation::Unplaced { not }, Some(body)) = (record.location, &record.checkpoint)
        else {
            return;
        };
        if !record.is_wanted(env.is_stopping) || record.session() != record.player() {
            return;
        }
        let mut body = body.clone();
        let world = &env.setup.world;
        if env.cx.layout.is_closed(body.state.pose.space) {
            if !id.is_player() {
                return self.note_despawned(env, id, body.state.tick);
            }
            let (space, spot) = body.state.lasting_place();
            world.relocate(&mut body.state, space, spot);
        }
        // A patch may have moved the bounds. The node then brings the body within them.
        let space = body.state.pose.space;
        let node =
            env.cx.layout.node_at(space, world.space(space).bounds.clamp(body.state.pose.point));
        if let Some(node) = node.filter(|&node| Some(node) != not) {
            body.state.tick = body.state.tick.max(world.rate().tick_at(env.cx.now));
            self.grant(env, node, body, None);
        } else {
            self.without_node.insert(id);
        }
    }

    fn grant(
        &mut self,
        env: &mut Env<'_>,
        node: ProcessId,
        mut body: Checkpoint,
        from: Option<(ProcessId, Epoch)>,
    ) {
        let id = body.state.id;
        let record = &mut self.records[&body.state.id];
        let epoch = record.epoch.next(env.cx.directory.shards.ownership_of(id).term);
        record.epoch = epoch;
        record.location = BodyLocation::Leased(node);
        record.delivery.resume(epoch, &mut body.state.mailbox);
        body.state.mailbox.unstored = self.write_behind.unstored(id);
        body.state.mailbox.shrink();
        if let Some((session, login)) = record.steerer().zip(record.login) {
            body.state.steer_by(session, login);
            let client = session.client;
            let incarnation = body.state.incarnation;
            env.cx.send(session.gateway, ToGateway::Route { client, epoch, incarnation, node });
        }
        match record.body_role {
            BodyRole::Transient => record.checkpoint = None,
            _ => self.write_behind.mark(id, env.cx.now),
        }
        env.cx
            .send(node, ToNode::Grant { epoch, body, from, record: record.record_fields.clone() });
        env.emit(Effect::Leased(id));
    }

    /// Passes the fields of a player's record on to the body. One that is between nodes gets them with its next grant.
    pub fn note_record_fields(&mut self, env: &mut Env<'_>, id: EntityId, fields: FieldMap) {
        let Some(record) = self.records.get_mut(&id) else { return };
        if let Some(node) = record
            .location
            .lease_holder()
            .filter(|_| record.record_fields.as_ref() != Some(&fields))
        {
            env.cx.send(node, ToNode::RecordFields(record.lease(), fields.clone()));
        }
        record.record_fields = Some(fields);
    }

    /// Tells the player's gateway where its leased body is, and the node who steers it, if that is news.
    pub fn show_the_way(&mut self, env: &mut Env<'_>, id: EntityId, is_new_session: bool) {
        let record = &self.records[&id];
        let (Some(node), Some(session), Some(login)) =
            (record.location.lease_holder(), record.steerer(), record.login)
        else {
            return;
        };
        if is_new_session {
            env.cx.send(node, ToNode::Resteer { lease: record.lease(), session, login });
        }
        let client = session.client;
        let epoch = record.epoch;
        let incarnation = record.incarnation();
        env.cx.send(session.gateway, ToGateway::Route { client, epoch, incarnation, node });
    }

    /// Takes a body that is no longer wanted out of the world.
    pub fn recall(&mut self, env: &mut Env<'_>, id: EntityId) {
        if let BodyLocation::Unplaced { .. } = self.records[&id].location {
            self.return_unread(env, id);
        }
        let record = &mut self.records[&id];
        match record.location {
            BodyLocation::Leased(node) => {
                record.location = BodyLocation::Recalled(node);
                env.cx.send(node, ToNode::Recall(record.lease()));
            }
            BodyLocation::Unplaced { .. } if self.write_behind.holds(id) => {
                self.write_behind.mark_urgent(id, env.cx.now)
            }
            // A login without a body is kept in the record all the same.
            BodyLocation::Unplaced { .. } if record.session().is_some() => {}
            BodyLocation::Unplaced { .. } => _ = self.records.remove(&id),
            BodyLocation::Loading | BodyLocation::Recalled(_) | BodyLocation::Retiring(_) => {}
        }
    }

    /// Ends the stay of a body that a stopping node has handed back with its mailbox.
    fn return_unread(&mut self, env: &mut Env<'_>, id: EntityId) {
        let record = &mut self.records[&id];
        let body = record.checkpoint.as_mut().filter(|_| record.delivery.is_under_way());
        let unread = body.map(|body| body.state.mailbox.take_all()).unwrap_or_default();
        record.delivery.end();
        for envelope in unread.into_iter().filter_map(Envelope::returned) {
            env.emit(Effect::Send(envelope));
        }
    }

    fn note_despawned(&mut self, env: &mut Env<'_>, id: EntityId, tick: Tick) {
        let spends_slot = self.records[&id]
            .spawn_slot
            .is_some_and(|spawn_slot| self.spawners.vacate(env.setup, spawn_slot, id, tick));
        let has_body = self.records[&id].has_body();
        match &mut self.records[&id].body_role {
            BodyRole::Player(_) if !has_body => {}
            BodyRole::Player(_) => {
                env.emit(Effect::EndLogin(id, CloseReason::Despawned, String::new()))
            }
            BodyRole::Transient if !self.write_behind.holds(id) => {
                if let Some(record @ Record { location: BodyLocation::Retiring(node), .. }) =
                    &self.records.remove(&id)
                {
                    env.cx.send(*node, ToNode::Retired(record.lease()));
                }
            }
            body_role => {
                *body_role =
                    BodyRole::Gone { spends_slot: spends_slot && *body_role == BodyRole::Durable };
                self.write_behind.mark_urgent(id, env.cx.now);
            }
        }
    }

    pub fn note_dropped(
        &mut self,
        env: &mut Env<'_>,
        from: ProcessId,
        lease: Lease,
        tick: Tick,
        why: BodyLoss,
    ) {
        let Some(record) = self.leased(from, lease) else { return };
        record.location = BodyLocation::Unplaced { not: None };
        record.delivery.end();
        match (why, record.body_role) {
            (BodyLoss::Abandoned, _) => self.restore(env, lease.entity),
            (BodyLoss::Fault(fault), BodyRole::Player(_)) => {
                env.emit(Effect::EndLogin(lease.entity, CloseReason::Unavailable, fault))
            }
            // It goes on from its last good checkpoint.
            (BodyLoss::Fault(_), BodyRole::Durable) if record.checkpoint.is_some() => {
                self.restore(env, lease.entity)
            }
            _ => self.note_despawned(env, lease.entity, tick),
        }
    }

    /// The lessee is gone. The body goes on from its last checkpoint, if it has one.
    pub fn restore(&mut self, env: &mut Env<'_>, id: EntityId) {
        let now = env.tick();
        let record = &mut self.records[&id];
        let Some(body) = &mut record.checkpoint else {
            let spawn_slot = self.records.remove(&id).and_then(|record| record.spawn_slot);
            if let Some(spawn_slot) = spawn_slot {
                self.spawners.refill(spawn_slot, id, Some(now));
            }
            return;
        };
        body.state.incarnation = Incarnation(body.state.incarnation.0 + 1);
        body.state.mark_restored();
        record.location = BodyLocation::Unplaced { not: None };
        record.delivery.end();
        self.write_behind.mark_urgent(id, env.cx.now);
    }
}
