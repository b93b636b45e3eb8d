//! The master's parts, and which of them gets each message. The files beside this one have what several parts do
//! together. All that the cluster needs from the master reaches it by way of the store: see `publishing.rs`.

pub(crate) mod answers;
mod draining;
mod metrics;
mod patching;
mod players;
mod publishing;
mod set_aside;
pub(crate) mod steering;
mod succession;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use worldmesh_admin_api::{EventKind, State};
use worldmesh_base::id::{AccountId, ProcessId, QueryId, SpaceId, Term};
use worldmesh_base::role::Role;
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::time::{TickRate, Time};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::edition::EditionStage;
use worldmesh_cluster::layout::Layout;
use worldmesh_cluster::member::{HEARTBEAT_INTERVAL, JoinAnswer, Lateness};
use worldmesh_cluster::message::{ActionFailure, Message, SeatHolder, ToLogin, ToMaster, ToMember};
use worldmesh_cluster::process::{Core, CpuUse, Ending, Outbox};
use worldmesh_cluster::report::{BodySample, Inspection, Listing, REPORT_INTERVAL, Report};
use worldmesh_cluster::shard::ShardMap;
use worldmesh_config::Config;
use worldmesh_game::world::World;
use worldmesh_game::{SetAsideHooks, Setup};
use worldmesh_net::{JoinRefusal, JoinRequest};
use worldmesh_store::{LeaseWon, Request, StoreSummary};

use crate::admission::Admissions;
use crate::announcer::Announcer;
use crate::balancer::{Balancer, Cause};
use crate::editions::Editions;
use crate::events::Events;
use crate::gateway_ground::GatewayGround;
use crate::history::History;
use crate::inheritance::Inheritance;
use crate::lease::MasterLease;
use crate::liveness::{Liveness, is_prompt, note_unreachable};
use crate::members::{MAX_MEMBERS, Members};
use crate::overload::{overload, store_trouble};
use crate::real_clock::RealClock;
use crate::shards;
use crate::spaces::Spaces;
use patching::Patching;
pub use patching::incompatible;
use succession::Succession;

/// A master that cannot give up its lease in this time leaves it to run out.
const ABDICATION_TIMEOUT: Duration = Duration::from_secs(2);
/// The world opens with the first ticket, or when no process has joined for this long.
const OPENING_DELAY: Duration = Duration::from_secs(5);

/// What an object server or a node has said to an admin query.
#[derive(Debug)]
pub enum Answer {
    Inspected(Result<Option<Box<Inspection>>, String>),
    Listed(Vec<Listing>),
    Counted(BodySample),
    Acted(Result<(), ActionFailure>),
}

pub struct Master {
    id: ProcessId,
    application: JoinRequest,
    /// Its build, under the latest edition that is certain.
    setup: Arc<Setup>,

    lease: MasterLease,
    real_clock: RealClock,
    succession: Succession,
    announcer: Announcer,
    members: Members,
    admissions: Admissions,
    gateway_ground: GatewayGround,
    balancer: Balancer,
    spaces: Spaces,
    shards: ShardMap,
    editions: Editions,
    patching: Patching,
    set_aside: SetAsideHooks,
    events: Events,
    history: History,

    last_id: ProcessId,
    last_query: QueryId,
    /// Until the world opens, shards and regions are dealt afresh at every join.
    is_open: bool,
    founding: Option<Term>,
    /// The store's latest figures, and whether it was away in the last round.
    survey: StoreSummary,
    was_store_away: bool,
    /// The answers to object servers that wait for their space to be stored.
    seated: Vec<(ProcessId, SeatHolder, SpaceId)>,
    /// Each with its reason.
    recent_bans: VecDeque<(AccountId, String)>,

    /// The cluster's clock when this process's own read zero.
    clock_start: Time,
    lateness: Lateness,
    last_join: Time,
    next_plan: Time,
    /// The next round and the end of a stop are on the process's own clock.
    next_round: Time,
    stop_deadline: Time,

    outbox: Outbox,
    requests: Vec<Request>,
    admitted: Vec<JoinAnswer>,
    answers: Vec<(QueryId, Answer)>,
    ending: Option<Ending>,
}

