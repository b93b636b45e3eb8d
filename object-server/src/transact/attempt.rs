//! The leader's side of a transaction: takes the locks, and tells whoever asked how it ended.

use std::time::Duration;

use worldmesh_base::id::{AttemptId, EntityId, ProcessId, Term, mix};
use worldmesh_base::time::Time;
use worldmesh_cluster::message::{
    LockError, LockMessage, RecordOutcome, RecordSnapshot, ToObjectServer,
};
use worldmesh_game::HookFailure;
use worldmesh_protocol::fields::Payload;
use worldmesh_protocol::{Answer, CloseReason, Note, Refusal, Subject};
use worldmesh_store::{Cause, Committed, Request, StoreError};

use super::hook::CommitEffects;
use super::{Job, Transactions};
use crate::clients::note;
use crate::env::{Effect, Env};
use crate::saves::{SAVE_UNFIT, without_values};
use crate::write_behind::RETRY_DELAY;

/// A job that has not been given to the store by then fails, with nothing changed.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Attempt {
    pub entity: EntityId,
    pub job: Job,
    /// Of its hook's random numbers. A hook that is run again gets the same ones.
    pub seed: u64,
    /// In order of id. The first of them are locked, as far as `locked` goes.
    pub parties: Vec<EntityId>,
    pub locked: Vec<LockedRecord>,
    /// The owner that has been asked for the next.
    asked: Option<ProcessId>,
    deadline: Time,
    /// It holds no lock, and starts again then.
    deferred_until: Option<Time>,
    /// Present once it is on its way to the store.
    pub effects: Option<CommitEffects>,
}

/// A record that is locked for an attempt.
pub struct LockedRecord {
    pub id: EntityId,
    pub owner: ProcessId,
    pub term: Term,
    pub snapshot: RecordSnapshot,
}

/// How a job has ended.
#[derive(Debug, Clone)]
pub enum Ending {
    /// With the reply to a request.
    Done(Option<Payload>),
    Failed(HookFailure),
    LockError(LockError),
    /// The store failed while it was committing.
    Unknown,
}

impl Transactions {
    pub(super) fn begin(&mut self, env: &mut Env<'_>, entity: EntityId, job: Job) {
        let cause = matches!(job, Job::Request { is_repeat: true, .. }).then(|| job.cause(entity));
        let parties = vec![entity];
        let deadline = env.cx.now + LOCK_TIMEOUT;
        let seed = self.next_seed(env);
        let id = self.add_attempt(Attempt {
            entity,
            job,
            seed,
            parties,
            locked: Vec::new(),
            asked: None,
            deadline,
            deferred_until: None,
            effects: None,
        });
        match cause {
            // Its hook might refuse now what it has done before, so the store is asked first.
            Some(cause) => env.ask_store(Request::FindCommit(cause)),
            None => self.lock_next(env, id),
        }
    }

    /// No two jobs have the same. It is not from the request's id, which a client could choose for its luck.
    fn next_seed(&self, env: &mut Env<'_>) -> u64 {
        mix([env.cx.id.0.into(), self.last_attempt.0])
    }

    fn add_attempt(&mut self, attempt: Attempt) -> AttemptId {
        self.last_attempt.0 += 1;
        self.attempts.insert(self.last_attempt, attempt);
        self.last_attempt
    }

