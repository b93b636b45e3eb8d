//! The leader's side of a transaction: takes the locks, gives them back, and starts again.

use std::time::Duration;

use worldmesh_base::id::{AttemptId, EntityId, ProcessId, Term, mix};
use worldmesh_base::time::{RealTime, Tick, Time};
use worldmesh_cluster::message::{
    LockError, LockGrant, LockMessage, RecordOutcome, RecordSnapshot, ToObjectServer,
};
use worldmesh_game::{Found, Lookup, Violation};
use worldmesh_store::{Cause, Committed, Request, StoreError};

use super::answers::Ending;
use super::hook::CommitEffects;
use super::lookups::Fetch;
use super::{Task, Transactions};
use crate::env::Env;
use crate::write_behind::RETRY_DELAY;

/// A task that has not been given to the store by then fails, with nothing changed.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Attempt {
    /// The record in whose queue its task has waited.
    pub entity: EntityId,
    pub task: Task,
    /// The id of the first attempt at its task. Each that starts again has a new one, so that late answers find no one.
    first: AttemptId,
    /// Of its hook's random numbers. A hook that is run again gets the same ones.
    pub seed: u64,
    /// In order of id. The first of them are locked, as far as `locked` goes.
    pub parties: Vec<EntityId>,
    pub locked: Vec<LockedRecord>,
    /// The prepared attempts that must commit before it.
    pub follows: Vec<AttemptId>,
    /// What its hook has read since it last got a lock, and what the store has refused it.
    pub found: Vec<(Lookup, Found)>,
    pub violations: Vec<Violation>,
    /// When its hook last ran. Once there is anything in those two, time stands still for it, so that it asks the same.
    pub moment: (Tick, RealTime),
    pub stage: Stage,
    deadline: Time,
}

pub enum Stage {
    /// It holds no lock, and starts then.
    Deferred(Time),
    /// The store is being asked whether its request has committed before.
    Checking,
    /// That owner has been asked for the next record.
    Locking(ProcessId),
    Running,
    /// Its hook is to run again once those that it follows have committed.
    Waiting,
    Fetching(Fetch),
    /// It is on its way to the store.
    Prepared(CommitEffects),
}

/// A record that is locked for an attempt.
pub struct LockedRecord {
    pub id: EntityId,
    pub owner: ProcessId,
    pub term: Term,
    pub snapshot: RecordSnapshot,
}

impl Attempt {
    pub fn new(env: &Env<'_>, entity: EntityId, task: Task, first: AttemptId) -> Self {
        let subject = task.subject(entity);
        let mut parties = vec![entity];
        if !env
            .setup
            .world
            .rules
            .record_kind(subject)
            .is_some_and(|kind| kind.needs_no_lock(subject))
        {
            parties.push(subject);
        }
        parties.sort_unstable();
        parties.dedup();
        Self {
            entity,
            task,
            first,
            // It is not from the request's id, which a client could choose for its luck.
            seed: mix([env.cx.id.0.into(), first.0]),
            parties,
            locked: Vec::new(),
            follows: Vec::new(),
            found: Vec::new(),
            violations: Vec::new(),
            moment: Default::default(),
            stage: Stage::Running,
            deadline: env.cx.now + LOCK_TIMEOUT,
        }
    }
}

impl Transactions {
    pub(super) fn begin(&mut self, env: &mut Env<'_>, mut attempt: Attempt) {
        let queue = &mut self.queues[&attempt.entity];
        if attempt.task.needs().is_some_and(|session| queue.session != Some(session)) {
            let ending = Ending::unavailable("the player is not logged in");
            return self.report(env, attempt.entity, attempt.task, ending);
        }
        queue.running = Some(attempt.task.hook());
        attempt.follows = queue.overlapped.back().copied().into_iter().collect();
        if attempt.task.is_repeat() {
            // Its hook might refuse now what it has done before, so the store is asked first.
            env.ask_store(Request::FindCommit(attempt.task.cause(attempt.entity)));
            self.add_attempt(attempt, Stage::Checking);
        } else {
            let id = self.add_attempt(attempt, Stage::Running);
            self.lock_next(env, id);
        }
    }

    /// It holds no lock.
    fn add_attempt(&mut self, attempt: Attempt, stage: Stage) -> AttemptId {
        self.last_attempt.0 += 1;
        self.attempts.insert(
            self.last_attempt,
            Attempt { locked: Vec::new(), found: Vec::new(), stage, ..attempt },
        );
        self.last_attempt
    }

