//! Winds up the work for records that this server is about to lose, as it cedes their shards or stops.
//!
//! Players' handoffs wait for that. So it must not take as long as a backlog does.

use std::time::Duration;

use worldmesh_base::id::EntityId;

use super::answers::Ending;
use super::attempt::Stage;
use super::{Task, Transactions};
use crate::env::Env;

/// What has not been given to the store by then is refused, with nothing changed.
const GRACE: Duration = Duration::from_millis(300);

fn is_ceding(env: &Env<'_>, id: EntityId) -> bool {
    env.serves(id) && !env.takes_work(id)
}

/// Logins and logouts are few, and no one would ask for them again.
fn can_be_given_up(task: &Task) -> bool {
    !matches!(task, Task::Login(_) | Task::Logout(_))
}

impl Transactions {
    /// Once a tick.
    pub fn wind_up(&mut self, env: &mut Env<'_>, has_leaving_shards: bool) {
        if !env.is_stopping && !has_leaving_shards {
            self.leaving_since = None;
            return;
        }
        let is_overdue = env.cx.now >= *self.leaving_since.get_or_insert(env.cx.now) + GRACE;
        let is_leaving = |env: &Env<'_>, id| env.is_stopping || is_ceding(env, id);
        let busy =
            self.queues.iter().filter(|&(&id, queue)| !queue.is_idle() && is_leaving(env, id));
        for id in Vec::from_iter(busy.map(|(&id, _)| id)) {
            self.leave_mail_in_store(id);
            if is_overdue {
                self.refuse_backlog(env, id);
            }
        }
        if !is_overdue {
            return;
        }
        for id in Vec::from_iter(self.attempts.keys().copied()) {
            if let Some(attempt) = self.attempts.get(&id)
                && !matches!(attempt.stage, Stage::Prepared(_))
                && can_be_given_up(&attempt.task)
                && is_leaving(env, attempt.entity)
            {
                let ending = ending_for(&attempt.task);
                self.end(env, id, ending);
            }
        }
    }

    fn refuse_backlog(&mut self, env: &mut Env<'_>, id: EntityId) {
        let tasks = &mut self.mark_ready(id).tasks;
        let (refused, kept): (Vec<_>, Vec<_>) = tasks.drain(..).partition(can_be_given_up);
        tasks.extend(kept);
        for task in refused {
            let ending = ending_for(&task);
            self.report(env, id, task, ending);
        }
        if is_ceding(env, id) {
            self.turn_waiters_away(env, id);
        }
    }
}

fn ending_for(task: &Task) -> Ending {
    if task.is_repeat() {
        Ending::Unknown
    } else {
        Ending::unavailable("the record is changing hands")
    }
}
