//! The leader's side of a transaction: takes the locks, and tells whoever asked how it ended.

use std::time::Duration;

use worldmesh_base::id::{AttemptId, EntityId, ProcessId, Term, mix};
use worldmesh_base::time::Time;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Aftermath, Hitch, Locking, Sheet, ToObjectServer};
use worldmesh_game::Failure;
use worldmesh_protocol::{CloseReason, Note, RequestError, Subject};
use worldmesh_store::{Cause, Request, StoreError};

use super::Job;
use super::hook::Draft;
use crate::chat::note;
use crate::persist::RETRY_DELAY;
use crate::saves::{SAVE_UNFIT, without_values};
use crate::server::ObjectServer;

/// A job that has not been given to the store by then fails, with nothing changed.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Attempt {
    pub entity: EntityId,
    pub job: Job,
    /// Of its hook's random numbers. A hook that is run again gets the same ones.
    pub seed: u64,
    /// In order of id. The first of them are locked, as far as `locked` goes.
    pub parties: Vec<EntityId>,
    pub locked: Vec<Loan>,
    /// The owner that has been asked for the next.
    asked: Option<ProcessId>,
    deadline: Time,
    /// It holds no lock, and starts again then.
    deferred_until: Option<Time>,
    /// Present once it is on its way to the store.
    pub draft: Option<Draft>,
}

/// A record that is locked for an attempt.
pub struct Loan {
    pub id: EntityId,
    pub owner: ProcessId,
    pub term: Term,
    pub sheet: Sheet,
}

/// How a job has ended.
#[derive(Debug, Clone)]
pub enum Ending {
    Done,
    Failed(Failure),
    Hitch(Hitch),
    /// The store failed while it was committing.
    Unknown,
}

impl ObjectServer {
    pub(super) fn begin(&mut self, cx: &mut Context, entity: EntityId, job: Job) {
        let cause = matches!(job, Job::Request { is_repeat: true, .. }).then(|| job.cause(entity));
        let (parties, deadline) = (vec![entity], cx.now + LOCK_TIMEOUT);
        let seed = self.next_seed(cx);
        let id = self.enrol(Attempt {
            entity,
            job,
            seed,
            parties,
            locked: Vec::new(),
            asked: None,
            deadline,
            deferred_until: None,
            draft: None,
        });
        match cause {
            // Its hook might refuse now what it has done before, so the store is asked first.
            Some(cause) => self.requests.push(Request::HasCommitted(cause)),
            None => self.lock_next(cx, id),
        }
    }

    /// No two jobs have the same. It is not from the request's id, which a client could choose for its luck.
    fn next_seed(&self, cx: &Context) -> u64 {
        mix([cx.id.0.into(), self.transactions.last_attempt.0])
    }

    fn enrol(&mut self, attempt: Attempt) -> AttemptId {
        self.transactions.last_attempt.0 += 1;
        self.transactions.attempts.insert(self.transactions.last_attempt, attempt);
        self.transactions.last_attempt
    }

    pub(crate) fn note_has_committed(
        &mut self,
        cx: &mut Context,
        cause: Cause,
        outcome: Result<bool, StoreError>,
    ) {
        let is_waiting = |attempt: &Attempt| {
            attempt.asked.is_none()
                && attempt.deferred_until.is_none()
                && attempt.locked.is_empty()
                && attempt.entity == cause.entity
                && attempt.job.cause(cause.entity) == cause
        };
        let Some((&id, _)) =
            self.transactions.attempts.iter().find(|(_, attempt)| is_waiting(attempt))
        else {
            return;
        };
        match outcome {
            Ok(false) => self.lock_next(cx, id),
            Ok(true) => self.end(cx, id, Ending::Done),
            Err(_) => self.end(cx, id, Ending::Unknown),
        }
    }

