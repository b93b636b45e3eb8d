//! The master's core.
//!
//! Everything that the cluster needs from it is in the directory. A new process id or a new term is
//! stored before the directory that holds it is sent, so no later master can issue it again.

use std::time::Duration;

use worldmesh_shared::config::Config;
use worldmesh_shared::directory::{Directory, Role};
use worldmesh_shared::id::{ProcessId, SpaceId};
use worldmesh_shared::member::{Admission, HEARTBEAT_INTERVAL};
use worldmesh_shared::message::{Message, Party, QueryId, ToMaster, ToMember, ToObjectServer};
use worldmesh_shared::net::Application;
use worldmesh_shared::process::{Core, CpuUse, Ending, Outbox};
use worldmesh_shared::report::{Inspection, Listing, REPORT_INTERVAL, Report};
use worldmesh_shared::shard::ShardMap;
use worldmesh_shared::space::Wish;
use worldmesh_shared::time::Time;
use worldmesh_shared::world::World;
use worldmesh_store::{Reply, Request, SavedCluster};

use crate::admin::api::{EventKind, State};
use crate::balancer::{Balancer, Cause};
use crate::events::Events;
use crate::members::{MAX_MEMBERS, Members};
use crate::shards;
use crate::spaces::Spaces;

/// The clock is stored this often, and this far ahead, so that no tick number is used twice.
const CLOCK_SAVE_INTERVAL: Duration = Duration::from_secs(5);
const CLOCK_SAVE_LEAD: Duration = Duration::from_secs(15);

/// The world opens with the first ticket, or when no process has joined for this long.
const OPENING_DELAY: Duration = Duration::from_secs(5);

/// What an object server or a node has said to an admin query.
#[derive(Debug)]
pub enum Answer {
    Inspected(Result<Option<Box<Inspection>>, String>),
    Listed(Vec<Listing>),
}

pub struct Master {
    pub(crate) id: ProcessId,
    pub(crate) world: World,
    pub(crate) config: Config,
    pub(crate) members: Members,
    pub(crate) balancer: Balancer,
    pub(crate) spaces: Spaces,
    pub(crate) events: Events,
    /// What the cluster has been told.
    pub(crate) directory: Directory,
    /// The directory in which the shard map last changed.
    pub(crate) shards_since: u64,
    /// The directory in which a process last joined.
    pub(crate) joins_since: u64,
    /// Until then, shards and regions are dealt afresh at every join.
    pub(crate) is_open: bool,
    last_join: Time,
    pub(crate) outbox: Outbox,
    pub(crate) last_query: QueryId,
    shards: ShardMap,
    last_id: ProcessId,
    /// The cluster's clock when this process's own read zero.
    clock_start: Time,
    /// The directory that goes out once the store has answered.
    saving: Option<Directory>,
    next_save: Time,
    next_round: Time,
    next_plan: Time,
    requests: Vec<Request>,
    answers: Vec<(QueryId, Answer)>,
    ending: Option<Ending>,
}

impl Master {
    /// `application` describes this process itself.
    pub fn new(
        now: Time,
        world: World,
        config: Config,
        saved: SavedCluster,
        application: Application,
    ) -> Self {
        let (id, mut shards, mut members) =
            (ProcessId(saved.last_id.0 + 1), ShardMap::default(), Members::default());
        shards.0.iter_mut().zip(saved.terms).for_each(|(tenure, term)| tenure.term = term);
        members.add(id, application, saved.time);
        let (spaces, mut balancer) =
            (Spaces::new(&world), Balancer::new(world.clone(), config.balance.clone()));
        balancer.set_spaces(saved.time, spaces.ids(), &members);
        Self {
            id,
            balancer,
            spaces,
            world,
            config,
            members,
            events: Events::default(),
            directory: Directory::default(),
            shards_since: 0,
            joins_since: 0,
            is_open: false,
            last_join: saved.time,
            outbox: Outbox::new(),
            last_query: QueryId(0),
            shards,
            last_id: id,
            clock_start: saved.time,
            saving: None,
            next_save: Time(0),
            next_round: now,
            next_plan: Time(0),
            requests: Vec::new(),
            answers: Vec::new(),
            ending: None,
        }
    }