    pub fn note_found_commit(
        &mut self,
        env: &mut Env<'_>,
        cause: Cause,
        outcome: Result<Option<Committed>, StoreError>,
    ) {
        let is_waiting = |attempt: &Attempt| {
            attempt.asked.is_none()
                && attempt.deferred_until.is_none()
                && attempt.locked.is_empty()
                && attempt.entity == cause.entity
                && attempt.job.cause(cause.entity) == cause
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
        attempt.asked = Some(owner);
        let is_last_work = env.cx.directory.shards.ownership_of(attempt.entity).ceding.is_some();
        let lock = LockMessage::Lock { attempt: id, entity, is_last_work };
        env.send_to_server(owner, ToObjectServer::Locking(lock));
    }

    /// Lets go of every lock, so that no shard's move waits for an attempt that waits for it.
    fn defer(&mut self, env: &mut Env<'_>, id: AttemptId) {
        let attempt = self.unlock_all(env, id, |_| RecordOutcome::Unchanged);
        let deferred_until = Some(env.cx.now);
        self.add_attempt(Attempt { locked: Vec::new(), asked: None, deferred_until, ..attempt });
    }

    /// An attempt that has ended since it asked has already sent the unlock.
    pub(super) fn note_locked(
        &mut self,
        env: &mut Env<'_>,
        id: AttemptId,
        (owner, entity): (ProcessId, EntityId),
        snapshot: Result<(Term, RecordSnapshot), LockError>,
    ) {
        let Some(attempt) = self.attempts.get_mut(&id) else { return };
        attempt.asked = None;
        match snapshot {
            Ok((term, snapshot)) => {
                attempt.locked.push(LockedRecord { id: entity, owner, term, snapshot });
                self.lock_next(env, id);
            }
            Err(LockError::Moving) => self.defer(env, id),
            Err(lock_error) => self.end(env, id, Ending::LockError(lock_error)),
        }
    }

    /// Runs the hook again, with `more` records locked.
    pub(super) fn widen(&mut self, env: &mut Env<'_>, id: AttemptId, more: Vec<EntityId>) {
        let parties = &mut self.attempts[&id].parties;
        parties.extend(more);
        if parties.is_sorted() {
            return self.lock_next(env, id);
        }
        parties.sort_unstable();
        let attempt = self.unlock_all(env, id, |_| RecordOutcome::Unchanged);
        let id =
            self.add_attempt(Attempt { locked: Vec::new(), asked: None, effects: None, ..attempt });
        self.lock_next(env, id);
    }

    /// `after` tells what has become of each locked record.
    pub(super) fn unlock_all(
        &mut self,
        env: &mut Env<'_>,
        id: AttemptId,
        mut after: impl FnMut(usize) -> RecordOutcome,
    ) -> Attempt {
        let attempt = self.attempts.swap_remove(&id).expect("the attempt is under way");
        let locked_records =
            attempt.locked.iter().enumerate().map(|(index, locked_record)| {
                (locked_record.owner, locked_record.id, after(index))
            });
        let pending = attempt
            .asked
            .map(|owner| (owner, attempt.parties[attempt.locked.len()], RecordOutcome::Unchanged));
        for (owner, entity, after) in locked_records.chain(pending) {
            // At once, so that a client has its record's new fields before it has the answer.
            if owner == env.cx.id && entity == attempt.entity && attempt.asked.is_none() {
                self.unlock(env, entity, (owner, id), after)
            } else {
                env.send_to_server(
                    owner,
                    ToObjectServer::Locking(LockMessage::Unlock { attempt: id, entity, after }),
                )
            }
        }
        attempt
    }

    /// Ends an attempt that has changed nothing.
    pub(super) fn end(&mut self, env: &mut Env<'_>, id: AttemptId, ending: Ending) {
        let Attempt { entity, job, .. } = self.unlock_all(env, id, |_| RecordOutcome::Unchanged);
        self.finish(env, entity, job, ending);
    }

    /// Once a tick: starts again what was deferred or has lost a lender, and ends what is overdue.
    pub fn check_attempts(&mut self, env: &mut Env<'_>) {
        for id in Vec::from_iter(self.attempts.keys().copied()) {
            let Some(attempt) = self.attempts.get_mut(&id) else { continue };
            if env.cx.now >= attempt.deadline {
                self.expire(env, id);
            } else if attempt.deferred_until.take_if(|until| env.cx.now >= *until).is_some() {
                self.lock_next(env, id);
            } else if attempt.asked.is_some_and(|owner| env.cx.directory.is_dead(owner)) {
                self.defer(env, id);
            }
        }
    }

    /// One that the store has been given can only be waited for.
    fn expire(&mut self, env: &mut Env<'_>, id: AttemptId) {
        if self.committing.contains(&id) {
            return;
        }
        self.queued.retain(|&(queued, _)| queued != id);
        let ending = match &self.attempts[&id] {
            Attempt { job: Job::Request { is_repeat: true, .. }, .. } => Ending::Unknown,
            Attempt { effects: Some(_), .. } => {
                Ending::LockError(LockError::Unavailable("the store is behind".into()))
            }
            _ => Ending::LockError(LockError::Unavailable(
                "a record could not be locked in time".into(),
            )),
        };
        self.end(env, id, ending);
    }

    pub(super) fn finish(&mut self, env: &mut Env<'_>, id: EntityId, job: Job, ending: Ending) {
        // No one else would ever ask for a logout again.
        let has_failed =
            matches!(ending, Ending::Unknown | Ending::LockError(LockError::Unavailable(_)));
        if has_failed && matches!(job, Job::Logout(session) if self.session(id) == Some(session)) {
            let parties = vec![id];
            let locked = Vec::new();
            let deadline = env.cx.now + RETRY_DELAY + LOCK_TIMEOUT;
            let deferred_until = Some(env.cx.now + RETRY_DELAY);
            let seed = self.next_seed(env);
            self.add_attempt(Attempt {
                entity: id,
                job,
                seed,
                parties,
                locked,
                asked: None,
                deadline,
                deferred_until,
                effects: None,
            });
            return;
        }
        self.mark_ready(id).running = None;
        self.report(env, id, job, ending);
    }

    pub(super) fn report(&mut self, env: &mut Env<'_>, id: EntityId, job: Job, ending: Ending) {
        let unfit = |why| Answer::Refused(Refusal::new(Refusal::FAILED, why));
        let answer = match &ending {
            Ending::Done(reply) => Answer::Committed(reply.clone()),
            Ending::Failed(failure) => Answer::Refused(failure.refusal()),
            Ending::LockError(LockError::Incompatible(why)) if matches!(job, Job::Login(_)) => {
                unfit(without_values(why))
            }
            Ending::LockError(LockError::Incompatible(_)) => unfit(SAVE_UNFIT),
            Ending::LockError(lock_error) => Answer::Unavailable(lock_error.to_string()),
            Ending::Unknown => Answer::Unknown,
        };
        let outcome = match answer.clone().into_result() {
            Ok(_) => Ok(()),
            Err((error, code)) => Err(Refusal { code, why: error.to_string() }),
        };
        let is_served = env.serves(id);
        let queue = self.mark_ready(id);
        match (job, outcome) {
            (Job::Mail(_) | Job::Login(_), _) if !is_served => {}
            (Job::Request { session, request, .. }, _) => {
                note(env.cx, session, Note::Answer(request, answer))
            }
            (Job::Chat(session, _), Err(refusal)) => {
                note(env.cx, session, Note::Refused(Subject::Chat, refusal))
            }
            (Job::Chat(..), Ok(())) => {}
            (Job::Mail(mail), _) => self.finish_mail(env, mail, ending),
            (Job::Login(session), Ok(())) => {
                queue.session = Some(session);
                queue.channels = Vec::new();
                self.show_record(env, id);
                self.note_record_mail(id);
                env.emit(Effect::LoginAnswered(id, session, Ok(())));
            }
            (Job::Login(session), Err(Refusal { why, .. })) => {
                let reason = match ending {
                    Ending::Failed(HookFailure::Aborted(_)) => CloseReason::Denied,
                    Ending::LockError(LockError::Incompatible(_)) => CloseReason::Incompatible,
                    _ => CloseReason::Unavailable,
                };
                env.emit(Effect::LoginAnswered(id, session, Err((reason, why))));
            }
            (Job::Logout(session), outcome) => {
                if let (Some(_), Err(Refusal { why, .. })) =
                    (queue.session.take_if(|own| *own == session), outcome)
                {
                    tracing::warn!(entity = %id, %why, "the logout hook has not committed");
                }
            }
        }
    }
}
