//! Stands between the engine and a game's code, so that a fault in a hook costs one call.
//!
//! A panic is caught and logged. Each call also beats a [`Pulse`], by which a watchdog on another
//! thread can tell which hook is stuck, and have it unwound when it next calls the engine.

use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use super::Abort;
use crate::id::EntityId;

/// A hook that fails for a thousand bodies in every tick must not drown the log. Failures beyond
/// this many between two reports are only counted.
const LOGGED_PER_REPORT: u32 = 10;

macro_rules! hooks {
    ($($name:ident $text:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Hook { $($name,)* }

        impl Hook {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => $text,)* }
            }
        }
    };
}

hooks! {
    Spawn "spawn",
    Tick "tick",
    Step "step",
    Command "command",
    Message "message",
    Undelivered "undelivered",
    Enter "enter",
    Leave "leave",
    Timer "timer",
    JourneyFailed "journey_failed",
    Despawn "despawn",
    Login "login",
    Logout "logout",
    Chat "chat",
    JoinChannel "join_channel",
    NewPlayer "new_player",
    Migrate "migrate",
}

thread_local! {
    static IS_IN_HOOK: Cell<bool> = const { Cell::new(false) };
    /// Where the last panic in a hook came from.
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// Leaves it to the guard to report panics in hooks, with their entity and within its limit.
pub fn quieten_hook_panics() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match IS_IN_HOOK.get() {
        true => LOCATION.set(panic.location().map(ToString::to_string)),
        false => usual(panic),
    }));
}

/// Which hook is running. One thread writes it, and any may read it.
#[derive(Debug, Default)]
pub struct Pulse {
    /// Odd during a call.
    beats: AtomicU64,
    entity: AtomicU64,
    hook: AtomicU8,
    is_interrupted: AtomicBool,
    /// The number of the last call to have outlasted the time that a script has.
    overdue: AtomicU64,
}

impl Pulse {
    /// The running call's number, entity and hook.
    pub fn running(&self) -> Option<(u64, EntityId, Hook)> {
        let (beats, hook) =
            (self.beats.load(Relaxed), Hook::ALL[usize::from(self.hook.load(Relaxed))]);
        (beats % 2 == 1).then(|| (beats, EntityId(self.entity.load(Relaxed)), hook))
    }

    /// Has the running call unwound when it next calls the engine.
    pub fn interrupt(&self) {
        self.is_interrupted.store(true, Relaxed);
    }

    /// Stops that call, if it is in a script.
    pub fn call_time(&self, call: u64) {
        self.overdue.store(call, Relaxed);
    }

    #[inline]
    pub fn is_overdue(&self) -> bool {
        let beats = self.beats.load(Relaxed);
        beats % 2 == 1 && self.overdue.load(Relaxed) == beats
    }

    #[inline]
    pub(super) fn check(&self) {
        if self.is_interrupted.load(Relaxed) {
            panic::resume_unwind(Box::new("it was stuck, and the watchdog has stopped it"));
        }
    }

    #[inline]
    fn beat(&self, is_in_hook: bool) {
        self.beats.store(self.beats.load(Relaxed) + 1, Relaxed);
        self.is_interrupted.store(false, Relaxed);
        IS_IN_HOOK.set(is_in_hook);
    }
}

/// Why a call was undone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    Aborted(Abort),
    Panicked,
}

/// What a client may be told. A panic's text is for the log alone.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Aborted(why) => why.fmt(f),
            Self::Panicked => f.write_str("the game has failed; the server's log says how"),
        }
    }
}

#[derive(Debug, Default)]
pub struct Guard {
    failures: u64,
    logged: u32,
    first: Option<String>,
}

impl Guard {
    /// An error is a failure like a panic, unless it answers a client.
    #[inline]
    pub fn run<T>(
        &mut self,
        pulse: &Pulse,
        (entity, hook): (EntityId, Hook),
        call: impl FnOnce() -> Result<T, Abort>,
    ) -> Result<T, Failure> {
        pulse.entity.store(entity.0, Relaxed);
        pulse.hook.store(hook as u8, Relaxed);
        pulse.beat(true);
        let outcome = panic::catch_unwind(AssertUnwindSafe(call));
        pulse.beat(false);
        match outcome {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(why)) if why.is_fault() => {
                self.note(entity, hook, format!("failed at {why}"));
                Err(Failure::Panicked)
            }
            Ok(Err(why)) => {
                if !matches!(hook, Hook::Command | Hook::Login | Hook::Chat | Hook::JoinChannel) {
                    self.note(entity, hook, format!("gave up: {why}"));
                }
                Err(Failure::Aborted(why))
            }
            Err(panic) => {
                self.note(entity, hook, describe(&*panic));
                Err(Failure::Panicked)
            }
        }
    }

    /// The failures so far. Call it at each report.
    pub fn poll_failures(&mut self) -> u64 {
        self.logged = 0;
        self.failures
    }

    pub fn failures(&self) -> u64 {
        self.failures
    }

    pub fn first_failure(&self) -> Option<&str> {
        self.first.as_deref()
    }

    #[cold]
    fn note(&mut self, entity: EntityId, hook: Hook, what: String) {
        let hook = hook.name();
        self.failures += 1;
        self.first.get_or_insert_with(|| format!("the `{hook}` hook of entity {entity} {what}"));
        if self.logged < LOGGED_PER_REPORT {
            self.logged += 1;
            tracing::error!(%entity, hook, failures = self.failures, "a hook {what}");
        }
    }
}

fn describe(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    match LOCATION.take() {
        Some(location) => format!("panicked at {location}: {text}"),
        None => format!("panicked: {text}"),
    }
}
