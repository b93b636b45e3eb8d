//! An object server's parts, and which of them gets each message, each reply of the store and each effect.

mod shard_moves;

use std::sync::Arc;

use worldmesh_base::id::{EntityId, ProcessId, RequestId, Session};
use worldmesh_base::role::Role;
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::layout::LayoutNews;
use worldmesh_cluster::member::{Context, RoleLogic};
use worldmesh_cluster::message::{SeatHolder, ToMaster, ToObjectServer};
use worldmesh_cluster::report::{ObjectServerReport, Report};
use worldmesh_game::envelope::{Outgoing, Reader};
use worldmesh_game::{HookGuard, JobOutcome, Setup};
use worldmesh_jobs::JobRun;
use worldmesh_relays::Relays;
use worldmesh_store::{Reply, Request, StoreHealth};

use crate::ceding::Ceding;
use crate::doors::Doors;
use crate::due::DueWork;
use crate::env::{Effect, Env, EnvState};
use crate::envelopes::Router;
use crate::journeys::Journeys;
use crate::leases::Leases;
use crate::logins::{LoginState, Logins};
use crate::mail_search::MailSearch;
use crate::player_counts::{PlayerCounts, players_by_shard};
use crate::record::{BodyLocation, BodyRole, LoginStage};
use crate::takeover::Takeovers;
use crate::transact::{Task, Transactions};
use crate::write_behind::RETRY_DELAY;
use crate::{delivery, inspect, reports};

pub struct ObjectServer {
    env_state: EnvState,
    parts: Parts,
    last_tick: Tick,
    store_health: StoreHealth,
    /// The time of the last call.
    now: Time,
}

#[derive(Default)]
struct Parts {
    leases: Leases,
    logins: LoginState,
    transactions: Transactions,
    router: Router,
    relays: Relays,
    mail: MailSearch,
    due: DueWork,
    journeys: Journeys,
    doors: Doors,
    seats: PlayerCounts,
    takeovers: Takeovers,
    ceding: Ceding,
    /// The master waits for a report, which goes as the call ends.
    has_news_for_master: bool,
}

