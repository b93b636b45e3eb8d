//! Who is in the cluster, and what each last said.

use std::time::Duration;

use worldmesh_admin_api::{EventKind, State};
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::directory::Peer;
use worldmesh_cluster::edition::EditionReport;
use worldmesh_cluster::member::Lateness;
use worldmesh_cluster::report::{NodeReport, ObjectServerReport, PlayerCount, Report};
use worldmesh_cluster::shard::{ShardMap, ShardOwnership};
use worldmesh_net::JoinRequest;

/// A process that would be one more is refused.
pub const MAX_MEMBERS: usize = 4096;
/// The dead that the admin API still lists.
const MAX_DEAD: usize = 64;
/// A slowed node has recovered once it has kept pace for this long.
const RECOVERY: Duration = Duration::from_secs(3);

pub struct Member {
    pub id: ProcessId,
    pub application: JoinRequest,
    pub state: State,
    pub state_since: Time,
    /// It is draining, and another of its role has died since that began.
    pub has_lost_an_heir: bool,
    /// By a heartbeat or by its lifeline, and by a heartbeat alone.
    pub last_heard: Time,
    pub last_heartbeat: Time,
    /// To this master. Until then it may have died, or may never have had its admission.
    pub has_sent_heartbeat: bool,
    /// When a dial of its broken link was last refused.
    pub last_refusal: Option<Time>,
    pub lateness: Lateness,
    /// For a node that has slowed its time: when that was last seen.
    slowed_at: Option<Time>,
    /// The newest directory that it has.
    pub directory: u64,
    pub cpu: f32,
    pub edition: Option<EditionReport>,
    pub report: Option<Report>,
}

impl Member {
    pub fn role(&self) -> Role {
        self.application.role
    }

    /// Whether it joined before this master led, and has sent it no heartbeat.
    pub fn is_unheard_by(&self, master: ProcessId) -> bool {
        self.id < master && self.directory == 0
    }

    pub fn node_report(&self) -> Option<&NodeReport> {
        if let Some(Report::Node(report)) = &self.report { Some(report) } else { None }
    }

    pub fn server_report(&self) -> Option<&ObjectServerReport> {
        if let Some(Report::ObjectServer(report)) = &self.report { Some(report) } else { None }
    }

    pub fn clients(&self) -> Option<u32> {
        if let Some(Report::Gateway(report)) = &self.report { Some(report.clients) } else { None }
    }
}

#[derive(Default)]
pub struct Members {
    all: Table<ProcessId, Member>,
    /// Counted by all processes, the dead too.
    pub handoffs: u64,
    pub transactions: u64,
    pub hook_failures: u64,
}

impl Members {
    pub fn add(&mut self, id: ProcessId, application: JoinRequest, state: State, now: Time) {
        self.all.insert(
            id,
            Member {
                id,
                application,
                state,
                state_since: now,
                has_lost_an_heir: false,
                last_heard: now,
                last_heartbeat: now,
                has_sent_heartbeat: false,
                last_refusal: None,
                lateness: Lateness::default(),
                slowed_at: None,
                directory: 0,
                cpu: 0.0,
                edition: None,
                report: None,
            },
        );
    }

    pub fn handle_death(&mut self, id: ProcessId) {
        if let Some(member) = self.living_mut(id) {
            member.state = State::Dead;
            member.report = None;
            member.cpu = 0.0;
        }
        let mut surplus =
            self.all.values().filter(|m| m.state == State::Dead).count().saturating_sub(MAX_DEAD);
        self.all.retain(|_, member| {
            let goes = surplus > 0 && member.state == State::Dead;
            surplus -= usize::from(goes);
            !goes
        });
    }

    pub fn note_death_among(&mut self, role: Role) {
        for member in self.all.values_mut() {
            member.has_lost_an_heir |= member.role() == role && member.state == State::Draining;
        }
    }

    pub fn note_report(&mut self, id: ProcessId, report: Report) {
        let Some(member) = self.all.get_mut(&id) else { return };
        let now = counts(&report);
        let before = member.report.as_ref().map(counts).unwrap_or_default();
        let [handoffs, transactions, failures] =
            std::array::from_fn(|index| now[index].saturating_sub(before[index]));
        self.handoffs += handoffs;
        self.transactions += transactions;
        self.hook_failures += failures;
        member.report = Some(report);
    }

