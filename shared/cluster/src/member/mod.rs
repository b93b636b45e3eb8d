//! What every role but the master does alike: send heartbeats, track the cluster's clock, keep the
//! directory, ignore the dead, and say goodbye.

mod context;
mod heartbeats;
mod lateness;
mod switching;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use worldmesh_aoi::Feed;
use worldmesh_base::id::ProcessId;
use worldmesh_base::time::Time;
use worldmesh_game::Setup;

use crate::directory::{Directory, DirectoryChange};
use crate::edition::{PatchId, Preparation};
use crate::layout::{Layout, LayoutNews};
use crate::message::{Message, ToMaster, ToMember, ToObjectServer};
use crate::process::{Core, CpuUse, Ending, Outbox};
use crate::report::{REPORT_INTERVAL, Report};
pub use context::Context;
pub use heartbeats::HEARTBEAT_INTERVAL;
use heartbeats::heartbeat_after;
pub use lateness::Lateness;
use switching::Editions;

/// A role that has not saved everything after this long ends as [`Ending::Unsaved`].
pub const STOP_TIMEOUT: Duration = Duration::from_secs(20);
/// One that has not been drained after this long stops all the same.
pub const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);
/// The clock follows the quickest of this many round trips, whose two legs differ least.
const CLOCK_SAMPLES: usize = 16;
const SLOW_ROUND_TRIP: Duration = Duration::from_millis(40);
/// A master that has not answered for this long is sent no reports, which would only pile up.
const MASTER_SILENCE: Duration = Duration::from_secs(5);

/// A role's own logic. All times are on the cluster's clock.
pub trait RoleLogic {
    type Message: TryFrom<Message>;
    /// Such a role's time stands still, rather than pass a tick whose edition is in doubt.
    const RUNS_HOOKS: bool = false;

    fn handle_message(&mut self, cx: &mut Context, from: ProcessId, message: Self::Message);
    /// For the roles that subscribe.
    fn handle_feed(&mut self, _cx: &mut Context, _from: ProcessId, _feed: Feed) {}

    /// See [`Preparation::warm_up`].
    fn warm_up(_next: &Setup) {}
    /// Gets ready for an edition, which may never come. It replaces any other that has been prepared.
    fn prepare(&mut self, _next: &Arc<Setup>) -> Result<(), String> {
        Ok(())
    }
    /// `None` while that goes on.
    fn poll_prepared(&self) -> Option<Result<(), String>> {
        Some(Ok(()))
    }
    /// `cx.now` is the edition's last moment.
    fn finish_edition(&mut self, _cx: &mut Context) {}
    /// `next` has been prepared.
    fn begin_edition(&mut self, _cx: &mut Context, _next: Arc<Setup>) {}

    /// `cx.directory` has just replaced `before`. If the shard map has changed, the role must send takeover reports.
    fn handle_directory(&mut self, cx: &mut Context, before: &Directory);
    /// `cx.layout` has just changed. If the directory has too, `handle_directory` has been called.
    fn handle_layout(&mut self, _cx: &mut Context, _news: &LayoutNews) {}
    fn handle_timeout(&mut self, cx: &mut Context);
    /// What the last `handle_timeout` took.
    fn handle_cpu(&mut self, _spent: CpuUse) {}
    fn handle_stop(&mut self, cx: &mut Context);

    /// When it is next due. A process counts as late by how long after this it is called.
    fn poll_timeout(&self) -> Time;
    fn poll_report(&mut self, cx: &Context) -> Report;
    /// Asked only after `handle_stop`.
    fn has_saved(&self) -> bool;
    /// See [`Core::check_invariants`].
    fn check_invariants(&self) {}
}

/// The master's answer to a process that joins.
#[derive(Debug, Clone, Copy, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct JoinAnswer {
    pub id: ProcessId,
    pub master: ProcessId,
    pub cluster_time: Time,
}