    fn lock_next(&mut self, cx: &mut Context, id: AttemptId) {
        let attempt = &mut self.transactions.attempts[&id];
        let Some(&entity) = attempt.parties.get(attempt.locked.len()) else {
            return self.run_hook(cx, id);
        };
        let Some(owner) = cx.directory.shards.owner_of(entity) else {
            return self.defer(cx, id);
        };
        attempt.asked = Some(owner);
        let is_last_work = cx.directory.shards.tenure_of(attempt.entity).ceding.is_some();
        let lock = Locking::Lock { attempt: id, entity, is_last_work };
        self.send_to_server(cx, owner, ToObjectServer::Locking(lock));
    }

    /// Lets go of every lock, so that no shard's move waits for an attempt that waits for it.
    fn defer(&mut self, cx: &mut Context, id: AttemptId) {
        let (attempt, deferred_until) =
            (self.unlock_all(cx, id, |_| Aftermath::Unchanged), Some(cx.now));
        self.enrol(Attempt { locked: Vec::new(), asked: None, deferred_until, ..attempt });
    }

    /// An attempt that has ended since it asked has already sent the unlock.
    pub(super) fn note_locked(
        &mut self,
        cx: &mut Context,
        id: AttemptId,
        (owner, entity): (ProcessId, EntityId),
        sheet: Result<(Term, Sheet), Hitch>,
    ) {
        let Some(attempt) = self.transactions.attempts.get_mut(&id) else { return };
        attempt.asked = None;
        match sheet {
            Ok((term, sheet)) => {
                attempt.locked.push(Loan { id: entity, owner, term, sheet });
                self.lock_next(cx, id);
            }
            Err(Hitch::Moving) => self.defer(cx, id),
            Err(hitch) => self.end(cx, id, Ending::Hitch(hitch)),
        }
    }

    /// Runs the hook again, with `more` records locked.
    pub(super) fn widen(&mut self, cx: &mut Context, id: AttemptId, more: Vec<EntityId>) {
        let parties = &mut self.transactions.attempts[&id].parties;
        parties.extend(more);
        if parties.is_sorted() {
            return self.lock_next(cx, id);
        }
        parties.sort_unstable();
        let attempt = self.unlock_all(cx, id, |_| Aftermath::Unchanged);
        let id = self.enrol(Attempt { locked: Vec::new(), asked: None, draft: None, ..attempt });
        self.lock_next(cx, id);
    }

    /// `after` tells what has become of each loan.
    pub(super) fn unlock_all(
        &mut self,
        cx: &mut Context,
        id: AttemptId,
        mut after: impl FnMut(usize) -> Aftermath,
    ) -> Attempt {
        let attempt =
            self.transactions.attempts.swap_remove(&id).expect("the attempt is under way");
        let loans = attempt
            .locked
            .iter()
            .enumerate()
            .map(|(index, loan)| (loan.owner, loan.id, after(index)));
        let pending = attempt
            .asked
            .map(|owner| (owner, attempt.parties[attempt.locked.len()], Aftermath::Unchanged));
        for (owner, entity, after) in loans.chain(pending) {
            // At once, so that a client has its record's new fields before it has the answer.
            match owner == cx.id && entity == attempt.entity && attempt.asked.is_none() {
                true => self.unlock(cx, entity, (owner, id), after),
                false => self.send_to_server(
                    cx,
                    owner,
                    ToObjectServer::Locking(Locking::Unlock { attempt: id, entity, after }),
                ),
            }
        }
        attempt
    }

    /// Ends an attempt that has changed nothing.
    pub(super) fn end(&mut self, cx: &mut Context, id: AttemptId, ending: Ending) {
        let Attempt { entity, job, .. } = self.unlock_all(cx, id, |_| Aftermath::Unchanged);
        self.finish(cx, entity, job, ending);
    }

    /// Once a tick: starts again what was deferred or has lost a lender, and ends what is overdue.
    pub(crate) fn tend_attempts(&mut self, cx: &mut Context) {
        for id in Vec::from_iter(self.transactions.attempts.keys().copied()) {
            let Some(attempt) = self.transactions.attempts.get_mut(&id) else { continue };
            if cx.now >= attempt.deadline {
                self.expire(cx, id);
            } else if attempt.deferred_until.take_if(|until| cx.now >= *until).is_some() {
                self.lock_next(cx, id);
            } else if attempt.asked.is_some_and(|owner| cx.directory.is_dead(owner)) {
                self.defer(cx, id);
            }
        }
    }