impl Parts {
    fn logins(&mut self) -> Logins<'_> {
        Logins {
            state: &mut self.logins,
            leases: &mut self.leases,
            transactions: &mut self.transactions,
            seats: &mut self.seats,
        }
    }

    fn handle_message(&mut self, env: &mut Env<'_>, from: ProcessId, message: ToObjectServer) {
        use ToObjectServer::*;
        let session = |client| Session { gateway: from, client };
        match message {
            Login { entity, client, login, ticket } => {
                self.logins().login(env, entity, session(client), login, ticket)
            }
            Logout { entity, client, may_resume } => {
                self.logins().logout(env, entity, session(client), may_resume)
            }
            Kick { entity, before, reason, detail, query } => {
                let outcome = self.logins().kick(env, entity, before, (reason, &detail));
                if let Some(query) = query {
                    env.cx.send(env.cx.master, ToMaster::Acted(query, outcome));
                }
            }
            Sanctioned(query, player) => {
                self.transactions.note_sanctioned(env, player);
                env.cx.send(env.cx.master, ToMaster::Acted(query, Ok(())));
            }
            Report { entity: reporter, client, request, reported, reason, chat } => {
                let at = env.cx.real_time();
                let chat = reports::date_lines(env, chat);
                let report =
                    worldmesh_store::Report { reporter, request, reported, at, reason, chat };
                reports::file(env, &self.transactions, session(client), report);
            }
            Seated { party: SeatHolder::NewPlayer(id), space } => {
                self.logins().seat_new_player(env, id, space)
            }

            Request { entity, client, to, request, is_repeat, command } => {
                let task =
                    Task::Request { session: session(client), to, request, is_repeat, command };
                self.transactions.submit(env, entity, task);
            }
            Chat { entity, client, ask } => {
                self.transactions.submit_chat(env, entity, session(client), ask)
            }
            Locking(message) => self.transactions.handle_locking(env, from, message),
            Locate { attempt, player, fields } => {
                let place = self
                    .leases
                    .records()
                    .get(&player)
                    .and_then(|it| it.whereabouts(&env.cx.layout, &fields));
                env.send_to_server(from, Whereabouts { attempt, player, place });
            }
            Whereabouts { attempt, player, place } => {
                self.transactions.note_whereabouts(env, attempt, player, place)
            }
            Watch { record, subscription } => {
                self.transactions.subscribe(env, record, from, subscription)
            }
            Relay(record, message) => self.relays.handle_message(env, from, record, message),
            Listen(changes) => self.router.listeners.note_changes(from, changes),
            DueAt(due) => self.due.note_due(due),

            Spawned { entity, kind } => self.leases.note_spawned(env, from, entity, kind),
            Dropped { lease, tick, why } => self.leases.note_dropped(env, from, lease, tick, why),
            Checkpoint { epoch, mut body } => {
                _ = self.leases.note_checkpoint(env, from, epoch, &mut body)
            }
            Release { epoch, body, to } => self.leases.take_back(env, from, epoch, body, to),

            Outgoing(outgoing) => {
                for (sender, item) in outgoing {
                    env.emit(Effect::Outgoing(sender, item));
                }
            }
            Forward(envelopes) => {
                for envelope in envelopes {
                    env.emit(Effect::Receive(envelope));
                }
            }
            Return(strays) => {
                for stray in strays {
                    self.router.take_back_envelope(env, self.leases.records_mut(), stray);
                }
            }
            MailFor(addressees) => self.note_mail_found(env, addressees),

            Move { query, entity, name, to } => {
                self.journeys.move_player(env, query, (entity, &name), to)
            }
            Travel(message) => self.journeys.handle_travel(
                env,
                self.leases.records(),
                &mut self.seats,
                from,
                message,
            ),
            Seated { party: SeatHolder::Journey(journey), space } => {
                self.journeys.set_out(env, journey, space)
            }

            TakeoverReport(term, takeover_report) => {
                self.takeovers.hear_takeover_report(
                    &mut self.logins,
                    env.cx,
                    from,
                    term,
                    takeover_report,
                );
                self.takeovers.advance(env);
            }
            Probed(probe) => {
                if self.ceding.note_probed(from, probe) {
                    self.advance_ceding(env);
                }
            }

            Inspect { query, entity } => inspect::inspect(env, &mut self.logins(), query, entity),
            List { query, limit } => inspect::list(env, self.leases.records(), query, limit),
        }
    }

    fn handle_reply(&mut self, env: &mut Env<'_>, reply: Reply) {
        match reply {
            Reply::LoadedBody(id, loaded) => {
                for query in self.logins.finish_load(id) {
                    inspect::inspect_saved(env, query, loaded.clone());
                }
                self.logins().note_loaded(env, id, loaded);
            }
            Reply::WroteBodies(writes, outcome) => self.leases.finish_batch(env, writes, outcome),

            Reply::LoadedRecord(id, loaded) => {
                self.transactions.note_record_loaded(env, id, loaded)
            }
            Reply::Committed(commits, outcomes) => {
                self.transactions.finish_group(env, commits, outcomes)
            }
            Reply::FoundCommit(cause, outcome) => {
                self.transactions.note_found_commit(env, cause, outcome)
            }
            Reply::LookedUp(attempt, lookup, found) => {
                self.transactions.note_looked_up(env, attempt, lookup, found)
            }
            Reply::LoadedWatched(id, asker, loaded) => {
                self.transactions.note_watched_loaded(env, id, asker, loaded)
            }
            Reply::LoadedSessionFacts(player, loaded) => {
                self.transactions.note_session_facts(env, player, loaded)
            }
            Reply::FiledReport(session, request, filing) => {
                reports::answer(env, session, request, filing)
            }

            Reply::CountedFrames(id, term, count) => {
                self.relays.note_counted(env, (id, term), count)
            }
            Reply::WroteFrames(writes, outcome) => self.relays.finish_write(env, writes, outcome),
            Reply::ReadFrames(id, first, asker, frames) => {
                worldmesh_relays::pass_on_stored(env.cx, (id, first), asker, frames)
            }

            Reply::Swept(swept) => {
                if !self.due.finish_sweep(env, swept) {
                    self.mail.search_at(env.cx.now + RETRY_DELAY);
                }
            }
            Reply::EndedJob(end, _) => self.due.note_job_stored(env, end),
            Reply::NamedPlayer(outcome) => {
                if let Err(error) = outcome {
                    tracing::error!(%error, "cannot store a player's name");
                }
            }

            Reply::LoadedMail(id, Reader::Record, loaded) => {
                self.transactions.queue_record_mail(env, id, loaded)
            }
            Reply::LoadedMail(id, Reader::Body, loaded) => {
                delivery::route_body_mail(env, self.leases.records_mut(), id, loaded)
            }
            Reply::FoundMail(found) => {
                self.mail.finish_search(env.cx.now, found.is_ok());
                self.note_mail_found(env, found.unwrap_or_default());
            }
            // If it has failed, the message comes again with the record's next mail.
            Reply::SetAside(_) => {}
            Reply::TookOver(..) | Reply::ConformedTables(_) | Reply::RewroteRows(_) => {
                unreachable!("the server itself takes these")
            }
            Reply::Renewed(_) => unreachable!("only the master has a lease"),
        }
    }

    fn handle_effect(&mut self, env: &mut Env<'_>, effect: Effect) {
        let records = self.leases.records_mut();
        match effect {
            Effect::Send(envelope) | Effect::Outgoing(_, Outgoing::Send(envelope)) => {
                self.router.send_envelope(env, records, envelope)
            }
            Effect::Outgoing(_, Outgoing::Say(line)) => self.router.say(env, records, line),
            Effect::Receive(envelope) => self.router.receive_envelope(env, records, envelope),
            Effect::HoldForTakeover(envelope) => self.takeovers.keep_envelope(env.cx, envelope),
            Effect::ForClient(envelope) => self.transactions.pass_to_client(env, envelope),
            Effect::Listens(gateway, channel) => {
                self.router.listeners.note_joined(gateway, channel)
            }
            Effect::RecordChanged(id, fields) => self.leases.note_record_fields(env, id, fields),

            Effect::Outgoing(asker, Outgoing::Travel(asked, party, goal)) => {
                self.journeys.start_journey(env, asker, asked, party, goal)
            }
            Effect::Outgoing(_, Outgoing::SetDoor(space, setting)) => {
                self.doors.set(env.cx, space, setting)
            }
            Effect::Located(journey, target, place) => {
                self.journeys.note_located(env, journey, target, place)
            }

            Effect::Leased(id) => {
                self.router.unpark(env, records, id);
                delivery::fetch_body_mail(env, records, id);
            }
            Effect::MailSettled(id, readings) => {
                delivery::note_mail_settled(env, records, id, &readings)
            }
            Effect::RetryMail(id, reader) => self.mail.retry_later(env.cx.now, id, reader),

            Effect::LoginAnswered(id, session, answer) => {
                self.logins().answer_login(env, id, session, answer)
            }
            Effect::EndLogin(id, reason, detail) => {
                self.logins().end_session(env, id, Some((reason, &detail)))
            }
        }
    }

    fn note_mail_found(&mut self, env: &mut Env<'_>, addressees: Vec<(EntityId, Reader)>) {
        for (id, reader) in addressees {
            match reader {
                // Its takeover may have read the store before this was there.
                _ if !env.serves(id) => self.mail.search_at(env.cx.now + RETRY_DELAY),
                Reader::Record => self.transactions.note_record_mail(id),
                Reader::Body => delivery::note_body_mail(env, self.leases.records_mut(), id),
            }
        }
    }

    fn handle_deaths(&mut self, env: &mut Env<'_>) {
        self.logins().linger_at_dead_gateways(env);
        self.leases.restore_from_dead_nodes(env);
        self.transactions.break_dead_locks(env);
        self.transactions.forget_dead_subscribers(env);
        self.relays.forget_dead_gateways(env.cx);
        self.router.listeners.forget_the_dead(&env.cx.directory);
    }

    /// Another object server has died, with whatever it had been asked, and had yet to tell.
    fn make_up_for_dead_server(&mut self, env: &mut Env<'_>) {
        self.mail.search_at(env.cx.now);
        self.due.sweep_at(env.cx.now);
        self.transactions.load_all_facts_again();
    }

    fn handle_tick(&mut self, env: &mut Env<'_>) {
        self.relays.advance(env, |record| self.transactions.last_committed(record));
        self.takeovers.advance(env);
        if self.ceding.is_under_way() {
            self.advance_ceding(env);
        }
        self.logins().expire_lingering(env);
        self.leases.fill_vacancies(env);
        self.router.unpark_all(env, self.leases.records_mut());
        self.journeys.expire_journeys(env);
        self.doors.repeat_unconfirmed(env.cx);
        self.transactions.check_attempts(env);
        self.transactions.wind_up(env, self.ceding.has_leaving_shards());
        if env.tick().0.is_multiple_of(env.setup.world.rate().ticks_in(RETRY_DELAY)) {
            self.transactions.reload_records(env);
            self.transactions.load_lacking_facts(env);
            self.transactions.forget_unused_records(env.cx.now);
            self.logins.forget_expired_tickets(env.cx.now);
        }
        let due = self.mail.take_due(env.cx.now);
        self.note_mail_found(env, due);
        self.mail.search_if_due(env);
        self.due.sweep_if_due(env);
    }
}