    pub fn id(&self) -> ProcessId {
        self.id
    }

    pub fn cluster_time(&self, now: Time) -> Time {
        Time(self.clock_start.0 + now.0)
    }

    pub fn handle_join(
        &mut self,
        now: Time,
        application: Application,
    ) -> Result<Admission, String> {
        if application.role == Role::NodeMaster || self.members.living().count() >= MAX_MEMBERS {
            return Err(format!("a cluster has one master and at most {MAX_MEMBERS} processes"));
        }
        let (now, id) = (self.cluster_time(now), ProcessId(self.last_id.0 + 1));
        (self.last_id, self.last_join) = (id, now);
        self.members.add(id, application, now);
        self.record(
            now,
            EventKind::Join,
            format!("{} {id} has joined, with pid {}", application.role, application.pid),
        );
        let servers = self.members.ids(Role::ObjectServer, State::Up);
        match (application.role, self.is_open) {
            (Role::Node, false) => self.reconsider(now, Cause::Start),
            (Role::Node, true) => self.reconsider(now, Cause::Joined(id)),
            (Role::ObjectServer, false) => shards::deal_afresh(&mut self.shards, &servers),
            (Role::ObjectServer, true) => shards::rehome_orphans(&mut self.shards, &servers),
            (Role::Gateway | Role::NodeMaster, _) => {}
        }
        self.publish(now);
        Ok(Admission { id, master: self.id, cluster_time: now })
    }