pub struct Member<D> {
    role_logic: D,
    cx: Context,
    editions: Editions,
    /// Round trips, each with how far it put the cluster's clock ahead of ours, in microseconds.
    clock_samples: VecDeque<(Duration, i64)>,
    clock_offset: i64,
    /// The cluster's time in the master's last answer.
    answered: Time,
    next_heartbeat: Time,
    next_report: Time,
    cpu_total: Duration,
    cpu_mark: (Time, Duration),
    cpu_share: f32,
    role_logic_just_ran: bool,
    lateness: Lateness,
    /// The last that was sent.
    report: Option<Report>,
    drain_deadline: Option<Time>,
    stop_deadline: Option<Time>,
    ending: Option<Ending>,
}

impl<D: RoleLogic> Member<D> {
    pub fn new(now: Time, admission: JoinAnswer, setup: Arc<Setup>, role_logic: D) -> Self {
        let JoinAnswer { id, master, cluster_time } = admission;
        let mut cx = Context::default();
        cx.id = id;
        cx.master = master;
        cx.now = cluster_time;
        Self {
            role_logic,
            cx,
            editions: Editions::new(setup),
            answered: cluster_time,
            clock_samples: VecDeque::new(),
            clock_offset: cluster_time.0 as i64 - now.0 as i64,
            next_heartbeat: now,
            next_report: now,
            cpu_total: Duration::ZERO,
            cpu_mark: (now, Duration::ZERO),
            cpu_share: 0.0,
            role_logic_just_ran: false,
            lateness: Lateness::default(),
            report: None,
            drain_deadline: None,
            stop_deadline: None,
            ending: None,
        }
    }

    pub fn role_logic(&mut self) -> &mut D {
        &mut self.role_logic
    }