    /// One that the store has been given can only be waited for.
    fn expire(&mut self, cx: &mut Context, id: AttemptId) {
        if self.transactions.committing.contains(&id) {
            return;
        }
        self.transactions.queued.retain(|&(queued, _)| queued != id);
        let ending = match &self.transactions.attempts[&id] {
            Attempt { job: Job::Request { is_repeat: true, .. }, .. } => Ending::Unknown,
            Attempt { draft: Some(_), .. } => {
                Ending::Hitch(Hitch::Unavailable("the store is behind".into()))
            }
            _ => Ending::Hitch(Hitch::Unavailable("a record could not be locked in time".into())),
        };
        self.end(cx, id, ending);
    }

    pub(super) fn finish(&mut self, cx: &mut Context, id: EntityId, job: Job, ending: Ending) {
        // No one else would ever ask for a logout again.
        let has_failed = matches!(ending, Ending::Unknown | Ending::Hitch(Hitch::Unavailable(_)));
        if has_failed
            && matches!(job, Job::Logout(session) if self.transactions.session(id) == Some(session))
        {
            let (parties, locked, deadline) =
                (vec![id], Vec::new(), cx.now + RETRY_DELAY + LOCK_TIMEOUT);
            let deferred_until = Some(cx.now + RETRY_DELAY);
            let seed = self.next_seed(cx);
            self.enrol(Attempt {
                entity: id,
                job,
                seed,
                parties,
                locked,
                asked: None,
                deadline,
                deferred_until,
                draft: None,
            });
            return;
        }
        self.transactions.stir(id).is_busy = false;
        self.report(cx, id, job, ending);
    }

    pub(super) fn report(&mut self, cx: &mut Context, id: EntityId, job: Job, ending: Ending) {
        let outcome = match &ending {
            Ending::Done => Ok(()),
            Ending::Failed(failure) => Err(RequestError::Refused(failure.to_string())),
            Ending::Hitch(Hitch::Incompatible(why)) if matches!(job, Job::Login(_)) => {
                Err(RequestError::Refused(without_values(why).into()))
            }
            Ending::Hitch(Hitch::Incompatible(_)) => Err(RequestError::Refused(SAVE_UNFIT.into())),
            Ending::Hitch(hitch) => Err(RequestError::Unavailable(hitch.to_string())),
            Ending::Unknown => Err(RequestError::Unknown),
        };
        let is_served = self.serves(cx, id);
        let desk = self.transactions.stir(id);
        match (job, outcome) {
            (Job::Mail(_) | Job::Login(_), _) if !is_served => {}
            (Job::Request { session, request, .. }, outcome) => {
                note(cx, session, Note::Answer(request, outcome))
            }
            (Job::Chat(session, _), Err(why)) => {
                note(cx, session, Note::Refused(Subject::Chat, why.to_string()))
            }
            (Job::Chat(..), Ok(())) => {}
            (Job::Mail(mail), _) => self.finish_mail(cx, mail, ending),
            (Job::Login(session), Ok(())) => {
                (desk.session, desk.channels) = (Some(session), Vec::new());
                self.show_record(cx, id);
                self.note_record_mail(id);
                self.answer_knock(cx, id, session, Ok(()));
            }
            (Job::Login(session), Err(why)) => {
                let reason = match ending {
                    Ending::Failed(Failure::Aborted(_)) => CloseReason::Denied,
                    Ending::Hitch(Hitch::Incompatible(_)) => CloseReason::Incompatible,
                    _ => CloseReason::Unavailable,
                };
                self.answer_knock(cx, id, session, Err((reason, why.to_string())));
            }
            (Job::Logout(session), outcome) => {
                if let (Some(_), Err(why)) = (desk.session.take_if(|own| *own == session), outcome)
                {
                    tracing::warn!(entity = %id, %why, "the logout hook has not committed");
                }
            }
        }
    }
}