    pub fn handle_store(&mut self, now: Time, reply: Reply) {
        let (Reply::SavedCluster(outcome), Some(directory)) = (reply, self.saving.take()) else {
            unreachable!("the master only saves the cluster, once at a time")
        };
        match outcome {
            Ok(()) => {
                self.announce(directory);
                self.publish(self.cluster_time(now));
            }
            Err(error) => {
                tracing::error!(%error, "cannot write to the store; will retry");
                self.next_save = Time(0);
            }
        }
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

    /// Tells the cluster what has changed, by way of the store if that must know first.
    pub(crate) fn publish(&mut self, now: Time) {
        if self.saving.is_some() {
            return;
        }
        let next = Directory {
            version: self.directory.version,
            peers: self.members.peers(),
            last_id: self.last_id,
            layout: self.balancer.layout().clone(),
            remnants: self.balancer.remnants(),
            shards: self.shards.clone(),
            is_open: self.is_open,
            spaces: self.spaces.ids(),
            last_space: self.spaces.last,
        };
        if next.last_id == self.directory.last_id
            && next.shards == self.directory.shards
            && now < self.next_save
        {
            return self.announce(next);
        }
        // The clock stands still while the cluster is down, and no ticket may outlast that.
        let ticket_life = Duration::from_secs(self.config.gateway.ticket_seconds.into());
        let terms = next.shards.0.iter().map(|tenure| tenure.term).collect();
        let saved = SavedCluster {
            time: now + CLOCK_SAVE_LEAD + ticket_life,
            last_id: next.last_id,
            terms,
        };
        self.requests.push(Request::SaveCluster(saved));
        (self.saving, self.next_save) = (Some(next), now + CLOCK_SAVE_INTERVAL);
    }

    fn announce(&mut self, next: Directory) {
        if next == self.directory {
            return;
        }
        let version = next.version + 1;
        let before = std::mem::replace(&mut self.directory, Directory { version, ..next });
        if before.shards != self.directory.shards {
            self.shards_since = version;
        }
        if before.last_id != self.directory.last_id {
            self.joins_since = version;
        }
        // Those who have just been declared dead are told too, in case they only hung.
        let newly_dead = before.peers.iter().filter(|peer| self.directory.is_dead(peer.id));
        for peer in self.directory.peers.iter().chain(newly_dead).filter(|peer| peer.id != self.id)
        {
            self.outbox.push((peer.id, ToMember::Directory(self.directory.clone()).into()));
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
        let seated = self.spaces.seat(now, wish, players_in, &self.world);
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
        let space = seated.map(|(space, _)| space);
        self.outbox.push((server, ToObjectServer::Seated { party, space }.into()));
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

    fn bury(&mut self, now: Time, id: ProcessId, kind: EventKind, what_happened: &str) {
        let Some(role) = self.members.living_mut(id).map(|member| member.role()) else { return };
        let reason = format!("{role} {id} {what_happened}");
        self.members.bury(id);
        self.record(now, kind, reason.clone());
        match role {
            Role::Node => self.reconsider(now, Cause::Leaving(reason)),
            Role::ObjectServer => shards::rehome_orphans(
                &mut self.shards,
                &self.members.ids(Role::ObjectServer, State::Up),
            ),
            Role::Gateway | Role::NodeMaster => {}
        }
        self.balancer.forget_drained(now, &self.members);
    }

    fn bury_the_silent(&mut self, now: Time) {
        let timeout = Duration::from_millis(self.config.network.death_timeout_ms.into());
        let silent = self
            .members
            .living()
            .filter(|member| member.id != self.id && now - member.last_heard > timeout);
        for id in silent.map(|member| member.id).collect::<Vec<_>>() {
            self.bury(
                now,
                id,
                EventKind::Death,
                &format!("has sent no heartbeat for {} ms", timeout.as_millis()),
            );
        }
    }
}

impl Core for Master {
    fn handle_message(&mut self, now: Time, from: ProcessId, message: Message) {
        let now = self.cluster_time(now);
        let (Some(member), Ok(message)) =
            (self.members.living_mut(from), ToMaster::try_from(message))
        else {
            return;
        };
        member.last_heard = now;
        match message {
            ToMaster::Heartbeat { sent, directory, cpu } => {
                (member.directory, member.cpu) = (directory, cpu);
                self.outbox.push((from, ToMember::Clock { sent, cluster: now }.into()));
            }
            ToMaster::Report(report) => {
                self.is_open |= matches!(report, Report::Gateway(gateway) if gateway.admitted > 0);
                let attendance = if let Report::ObjectServer(report) = &report {
                    Some(report.spaces.clone())
                } else {
                    None
                };
                self.members.note_report(from, report);
                attendance
                    .into_iter()
                    .for_each(|newest| self.spaces.count(&newest, self.members.attendance()));
            }
            ToMaster::Seat { party, wish, players_in } => {
                self.seat(now, from, party, wish, &players_in)
            }
            ToMaster::Goodbye => {
                self.bury(now, from, EventKind::Stop, "has stopped");
                self.publish(now);
            }
            ToMaster::Inspected { query, found } => self
                .answers
                .push((query, Answer::Inspected(found.map(|found| found.map(Box::new))))),
            ToMaster::Listed { query, entities } => {
                self.answers.push((query, Answer::Listed(entities)))
            }
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        let has_overslept = now - std::mem::replace(&mut self.next_round, now + HEARTBEAT_INTERVAL)
            > HEARTBEAT_INTERVAL;
        let now = self.cluster_time(now);
        if has_overslept {
            // The silence was this process's own.
            self.members.pardon_all(now);
        }
        self.bury_the_silent(now);
        self.close_empty_spaces(now);
        self.is_open |= now - self.last_join >= OPENING_DELAY && self.readiness().is_ok();
        self.balancer.forget_drained(now, &self.members);
        if now >= self.next_plan {
            self.next_plan = now + REPORT_INTERVAL;
            self.reconsider(now, Cause::Load);
        }
        self.publish(now);
    }

    fn handle_cpu(&mut self, _: CpuUse) {}

    fn handle_stop(&mut self, _: Time) {
        self.ending = Some(Ending::Stopped);
    }

    fn poll_timeout(&self) -> Time {
        self.next_round
    }

    fn poll_messages(&mut self) -> Outbox {
        std::mem::take(&mut self.outbox)
    }

    fn poll_ending(&self) -> Option<Ending> {
        self.ending
    }

    fn directory(&self) -> &Directory {
        &self.directory
    }
}
