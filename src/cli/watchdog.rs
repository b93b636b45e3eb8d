//! Watches a role's hooks from a thread of its own.
//!
//! A hook that is stuck is named in the log, and unwound as soon as it calls the engine. Nothing can
//! safely stop one that never does. By then the master has given this process's work away, so the
//! process exits, and can be started again.

use std::sync::Arc;
use std::time::Duration;

use worldmesh_shared::game::{Game, Setup, quieten_hook_panics};

/// Time is counted in looks, so that a process which was paused finds nothing stuck when it wakes.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// A script is held to a number of steps. This stops one whose steps are each very slow.
const SCRIPT_TIME: Duration = Duration::from_millis(300);
const STUCK_AFTER: Duration = Duration::from_secs(1);

pub fn start<G: Game>(setup: Arc<Setup<G>>) {
    quieten_hook_panics();
    let hopeless_after =
        STUCK_AFTER + Duration::from_millis(setup.config.network.death_timeout_ms.into());
    std::thread::spawn(move || {
        let (mut last, mut running_for) = (None, Duration::ZERO);
        loop {
            std::thread::sleep(LOOK_INTERVAL);
            let now = setup.pulse.running();
            running_for = if std::mem::replace(&mut last, now) == now {
                running_for + LOOK_INTERVAL
            } else {
                Duration::ZERO
            };
            now.filter(|_| running_for >= SCRIPT_TIME)
                .into_iter()
                .for_each(|(call, ..)| setup.pulse.call_time(call));
            let Some((_, entity, hook)) = now.filter(|_| running_for >= STUCK_AFTER) else {
                continue;
            };
            let hook = hook.name();
            if running_for == STUCK_AFTER {
                tracing::error!(%entity, hook, "a hook has been running for {STUCK_AFTER:?}");
                setup.pulse.interrupt();
            } else if running_for >= hopeless_after {
                eprintln!(
                    "error: the `{hook}` hook of entity {entity} is stuck, and cannot be stopped"
                );
                std::process::exit(1);
            }
        }
    });
}
