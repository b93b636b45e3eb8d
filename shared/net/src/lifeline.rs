//! A thread with its own connection to the master, which speaks for a core that is too busy to.
//!
//! It vouches for the process while the core makes progress, however slowly. If a hook is ending the
//! process, it says which, so that the hook is set aside before anyone else runs it.

use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rustix::time::ClockId;
use tokio::io::AsyncReadExt;
use tokio::runtime::Runtime;
use tokio::time::timeout;
use worldmesh_base::id::ProcessId;
use worldmesh_cluster::member::HEARTBEAT_INTERVAL;
use worldmesh_cluster::message::{Message, ToMaster};
use worldmesh_game::{HookMonitor, SetAsideHook};

use crate::driver::read_clock;
use crate::frame::append_frame;
use crate::handshake::{Purpose, Stream};
use crate::{Keys, handshake};

/// A core that uses less CPU than this between two looks, and takes no step, is blocked.
const LEAST_CPU: Duration = Duration::from_millis(1);
/// One that uses this much on a single step is in an endless loop.
const MAX_STEP_CPU: Duration = Duration::from_secs(10);
/// It stays silent for this long after the core has sent a heartbeat that has counted.
const HEARTBEAT_COVER: Duration = HEARTBEAT_INTERVAL.saturating_add(Duration::from_millis(50));
/// But it uses its connection this often, so that the connection is there when it is needed.
const KEEP_ALIVE: Duration = Duration::from_secs(5);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);
/// A process that is ending waits this long for the master to hear why.
const FAREWELL_TIMEOUT: Duration = Duration::from_millis(1500);
const FAREWELL_LOOK: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Lifeline {
    steps: AtomicU64,
    master: Mutex<Option<(ProcessId, SocketAddr)>>,
    last_answer: Mutex<Option<HeartbeatAnswer>>,
    hooks: OnceLock<Arc<HookMonitor>>,
    is_making_progress: AtomicBool,
    is_stuck: AtomicBool,
    is_aborting: AtomicBool,
    has_said_farewell: AtomicBool,
}

/// The master's answer to one of the core's own heartbeats.
#[derive(Clone, Copy)]
struct HeartbeatAnswer {
    sent: Instant,
    arrived: Instant,
    /// The master counts a heartbeat in full only if its sender had lately had an answer.
    has_counted: bool,
}

impl HeartbeatAnswer {
    fn after(earlier: Option<Self>, sent: Instant, arrived: Instant) -> Self {
        let has_counted = earlier
            .is_some_and(|it| it.arrived <= sent && sent <= it.sent + 2 * HEARTBEAT_INTERVAL);
        Self { sent, arrived, has_counted }
    }
}

/// How the running hook is ending the process.
#[derive(Clone, Copy)]
pub enum FatalHook {
    Stuck,
    Abort,
}

impl Lifeline {
    /// While one of these runs, it is for the watchdog to say when the process is lost.
    pub fn watch_hooks(&self, monitor: Arc<HookMonitor>) {
        self.hooks.get_or_init(|| monitor);
    }

    /// As of the last look.
    pub fn is_making_progress(&self) -> bool {
        self.is_making_progress.load(Ordering::Relaxed)
    }

    /// Waits until the master has been told of the running hook. It takes no lock and no memory, so a signal
    /// handler may call it.
    pub fn say_farewell(&self, fatality: FatalHook) {
        match fatality {
            FatalHook::Stuck => self.is_stuck.store(true, Ordering::SeqCst),
            FatalHook::Abort => self.is_aborting.store(true, Ordering::SeqCst),
        }
        for _ in 0..FAREWELL_TIMEOUT.as_millis() / FAREWELL_LOOK.as_millis() {
            if self.has_said_farewell.load(Ordering::SeqCst) {
                return;
            }
            std::thread::sleep(FAREWELL_LOOK);
        }
    }

    pub(super) fn note_step(&self) {
        self.steps.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn note_master(&self, master: (ProcessId, SocketAddr)) {
        *self.master.lock().unwrap_or_else(PoisonError::into_inner) = Some(master);
    }

    pub(super) fn note_answered(&self, sent: Instant) {
        let mut last = self.last_answer.lock().unwrap_or_else(PoisonError::into_inner);
        *last = Some(HeartbeatAnswer::after(*last, sent, Instant::now()));
    }

    /// The thread runs until the process ends.
    pub fn start(self: Arc<Self>, own: ProcessId, keys: Keys) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new().spawn(move || self.run(&runtime, own, &keys)).map(drop)
    }

