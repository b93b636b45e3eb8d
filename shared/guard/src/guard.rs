//! Stands between the engine and a game's code, so that a fault in a hook costs one call.
//!
//! A panic is caught and logged. A hook that runs out of time twice for one entity is set aside.

use std::any::Any;
use std::cell::Cell;
use std::panic::AssertUnwindSafe;
use std::{fmt, panic};

use worldmesh_base::id::EntityId;
use worldmesh_base::table::Set;
use worldmesh_protocol::Refusal;

use crate::outcome::AbortInternals;
use crate::{Abort, Hook, HookCall, HookMonitor, SetAsideHook, SetAsideHooks};

/// Entities whose hooks have run out of time once. Beyond it, all are forgiven.
const MAX_WARNED: usize = 10_000;
/// A hook that fails for a thousand bodies in every tick must not drown the log. Failures beyond
/// this many between two reports are only counted.
const LOGGED_PER_REPORT: u32 = 10;

thread_local! {
    static IS_IN_HOOK: Cell<bool> = const { Cell::new(false) };
    /// Where the last panic in a hook came from.
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// Leaves it to the guard to report panics in hooks, with their entity and within its limit.
pub fn quieten_hook_panics() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if IS_IN_HOOK.get() {
            LOCATION.set(panic.location().map(ToString::to_string))
        } else {
            usual(panic)
        }
    }));
}

/// Why a call was undone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HookFailure {
    Aborted(Abort),
    /// With how, for operators.
    Panicked(String),
    /// It was not called.
    SetAside(Box<SetAsideHook>),
}

impl HookFailure {
    /// What a client is told.
    pub fn refusal(&self) -> Refusal {
        let code = if let Self::Aborted(why) = self { why.code() } else { Refusal::FAILED };
        Refusal::new(code, self.to_string())
    }
}

/// What a client may be told. A panic's text is for the log alone.
impl fmt::Display for HookFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Aborted(why) => why.fmt(f),
            Self::Panicked(_) | Self::SetAside(_) => {
                f.write_str("the game has failed; the server's log says how")
            }
        }
    }
}

#[derive(Debug, Default)]
pub struct HookGuard {
    failures: u64,
    logged: u32,
    first: Option<String>,
    warned: Set<(EntityId, Hook)>,
    /// Those of the cluster, and those that this process has added since.
    set_aside: SetAsideHooks,
    /// A bit for each hook that is among them.
    set_aside_hooks: u32,
    /// A fault that chaos can plant: stored mail is refused, as if by its hook.
    pub refuses_mail: bool,
}

impl HookGuard {
    /// An error is a failure like a panic, unless it answers a client.
    #[inline]
    pub fn run<T>(
        &mut self,
        monitor: &HookMonitor,
        call: HookCall,
        hook: impl FnOnce() -> Result<T, Abort>,
    ) -> Result<T, HookFailure> {
        if let Some(entry) = self.set_aside(&call) {
            return Err(HookFailure::SetAside(Box::new(entry.clone())));
        } else if call.mail.is_some() && self.refuses_mail {
            return Err(HookFailure::Aborted("a planted refusal".into()));
        }
        monitor.begin(&call);
        IS_IN_HOOK.set(true);
        let outcome = panic::catch_unwind(AssertUnwindSafe(hook));
        IS_IN_HOOK.set(false);
        if monitor.end() {
            self.note_overtime(call, "it has run for over a second".into());
        }
        match outcome {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(why)) => Err(self.note_error(call, why)),
            Err(panic) => Err(self.note_fault(call, describe(&*panic))),
        }
    }

    #[inline]
    pub fn set_aside(&self, call: &HookCall) -> Option<&SetAsideHook> {
        if self.set_aside_hooks & 1 << call.hook as u32 == 0 {
            return None;
        }
        self.set_aside.list.iter().find(|entry| entry.covers(call))
    }

    /// Takes in the list of a new directory.
    pub fn follow(&mut self, cluster: &SetAsideHooks) {
        let own = std::mem::replace(&mut self.set_aside, cluster.clone());
        if own.retries == cluster.retries {
            for entry in own.list.into_iter().filter(|entry| !entry.has_ended_a_process) {
                self.set_aside.add(entry);
            }
        } else {
            self.warned.clear();
        }
        self.index_set_aside();
    }

    /// What this process has set aside, and the cluster's list lacks.
    pub fn unlisted(&self, cluster: &SetAsideHooks) -> SetAsideHooks {
        let list = self.set_aside.list.iter().filter(|entry| !cluster.includes(entry));
        SetAsideHooks { retries: self.set_aside.retries, list: list.cloned().collect() }
    }

    fn index_set_aside(&mut self) {
        let hooks = self.set_aside.list.iter().map(|entry| 1 << entry.call.hook as u32);
        self.set_aside_hooks = hooks.fold(0, |all, hook| all | hook);
    }

    /// Once may be the machine's doing. Mail is set aside in the store, and its reader is not to blame.
    #[cold]
    fn note_overtime(&mut self, call: HookCall, why: String) {
        if self.warned.len() == MAX_WARNED {
            self.warned.clear();
        }
        if call.mail.is_none() && !self.warned.insert((call.spawn_slot, call.hook)) {
            tracing::error!(entity = %call.entity, hook = call.hook.name(), why, "set a hook aside");
            self.set_aside.add(SetAsideHook::slow(call, why));
            self.index_set_aside();
        }
    }

    #[cold]
    fn note_error(&mut self, call: HookCall, why: Abort) -> HookFailure {
        if why.is_overtime() {
            self.note_overtime(call, why.to_string());
        }
        if why.is_fault() {
            return self.note_fault(call, format!("failed at {why}"));
        }
        if !matches!(call.hook, Hook::Command | Hook::Login | Hook::Chat | Hook::JoinChannel) {
            self.note(call, &format!("gave up: {why}"));
        }
        HookFailure::Aborted(why)
    }

    #[cold]
    fn note_fault(&mut self, call: HookCall, what: String) -> HookFailure {
        self.note(call, &what);
        HookFailure::Panicked(format!("its hook {what}"))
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
    fn note(&mut self, HookCall { entity, hook, .. }: HookCall, what: &str) {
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
