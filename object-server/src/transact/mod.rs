//! Runs the game's record hooks, each call as a transaction.
//!
//! A record's tasks run one at a time, in order. An attempt at a task locks the records that it needs,
//! in order of id so that no two attempts can wait for each other, and runs the hook on copies. A hook
//! that opens a record which is not locked makes it start again with that one too. The store then
//! checks every record's revision and term in one transaction, and only after that does anyone hear.
//!
//! Once its hook has run, an attempt is prepared, and this server's next attempt can have its records as it has left
//! them. That one follows it: it is committed after it, and starts again if it fails.

mod answers;
mod attempt;
mod chat;
mod commit;
mod hook;
mod leaving;
mod lock;
mod lookups;
mod mail;
mod owner;
mod rates;
mod session_facts;
mod showing;
mod task;

use std::collections::VecDeque;
use std::time::Duration;

use worldmesh_base::id::{AttemptId, EntityId, ProcessId, Session};
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::Time;
use worldmesh_cluster::message::RecordSnapshot;
use worldmesh_cluster::takeover_report::TakeoverFact;
use worldmesh_game::{Abort, Hook, HookFailure, Refused};
use worldmesh_protocol::Refusal;
use worldmesh_store::Commit;

use crate::env::Env;
use answers::Ending;
use attempt::Attempt;
use lock::Lock;
use mail::MailCursor;
use rates::RequestRates;
use session_facts::Voice;
pub use task::Task;

/// Tasks that wait for one record. Further requests, lines and logins are refused.
const MAX_TASKS: usize = 256;
/// A record that is no player's stays in memory for this long after its last use, unless so many do.
const CACHE_TIME: Duration = Duration::from_secs(10);
const MAX_CACHED: usize = 4096;

/// A record that is in use.
#[derive(Default)]
struct RecordQueue {
    lock: Lock,
    tasks: VecDeque<Task>,
    /// Attempts that are to start again. They go before the tasks, in their first order.
    retries: VecDeque<Attempt>,
    /// The hook of the attempt for which the next must wait.
    running: Option<Hook>,
    /// Its attempts that are prepared, and have let the next run. The oldest is the first.
    overlapped: VecDeque<AttemptId>,
    mail_cursor: MailCursor,
    /// From the login hook's consent until the logout hook has run.
    session: Option<Session>,
    voice: Voice,
    channels: Vec<String>,
    /// The gateways with a client that watches it.
    subscribers: Vec<ProcessId>,
}

impl RecordQueue {
    fn is_idle(&self) -> bool {
        self.running.is_none()
            && self.overlapped.is_empty()
            && self.retries.is_empty()
            && self.tasks.is_empty()
            && self.lock.is_free()
    }

    fn is_unused(&self) -> bool {
        self.is_idle()
            && self.session.is_none()
            && self.mail_cursor.is_empty()
            && self.subscribers.is_empty()
    }

    fn may_start_next(&self) -> bool {
        let next = self.retries.front().map(|attempt| &attempt.task).or(self.tasks.front());
        let awaits_voice = self.session.is_some() && self.voice == Voice::Awaited;
        self.running.is_none()
            && !(awaits_voice && matches!(next, Some(Task::Chat(..))))
            && next.is_some_and(|task| self.overlapped.is_empty() || task.may_overlap())
    }
}

#[derive(Default)]
pub struct Transactions {
    queues: Table<EntityId, RecordQueue>,
    attempts: Table<AttemptId, Attempt>,
    last_attempt: AttemptId,
    /// What waits for the store, and what is there.
    queued: Vec<(AttemptId, Commit)>,
    committing: Vec<AttemptId>,
    /// The attempts that were prepared and have not committed, for as long as any can follow them.
    failed: Table<AttemptId, Time>,
    /// The queues that may have something to do, or nothing left.
    ready: VecDeque<EntityId>,
    /// The records that are kept although nothing uses them, each until then.
    cached: Table<EntityId, Time>,
    /// The records, and the facts of players' sessions, that the store has failed to give.
    unloaded: Set<EntityId>,
    lacking_facts: Set<EntityId>,
    /// While it cedes shards or stops.
    leaving_since: Option<Time>,
    rates: RequestRates,
    committed: u64,
}

impl Transactions {
    pub fn committed(&self) -> u64 {
        self.committed
    }

    pub fn check_invariants(&self) {
        assert!(self.ready.is_empty(), "every queue has been moved on by the end of a call");
        assert!(
            self.queued.is_empty() || !self.committing.is_empty(),
            "no commit waits for an idle store"
        );
        for (id, attempt) in &self.attempts {
            let queue = &self.queues[&attempt.entity];
            assert!(
                queue.running.is_some() || queue.overlapped.contains(id),
                "the record {} knows of its attempt",
                attempt.entity
            );
            assert!(attempt.parties.is_sorted(), "records are locked in order of id");
            assert!(
                attempt.follows.iter().all(|earlier| self.attempts.contains_key(earlier)),
                "an attempt has learnt what has become of those that it follows"
            );
        }
    }