impl ObjectServer {
    pub fn new(setup: Arc<Setup>) -> Self {
        Self {
            env_state: EnvState::new(setup),
            parts: Parts::default(),
            last_tick: Tick(0),
            store_health: StoreHealth::default(),
            now: Time(0),
        }
    }

    pub fn poll_store(&mut self) -> Vec<Request> {
        let requests = &mut self.env_state.requests;
        self.store_health.note_requests(self.now, requests);
        std::mem::take(requests)
    }

    /// Each is to be run once, and its outcome given to [`Self::handle_job`].
    pub fn poll_jobs(&mut self) -> Vec<JobRun> {
        self.parts.due.poll_jobs()
    }

    pub fn handle_job(&mut self, cx: &mut Context, key: RequestId, outcome: JobOutcome) {
        self.run(cx, |parts, env| parts.due.end_job(env, key, outcome));
        self.settle(cx);
    }

    pub fn handle_store(&mut self, cx: &mut Context, reply: Reply) {
        self.store_health.note_reply(cx.now, &reply);
        match reply {
            Reply::TookOver(term, holdings) => self.finish_takeover(cx, term, holdings),
            Reply::ConformedTables(outcome) => {
                self.env_state.table_check.note_conformed(cx.now, outcome)
            }
            Reply::RewroteRows(outcome) => {
                self.env_state.table_check.note_rewritten(cx.now, outcome)
            }
            reply => self.run(cx, |parts, env| parts.handle_reply(env, reply)),
        }
        self.settle(cx);
    }

