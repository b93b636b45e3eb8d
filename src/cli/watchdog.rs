//! Watches a role's hooks from a thread of its own.
//!
//! A hook that is stuck is named in the log, and unwound as soon as it calls the engine. Nothing can
//! safely stop one that never does, or one that aborts. The process then tells the master which hook it
//! was, and ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::process::Signal;
use worldmesh_game::{HookCall, Pulse, Setup, quieten_hook_panics};
use worldmesh_net::{Fatality, Lifeline};

use super::complain;

/// Time is counted in looks, so that a process which was paused finds nothing stuck when it wakes.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
const STUCK_AFTER: Duration = Duration::from_secs(1);

pub fn start(setup: &Setup, lifeline: Arc<Lifeline>) -> std::io::Result<()> {
    let (pulse, hopeless_after) =
        (setup.pulse.clone(), STUCK_AFTER + setup.config.network.death_timeout());
    quieten_hook_panics();
    lifeline.watch_hooks(pulse.clone());
    report_aborts(pulse.clone(), lifeline.clone())?;
    std::thread::spawn(move || {
        let (mut last, mut running_for) = (None, Duration::ZERO);
        loop {
            std::thread::sleep(LOOK_INTERVAL);
            let now = pulse.running();
            let is_same = std::mem::replace(&mut last, now) == now;
            running_for = if is_same { running_for + LOOK_INTERVAL } else { Duration::ZERO };
            let Some((_, HookCall { entity, hook, .. })) = now else { continue };
            let hook = hook.name();
            if running_for == STUCK_AFTER {
                tracing::error!(%entity, hook, "a hook has been running for {STUCK_AFTER:?}");
                pulse.interrupt();
            } else if running_for >= hopeless_after {
                lifeline.say_farewell(Fatality::Stuck);
                complain(format!(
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
fn report_aborts(pulse: Arc<Pulse>, lifeline: Arc<Lifeline>) -> std::io::Result<()> {
    let has_run = AtomicBool::new(false);
    let handler = move || {
        if pulse.running().is_some() && !has_run.load(Ordering::SeqCst) {
            lifeline.say_farewell(Fatality::Abort);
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
