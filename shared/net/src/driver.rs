//! The loop that runs a core on real links and a real clock, on one thread.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_cluster::edition::Preparation;
use worldmesh_cluster::message::{Message, ToMember};
use worldmesh_cluster::process::{Core, CpuUse, Ending, Exit};
use worldmesh_script::Clocks;

use crate::alarm::Alarm;
use crate::links::{Links, Overflow};
use crate::listener::{AcceptContext, Arrival, Listener, PendingJoin};
use crate::quiet_sockets::QuietSockets;
use crate::{Keys, Lifeline};

/// Messages, or calls, that wait for the core. When they are full, their senders wait.
const MAX_WAITING: usize = 4096;

/// A process's own monotonic clock.
#[derive(Debug, Clone, Copy)]
pub struct Clock(Instant);

impl Clock {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn now(self) -> Time {
        Time(0) + self.0.elapsed()
    }

    pub fn instant_of(self, time: Time) -> Instant {
        self.0 + Duration::from_micros(time.0)
    }
}

/// Each request to end, as it comes.
pub type Exits = mpsc::Receiver<Exit>;

type Call<C> = Box<dyn FnOnce(&mut C, Time) + Send>;

/// Lets other tasks and threads call into a running core. Calls after its end are dropped.
pub struct Caller<C>(mpsc::Sender<Call<C>>);

impl<C> Clone for Caller<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C> Caller<C> {
    pub async fn tell(&self, call: impl FnOnce(&mut C, Time) + Send + 'static) {
        let _ = self.0.send(Box::new(call)).await;
    }

    /// For a thread outside the runtime.
    pub fn tell_blocking(&self, call: impl FnOnce(&mut C, Time) + Send + 'static) {
        let _ = self.0.blocking_send(Box::new(call));
    }

    /// `None` if the core has ended.
    pub async fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut C, Time) -> T + Send + 'static,
    ) -> Option<T> {
        let (answer, answered) = oneshot::channel();
        self.tell(|core, now| drop(answer.send(call(core, now)))).await;
        answered.await.ok()
    }
}

type JoinHandler<C> = Box<dyn FnMut(&mut C, Time, PendingJoin)>;

type WakeHandler<C> = Box<dyn FnMut(&mut C, Time)>;

pub struct Driver<C> {
    clock: Clock,
    links: Links,
    quiet_sockets: QuietSockets,
    inbox: mpsc::Receiver<Arrival>,
    caller: Caller<C>,
    calls: mpsc::Receiver<Call<C>>,
    admit: JoinHandler<C>,
    gather: WakeHandler<C>,
    lifeline: Arc<Lifeline>,
    /// How long the last timeout took.
    last_timeout: Duration,
}