    /// An event for each node that has slowed its time, or has recovered.
    pub fn poll_pace_changes(&mut self, now: Time) -> Vec<(EventKind, String)> {
        let mut changes = Vec::new();
        for member in self.all.values_mut() {
            let (id, Some(slowdown)) = (member.id, member.node_report().map(|it| it.slowdown))
            else {
                continue;
            };
            if slowdown > 0 && member.slowed_at.replace(now).is_none() {
                changes.push((
                    EventKind::Slow,
                    format!("node {id} runs {}% of its ticks", 100 - slowdown),
                ));
            } else if member.slowed_at.take_if(|at| now - *at >= RECOVERY).is_some() {
                changes.push((EventKind::Recover, format!("node {id} runs every tick again")));
            }
        }
        changes
    }

    /// The dead too, in order of id.
    pub fn all(&self) -> impl Iterator<Item = &Member> {
        self.all.values()
    }

    pub fn living(&self) -> impl Iterator<Item = &Member> {
        self.all().filter(|member| member.state != State::Dead)
    }

    /// Those who send heartbeats.
    pub fn followers(&self) -> impl Iterator<Item = &Member> {
        self.living().filter(|member| member.role() != Role::NodeMaster)
    }

    pub fn living_mut(&mut self, id: ProcessId) -> Option<&mut Member> {
        self.all.get_mut(&id).filter(|member| member.state != State::Dead)
    }

    /// Gives everyone a full timeout from `now`.
    pub fn restart_timeouts(&mut self, now: Time) {
        for member in self.all.values_mut() {
            member.last_heard = now;
        }
    }

    pub fn with(&self, role: Role, state: State) -> impl Iterator<Item = &Member> {
        self.all().filter(move |member| member.role() == role && member.state == state)
    }

    pub fn ids(&self, role: Role, state: State) -> Vec<ProcessId> {
        self.with(role, state).map(|member| member.id).collect()
    }

    /// Those that are up. Work on a process that was to be drained is better than work on none.
    pub fn working(&self, role: Role) -> Vec<ProcessId> {
        let up = self.ids(role, State::Up);
        if up.is_empty() { self.ids(role, State::Draining) } else { up }
    }

    /// The working that may be given more: those that are known to run, if any is.
    pub fn heirs(&self, role: Role) -> Vec<ProcessId> {
        let working = self.working(role);
        let running = self.known_to_run(&working);
        if running.is_empty() { working } else { running }
    }

    pub fn known_to_run(&self, among: &[ProcessId]) -> Vec<ProcessId> {
        among.iter().copied().filter(|id| self.all[id].has_sent_heartbeat).collect()
    }

    /// The gateways that are up, and have a directory.
    pub fn gateways(&self) -> impl Iterator<Item = &Member> {
        self.with(Role::Gateway, State::Up).filter(|member| member.directory > 0)
    }

    /// Whether every shard has an owner that has taken it over.
    pub fn serve_all(&self, shards: &ShardMap) -> bool {
        shards.ownerships.iter().all(|ownership| self.serve(ownership, shards))
    }

    pub fn serve(&self, ownership: &ShardOwnership, shards: &ShardMap) -> bool {
        let report = ownership.owner.and_then(|owner| self.all.get(&owner)?.server_report());
        report.is_some_and(|report| report.serving == Some(shards.term))
    }

    pub fn node_reports(&self) -> impl Iterator<Item = (ProcessId, &NodeReport)> {
        self.all().filter_map(|member| Some((member.id, member.node_report()?)))
    }

    /// As each object server last reported it.
    pub fn attendance(&self) -> impl Iterator<Item = &PlayerCount> {
        self.all().flat_map(|member| match &member.report {
            Some(Report::ObjectServer(report)) => report.spaces.as_slice(),
            _ => &[],
        })
    }

    pub fn peers(&self) -> Vec<Peer> {
        let peer = |member: &Member| {
            let JoinRequest { role, address, ref client_address, .. } = member.application;
            let is_draining = member.state == State::Draining;
            Peer {
                id: member.id,
                role,
                address,
                client_address: client_address.clone(),
                is_draining,
            }
        };
        self.living().filter(|member| member.state != State::Standby).map(peer).collect()
    }
}

/// The handoffs, transactions and hook failures since the process started.
fn counts(report: &Report) -> [u64; 3] {
    match report {
        Report::ObjectServer(report) => {
            [report.handoffs, report.transactions, report.hook_failures]
        }
        Report::Node(report) => [0, 0, report.hook_failures],
        Report::Gateway(_) | Report::Login(_) | Report::MapServer(_) => [0; 3],
    }
}