    pub fn has_room(&self, id: EntityId) -> bool {
        self.queues.get(&id).is_none_or(|queue| queue.tasks.len() < MAX_TASKS)
    }

    pub fn session(&self, id: EntityId) -> Option<Session> {
        self.queues.get(&id)?.session
    }

    /// That record's fields, while it is in memory.
    pub fn last_committed(&self, id: EntityId) -> Option<&RecordSnapshot> {
        self.queues.get(&id)?.lock.snapshot()
    }

    /// Of a record that has a session.
    pub fn channels(&mut self, id: EntityId) -> &mut Vec<String> {
        &mut self.mark_ready(id).channels
    }

    /// Those that are in use.
    pub fn entities(&self) -> impl Iterator<Item = EntityId> {
        self.queues.keys().copied().filter(|id| !self.cached.contains_key(id))
    }

    pub fn is_idle(&self, among: impl Fn(EntityId) -> bool) -> bool {
        self.queues.iter().filter(|&(&id, _)| among(id)).all(|(_, queue)| queue.is_idle())
    }

    fn mark_ready(&mut self, id: EntityId) -> &mut RecordQueue {
        self.ready.push_back(id);
        self.queues.entry(id).or_default()
    }

    pub fn submit(&mut self, env: &mut Env<'_>, id: EntityId, task: Task) {
        match task {
            Task::Request { .. } | Task::Chat(..) if !self.has_room(id) => {
                self.report(env, id, task, Ending::unavailable("the record is too busy"))
            }
            // No client may ask another player's record, or one of that kind.
            Task::Request { to: Some(to), .. }
                if to != id && env.setup.world.rules.record_kind(to).is_none() =>
            {
                let refusal = HookFailure::Aborted(Abort::from(Refused::NoRecord(to)));
                self.report(env, id, task, Ending::Failed(refusal))
            }
            Task::Request { to: Some(to), is_repeat, .. }
                if let Some(kind) = env.setup.world.rules.record_kind(to)
                    && !self.rates.admit(id, kind, env.cx.now) =>
            {
                let refusal =
                    Abort::with_code(Refusal::TOO_FREQUENT, "slow down: that is too many requests");
                // A refusal would say that the first try has not committed either.
                let ending = if is_repeat {
                    Ending::Unknown
                } else {
                    Ending::Failed(HookFailure::Aborted(refusal))
                };
                self.report(env, id, task, ending)
            }
            task => self.mark_ready(id).tasks.push_back(task),
        }
    }

    /// Gives a record's queue to a session whose login hook has run elsewhere, or for an earlier connection.
    pub fn attach_session(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        session: Session,
        channels: Vec<String>,
        snapshot: Option<RecordSnapshot>,
    ) {
        let queue = self.mark_ready(id);
        queue.session = Some(session);
        queue.channels = channels;
        queue.lock.inherit(snapshot);
        self.greet_session(env, id);
        self.pass_lock_on(env, id);
    }

    /// An attempt that is under way runs to its end, and the store refuses it if its terms are old.
    pub fn drop_queues(
        &mut self,
        env: &mut Env<'_>,
        has_gone: impl Fn(EntityId) -> bool,
    ) -> Vec<TakeoverFact> {
        let mut statements = Vec::new();
        for id in Vec::from_iter(self.queues.keys().copied().filter(|&id| has_gone(id))) {
            let queue = self.mark_ready(id);
            let had_session = queue.session.take().is_some();
            queue.voice = Voice::Awaited;
            (queue.mail_cursor, queue.tasks, queue.retries, queue.subscribers) = Default::default();
            let snapshot = self.give_up_lock(env, id).filter(|_| had_session);
            statements.extend(snapshot.map(|snapshot| TakeoverFact::Snapshot(id, snapshot)));
        }
        statements
    }

    /// Advances one queue that is marked ready. Returns false if there is none.
    pub fn run_next_queue(&mut self, env: &mut Env<'_>) -> bool {
        let Some(id) = self.ready.pop_front() else { return false };
        self.cached.swap_remove(&id);
        let Some(queue) = self.queues.get_mut(&id) else { return true };
        if queue.may_start_next() {
            let attempt = match queue.retries.pop_front() {
                Some(attempt) => attempt,
                None => {
                    let task = queue.tasks.pop_front().expect("there is a next one");
                    self.last_attempt.0 += 1;
                    Attempt::new(env, id, task, self.last_attempt)
                }
            };
            self.begin(env, attempt);
        } else if queue.is_unused() {
            if !id.is_player() && queue.lock.snapshot().is_some() && self.cached.len() < MAX_CACHED
            {
                self.cached.insert(id, env.cx.now + CACHE_TIME);
            } else {
                self.queues.swap_remove(&id);
            }
        }
        self.fetch_record_mail(env, id);
        true
    }

    pub fn forget_unused_records(&mut self, now: Time) {
        self.rates.forget_the_rested(now);
        for (id, _) in self.cached.extract_if(.., |_, until| now >= *until) {
            if self.queues[&id].is_unused() {
                self.queues.swap_remove(&id);
            }
        }
    }
}