    fn run(&self, runtime: &Runtime, own: ProcessId, keys: &Keys) {
        let mut progress = Progress::default();
        let mut connection = None;
        loop {
            std::thread::sleep(HEARTBEAT_INTERVAL);
            while let Some(wait) = self.time_to_spare(connection.as_ref()) {
                self.is_making_progress.store(true, Ordering::Relaxed);
                std::thread::sleep(wait);
            }
            let Some(message) = self.look(&mut progress) else { continue };
            let is_farewell = message != ToMaster::Alive;
            let exchange = self.tell_master(own, keys, &mut connection, message.into());
            if let Ok(Ok(())) = runtime.block_on(async { timeout(ANSWER_TIMEOUT, exchange).await })
            {
                self.has_said_farewell.store(is_farewell, Ordering::SeqCst);
            }
        }
    }

    fn master(&self) -> Option<(ProcessId, SocketAddr)> {
        *self.master.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For how much longer the core's own heartbeat is enough.
    fn time_to_spare(&self, connection: Option<&Connection>) -> Option<Duration> {
        let (master, _) = self.master()?;
        connection.filter(|it| it.to == master && it.last_used.elapsed() < KEEP_ALIVE)?;
        let answer = *self.last_answer.lock().unwrap_or_else(PoisonError::into_inner);
        HEARTBEAT_COVER.checked_sub(answer.filter(|it| it.has_counted)?.sent.elapsed())
    }

    /// What there is to tell the master.
    fn look(&self, progress: &mut Progress) -> Option<ToMaster> {
        let hooks = self.hooks.get();
        let steps = self.steps.load(Ordering::Relaxed) + hooks.map_or(0, |monitor| monitor.beats());
        let cpu =
            read_clock(ClockId::ProcessCPUTime).saturating_sub(read_clock(ClockId::ThreadCPUTime));
        let running = hooks.and_then(|monitor| monitor.running()).map(|(_, call)| call);
        let is_making_progress = progress.look(steps, cpu) || running.is_some();
        self.is_making_progress.store(is_making_progress, Ordering::Relaxed);

        let dying = |call, why: &str| Some(ToMaster::Dying(SetAsideHook::fatal(call, why.into())));
        match running {
            Some(call) if self.is_aborting.load(Ordering::SeqCst) => {
                dying(call, "it has aborted its process")
            }
            Some(call) if self.is_stuck.load(Ordering::SeqCst) => {
                dying(call, "it hung, and has ended its process")
            }
            _ => is_making_progress.then_some(ToMaster::Alive),
        }
    }

    /// Nothing more is said until the answer has come, so a process that cannot hear is not vouched for.
    async fn tell_master(
        &self,
        from: ProcessId,
        keys: &Keys,
        connection: &mut Option<Connection>,
        message: Message,
    ) -> io::Result<()> {
        let (to, address) = self.master().ok_or(io::ErrorKind::NotConnected)?;
        let mut stream = match connection.take() {
            Some(connection) if connection.to == to => connection.stream,
            _ => handshake::dial(keys, address, Purpose::Lifeline { from, to }).await?,
        };
        let mut frame = Vec::new();
        append_frame(&message, &mut frame);
        handshake::send(&mut stream, &frame).await?;
        stream.read_u8().await?;
        *connection = Some(Connection { to, stream, last_used: Instant::now() });
        Ok(())
    }
}

struct Connection {
    to: ProcessId,
    stream: Stream,
    last_used: Instant,
}

#[derive(Default)]
struct Progress {
    steps: u64,
    /// The other threads' CPU time at the last look, and at the last that found a new step.
    cpu: Duration,
    cpu_at_step: Duration,
}

impl Progress {
    fn look(&mut self, steps: u64, cpu: Duration) -> bool {
        let is_working = cpu.saturating_sub(std::mem::replace(&mut self.cpu, cpu)) >= LEAST_CPU;
        if std::mem::replace(&mut self.steps, steps) != steps {
            self.cpu_at_step = cpu;
            return true;
        }
        is_working && cpu.saturating_sub(self.cpu_at_step) < MAX_STEP_CPU
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heartbeat_after_a_long_step_or_behind_an_unread_answer_does_not_count() {
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        let mut last = None;
        let counted = [(0, 1), (250, 251), (1000, 1001), (1250, 1510), (1500, 1511), (1750, 1751)]
            .map(|(sent, arrived)| {
                last = Some(HeartbeatAnswer::after(last, at(sent), at(arrived)));
                last.unwrap().has_counted
            });
        assert_eq!(counted, [false, true, false, true, false, true]);
    }

    #[test]
    fn a_long_step_is_progress_and_a_blocked_or_endless_one_is_not() {
        let mut progress = Progress::default();
        let mut look = |steps, millis| progress.look(steps, Duration::from_millis(millis));
        assert!(look(1, 0) && look(1, 250) && look(1, 9000));
        assert!(!look(1, 9000) && !look(1, 10_000));
        assert!(look(2, 10_000));
    }
}
