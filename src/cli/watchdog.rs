//! Watches a role's hooks from a thread of its own.
//!
//! A hook that is stuck is named in the log, and unwound as soon as it calls the engine. Nothing can
//! safely stop one that never does, or one that aborts. The process then tells the master which hook it
//! was, and ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::process::Signal;
use worldmesh_game::{HookCall, HookMonitor, Setup, quieten_hook_panics};
use worldmesh_net::{FatalHook, Lifeline};

use super::print_error;

/// Time is counted in looks, so that a process which was paused finds nothing stuck when it wakes.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
const STUCK_AFTER: Duration = Duration::from_secs(1);

pub fn start(setup: &Setup, lifeline: Arc<Lifeline>) -> std::io::Result<()> {
    let monitor = setup.monitor.clone();
    let hopeless_after = STUCK_AFTER + setup.config.network.death_timeout();
    quieten_hook_panics();
    lifeline.watch_hooks(monitor.clone());
    report_aborts(monitor.clone(), lifeline.clone())?;
    std::thread::spawn(move || {
        let mut last = None;
        let mut running_for = Duration::ZERO;
        loop {
            std::thread::sleep(LOOK_INTERVAL);
            let now = monitor.running();
            let is_same = std::mem::replace(&mut last, now) == now;
            running_for = if is_same { running_for + LOOK_INTERVAL } else { Duration::ZERO };
            let Some((_, HookCall { entity, hook, .. })) = now else { continue };
            let hook = hook.name();
            if running_for == STUCK_AFTER {
                tracing::error!(%entity, hook, "a hook has been running for {STUCK_AFTER:?}");
                monitor.interrupt();
            } else if running_for >= hopeless_after {
                lifeline.say_farewell(FatalHook::Stuck);
                print_error(format!(
                    "error: the `{hook}` hook of entity {entity} is stuck, and cannot be stopped"
                ));
                std::process::exit(1);
            }
        }
    });
    Ok(())
}

/// An overflow of the stack, a lack of memory and a panic that cannot unwind all end in an abort too.
///
/// Only a signal handler runs between an abort and the end. Without one, such a hook ends every process that
/// takes over its work, for as long as they are restarted; with it, one or two (`tests/processes/hooks.rs`).
#[allow(unsafe_code)]
fn report_aborts(monitor: Arc<HookMonitor>, lifeline: Arc<Lifeline>) -> std::io::Result<()> {
    let has_run = AtomicBool::new(false);
    let handler = move || {
        if monitor.running().is_some() && !has_run.load(Ordering::SeqCst) {
            lifeline.say_farewell(FatalHook::Abort);
        }
        // A SIGABRT that another process has sent must end this one too, and leave its core dump.
        if !has_run.swap(true, Ordering::SeqCst) {
            std::process::abort();
        }
    };
    // SAFETY: the handler only reads and writes atomics, sleeps and aborts. It takes no lock, allocates
    // nothing and cannot panic.
    unsafe { signal_hook_registry::register(Signal::ABORT.as_raw(), handler) }.map(drop)
}
