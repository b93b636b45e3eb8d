//! What every role but the master does alike: send heartbeats, track the cluster's clock, keep the
//! directory, ignore the dead, and say goodbye.

use std::collections::VecDeque;
use std::time::Duration;

use crate::aoi::Feed;
use crate::directory::{Directory, Role};
use crate::id::{EntityId, ProcessId};
use crate::message::{Message, ToMaster, ToMember, ToObjectServer};
use crate::process::{Core, CpuUse, Ending, Outbox};
use crate::report::{REPORT_INTERVAL, Report};
use crate::time::Time;

pub const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(250);
/// A role that has not saved everything after this long ends as [`Ending::Unsaved`].
pub const STOP_TIMEOUT: Duration = Duration::from_secs(20);
/// The clock follows the quickest of this many round trips, whose two legs differ least.
const CLOCK_SAMPLES: usize = 16;

/// A role's own logic. All times are on the cluster's clock.
pub trait Duty {
    type Message: TryFrom<Message>;

    fn handle_message(&mut self, cx: &mut Context, from: ProcessId, message: Self::Message);
    /// For the roles that subscribe.
    fn handle_feed(&mut self, _cx: &mut Context, _from: ProcessId, _feed: Feed) {}
    /// `cx.directory` has just replaced `before`.
    fn handle_directory(&mut self, cx: &mut Context, before: &Directory);
    fn handle_timeout(&mut self, cx: &mut Context);
    /// What the last `handle_timeout` took.
    fn handle_cpu(&mut self, _spent: Duration) {}
    fn handle_stop(&mut self, cx: &mut Context);

    fn poll_timeout(&self) -> Time;
    fn poll_report(&mut self, cx: &Context) -> Report;
    /// Asked only after `handle_stop`.
    fn has_saved(&self) -> bool;
}

/// What a duty knows of the cluster, and its way to speak to it.
#[derive(Debug, Default)]
pub struct Context {
    pub id: ProcessId,
    pub master: ProcessId,
    pub now: Time,
    pub directory: Directory,
    pub outbox: Outbox,
}

impl Context {
    pub fn send(&mut self, to: ProcessId, message: impl Into<Message>) {
        self.outbox.push((to, message.into()));
    }

    pub fn send_to_all(&mut self, role: Role, message: impl Into<Message>) {
        let (message, peers) =
            (message.into(), self.directory.peers.iter().filter(|peer| peer.role == role));
        self.outbox.extend(peers.map(|peer| (peer.id, message.clone())));
    }

    /// Sends to the object server that owns `entity`. False if none does.
    pub fn send_to_owner(&mut self, entity: EntityId, message: ToObjectServer) -> bool {
        let owner = self.directory.shards.owner_of(entity);
        owner.map(|owner| self.send(owner, message)).is_some()
    }
}

/// The master's answer to a process that joins.
#[derive(Debug, Clone, Copy, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Admission {
    pub id: ProcessId,
    pub master: ProcessId,
    pub cluster_time: Time,
}

pub struct Member<D> {
    duty: D,
    cx: Context,
    /// Round trips, each with how far it put the cluster's clock ahead of ours, in microseconds.
    clock_samples: VecDeque<(Duration, i64)>,
    clock_offset: i64,
    next_heartbeat: Time,
    next_report: Time,
    cpu_total: Duration,
    cpu_mark: (Time, Duration),
    cpu_share: f32,
    duty_just_ran: bool,
    stop_deadline: Option<Time>,
    ending: Option<Ending>,
}

impl<D: Duty> Member<D> {
    pub fn new(now: Time, admission: Admission, duty: D) -> Self {
        let Admission { id, master, cluster_time } = admission;
        Self {
            duty,
            cx: Context { id, master, now: cluster_time, ..Context::default() },
            clock_samples: VecDeque::new(),
            clock_offset: cluster_time.0 as i64 - now.0 as i64,
            next_heartbeat: now,
            next_report: now,
            cpu_total: Duration::ZERO,
            cpu_mark: (now, Duration::ZERO),
            cpu_share: 0.0,
            duty_just_ran: false,
            stop_deadline: None,
            ending: None,
        }
    }

    pub fn duty(&mut self) -> &mut D {
        &mut self.duty
    }