    /// Its build, under the edition that it runs.
    pub fn setup(&self) -> &Arc<Setup> {
        self.editions.running()
    }

    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }

    pub fn lateness(&self) -> Duration {
        self.lateness.0
    }

    pub fn master_silence(&self, now: Time) -> Duration {
        self.cluster_time(now) - self.answered
    }

    /// Fails with the reason why it is to get no new work.
    pub fn readiness(&self) -> Result<(), &'static str> {
        match self.cx.directory.peers.iter().find(|peer| peer.id == self.cx.id) {
            None => Err("it has yet to hear from the master"),
            Some(own)
                if own.is_draining || self.drain_deadline.or(self.stop_deadline).is_some() =>
            {
                Err("it is draining")
            }
            Some(_) => Ok(()),
        }
    }

    /// Calls into the role, with the cluster's clock brought up to `now`.
    pub fn with<T>(&mut self, now: Time, call: impl FnOnce(&mut D, &mut Context) -> T) -> T {
        self.advance_time(now);
        let result = call(&mut self.role_logic, &mut self.cx);
        self.check_prepared(now);
        if self.cx.is_swamped {
            self.ending.get_or_insert(Ending::Swamped);
        }
        if let (Some(deadline), None) = (self.stop_deadline, self.ending) {
            let saved = self.role_logic.has_saved();
            if saved || now >= deadline {
                self.ending = Some(if saved { Ending::Stopped } else { Ending::Unsaved });
                self.cx.send(self.cx.master, ToMaster::Goodbye);
            }
        }
        result
    }

    fn adjust_clock(&mut self, now: Time, sent: Time, cluster: Time) {
        self.answered = cluster;
        if self.clock_samples.len() == CLOCK_SAMPLES {
            self.clock_samples.pop_front();
        }
        self.clock_samples
            .push_back((now - sent, cluster.0 as i64 - sent.0.midpoint(now.0) as i64));
        let Some(&(round_trip, offset)) = self.clock_samples.iter().min() else { return };
        // An overloaded process reads every answer late. It keeps the clock that it has, if that can be right.
        let doubt =
            if round_trip > SLOW_ROUND_TRIP { round_trip.as_micros() as i64 / 2 } else { 0 };
        self.clock_offset = self.clock_offset.clamp(offset - doubt, offset + doubt);
    }

    fn take_whole(&mut self, now: Time, from: ProcessId, directory: Directory, layout: Layout) {
        self.cx.note_map(from, directory.shards.term);
        if directory.is_dead(self.cx.id) {
            self.ending.get_or_insert(Ending::Fenced);
        } else if directory.version > self.cx.directory.version {
            let layout = self.cx.layout.change_to(layout);
            self.adopt(
                now,
                DirectoryChange {
                    version: directory.version,
                    directory: Some(directory.into()),
                    layout,
                },
            );
        }
    }

    /// A peer may have passed on the same version already, or a later one.
    fn take_change(&mut self, now: Time, master: ProcessId, change: DirectoryChange) {
        let next_version = self.cx.directory.version + 1;
        if change.version == next_version {
            self.adopt(now, change);
        } else if change.version > next_version {
            self.cx.send(master, ToMaster::WantsDirectory);
        }
    }

    fn adopt(&mut self, now: Time, change: DirectoryChange) {
        if let Some(directory) = &change.directory {
            self.follow_edition(now, directory);
        }
        if self.ending.is_some() {
            return;
        }
        let news = self.cx.layout.apply(change.layout);
        if let Some(directory) = change.directory {
            let master = self.cx.master;
            let before = self.cx.adopt(*directory);
            if self.cx.master != master {
                self.next_heartbeat = now;
                self.next_report = now;
            }
            self.with(now, |role_logic, cx| role_logic.handle_directory(cx, &before));
        }
        self.cx.directory.version = change.version;
        self.with(now, |role_logic, cx| role_logic.handle_layout(cx, &news));
    }

    fn send_heartbeat(&mut self, now: Time) {
        let (since, cpu_then) = self.cpu_mark;
        if now - since >= Duration::from_secs(1) {
            self.cpu_share = self.cpu_total.saturating_sub(cpu_then).div_duration_f32(now - since);
            self.cpu_mark = (now, self.cpu_total);
        }
        let directory = self.cx.directory.version;
        let cpu = self.cpu_share;
        let cluster = self.cluster_time(now);
        let answered = self.answered;
        let is_leaving = self.drain_deadline.is_some();
        let lateness_us = self.lateness.0.as_micros() as u32;
        let heartbeat = ToMaster::Heartbeat {
            sent: now,
            cluster,
            answered,
            directory,
            cpu,
            is_leaving,
            lateness_us,
            edition: self.editions.report(),
        };
        self.cx.send(self.cx.master, heartbeat);
        self.next_heartbeat = self.local_time(heartbeat_after(cluster, self.cx.id));
    }

    /// When the role itself is next due, on the process's clock.
    pub fn role_logic_timeout(&self) -> Time {
        let due = self.role_logic.poll_timeout();
        let is_in_doubt =
            D::RUNS_HOOKS && self.editions.promised_end().is_some_and(|end| due >= end);
        if is_in_doubt { Time::NEVER } else { self.local_time(due) }
    }

    fn local_time(&self, cluster_time: Time) -> Time {
        Time(cluster_time.0.saturating_add_signed(-self.clock_offset))
    }
}