    pub fn note_found_commit(
        &mut self,
        env: &mut Env<'_>,
        cause: Cause,
        outcome: Result<Option<Committed>, StoreError>,
    ) {
        let is_waiting = |attempt: &Attempt| {
            matches!(attempt.stage, Stage::Checking)
                && attempt.entity == cause.entity
                && attempt.task.cause(cause.entity) == cause
        };
        let Some((&id, _)) = self.attempts.iter().find(|(_, attempt)| is_waiting(attempt)) else {
            return;
        };
        match outcome {
            Ok(None) => self.lock_next(env, id),
            Ok(Some(Committed { reply })) => self.end(env, id, Ending::Done(reply)),
            Err(_) => self.end(env, id, Ending::Unknown),
        }
    }

    fn lock_next(&mut self, env: &mut Env<'_>, id: AttemptId) {
        let attempt = &mut self.attempts[&id];
        let Some(&entity) = attempt.parties.get(attempt.locked.len()) else {
            return self.run_hook(env, id);
        };
        let Some(owner) = env.cx.directory.shards.owner_of(entity) else {
            return self.defer(env, id);
        };
        attempt.stage = Stage::Locking(owner);
        let is_last_work = env.cx.directory.shards.ownership_of(attempt.entity).ceding.is_some();
        let lock = LockMessage::Lock { attempt: id, entity, is_last_work };
        env.send_to_server(owner, ToObjectServer::Locking(lock));
    }

    /// Lets go of every lock, so that no shard's move waits for an attempt that waits for it.
    fn defer(&mut self, env: &mut Env<'_>, id: AttemptId) {
        let attempt = self.unlock_all(env, id, RecordOutcome::Unchanged);
        self.add_attempt(attempt, Stage::Deferred(env.cx.now));
    }

    /// An attempt that has ended since it asked has already sent the unlock.
    pub(super) fn note_locked(
        &mut self,
        env: &mut Env<'_>,
        id: AttemptId,
        (owner, entity): (ProcessId, EntityId),
        grant: Result<LockGrant, LockError>,
    ) {
        if !self.attempts.contains_key(&id) {
            return;
        }
        let LockGrant { term, snapshot, follows } = match grant {
            Ok(grant) => grant,
            Err(LockError::Moving) => return self.defer(env, id),
            Err(lock_error) => return self.end(env, id, Ending::LockError(lock_error)),
        };
        if follows.is_some_and(|earlier| self.failed.contains_key(&earlier)) {
            return self.retry(env, id);
        }
        let follows = follows.filter(|earlier| self.attempts.contains_key(earlier));
        let attempt = &mut self.attempts[&id];
        attempt.stage = Stage::Running;
        attempt.follows.extend(follows);
        attempt.locked.push(LockedRecord { id: entity, owner, term, snapshot });
        self.lock_next(env, id);
    }

    /// Runs the hook again, with `more` records locked. What it has read of their rows may have changed by then.
    pub(super) fn widen(&mut self, env: &mut Env<'_>, id: AttemptId, more: Vec<EntityId>) {
        let Attempt { parties, found, .. } = &mut self.attempts[&id];
        parties.extend(more);
        found.clear();
        if parties.is_sorted() {
            return self.lock_next(env, id);
        }
        parties.sort_unstable();
        let attempt = self.unlock_all(env, id, RecordOutcome::Unchanged);
        let id = self.add_attempt(attempt, Stage::Running);
        self.lock_next(env, id);
    }

    pub(super) fn unlock_all(
        &mut self,
        env: &mut Env<'_>,
        id: AttemptId,
        after: RecordOutcome,
    ) -> Attempt {
        let attempt = self.attempts.swap_remove(&id).expect("the attempt is under way");
        if matches!(attempt.stage, Stage::Prepared(_)) && after != RecordOutcome::AsPrepared {
            self.failed.insert(id, env.cx.now + 2 * LOCK_TIMEOUT);
        }
        for &LockedRecord { id: entity, owner, .. } in &attempt.locked {
            self.tell_owner(env, owner, LockMessage::Unlock { attempt: id, entity, after });
        }
        // This must not overtake the request for the lock.
        if let Stage::Locking(owner) = attempt.stage {
            let entity = attempt.parties[attempt.locked.len()];
            let unlock =
                LockMessage::Unlock { attempt: id, entity, after: RecordOutcome::Unchanged };
            env.send_to_server(owner, ToObjectServer::Locking(unlock));
        }
        attempt
    }

