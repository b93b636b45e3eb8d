//! An object server's state, and where each message goes.

use std::collections::VecDeque;
use std::sync::Arc;

use worldmesh_base::id::{EntityId, ProcessId, QueryId, Session, Term};
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::{Context, Duty};
use worldmesh_cluster::message::{Party, ToMaster, ToObjectServer};
use worldmesh_cluster::report::{ObjectServerReport, Report};
use worldmesh_game::letter::Reader;
use worldmesh_game::{Edition, Guard, Setup};
use worldmesh_protocol::CloseReason;
use worldmesh_script::Runtime;
use worldmesh_store::{Reply, Request};

use crate::ceding::Ceding;
use crate::journeys::Journeys;
use crate::letters::PostOffice;
use crate::persist::{RETRY_DELAY, WriteBehind};
use crate::record::{Custody, Nature, Presence, Record};
use crate::seats::Seats;
use crate::spawners::Spawners;
use crate::store_health::StoreHealth;
use crate::takeover::Takeover;
use crate::tickets::Tickets;
use crate::transact::{Job, Transactions};

pub struct ObjectServer {
    pub(crate) setup: Arc<Setup>,
    pub(crate) guard: Guard,
    pub(crate) scripts: Runtime,
    /// The entities that are in the world, or on their way in or out.
    pub(crate) records: Table<EntityId, Record>,
    pub(crate) write_behind: WriteBehind,
    pub(crate) transactions: Transactions,
    pub(crate) post: PostOffice,
    pub(crate) spawners: Spawners,
    pub(crate) journeys: Journeys,
    pub(crate) seats: Seats,
    pub(crate) tickets: Tickets,
    pub(crate) takeovers: Table<Term, Takeover>,
    pub(crate) ceding: Ceding,
    /// The players who have no connection, and until when they may resume.
    pub(crate) lingering: Table<EntityId, Time>,
    pub(crate) next_mail_search: Time,
    pub(crate) requests: Vec<Request>,
    /// The bodies that the store is loading, each with the admin queries that wait for it.
    pub(crate) loading: Table<EntityId, Vec<QueryId>>,
    /// The names of those among them who are logging in, in case they are new.
    pub(crate) names: Table<EntityId, String>,
    pub(crate) mail_retries: VecDeque<(Time, EntityId, Reader)>,
    pub(crate) handoffs: u64,
    pub(crate) stopping: bool,
    /// What this server has sent to itself. It is emptied before each call returns.
    to_self: VecDeque<ToObjectServer>,
    last_tick: Tick,
    store_health: StoreHealth,
    /// That of the last call.
    now: Time,
}

impl ObjectServer {
    pub fn new(setup: Arc<Setup>) -> Self {
        Self {
            scripts: Runtime::new(&setup),
            setup,
            guard: Guard::default(),
            records: Table::default(),
            write_behind: WriteBehind::default(),
            transactions: Transactions::default(),
            post: PostOffice::default(),
            spawners: Spawners::default(),
            journeys: Journeys::default(),
            seats: Seats::default(),
            tickets: Tickets::default(),
            takeovers: Table::default(),
            ceding: Ceding::default(),
            lingering: Table::default(),
            next_mail_search: Time(0),
            requests: Vec::new(),
            loading: Table::default(),
            names: Table::default(),
            mail_retries: VecDeque::new(),
            handoffs: 0,
            stopping: false,
            to_self: VecDeque::new(),
            last_tick: Tick(0),
            store_health: StoreHealth::default(),
            now: Time(0),
        }
    }

    pub fn poll_store(&mut self) -> Vec<Request> {
        self.store_health.note_requests(self.now, self.requests.len());
        std::mem::take(&mut self.requests)
    }

    pub fn handle_store(&mut self, cx: &mut Context, reply: Reply) {
        self.store_health.note_reply(cx.now, &reply);
        match reply {
            Reply::TookOver(term, holdings) => self.finish_takeover(cx, term, holdings),
            Reply::FoundMail(found) => self.finish_mail_search(cx, found),
            Reply::LoadedBody(id, loaded) => {
                for query in self.loading.swap_remove(&id).unwrap_or_default() {
                    self.inspect_saved(cx, query, loaded.clone());
                }
                self.note_loaded(cx, id, loaded);
            }
            Reply::WroteBodies(writes, outcome) => self.finish_batch(cx, writes, outcome),
            Reply::LoadedRecord(id, loaded) => self.note_record_loaded(cx, id, loaded),
            Reply::Committed(commits, verdicts) => self.finish_group(cx, commits, verdicts),
            Reply::HasCommitted(cause, outcome) => self.note_has_committed(cx, cause, outcome),
            Reply::LoadedMail(id, Reader::Record, loaded) => self.queue_record_mail(cx, id, loaded),
            Reply::LoadedMail(id, Reader::Body, loaded) => self.post_body_mail(cx, id, loaded),
            // If it has failed, the message comes again with the record's next mail.
            Reply::SetAside(_) => {}
            Reply::Renewed(_) => unreachable!("only the master has a lease"),
        }
        self.settle(cx);
    }

