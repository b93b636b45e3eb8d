//! The master's core. Everything that the cluster needs from it is in the directory, which reaches it
//! by way of the store: see `succession.rs`.

use std::time::Duration;

use worldmesh_base::id::{ProcessId, QueryId, SpaceId, Term};
use worldmesh_base::role::Role;
use worldmesh_base::time::{TickRate, Time};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::{Admission, HEARTBEAT_INTERVAL, Lateness};
use worldmesh_cluster::message::{Message, Party, ToLogin, ToMaster, ToMember, ToObjectServer};
use worldmesh_cluster::process::{Core, CpuUse, Ending, Outbox};
use worldmesh_cluster::report::{Census, Inspection, Listing, REPORT_INTERVAL, Report};
use worldmesh_cluster::shard::ShardMap;
use worldmesh_config::Config;
use worldmesh_game::space::Wish;
use worldmesh_game::world::World;
use worldmesh_game::{Edition, SetAsideHooks};
use worldmesh_net::{Application, Rebuff};
use worldmesh_protocol::CloseReason;
use worldmesh_store::{Accession, Request, Survey};

use crate::admin::api::{EventKind, State};
use crate::admission::Admissions;
use crate::balancer::{Balancer, Cause};
use crate::events::Events;
use crate::history::History;
use crate::members::{MAX_MEMBERS, Members};
use crate::shards;
use crate::spaces::Spaces;
use crate::succession::Lease;

/// A master that cannot give up its lease in this time leaves it to run out.
const ABDICATION_TIMEOUT: Duration = Duration::from_secs(2);
/// Answers that wait for their space to be stored. Further parties find no room.
const MAX_SEATED: usize = 10_000;

/// The world opens with the first ticket, or when no process has joined for this long.
const OPENING_DELAY: Duration = Duration::from_secs(5);

/// What an object server or a node has said to an admin query.
#[derive(Debug)]
pub enum Answer {
    Inspected(Result<Option<Box<Inspection>>, String>),
    Listed(Vec<Listing>),
    Counted(Census),
}

pub struct Master {
    pub(crate) id: ProcessId,
    pub(crate) application: Application,
    pub(crate) world: World,
    pub(crate) config: Config,
    pub(crate) members: Members,
    pub(crate) admissions: Admissions,
    pub(crate) balancer: Balancer,
    pub(crate) spaces: Spaces,
    pub(crate) shards: ShardMap,
    /// The latest, after the one before it.
    pub(crate) editions: Vec<Edition>,
    pub(crate) set_aside: SetAsideHooks,
    pub(crate) retries_after_reload: bool,
    /// The latest.
    pub(crate) survey: Survey,
    pub(crate) events: Events,
    pub(crate) history: History,
    pub(crate) lease: Lease,
    pub(crate) last_id: ProcessId,
    /// Until then, shards and regions are dealt afresh at every join.
    pub(crate) is_open: bool,
    pub(crate) founding: Option<Term>,
    /// What the cluster has been told, and the version in which its peers or its shard map last changed.
    pub(crate) directory: Directory,
    pub(crate) roll_since: u64,
    /// The cluster's clock when this process's own read zero.
    pub(crate) clock_start: Time,
    pub(crate) seated: Vec<(ProcessId, Party, Option<SpaceId>)>,
    pub(crate) last_query: QueryId,

    pub(crate) outbox: Outbox,
    pub(crate) requests: Vec<Request>,
    pub(crate) admitted: Vec<Admission>,
    pub(crate) ending: Option<Ending>,
    answers: Vec<(QueryId, Answer)>,
    lateness: Lateness,
    last_join: Time,
    next_plan: Time,
    /// These two are on the process's own clock.
    next_round: Time,
    stop_deadline: Time,
}

impl Master {
    /// The process's own clock must read zero as it wins the lease. `application` describes it.
    pub fn new(
        (world, config): (World, Config),
        inherited: Option<(World, Config)>,
        accession: Accession,
        application: Application,
    ) -> Self {
        let id = ProcessId(accession.saved.last_id.0 + 1);
        let mut master = Self {
            id,
            application,
            members: Members::default(),
            admissions: Admissions::default(),
            balancer: Balancer::new(world.clone(), config.balance.clone()),
            spaces: Spaces::new(&world, accession.saved.last_space),
            editions: Vec::new(),
            world,
            config,
            shards: ShardMap::default(),
            events: Events::default(),
            set_aside: SetAsideHooks::default(),
            retries_after_reload: false,
            survey: Survey::default(),
            lateness: Lateness::default(),
            history: History::default(),
            lease: Lease::default(),
            last_id: id,
            is_open: false,
            founding: accession.saved.founding,
            directory: Directory::default(),
            roll_since: 0,
            clock_start: accession.time,
            seated: Vec::new(),
            last_query: QueryId(u64::from(id.0) << 32),
            outbox: Outbox::new(),
            requests: Vec::new(),
            admitted: Vec::new(),
            ending: None,
            answers: Vec::new(),
            last_join: Time(0),
            next_plan: Time(0),
            next_round: Time(0),
            stop_deadline: Time::NEVER,
        };
        master.succeed(accession, inherited);
        master
    }