impl<D: RoleLogic> Core for Member<D> {
    fn handle_message(&mut self, now: Time, from: ProcessId, message: Message) {
        match message {
            Message::Member(ToMember::Dismissal) => _ = self.ending.get_or_insert(Ending::Fenced),
            _ if self.cx.directory.is_dead(from) || self.ending.is_some() => {}
            Message::Member(ToMember::Directory(directory, layout)) => {
                self.take_whole(now, from, directory, layout)
            }
            Message::Member(ToMember::DirectoryChange(change)) => {
                self.take_change(now, from, change)
            }
            Message::Member(ToMember::Prepare(patch, packed)) => self.prepare(patch, packed),
            Message::Member(ToMember::Plan(plan)) => self.follow_plan(now, plan),
            Message::Member(ToMember::Switched(number)) => self.note_certain(now, number, true),
            Message::Member(ToMember::Drained) => self.handle_stop(now),
            // Only the master judges who lives.
            Message::Member(ToMember::Unreachable) => {}
            Message::Member(ToMember::RollCall { about, asked }) => {
                self.cx.send(from, ToMaster::Present { about, asked })
            }
            Message::Member(ToMember::Probe(round)) => {
                self.cx.send(from, ToObjectServer::Probed(round))
            }
            Message::Member(ToMember::Clock { sent, cluster }) => {
                self.adjust_clock(now, sent, cluster);
            }
            Message::Feed(feed) => {
                self.with(now, |role_logic, cx| role_logic.handle_feed(cx, from, feed))
            }
            message => match message.try_into() {
                Ok(message) => {
                    self.with(now, |role_logic, cx| role_logic.handle_message(cx, from, message))
                }
                Err(_) => {
                    tracing::warn!(%from, "ignored a message that was meant for another role")
                }
            },
        }
    }

    /// Does one thing a call, so that the CPU time which follows is that of the role alone.
    fn handle_timeout(&mut self, now: Time) {
        self.lateness.note(now - self.poll_timeout());
        self.advance_time(now);
        self.role_logic_just_ran = now >= self.role_logic_timeout();
        // A heartbeat that is long overdue goes first, or an overloaded role would starve it.
        if self.role_logic_just_ran && now < self.next_heartbeat + HEARTBEAT_INTERVAL {
            return self.with(now, D::handle_timeout);
        }
        self.role_logic_just_ran = false;
        self.send_heartbeat(now);
        if self
            .drain_deadline
            .is_some_and(|deadline| now >= deadline || self.master_silence(now) >= MASTER_SILENCE)
        {
            self.handle_stop(now);
        }
        if now >= self.next_report {
            self.next_report = now + (REPORT_INTERVAL - HEARTBEAT_INTERVAL / 2);
            if self.master_silence(now) >= MASTER_SILENCE {
                return self.with(now, |_, cx| cx.greet_a_peer());
            }
            let report = self.with(now, |role_logic, cx| role_logic.poll_report(cx));
            self.cx.send(self.cx.master, ToMaster::Report(report.clone()));
            self.report = Some(report);
        }
    }

    fn handle_cpu(&mut self, cpu: CpuUse) {
        self.cpu_total = cpu.total;
        if self.role_logic_just_ran {
            self.role_logic.handle_cpu(cpu);
        }
    }

    fn handle_drain(&mut self, now: Time) {
        self.drain_deadline.get_or_insert(now + DRAIN_TIMEOUT);
        self.next_heartbeat = now;
    }

    fn handle_stop(&mut self, now: Time) {
        if self.stop_deadline.is_none() {
            self.stop_deadline = Some(now + STOP_TIMEOUT);
            self.with(now, D::handle_stop);
        }
    }

    fn handle_prepared(&mut self, now: Time, patch: PatchId, next: Result<Arc<Setup>, String>) {
        self.note_unpacked(now, patch, next);
    }

    fn poll_preparation(&mut self) -> Option<Preparation> {
        self.editions.poll_preparation()
    }

    fn poll_timeout(&self) -> Time {
        let switch = self.editions.certain_end().map_or(Time::NEVER, |end| self.local_time(end));
        self.role_logic_timeout().min(self.next_heartbeat).min(switch)
    }

    fn poll_messages(&mut self) -> Outbox {
        let mut outbox = std::mem::take(&mut self.cx.outbox);
        outbox.retain(|&(to, _)| !self.cx.directory.is_dead(to));
        outbox
    }

    fn poll_ending(&self) -> Option<Ending> {
        self.ending
    }

    fn cluster_time(&self, now: Time) -> Time {
        Time(now.0.saturating_add_signed(self.clock_offset))
    }

    fn check_invariants(&self) {
        self.role_logic.check_invariants();
    }

    fn directory(&self) -> &Directory {
        &self.cx.directory
    }
}