impl Master {
    /// The process's own clock must read zero as it wins the lease. `application` describes it.
    pub fn new(inheritance: Inheritance, lease_won: LeaseWon, application: JoinRequest) -> Self {
        let setup = inheritance.own.clone();
        let id = ProcessId(lease_won.saved.last_id.0 + 1);
        let mut master = Self {
            id,
            application,
            lease: MasterLease::new(lease_won.reign),
            real_clock: RealClock::new(lease_won.real_time),
            succession: Succession::default(),
            announcer: Announcer::new(lease_won.reign, 0),
            members: Members::default(),
            admissions: Admissions::default(),
            gateway_ground: GatewayGround::default(),
            balancer: Balancer::new(&setup),
            spaces: Spaces::new(&setup.world, lease_won.saved.last_space),
            shards: ShardMap::default(),
            editions: Editions::stored(&lease_won),
            patching: Patching::default(),
            set_aside: SetAsideHooks::default(),
            events: Events::default(),
            history: History::default(),
            setup,
            last_id: id,
            last_query: QueryId(u64::from(id.0) << 32),
            is_open: false,
            founding: lease_won.saved.founding,
            survey: StoreSummary::default(),
            was_store_away: false,
            seated: Vec::new(),
            recent_bans: VecDeque::new(),
            clock_start: lease_won.time,
            lateness: Lateness::default(),
            last_join: Time(0),
            next_plan: Time(0),
            next_round: Time(0),
            stop_deadline: Time::NEVER,
            outbox: Outbox::new(),
            requests: Vec::new(),
            admitted: Vec::new(),
            answers: Vec::new(),
            ending: None,
        };
        master.succeed(&lease_won, inheritance.running);
        master
    }

    pub fn setup(&self) -> &Arc<Setup> {
        &self.setup
    }

    pub fn world(&self) -> &World {
        &self.setup.world
    }

    /// The layout that the cluster has been told.
    pub fn layout(&self) -> &Layout {
        self.announcer.layout()
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn note_survey(&mut self, survey: StoreSummary) {
        self.survey = survey;
    }

    pub fn id(&self) -> ProcessId {
        self.id
    }

    pub fn rate(&self) -> TickRate {
        self.setup.world.rate()
    }

    /// What every process is to run with.
    pub fn config(&self) -> &Config {
        &self.setup.config
    }

    fn local_time(&self, now: Time) -> Time {
        Time(0) + (now - self.clock_start)
    }

    /// The admission comes from [`Self::poll_admitted`], once the store has the id.
    pub fn handle_join(
        &mut self,
        now: Time,
        mut application: JoinRequest,
    ) -> Result<ProcessId, JoinRefusal> {
        if self.succession.is_looking_for_survivors() || self.lease.is_giving_up() {
            return Err(JoinRefusal::NotNow("the lease is changing hands".into()));
        }
        let now = self.cluster_time(now);
        let declared = self.check_applicant(now, &mut application)?;
        if let Some(pool) = &application.pool
            && self
                .setup
                .world
                .rules
                .record_kinds
                .iter()
                .all(|kind| kind.pool.as_ref() != Some(pool))
        {
            return Err(JoinRefusal::Never(format!("no kind of record is in the pool `{pool}`")));
        }
        if application.role == Role::NodeMaster {
            return Err(JoinRefusal::HasLeader);
        }
        if self.members.living().count() >= MAX_MEMBERS {
            return Err(JoinRefusal::NotNow(format!(
                "a cluster has at most {MAX_MEMBERS} processes"
            )));
        }
        let role = application.role;
        let id = self.add_member(now, application, State::Up);
        self.patching.builds.note_joined(id, declared, &self.setup);
        self.last_join = now;
        if role == Role::Node && self.is_open {
            self.balancer.note_newcomer(id);
        } else if role == Role::Node {
            self.reconsider(now, Cause::Start);
        }
        self.publish(now);
        Ok(id)
    }

    fn add_member(&mut self, now: Time, application: JoinRequest, state: State) -> ProcessId {
        self.last_id.0 += 1;
        let id = self.last_id;
        let JoinRequest { role, pid, .. } = &application;
        let reason = format!("{role} {id} has joined, with pid {pid}");
        self.members.add(id, application, state, now);
        self.record(now, EventKind::Join, reason);
        id
    }

    pub fn poll_admitted(&mut self) -> Vec<JoinAnswer> {
        std::mem::take(&mut self.admitted)
    }

    pub fn poll_store(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.requests)
    }