impl<C: Core + 'static> Driver<C> {
    pub fn new(
        own: ProcessId,
        master: (ProcessId, SocketAddr),
        keys: Keys,
        listener: Listener,
        clock: Clock,
    ) -> Self {
        let (arrivals, inbox) = mpsc::channel(MAX_WAITING);
        let (caller, calls) = mpsc::channel(MAX_WAITING);
        let quiet_sockets = QuietSockets::default();
        let reception = AcceptContext {
            own,
            keys: keys.into(),
            register: <_>::default(),
            quiet_sockets: quiet_sockets.clone(),
            inbox: arrivals,
        };
        tokio::spawn(listener.serve(reception.clone()));
        let links = Links::new(reception, master);
        let admit = Box::new(|_: &mut C, _, _| {});
        Self {
            clock,
            links,
            quiet_sockets,
            inbox,
            caller: Caller(caller),
            calls,
            admit,
            gather: Box::new(|_, _| {}),
            lifeline: Arc::default(),
            last_timeout: Duration::ZERO,
        }
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    pub fn caller(&self) -> Caller<C> {
        self.caller.clone()
    }

    /// Keeps that lifeline told of the core's progress, and of who the master is.
    pub fn report_to(&mut self, lifeline: Arc<Lifeline>) {
        self.lifeline = lifeline;
    }

    /// Without this, whoever applies is told that this is not a master.
    pub fn on_applicant(&mut self, admit: impl FnMut(&mut C, Time, PendingJoin) + 'static) {
        self.admit = Box::new(admit);
    }

    /// `gather` hands the core what has come by the role's own sockets, each time that it wakes.
    pub fn on_wake(&mut self, gather: impl FnMut(&mut C, Time) + 'static) {
        self.gather = Box::new(gather);
    }

    /// Runs `core` until it ends. `perform` carries out the effects that are the role's own.
    pub async fn run(
        mut self,
        mut core: C,
        mut exits: Exits,
        mut perform: impl FnMut(&mut C),
    ) -> Ending {
        let mut alarm = Alarm::new().expect("a process that is starting can open one more file");
        let mut directory_version = 0;
        let mut reading_until = None;
        loop {
            self.lifeline.note_step();
            perform(&mut core);
            if let Some(preparation) = core.poll_preparation() {
                self.prepare(preparation);
            }
            let outbox = core.poll_messages();
            let directory = core.directory();
            if let Err(Overflow(peer)) = self.links.send(outbox, directory) {
                tracing::error!(%peer, "too much is waiting for a peer that cannot be reached");
                return Ending::Swamped;
            }
            if std::mem::replace(&mut directory_version, directory.version) != directory.version
                && let Some(master) = directory.peers.iter().find(|it| it.role == Role::NodeMaster)
            {
                self.lifeline.note_master((master.id, master.address));
            }
            if let Some(ending) = core.poll_ending() {
                self.links.close().await;
                return ending;
            }
            let deadline = self.clock.instant_of(core.poll_timeout());
            // A core that is behind always has a timeout due. Its links get up to as long as the last one
            // took, or what they bring would pile up without end.
            let now = Instant::now();
            if deadline <= now && now < *reading_until.get_or_insert(now + self.last_timeout) {
                self.quiet_sockets.let_tasks_read().await;
                if !self.inbox.is_empty() {
                    self.deliver_waiting(&mut core);
                    continue;
                }
            }
            reading_until = None;
            tokio::select! {
                Some(arrival) = self.inbox.recv() => self.deliver(&mut core, arrival),
                Some(call) = self.calls.recv() => call(&mut core, self.clock.now()),
                Some(exit) = exits.recv() => match exit {
                    Exit::Drain => core.handle_drain(self.clock.now()),
                    Exit::Stop => core.handle_stop(self.clock.now()),
                },
                () = alarm.ring_at(deadline) => {}
            }
            self.catch_up(&mut core).await;
        }
    }

    fn prepare(&self, preparation: Preparation) {
        let caller = self.caller();
        tokio::task::spawn_blocking(move || {
            let patch = preparation.patch;
            let next = worldmesh_edition::prepare(preparation);
            caller.tell_blocking(move |core, now| core.handle_prepared(now, patch, next));
        });
    }

    fn deliver_waiting(&mut self, core: &mut C) {
        for _ in 0..self.inbox.len() {
            let Ok(arrival) = self.inbox.try_recv() else { break };
            self.deliver(core, arrival);
        }
        for _ in 0..self.calls.len() {
            let Ok(call) = self.calls.try_recv() else { break };
            call(core, self.clock.now());
        }
    }

    /// Hands over all that is waiting, so that a tick sees it, and then the timeout if it is due.
    async fn catch_up(&mut self, core: &mut C) {
        let is_due = self.clock.now() >= core.poll_timeout();
        if is_due {
            self.quiet_sockets.let_tasks_read().await;
        }
        self.deliver_waiting(core);
        let now = self.clock.now();
        (self.gather)(core, now);
        if is_due && now >= core.poll_timeout() {
            let before = read_clock(ClockId::ThreadCPUTime);
            core.handle_timeout(now);
            let timeout = read_clock(ClockId::ThreadCPUTime).saturating_sub(before);
            self.last_timeout = self.clock.now() - now;
            let total = read_clock(ClockId::ProcessCPUTime);
            core.handle_cpu(CpuUse { timeout, elapsed: self.last_timeout, total });
        }
    }

    fn deliver(&mut self, core: &mut C, arrival: Arrival) {
        match arrival {
            Arrival::Message(from, message) => {
                if let Message::Member(ToMember::Clock { sent, .. }) = message {
                    self.lifeline.note_answered(self.clock.instant_of(sent).into());
                }
                core.handle_message(self.clock.now(), from, message);
            }
            Arrival::Applicant(applicant) => (self.admit)(core, self.clock.now(), applicant),
        }
    }
}

/// What a real process holds its scripts' time by.
pub const SYSTEM_CLOCKS: Clocks = Clocks {
    monotonic: || read_clock(ClockId::Monotonic),
    thread_cpu: || read_clock(ClockId::ThreadCPUTime),
};

pub(super) fn read_clock(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}
