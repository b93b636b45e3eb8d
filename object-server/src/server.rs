//! An object server's state, and where each message goes.

use std::sync::Arc;

use worldmesh_shared::directory::Directory;
use worldmesh_shared::game::{Game, Setup};
use worldmesh_shared::id::{EntityId, ProcessId, Session};
use worldmesh_shared::member::{Context, Duty};
use worldmesh_shared::message::{QueryId, ToObjectServer};
use worldmesh_shared::protocol::CloseReason;
use worldmesh_shared::report::{ObjectServerReport, Report};
use worldmesh_shared::table::Table;
use worldmesh_shared::time::Time;
use worldmesh_store::{Reply, Request};

use crate::persist::WriteBehind;
use crate::record::{Custody, Record};

pub struct ObjectServer<G: Game> {
    pub(crate) setup: Arc<Setup<G>>,
    /// The entities that are in the world, or on their way in or out.
    pub(crate) records: Table<EntityId, Record>,
    pub(crate) write_behind: WriteBehind,
    pub(crate) requests: Vec<Request>,
    /// What the store is loading, each with the admin queries that wait for it.
    pub(crate) loading: Table<EntityId, Vec<QueryId>>,
    pub(crate) handoffs: u64,
    pub(crate) stopping: bool,
}

impl<G: Game> ObjectServer<G> {
    pub fn new(setup: Arc<Setup<G>>) -> Self {
        Self {
            setup,
            records: Table::default(),
            write_behind: WriteBehind::default(),
            requests: Vec::new(),
            loading: Table::default(),
            handoffs: 0,
            stopping: false,
        }
    }

    pub fn poll_store(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.requests)
    }

    pub fn handle_store(&mut self, cx: &mut Context, reply: Reply) {
        match reply {
            Reply::LoadedRecord(id, loaded) => {
                for query in self.loading.swap_remove(&id).unwrap_or_default() {
                    self.inspect_saved(cx, query, loaded.clone());
                }
                self.finish_login(cx, id, loaded);
            }
            Reply::SavedRecords(outcome) => self.finish_batch(cx, outcome),
            Reply::SavedCluster(_) => unreachable!("only the master saves the cluster"),
        }
    }

    /// The entities that have a record in memory, for checkers.
    pub fn entities(&self) -> impl Iterator<Item = EntityId> {
        self.records.keys().copied()
    }

    fn ids_where(&self, test: impl Fn(&Record) -> bool) -> Vec<EntityId> {
        self.records.values().filter(|record| test(record)).map(|record| record.id).collect()
    }
}

impl<G: Game> Duty for ObjectServer<G> {
    type Message = ToObjectServer;

    fn handle_message(&mut self, cx: &mut Context, from: ProcessId, message: ToObjectServer) {
        let session = |client| Session { gateway: from, client };
        match message {
            ToObjectServer::Login { entity, client } => self.login(cx, entity, session(client)),
            ToObjectServer::Logout { entity, client } => {
                if self.records.get(&entity).is_some_and(|r| r.session == Some(session(client))) {
                    self.end_session(cx, entity, None);
                }
            }
            ToObjectServer::Spawned { entity, kind } => {
                let record = || Record::new(entity, kind, Custody::Leased(from));
                self.records.entry(entity).or_insert_with(record);
            }
            ToObjectServer::Dropped { lease, fault } => self.note_dropped(cx, from, lease, fault),
            ToObjectServer::Checkpoint { epoch, body } => {
                self.note_checkpoint(cx, from, epoch, body)
            }
            ToObjectServer::Release { epoch, body, to } => {
                self.take_back(cx, from, epoch, body, to)
            }
            ToObjectServer::Inspect { query, entity } => self.inspect(cx, query, entity),
            ToObjectServer::List { query, limit } => self.list(cx, query, limit),
        }
    }

    fn handle_directory(&mut self, cx: &mut Context, before: &Directory) {
        let directory = &cx.directory;
        let (mut orphans, mut stranded) = (Vec::new(), Vec::new());
        if before.peers.iter().any(|peer| directory.is_dead(peer.id)) {
            orphans = self.ids_where(|r| r.session.is_some_and(|s| directory.is_dead(s.gateway)));
            stranded =
                self.ids_where(|r| r.custody.lessee().is_some_and(|node| directory.is_dead(node)));
        }
        orphans.into_iter().for_each(|id| self.end_session(cx, id, None));
        stranded.into_iter().for_each(|id| self.restore(cx, id));
        for id in self.ids_where(|record| matches!(record.custody, Custody::Unplaced { .. })) {
            self.place(cx, id);
        }
    }

    fn handle_timeout(&mut self, cx: &mut Context) {
        self.start_batch(cx);
    }

    fn handle_stop(&mut self, cx: &mut Context) {
        self.stopping = true;
        for id in self.ids_where(|record| record.session.is_some()) {
            self.end_session(cx, id, Some((CloseReason::Stopping, "")));
        }
    }

    fn poll_timeout(&self) -> Time {
        self.write_behind.due()
    }

    fn poll_report(&mut self, _: &Context) -> Report {
        let records = self.records.len() as u32;
        Report::ObjectServer(ObjectServerReport { records, handoffs: self.handoffs })
    }

    fn has_saved(&self) -> bool {
        self.records.values().all(|record| record.checkpoint.is_none())
    }
}