    pub fn id(&self) -> ProcessId {
        self.id
    }

    pub fn rate(&self) -> TickRate {
        self.world.rate()
    }

    /// What every process is to run with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn local_time(&self, now: Time) -> Time {
        Time(0) + (now - self.clock_start)
    }

    /// The admission comes from [`Self::poll_admitted`], once the store has the id.
    pub fn handle_join(
        &mut self,
        now: Time,
        mut application: Application,
    ) -> Result<ProcessId, Rebuff> {
        if self.lease.fallback.is_some() || self.lease.is_abdicating {
            return Err(Rebuff::NotNow("the lease is changing hands".into()));
        }
        std::mem::take(&mut application.schema)
            .check_against(&self.application.schema)
            .map_err(Rebuff::Never)?;
        if application.role == Role::NodeMaster || self.members.living().count() >= MAX_MEMBERS {
            return Err(Rebuff::NotNow(format!(
                "a cluster has one leader and at most {MAX_MEMBERS} processes"
            )));
        }
        let now = self.cluster_time(now);
        let (role, id) = (application.role, self.enrol(now, application, State::Up));
        self.last_join = now;
        if role == Role::Node {
            self.reconsider(now, if self.is_open { Cause::Joined(id) } else { Cause::Start });
        }
        self.publish(now);
        Ok(id)
    }

    pub(crate) fn enrol(&mut self, now: Time, application: Application, state: State) -> ProcessId {
        self.last_id.0 += 1;
        let (id, Application { role, pid, .. }) = (self.last_id, &application);
        let reason = format!("{role} {id} has joined, with pid {pid}");
        self.members.add(id, application, state, now);
        self.record(now, EventKind::Join, reason);
        id
    }

    pub fn poll_admitted(&mut self) -> Vec<Admission> {
        std::mem::take(&mut self.admitted)
    }

    pub fn poll_store(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.requests)
    }

    pub(crate) fn poll_answers(&mut self) -> Vec<(QueryId, Answer)> {
        std::mem::take(&mut self.answers)
    }

    pub(crate) fn record(&mut self, now: Time, kind: EventKind, reason: String) {
        self.events.record(self.world.rate().tick_at(now), kind, reason);
    }

    pub(crate) fn reconsider(&mut self, now: Time, cause: Cause) {
        self.balancer.reconsider(now, cause, &self.members, &mut self.events);
    }

    pub(crate) fn deal_shards(&mut self, now: Time) {
        for (server, count) in shards::deal(&mut self.shards, &self.members, self.is_open) {
            let reason = format!("object-server {server} has {count} shards beyond its share");
            self.record(now, EventKind::Cede, reason);
        }
        if self.is_open {
            self.founding.get_or_insert(self.shards.term);
        }
    }

    fn seat(
        &mut self,
        now: Time,
        server: ProcessId,
        party: Party,
        wish: Wish,
        players_in: &[SpaceId],
    ) {
        let has_room = self.seated.len() < MAX_SEATED;
        let seated =
            has_room.then(|| self.spaces.seat(now, wish, players_in, &self.world)).flatten();
        if let Some((space, true)) = seated {
            let template = self.world.space(space);
            let why =
                if template.is_instanced { "a party is on its way" } else { "the others are full" };
            self.record(
                now,
                EventKind::Open,
                format!("space {space} of `{}`: {why}", template.name),
            );
            self.balancer.set_spaces(now, self.spaces.ids(), &self.members);
            self.publish(now);
        }
        match seated.map(|(space, _)| space) {
            Some(space) if !self.directory.spaces.contains(&space) => {
                self.seated.push((server, party, Some(space)))
            }
            space => self.outbox.push((server, ToObjectServer::Seated { party, space }.into())),
        }
    }

    fn tend_layout(&mut self, now: Time) {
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
        for space in self.spaces.close_empty(now, &self.world) {
            let name = self.world.space(space).name;
            self.record(
                now,
                EventKind::Close,
                format!("space {space} of `{name}`: no player is left"),
            );
        }
        self.balancer.set_spaces(now, self.spaces.ids(), &self.members);
    }
}