    /// The entities of which anything is in memory, for checkers.
    pub fn entities(&self) -> impl Iterator<Item = EntityId> {
        self.records.keys().copied().chain(self.transactions.entities())
    }

    pub fn guard(&mut self) -> &mut Guard {
        &mut self.guard
    }

    pub(crate) fn tick_at(&self, cx: &Context) -> Tick {
        self.setup.world.rate().tick_at(cx.now)
    }

    pub(crate) fn send_to_server(
        &mut self,
        cx: &mut Context,
        server: ProcessId,
        message: ToObjectServer,
    ) {
        if server == cx.id { self.to_self.push_back(message) } else { cx.send(server, message) }
    }

    fn ids_where(&self, test: impl Fn(&Record) -> bool) -> Vec<EntityId> {
        self.records.values().filter(|record| test(record)).map(|record| record.id).collect()
    }

    /// Does all that follows from a call, and sends what has gathered.
    fn settle(&mut self, cx: &mut Context) {
        self.now = cx.now;
        loop {
            match self.to_self.pop_front() {
                Some(message) => self.receive(cx, cx.id, message),
                None if self.tend_desk(cx) => {}
                None => break,
            }
        }
        self.start_group();
        self.flush_letters(cx);
        self.signal_congestion(cx, false);
    }

    /// For news that the master waits for.
    pub(crate) fn report_now(&mut self, cx: &mut Context) {
        let report = self.poll_report(cx);
        cx.send(cx.master, ToMaster::Report(report));
    }

    /// Takes out of the world all that the store is to keep.
    pub(crate) fn put_all_away(&mut self, cx: &mut Context) {
        for id in self.ids_where(|record| record.session().is_some()) {
            self.end_session(cx, id, Some((CloseReason::Stopping, "")));
        }
        for id in self.ids_where(|record| record.nature == Nature::Durable) {
            self.recall(cx, id);
        }
    }

    /// Deals with what the dead have left.
    pub(crate) fn mourn(&mut self, cx: &mut Context) {
        for id in self.ids_where(|r| r.session().is_some_and(|s| cx.directory.is_dead(s.gateway))) {
            self.linger(cx, id, None);
        }
        let is_orphan =
            |r: &Record| r.custody.lessee().is_some_and(|node| cx.directory.is_dead(node));
        for id in self.ids_where(is_orphan) {
            self.restore(cx, id);
            self.place(cx, id);
        }
        self.break_dead_locks(cx);
    }

    pub(crate) fn receive(&mut self, cx: &mut Context, from: ProcessId, message: ToObjectServer) {
        let Some(entity) = message.subject() else { return self.dispatch(cx, from, message) };
        // Its sender will testify, and that is the later word.
        if message.is_about_custody() && !cx.knows_owner(from, entity) {
            return;
        }
        // No takeover ends before the world opens, and until then the store has the whole answer.
        if !cx.directory.is_open && matches!(message, ToObjectServer::Inspect { .. }) {
            self.dispatch(cx, from, message);
        } else if let Some(takeover) = self.takeover_of(cx, entity) {
            takeover.keep_message(cx, from, message);
        } else if self.serves(cx, entity) {
            self.dispatch(cx, from, message);
        }
    }

    fn dispatch(&mut self, cx: &mut Context, from: ProcessId, message: ToObjectServer) {
        use ToObjectServer::*;
        let session = |client| Session { gateway: from, client };
        match message {
            Login { entity, client, login, ticket } => {
                self.login(cx, entity, session(client), login, ticket)
            }
            Kick { entity, before, reason, detail } => {
                self.kick(cx, entity, before, (reason, &detail))
            }
            Logout { entity, client, may_resume } => {
                match self.records.get(&entity).and_then(Record::session) == Some(session(client)) {
                    true if may_resume => self.linger(cx, entity, None),
                    true => self.end_session(cx, entity, None),
                    false => {}
                }
            }
            Request { entity, client, request, is_repeat, command } => self.submit(
                cx,
                entity,
                Job::Request { session: session(client), request, is_repeat, command },
            ),
            Chat { entity, client, ask } => {
                self.submit(cx, entity, Job::Chat(session(client), ask))
            }

            Spawned { entity, kind } => self.note_spawned(cx, from, entity, kind),
            Dropped { lease, tick, why } => self.note_dropped(cx, from, lease, tick, why),
            Checkpoint { epoch, mut body } => _ = self.note_checkpoint(cx, from, epoch, &mut body),
            Release { epoch, body, to } => self.take_back(cx, from, epoch, body, to),
            Errands(errands) => {
                errands.into_iter().for_each(|(sender, errand)| self.run_errand(cx, sender, errand))
            }
            Return(strays) => strays.into_iter().for_each(|stray| self.take_back_letter(cx, stray)),

            Forward(letters) => {
                letters.into_iter().for_each(|letter| self.receive_letter(cx, letter))
            }
            MailFor(news) => self.note_mail_found(cx, news),
            Locking(message) => self.handle_locking(cx, from, message),
            Travel(message) => self.handle_travel(cx, from, message),
            Testimony(term, testimony) => self.hear_testimony(cx, from, term, testimony),
            Probed(probe) => self.note_probed(cx, from, probe),

            Seated { party: Party::NewPlayer(id), space } => self.seat_new_player(cx, id, space),
            Seated { party: Party::Journey(journey), space } => self.set_out(cx, journey, space),
            Inspect { query, entity } => self.inspect(cx, query, entity),
            List { query, limit } => self.list(cx, query, limit),
        }
    }
}

