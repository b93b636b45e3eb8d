//! Holds a script to its CPU time. Steps alone cannot, since one call of a builtin may take any time.
//!
//! Only a real process gives it clocks. On the virtual clock steps are the only limit, and a seed replays.
#![cfg_attr(not(feature = "luau"), allow(unused))]

use std::cell::Cell;
use std::sync::OnceLock;
use std::time::Duration;

/// A call that has taken less than this has its CPU time left unread, which takes a system call.
const UNMEASURED: Duration = Duration::from_micros(500);

static CLOCKS: OnceLock<Clocks> = OnceLock::new();

#[derive(Clone, Copy)]
pub struct Clocks {
    pub monotonic: fn() -> Duration,
    pub thread_cpu: fn() -> Duration,
}

/// From now on, every script in this process is held to its time.
pub fn limit_time(clocks: Clocks) {
    CLOCKS.get_or_init(|| clocks);
}

#[derive(Default)]
pub struct Stopwatch {
    started: Cell<Duration>,
    /// The thread's CPU time when it was first read in this call.
    cpu_mark: Cell<Option<Duration>>,
}

impl Stopwatch {
    pub fn start(&self) {
        if let Some(clocks) = CLOCKS.get() {
            self.started.set((clocks.monotonic)());
            self.cpu_mark.set(None);
        }
    }

    /// Time for which the thread was not running does not count.
    pub fn is_past(&self, limit: Duration) -> bool {
        let Some(clocks) = CLOCKS.get() else { return false };
        let elapsed = (clocks.monotonic)().saturating_sub(self.started.get());
        match self.cpu_mark.get() {
            Some(mark) => elapsed > limit && (clocks.thread_cpu)().saturating_sub(mark) > limit,
            None => {
                self.cpu_mark.set((elapsed > UNMEASURED).then(clocks.thread_cpu));
                false
            }
        }
    }
}