impl Core for Master {
    fn handle_message(&mut self, local: Time, from: ProcessId, message: Message) {
        if message == ToMember::Dismissal.into() {
            self.ending.get_or_insert(Ending::Fenced);
        }
        let now = self.cluster_time(local);
        let Ok(message) = ToMaster::try_from(message) else { return };
        // Its sender may have been declared dead already, and the hook is no less to blame.
        if let ToMaster::Dying(cause) = message {
            return self.note_dying(now, from, cause);
        }
        let Some(member) = self.members.living_mut(from) else { return };
        match message {
            ToMaster::Heartbeat {
                sent,
                cluster,
                answered,
                directory,
                cpu,
                is_leaving,
                lateness_us,
            } => {
                member.lateness = Lateness(Duration::from_micros(lateness_us.into()));
                member.last_heartbeat = now;
                member.cpu = cpu;
                if std::mem::replace(&mut member.directory, directory) == 0 && from < self.id {
                    self.note_survivor(now, cluster);
                }
                let now = self.cluster_time(local);
                self.note_heartbeat(now, from, answered);
                self.outbox.push((from, ToMember::Clock { sent, cluster: now }.into()));
                if is_leaving {
                    self.see_off(now, from);
                }
            }
            ToMaster::Alive => self.note_heard(now, from, now),
            ToMaster::Dying(_) => unreachable!("it is handled above"),
            ToMaster::Report(report) => {
                if let Report::Gateway(gateway) = &report {
                    self.is_open |= !gateway.admitted.is_empty();
                    self.admissions.note_used(&gateway.admitted);
                }
                match &report {
                    Report::Node(node) => self.note_set_aside(now, &node.set_aside),
                    Report::ObjectServer(server) => self.note_set_aside(now, &server.set_aside),
                    _ => {}
                }
                let attendance = if let Report::ObjectServer(report) = &report {
                    Some(report.spaces.clone())
                } else {
                    None
                };
                self.members.note_report(from, report);
                if let Some(newest) = attendance {
                    self.spaces.count(&newest, self.members.attendance());
                    self.publish(now);
                }
            }
            ToMaster::Seat { party, wish, players_in } => {
                self.seat(now, from, party, wish, &players_in)
            }
            ToMaster::Knock(query, knock) => {
                let verdict = self.answer_knock(now, knock);
                self.outbox.push((from, ToLogin::Verdict(query, verdict).into()));
            }
            ToMaster::Deleted(player) => {
                let _ = self.expel(
                    now,
                    player,
                    CloseReason::Despawned,
                    "the character has been deleted",
                );
            }
            ToMaster::Goodbye => {
                self.bury(now, from, EventKind::Stop, "has stopped");
                self.publish(now);
            }
            ToMaster::Inspected { query, found } => self
                .answers
                .push((query, Answer::Inspected(found.map(|found| found.map(Box::new))))),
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
            self.members.pardon_all(self.cluster_time(local));
        }
        self.bury_the_silent(self.cluster_time(local));
        let now = self.cluster_time(local);
        self.admissions.tend(now);
        self.lateness.note(local - self.next_round);
        self.watch_for_overload(now, self.lateness);
        self.retry_after_reload(local);
        self.take_sample(local);
        if self.lease.fallback.is_none() && !self.is_store_behind(now) {
            self.tend_layout(now);
        }
        self.publish(now);
        let first_deadline = self.deadlines(now).map(|(_, deadline)| deadline - now).min();
        self.next_round = local + first_deadline.unwrap_or(Duration::MAX).min(HEARTBEAT_INTERVAL);
    }

    fn handle_cpu(&mut self, _: CpuUse) {}

    fn handle_drain(&mut self, local: Time) {
        self.handle_stop(local);
    }

    fn handle_stop(&mut self, local: Time) {
        (self.lease.is_abdicating, self.stop_deadline) = (true, local + ABDICATION_TIMEOUT);
        self.publish(self.cluster_time(local));
    }

    fn poll_timeout(&self) -> Time {
        self.next_round
    }

    fn poll_messages(&mut self) -> Outbox {
        std::mem::take(&mut self.outbox)
    }

    fn poll_ending(&self) -> Option<Ending> {
        self.ending.map(|ending| if self.is_incompatible() { Ending::Incompatible } else { ending })
    }

    fn cluster_time(&self, now: Time) -> Time {
        Time(self.clock_start.0 + now.0)
    }

    fn directory(&self) -> &Directory {
        &self.directory
    }
}