impl Duty for ObjectServer {
    type Message = ToObjectServer;

    fn handle_message(&mut self, cx: &mut Context, from: ProcessId, message: ToObjectServer) {
        self.receive(cx, from, message);
        self.settle(cx);
    }

    fn handle_scripts(&mut self, editions: Vec<Edition>) {
        self.scripts.adopt(editions);
    }

    fn handle_directory(&mut self, cx: &mut Context, before: &Directory) {
        self.guard.follow(&cx.directory.set_aside);
        self.begin_takeovers(cx, before);
        self.testify(cx, before);
        let dead = before.peers.iter().filter(|peer| cx.directory.is_dead(peer.id));
        let dead = Vec::from_iter(dead.map(|peer| peer.role));
        if !dead.is_empty() {
            self.mourn(cx);
        }
        if dead.contains(&Role::ObjectServer)
            || before.set_aside.retries != cx.directory.set_aside.retries
        {
            self.next_mail_search = cx.now;
        }
        if dead.contains(&Role::NodeMaster) {
            for id in self.ids_where(|r| matches!(r.nature, Nature::Player(Presence::Seating(_)))) {
                self.seat_new_player(cx, id, None);
            }
        }
        self.follow_spaces(cx, before);
        self.advance_takeovers(cx);
        self.advance_ceding(cx);
        for id in self.ids_where(|record| matches!(record.custody, Custody::Unplaced { .. })) {
            self.place(cx, id);
        }
        self.signal_congestion(cx, true);
        self.settle(cx);
    }

    fn handle_timeout(&mut self, cx: &mut Context) {
        if self.last_tick < self.tick_at(cx) {
            self.last_tick = self.tick_at(cx);
            self.advance_takeovers(cx);
            self.advance_ceding(cx);
            self.expire_lingering(cx);
            self.fill_vacancies(cx);
            self.unpark_all(cx);
            self.expire_journeys(cx);
            self.tend_attempts(cx);
            if self.last_tick.0.is_multiple_of(self.setup.world.rate().ticks_in(RETRY_DELAY)) {
                self.reload_records(cx);
                self.tickets.forget_expired(cx.now);
            }
            self.retry_mail(cx);
        }
        if cx.now >= self.write_behind.due() {
            self.start_batch(cx);
        }
        self.settle(cx);
    }

    fn handle_stop(&mut self, cx: &mut Context) {
        self.stopping = true;
        self.put_all_away(cx);
        self.settle(cx);
    }

    fn poll_timeout(&self) -> Time {
        self.write_behind.due().min(self.setup.world.rate().start_of(self.last_tick + 1))
    }

    fn poll_report(&mut self, cx: &Context) -> Report {
        Report::ObjectServer(ObjectServerReport {
            records: self.records.len() as u32,
            players: self.records.values().filter(|record| record.player().is_some()).count()
                as u32,
            store_wait_ms: self.store_health.wait(cx.now).as_millis() as u32,
            store_error: self.store_health.error(cx.now),
            set_aside: self.guard.unlisted(&cx.directory.set_aside),
            handoffs: self.handoffs,
            transactions: self.transactions.committed,
            hook_failures: self.guard.poll_failures(),
            edition: self.scripts.newest(),
            spaces: self.seats.poll_attendance(&self.records, cx.now),
            serving: self.takeovers.is_empty().then_some(cx.directory.shards.term),
            ceded: self.ceding.done,
        })
    }

    fn has_saved(&self) -> bool {
        self.write_behind.is_empty()
            && self.transactions.is_idle(|_| true)
            && self.records.values().all(|record| record.nature == Nature::Transient)
    }
}