    /// The entities of which anything is in memory, for checkers.
    pub fn entities(&self) -> impl Iterator<Item = EntityId> {
        let bodies = self.parts.leases.records().values().map(|record| record.id);
        bodies.chain(self.parts.transactions.entities())
    }

    pub fn guard(&mut self) -> &mut HookGuard {
        &mut self.env_state.guard
    }

    /// Calls into the parts, and then carries out their effects: each with all that follows from it, before the next.
    fn run<T>(&mut self, cx: &mut Context, call: impl FnOnce(&mut Parts, &mut Env<'_>) -> T) -> T {
        let result = call(&mut self.parts, &mut self.env_state.lend(cx));
        let mut stack = Vec::new();
        loop {
            stack.extend(self.env_state.effects.drain(..).rev());
            let Some(effect) = stack.pop() else { return result };
            self.parts.handle_effect(&mut self.env_state.lend(cx), effect);
        }
    }

    fn receive(&mut self, cx: &mut Context, from: ProcessId, message: ToObjectServer) {
        self.run(cx, |parts, env| {
            let Some(entity) = message.subject() else {
                return parts.handle_message(env, from, message);
            };
            // Its sender will send a takeover report, which supersedes this message.
            if message.is_about_location() && !env.cx.knows_owner(from, entity) {
                return;
            }
            // No takeover ends before the world opens, and until then the store has the whole answer.
            let is_early_query =
                !env.cx.directory.is_open && matches!(message, ToObjectServer::Inspect { .. });
            if is_early_query || env.serves(entity) {
                parts.handle_message(env, from, message);
            } else if env.is_taking_over(entity) {
                parts.takeovers.keep_message(env.cx, entity, from, message);
            }
        });
    }

    /// Does all that follows from a call, and sends what has gathered.
    fn settle(&mut self, cx: &mut Context) {
        self.now = cx.now;
        loop {
            if let Some(message) = self.env_state.to_self.pop_front() {
                self.receive(cx, cx.id, message);
            } else if !self.run(cx, |parts, env| parts.transactions.run_next_queue(env)) {
                break;
            }
        }
        self.parts.transactions.start_group(&mut self.env_state.lend(cx));
        self.env_state.requests.extend(self.env_state.table_check.poll_request(cx));
        self.parts.router.flush(cx);
        self.parts.leases.signal_congestion(cx, false);
        if std::mem::take(&mut self.parts.has_news_for_master) {
            let report = self.poll_report(cx);
            cx.send(cx.master, ToMaster::Report(report));
        }
    }
}

impl RoleLogic for ObjectServer {
    type Message = ToObjectServer;
    const RUNS_HOOKS: bool = true;

    fn handle_message(&mut self, cx: &mut Context, from: ProcessId, message: ToObjectServer) {
        self.receive(cx, from, message);
        self.settle(cx);
    }