    /// Calls into the duty, with the cluster's clock brought up to `now`.
    pub fn with<T>(&mut self, now: Time, call: impl FnOnce(&mut D, &mut Context) -> T) -> T {
        self.cx.now = self.cx.now.max(Time(now.0.saturating_add_signed(self.clock_offset)));
        let result = call(&mut self.duty, &mut self.cx);
        if let (Some(deadline), None) = (self.stop_deadline, self.ending) {
            let saved = self.duty.has_saved();
            if saved || now >= deadline {
                self.ending = Some(if saved { Ending::Stopped } else { Ending::Unsaved });
                self.cx.send(self.cx.master, ToMaster::Goodbye);
            }
        }
        result
    }

    fn adjust_clock(&mut self, now: Time, sent: Time, cluster: Time) {
        if self.clock_samples.len() == CLOCK_SAMPLES {
            self.clock_samples.pop_front();
        }
        self.clock_samples
            .push_back((now - sent, cluster.0 as i64 - sent.0.midpoint(now.0) as i64));
        self.clock_offset = self.clock_samples.iter().min().map_or(0, |&(_, offset)| offset);
    }

    fn adopt(&mut self, now: Time, directory: Directory) {
        if directory.is_dead(self.cx.id) {
            self.ending.get_or_insert(Ending::Fenced);
        } else if directory.version > self.cx.directory.version {
            let before = std::mem::replace(&mut self.cx.directory, directory);
            self.with(now, |duty, cx| duty.handle_directory(cx, &before));
        }
    }

    fn send_heartbeat(&mut self, now: Time) {
        let (since, cpu_then) = self.cpu_mark;
        if now - since >= Duration::from_secs(1) {
            self.cpu_share = self.cpu_total.saturating_sub(cpu_then).div_duration_f32(now - since);
            self.cpu_mark = (now, self.cpu_total);
        }
        let (directory, cpu) = (self.cx.directory.version, self.cpu_share);
        self.cx.send(self.cx.master, ToMaster::Heartbeat { sent: now, directory, cpu });
        self.next_heartbeat = now + HEARTBEAT_INTERVAL;
    }

    fn duty_timeout(&self) -> Time {
        Time(self.duty.poll_timeout().0.saturating_add_signed(-self.clock_offset))
    }
}

impl<D: Duty> Core for Member<D> {
    fn handle_message(&mut self, now: Time, from: ProcessId, message: Message) {
        match message {
            _ if self.cx.directory.is_dead(from) => {}
            Message::Member(ToMember::Directory(directory)) => self.adopt(now, directory),
            Message::Member(ToMember::Clock { sent, cluster }) => {
                self.adjust_clock(now, sent, cluster);
            }
            Message::Feed(feed) => self.with(now, |duty, cx| duty.handle_feed(cx, from, feed)),
            message => match message.try_into() {
                Ok(message) => self.with(now, |duty, cx| duty.handle_message(cx, from, message)),
                Err(_) => {
                    tracing::warn!(%from, "ignored a message that was meant for another role")
                }
            },
        }
    }

    /// Does one thing a call, so that the CPU time which follows is that of the duty alone.
    fn handle_timeout(&mut self, now: Time) {
        self.duty_just_ran = now >= self.duty_timeout();
        // A heartbeat that is long overdue goes first, or an overloaded duty would starve it.
        if self.duty_just_ran && now < self.next_heartbeat + HEARTBEAT_INTERVAL {
            return self.with(now, D::handle_timeout);
        }
        self.duty_just_ran = false;
        self.send_heartbeat(now);
        if now >= self.next_report {
            self.next_report = now + REPORT_INTERVAL;
            self.with(now, |duty, cx| {
                let report = duty.poll_report(cx);
                cx.send(cx.master, ToMaster::Report(report));
            });
        }
    }

    fn handle_cpu(&mut self, cpu: CpuUse) {
        self.cpu_total = cpu.total;
        if self.duty_just_ran {
            self.duty.handle_cpu(cpu.timeout);
        }
    }

    fn handle_stop(&mut self, now: Time) {
        if self.stop_deadline.is_none() {
            self.stop_deadline = Some(now + STOP_TIMEOUT);
            self.with(now, D::handle_stop);
        }
    }

    fn poll_timeout(&self) -> Time {
        self.duty_timeout().min(self.next_heartbeat)
    }

    fn poll_messages(&mut self) -> Outbox {
        std::mem::take(&mut self.cx.outbox)
    }

    fn poll_ending(&self) -> Option<Ending> {
        self.ending
    }

    fn directory(&self) -> &Directory {
        &self.cx.directory
    }
}