    pub fn poll_answers(&mut self) -> Vec<(QueryId, Answer)> {
        std::mem::take(&mut self.answers)
    }

    fn record(&mut self, now: Time, kind: EventKind, reason: String) {
        self.events.record(self.setup.world.rate().tick_at(now), kind, reason);
    }

    fn reconsider(&mut self, now: Time, cause: Cause) {
        self.balancer.reconsider(now, cause, &self.members, &mut self.events);
    }

    fn deal_shards(&mut self, now: Time) {
        let stage = self.editions.mark.stage;
        for (server, count) in
            shards::deal(&mut self.shards, &self.members, &self.setup.world, (self.is_open, stage))
        {
            let reason = match stage {
                EditionStage::Begun { stale: Some(_) } => {
                    format!("object-server {server} has {count} shards of the last edition")
                }
                _ => format!("object-server {server} has {count} shards beyond its share"),
            };
            self.record(now, EventKind::Cede, reason);
        }
        if self.is_open {
            self.founding.get_or_insert(self.shards.term);
        }
    }

    fn update_layout(&mut self, now: Time) {
        // No one counts the players of a shard that is between owners.
        if self.members.serve_all(&self.shards) {
            self.close_empty_spaces(now);
        }
        self.is_open |= now - self.last_join >= OPENING_DELAY && self.readiness().is_ok();
        self.balancer.forget_drained(now, &self.members);
        if now >= self.next_plan {
            self.next_plan = now + REPORT_INTERVAL;
            self.reconsider(now, Cause::Load);
        }
    }

    fn close_empty_spaces(&mut self, now: Time) {
        for space in self.spaces.close_empty(now, &self.setup.world) {
            self.balancer.close_space(space);
            let name = self.setup.world.space(space).name;
            self.record(
                now,
                EventKind::Close,
                format!("space {space} of `{name}`: no player is left"),
            );
        }
    }

    fn handle_death(&mut self, now: Time, id: ProcessId, kind: EventKind, what_happened: &str) {
        let Some(role) = self.members.living_mut(id).map(|member| member.role()) else { return };
        let reason = format!("{role} {id} {what_happened}");
        self.members.handle_death(id);
        self.gateway_ground.forget(id);
        self.patching.builds.forget(id);
        if kind == EventKind::Death {
            self.members.note_death_among(role);
        }
        self.record(now, kind, reason.clone());
        if role == Role::Node {
            self.reconsider(now, Cause::Leaving(reason));
        }
        self.balancer.forget_drained(now, &self.members);
    }

    fn liveness(&self) -> Liveness {
        Liveness {
            timeout: self.setup.config.network.death_timeout(),
            master: self.id,
            last_announced: self.announcer.directory().last_id,
            is_looking_for_survivors: self.succession.is_looking_for_survivors(),
        }
    }

    fn declare_silent_members_dead(&mut self, now: Time) {
        let deadlines = self.liveness().deadlines(&self.members, now);
        let silent =
            Vec::from_iter(deadlines.filter(|&(_, deadline)| now >= deadline).map(|(id, _)| id));
        if silent.is_empty() || self.give_up_on_survivors() {
            return;
        }
        let timeout = self.setup.config.network.death_timeout_ms;
        for id in silent {
            let Some(member) = self.members.living_mut(id) else { continue };
            // Its goodbye went to the master before this one.
            if member.state == State::Draining && member.is_unheard_by(self.id) {
                self.handle_death(now, id, EventKind::Stop, "has left while no master led");
            } else {
                let what_happened = format!("has not been heard for {timeout} ms");
                self.handle_death(now, id, EventKind::Death, &what_happened);
            }
        }
    }

    pub fn store_trouble(&self, now: Time) -> Option<String> {
        store_trouble(self.lease.store_trouble(self.local_time(now)), &self.members)
    }