    fn prepare(&mut self, next: &Arc<Setup>) -> Result<(), String> {
        self.env_state.table_check.prepare(next.clone());
        self.env_state.scripts.prepare(next)
    }

    fn poll_prepared(&self) -> Option<Result<(), String>> {
        self.env_state.table_check.poll_prepared()
    }

    /// If the schema has changed, the master deals every shard again, and the takeovers do the rest.
    fn begin_edition(&mut self, _: &mut Context, next: Arc<Setup>) {
        let env_state = &mut self.env_state;
        self.parts.leases.spawners().begin_edition(&env_state.setup, &next);
        env_state.scripts.switch();
        env_state.table_check.switch();
        env_state.setup = next;
    }

    fn handle_directory(&mut self, cx: &mut Context, before: &Directory) {
        self.env_state.guard.follow(&cx.directory.set_aside);
        self.follow_shards(cx, before);
        let dead = before.peers.iter().filter(|peer| cx.directory.is_dead(peer.id));
        let dead = Vec::from_iter(dead.map(|peer| peer.role));
        if !dead.is_empty() {
            self.run(cx, Parts::handle_deaths);
        }
        if dead.contains(&Role::ObjectServer) {
            self.run(cx, Parts::make_up_for_dead_server);
        }
        if before.set_aside.retries != cx.directory.set_aside.retries {
            self.parts.mail.search_at(cx.now);
        }
        self.run(cx, |parts, env| {
            if dead.contains(&Role::NodeMaster) {
                for id in parts.leases.ids_where(|it| {
                    matches!(it.body_role, BodyRole::Player(LoginStage::Seating(_)))
                }) {
                    parts.logins().seat_new_player(env, id, None);
                }
            }
            parts.takeovers.advance(env);
            parts.advance_ceding(env);
            for id in
                parts.leases.ids_where(|it| matches!(it.location, BodyLocation::Unplaced { .. }))
            {
                parts.leases.place(env, id);
            }
        });
        self.parts.leases.signal_congestion(cx, true);
        self.settle(cx);
    }

    fn handle_layout(&mut self, cx: &mut Context, news: &LayoutNews) {
        self.run(cx, |parts, env| parts.leases.follow_layout(env, news));
        self.settle(cx);
    }

    fn handle_timeout(&mut self, cx: &mut Context) {
        let tick = self.env_state.setup.world.rate().tick_at(cx.now);
        if self.last_tick < tick {
            self.last_tick = tick;
            self.run(cx, Parts::handle_tick);
        }
        if cx.now >= self.parts.leases.next_write() {
            self.run(cx, |parts, env| parts.leases.start_batch(env));
        }
        self.settle(cx);
    }

    fn handle_stop(&mut self, cx: &mut Context) {
        self.env_state.is_stopping = true;
        self.run(cx, |parts, env| parts.logins().put_all_away(env));
        self.settle(cx);
    }

    fn poll_timeout(&self) -> Time {
        let next_tick = self.env_state.setup.world.rate().start_of(self.last_tick + 1);
        self.parts.leases.next_write().min(next_tick)
    }

    fn poll_report(&mut self, cx: &Context) -> Report {
        let Self { env_state, parts, store_health, .. } = self;
        let records = parts.leases.records();
        Report::ObjectServer(ObjectServerReport {
            records: records.count() as u32,
            players: players_by_shard(records),
            store_wait_ms: store_health.wait(cx.now).as_millis() as u32,
            store_error: store_health.error(cx.now),
            set_aside: env_state.guard.unlisted(&cx.directory.set_aside),
            handoffs: parts.leases.handoffs(),
            transactions: parts.transactions.committed(),
            hook_failures: env_state.guard.poll_failures(),
            kinds: records.kinds_in_use(),
            is_indexing: env_state.table_check.is_indexing(),
            spaces: parts.seats.poll_attendance(records, cx.now),
            serving: env_state.taking_over.is_empty().then_some(cx.directory.shards.term),
            ceded: parts.ceding.done(),
        })
    }

    fn has_saved(&self) -> bool {
        self.parts.leases.has_saved()
            && self.parts.transactions.is_idle(|_| true)
            && self.parts.relays.is_idle(|_| true)
    }

    fn check_invariants(&self) {
        let Self { env_state, parts, .. } = self;
        assert!(
            env_state.effects.is_empty() && env_state.to_self.is_empty(),
            "a call leaves nothing undone"
        );
        parts.leases.check_invariants();
        parts.logins.check_invariants(parts.leases.records());
        parts.transactions.check_invariants();
        parts.router.check_invariants();
        parts.relays.check_invariants();
    }
}