    /// This server hears at once, so that a client has its record's new fields before it has the answer.
    pub(super) fn tell_owner(&mut self, env: &mut Env<'_>, owner: ProcessId, message: LockMessage) {
        if owner == env.cx.id {
            self.handle_locking(env, owner, message);
        } else {
            env.cx.send(owner, ToObjectServer::Locking(message));
        }
    }

    /// Takes an attempt out of its queue's way.
    fn leave_queue(&mut self, id: AttemptId, entity: EntityId) {
        let queue = self.mark_ready(entity);
        match queue.overlapped.iter().position(|&other| other == id) {
            Some(place) => _ = queue.overlapped.remove(place),
            None => queue.running = None,
        }
    }

    /// Ends an attempt that has changed nothing.
    pub(super) fn end(&mut self, env: &mut Env<'_>, id: AttemptId, ending: Ending) {
        self.finish(env, id, RecordOutcome::Unchanged, ending);
    }

    pub(super) fn finish(
        &mut self,
        env: &mut Env<'_>,
        id: AttemptId,
        after: RecordOutcome,
        ending: Ending,
    ) {
        let Attempt { entity, task, .. } = self.unlock_all(env, id, after);
        // No one else would ever ask for a logout again.
        let has_failed =
            matches!(ending, Ending::Unknown | Ending::LockError(LockError::Unavailable(_)));
        if has_failed
            && matches!(task, Task::Logout(session) if self.session(entity) == Some(session))
        {
            let mut again = Attempt::new(env, entity, task, id);
            again.deadline = again.deadline + RETRY_DELAY;
            self.add_attempt(again, Stage::Deferred(env.cx.now + RETRY_DELAY));
            return;
        }
        self.leave_queue(id, entity);
        self.report(env, entity, task, ending);
    }

    /// Puts an attempt that has changed nothing back at the head of its queue.
    pub(super) fn retry(&mut self, env: &mut Env<'_>, id: AttemptId) {
        let why = "the transactions before it have failed";
        self.retry_or_fail(env, id, RecordOutcome::Unchanged, why);
    }

    /// The store has refused it, since a shard has a new term or a record was out of date. A client can ask again after a
    /// request, but not after a login.
    pub(super) fn note_conflict(&mut self, env: &mut Env<'_>, id: AttemptId) {
        let why = "a record has changed hands";
        if let Task::Login(_) = self.attempts[&id].task {
            self.retry_or_fail(env, id, RecordOutcome::Unknown, why);
        } else {
            self.finish(env, id, RecordOutcome::Unknown, Ending::unavailable(why));
        }
    }

    fn retry_or_fail(&mut self, env: &mut Env<'_>, id: AttemptId, after: RecordOutcome, why: &str) {
        let Attempt { entity, ref task, deadline, .. } = self.attempts[&id];
        let is_dropped_mail =
            task.mail().is_some() && self.queues[&entity].mail_cursor.has_given_up();
        if env.cx.now >= deadline || !env.serves(entity) || is_dropped_mail {
            return self.finish(env, id, after, Ending::unavailable(why));
        }
        let attempt = self.unlock_all(env, id, after);
        self.leave_queue(id, entity);
        let retries = &mut self.queues[&entity].retries;
        retries.insert(retries.partition_point(|other| other.first < attempt.first), attempt);
    }

    /// Once a tick: starts again what was deferred or has lost a lender, and ends what is overdue.
    pub fn check_attempts(&mut self, env: &mut Env<'_>) {
        let mut has_expired = false;
        for id in Vec::from_iter(self.attempts.keys().copied()) {
            let Some(attempt) = self.attempts.get(&id) else { continue };
            match attempt.stage {
                // One that the store has been given can only be waited for.
                _ if env.cx.now >= attempt.deadline && !self.committing.contains(&id) => {
                    self.expire(env, id);
                    has_expired = true;
                }
                Stage::Deferred(until) if env.cx.now >= until => self.lock_next(env, id),
                Stage::Locking(owner) if env.cx.directory.is_dead(owner) => self.defer(env, id),
                _ => {}
            }
        }
        if has_expired {
            self.settle_followers(env);
        }
        self.failed.retain(|_, until| env.cx.now < *until);
    }

    fn expire(&mut self, env: &mut Env<'_>, id: AttemptId) {
        let Attempt { task, stage, .. } = &self.attempts[&id];
        let ending = match stage {
            _ if task.is_repeat() => Ending::Unknown,
            Stage::Waiting | Stage::Fetching(_) | Stage::Prepared(_) => {
                Ending::unavailable("the store is behind")
            }
            _ => Ending::unavailable("a record could not be locked in time"),
        };
        self.end(env, id, ending);
    }
}