    fn watch_for_overload(&mut self, now: Time) {
        let trouble = self.store_trouble(now);
        let why = match trouble {
            Some(_) => Some("the store is away".into()),
            None => overload(now, &self.members, self.lateness, self.setup.config.login.max_load),
        };
        self.admissions.note_overload(now, why);
        if self.was_store_away != trouble.is_some() {
            self.was_store_away = trouble.is_some();
            // Events can be read without the token, and the cause may name a host or a file.
            let what = if self.was_store_away { "is away" } else { "is back" };
            if let Some(why) = trouble {
                tracing::error!(why, "the store has failed");
            }
            self.record(now, EventKind::Store, format!("the store {what}"));
        }
        for (kind, reason) in self.members.poll_pace_changes(now) {
            self.record(now, kind, reason);
        }
    }

    fn handle_report(&mut self, now: Time, from: ProcessId, report: Report) {
        let mut attendance = None;
        match &report {
            Report::Gateway(gateway) => {
                self.is_open |= !gateway.admitted.is_empty();
                self.admissions.note_used(&gateway.admitted);
                self.gateway_ground.note_report(from);
            }
            Report::Node(node) => self.note_set_aside(now, &node.set_aside),
            Report::ObjectServer(server) => {
                self.note_set_aside(now, &server.set_aside);
                attendance = Some(server.spaces.clone());
            }
            Report::Login(_) => self.outbox.push((from, ToLogin::Census(self.census()).into())),
            Report::MapServer(_) => {}
        }
        self.members.note_report(from, report);
        if let Some(newest) = attendance {
            self.spaces.count(&newest, self.members.attendance());
            self.publish(now);
        }
    }
}

impl Core for Master {
    fn handle_message(&mut self, local: Time, from: ProcessId, message: Message) {
        if message == ToMember::Dismissal.into() {
            self.ending.get_or_insert(Ending::Fenced);
        }
        let now = self.cluster_time(local);
        if message == ToMember::Switched(self.editions.mark.number).into()
            && self.members.living_mut(from).is_some()
        {
            self.begin_edition();
            self.publish(now);
        }
        if message == ToMember::Unreachable.into() && !self.succession.is_looking_for_survivors() {
            for witness in note_unreachable(&mut self.members, now, from) {
                self.outbox.push((witness, ToMember::RollCall { about: from, asked: now }.into()));
            }
        }
        let Ok(message) = ToMaster::try_from(message) else { return };
        match message {
            // Its sender may have been declared dead already, and the hook is no less to blame.
            ToMaster::Dying(cause) => self.note_dying(now, from, cause),
            _ if self.members.living_mut(from).is_none() => {}
            ToMaster::Heartbeat {
                sent,
                cluster,
                answered,
                directory,
                cpu,
                is_leaving,
                lateness_us,
                edition,
            } => {
                let member = self.members.living_mut(from).expect("it lives");
                member.lateness = Lateness(Duration::from_micros(lateness_us.into()));
                member.last_heartbeat = now;
                let is_first = !std::mem::replace(&mut member.has_sent_heartbeat, true);
                member.cpu = cpu;
                let has_news = member.edition.replace(edition) != member.edition;
                if std::mem::replace(&mut member.directory, directory) == 0 && from < self.id {
                    self.note_survivor(now, cluster);
                    // It has yet to be answered, but it has heard of this master.
                    let now = self.cluster_time(local);
                    self.liveness().note_heard(&mut self.members, now, from, now);
                }
                let now = self.cluster_time(local);
                self.liveness().note_heartbeat(&mut self.members, now, from, answered);
                self.outbox.push((from, ToMember::Clock { sent, cluster: now }.into()));
                self.instruct(now, from);
                if is_first && self.balancer.is_newcomer(from) {
                    self.reconsider(now, Cause::Load);
                    self.publish(now);
                }
                if has_news {
                    self.advance_patch(now);
                    self.publish(now);
                }
                if is_leaving {
                    self.handle_stopping_member(now, from);
                }
            }
            ToMaster::Alive => self.liveness().note_heard(&mut self.members, now, from, now),
            ToMaster::Present { about, asked } => {
                if is_prompt(asked, now) && self.members.living_mut(about).is_some() {
                    self.handle_death(
                        now,
                        about,
                        EventKind::Death,
                        "has exited: its port is closed",
                    );
                    self.publish(now);
                }
            }

            ToMaster::Report(report) => self.handle_report(now, from, report),
            ToMaster::WantsDirectory => self.outbox.push((from, self.announcer.whole())),
            ToMaster::SetDoors(settings) => {
                let changed =
                    settings.into_iter().filter(|&(space, it)| self.spaces.set_door(space, it));
                self.announcer.mark_spaces(changed.map(|(space, _)| space));
                self.publish(now);
            }
            ToMaster::Seat { party, wish, players_in } => {
                self.seat(now, from, party, wish, &players_in)
            }
            ToMaster::EntryRequest(query, entry_request) => {
                let verdict = self.answer_entry_request(now, entry_request);
                self.outbox.push((from, ToLogin::Verdict(query, verdict).into()));
            }
            ToMaster::Arrived { client, space, point } => {
                self.place_client(from, client, space, point)
            }
            ToMaster::Expel { player, reason, detail } => {
                let _ = self.expel(now, player, reason, &detail);
            }
            ToMaster::Goodbye => {
                self.handle_death(now, from, EventKind::Stop, "has stopped");
                self.publish(now);
            }
            ToMaster::Inspected { query, found } => self
                .answers
                .push((query, Answer::Inspected(found.map(|found| found.map(Box::new))))),
            ToMaster::Acted(query, outcome) => self.answers.push((query, Answer::Acted(outcome))),
            ToMaster::Counted(query, census) => self.answers.push((query, Answer::Counted(census))),
            ToMaster::Listed { query, entities } => {
                self.answers.push((query, Answer::Listed(entities)))
            }
        }
    }

    fn handle_timeout(&mut self, local: Time) {
        if local >= self.stop_deadline {
            self.ending = Some(Ending::Stopped);
        }
        if local - self.next_round > HEARTBEAT_INTERVAL {
            // The silence was this process's own.
            self.members.restart_timeouts(self.cluster_time(local));
        }
        self.declare_silent_members_dead(self.cluster_time(local));
        let now = self.cluster_time(local);
        self.admissions.expire(now);
        self.lateness.note(local - self.next_round);
        self.watch_for_overload(now);
        self.advance_patch(now);
        self.follow_builds(now);
        if self.history.is_due(local) {
            self.history.add(local, self.cluster(local), self.nodes(), &self.members);
        }
        if !self.succession.is_looking_for_survivors() && !self.is_store_behind(now) {
            self.update_layout(now);
        }
        self.publish(now);
        let first_deadline =
            self.liveness().deadlines(&self.members, now).map(|(_, deadline)| deadline - now).min();
        self.next_round = local + first_deadline.unwrap_or(Duration::MAX).min(HEARTBEAT_INTERVAL);
    }

    fn handle_cpu(&mut self, _: CpuUse) {}

    fn handle_drain(&mut self, local: Time) {
        self.handle_stop(local);
    }

    fn handle_stop(&mut self, local: Time) {
        self.lease.give_up();
        self.stop_deadline = local + ABDICATION_TIMEOUT;
        self.advance_patch(self.cluster_time(local));
        self.publish(self.cluster_time(local));
    }

    fn poll_timeout(&self) -> Time {
        self.next_round
    }

    fn poll_messages(&mut self) -> Outbox {
        std::mem::take(&mut self.outbox)
    }

    fn poll_ending(&self) -> Option<Ending> {
        self.ending.map(|ending| {
            if self.succession.is_incompatible() { Ending::Incompatible } else { ending }
        })
    }

    fn cluster_time(&self, now: Time) -> Time {
        Time(self.clock_start.0 + now.0)
    }

    fn directory(&self) -> &Directory {
        self.announcer.directory()
    }

    fn check_invariants(&self) {
        let directory = self.announcer.directory();
        assert!(directory.last_id <= self.last_id, "no id is announced before it is given");
        for owner in directory.shards.ownerships.iter().filter_map(|ownership| ownership.owner) {
            assert!(!directory.is_dead(owner), "the dead process {owner} owns a shard");
        }
        for (space, _) in self.spaces.players().filter(|_| !self.succession.has_misfit()) {
            let is_known = self.setup.world.catalog.spaces.contains_key(&space.template());
            assert!(is_known, "{space:?} is open, and the catalog lacks it");
        }
        for claim in self.layout().claims_in(SpaceId::WORLD) {
            assert!(!directory.is_dead(claim.node), "a dead node has ground: {claim:?}");
        }
    }
}
