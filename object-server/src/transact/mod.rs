//! Runs the game's record hooks, each call as a transaction.
//!
//! A record's jobs run one at a time, in order. An attempt at a job locks the records that it needs,
//! in order of id so that no two attempts can wait for each other, and runs the hook on copies. A hook
//! that opens a record which is not locked makes it start again with that one too. The store then
//! checks every record's revision and term in one transaction, and only after that does anyone hear.

mod attempt;
mod chat;
mod commit;
mod hook;
mod locks;
mod mail;

use std::collections::VecDeque;

use worldmesh_base::id::{AttemptId, EntityId, RequestId, Session};
use worldmesh_base::table::{Set, Table};
use worldmesh_cluster::message::{LockError, RecordSnapshot};
use worldmesh_cluster::takeover_report::TakeoverFact;
use worldmesh_game::Hook;
use worldmesh_game::envelope::{Mail, Sender};
use worldmesh_protocol::chat::ChatRequest;
use worldmesh_protocol::fields::Payload;
use worldmesh_store::{Cause, Commit};

use crate::env::Env;
use attempt::{Attempt, Ending};
use locks::Lock;
use mail::MailCursor;

/// Jobs that wait for one record. Further requests, lines and logins are refused.
const MAX_JOBS: usize = 256;

/// One call of a record's hook.
#[derive(Debug, Clone)]
pub enum Job {
    Login(Session),
    Logout(Session),
    Request { session: Session, request: RequestId, is_repeat: bool, command: Payload },
    Mail(Mail),
    Chat(Session, ChatRequest),
}

impl Job {
    fn hook(&self) -> Hook {
        match self {
            Self::Login(_) => Hook::Login,
            Self::Logout(_) => Hook::Logout,
            Self::Request { .. } => Hook::Command,
            Self::Mail(Mail { sender: Sender::Refusal(_), .. }) => Hook::Refused,
            Self::Mail(_) => Hook::Message,
            Self::Chat(..) => Hook::Chat,
        }
    }

    fn cause(&self, entity: EntityId) -> Cause {
        let request = match self {
            Self::Login(session) | Self::Logout(session) | Self::Chat(session, _) => {
                session.first_request()
            }
            Self::Request { request, .. } => *request,
            Self::Mail(mail) => mail.key,
        };
        Cause { entity, hook: self.hook().name().into(), request }
    }

    /// The session that must have passed the login hook for this to run.
    fn needs(&self) -> Option<Session> {
        match *self {
            Self::Logout(session) | Self::Request { session, .. } | Self::Chat(session, _) => {
                Some(session)
            }
            Self::Login(_) | Self::Mail(_) => None,
        }
    }
}

/// A record that is in use.
#[derive(Default)]
struct RecordQueue {
    lock: Lock,
    jobs: VecDeque<Job>,
    /// The hook of the job that is under way.
    running: Option<Hook>,
    mail_cursor: MailCursor,
    /// From the login hook's consent until the logout hook has run.
    session: Option<Session>,
    channels: Vec<String>,
}

#[derive(Default)]
pub struct Transactions {
    queues: Table<EntityId, RecordQueue>,
    attempts: Table<AttemptId, Attempt>,
    last_attempt: AttemptId,
    /// What waits for the store, and what is there.
    queued: Vec<(AttemptId, Commit)>,
    committing: Vec<AttemptId>,
    /// The queues that may have something to do, or nothing left.
    ready: VecDeque<EntityId>,
    unloaded: Set<EntityId>,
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
        for attempt in self.attempts.values() {
            let is_running =
                self.queues.get(&attempt.entity).is_some_and(|queue| queue.running.is_some());
            assert!(
                is_running,
                "the record {} has an attempt, and so runs no other job",
                attempt.entity
            );
            assert!(attempt.parties.is_sorted(), "records are locked in order of id");
        }
    }

    pub fn has_room(&self, id: EntityId) -> bool {
        self.queues.get(&id).is_none_or(|queue| queue.jobs.len() < MAX_JOBS)
    }

    fn session(&self, id: EntityId) -> Option<Session> {
        self.queues.get(&id)?.session
    }

    /// Of a record that has a session.
    pub fn channels(&mut self, id: EntityId) -> &mut Vec<String> {
        &mut self.mark_ready(id).channels
    }

    pub fn entities(&self) -> impl Iterator<Item = EntityId> {
        self.queues.keys().copied()
    }

    pub fn is_idle(&self, among: impl Fn(EntityId) -> bool) -> bool {
        let mut queues = self.queues.iter().filter(|&(&id, _)| among(id)).map(|(_, queue)| queue);
        queues.all(|queue| queue.running.is_none() && queue.jobs.is_empty() && queue.lock.is_free())
    }

    fn mark_ready(&mut self, id: EntityId) -> &mut RecordQueue {
        self.ready.push_back(id);
        self.queues.entry(id).or_default()
    }

    pub fn submit(&mut self, env: &mut Env<'_>, id: EntityId, job: Job) {
        let may_be_refused = matches!(job, Job::Request { .. } | Job::Chat(..));
        if may_be_refused && !self.has_room(id) {
            return self.report(
                env,
                id,
                job,
                Ending::LockError(LockError::Unavailable("the record is too busy".into())),
            );
        }
        self.mark_ready(id).jobs.push_back(job);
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
        self.show_record(env, id);
        self.pass_lock_on(env, id);
    }

    /// An attempt that is under way runs to its end, and the store refuses it if its terms are old.
    pub fn drop_queues(
        &mut self,
        env: &mut Env<'_>,
        has_gone: impl Fn(EntityId) -> bool,
    ) -> Vec<TakeoverFact> {
        let mut statements = Vec::new();
        for id in Vec::from_iter(self.entities().filter(|&id| has_gone(id))) {
            let queue = self.mark_ready(id);
            let had_session = queue.session.take().is_some();
            (queue.mail_cursor, queue.jobs) = Default::default();
            let snapshot = self.give_up_lock(env, id).filter(|_| had_session);
            statements.extend(snapshot.map(|snapshot| TakeoverFact::Snapshot(id, snapshot)));
        }
        statements
    }

    /// Advances one queue that is marked ready. Returns false if there is none.
    pub fn run_next_queue(&mut self, env: &mut Env<'_>) -> bool {
        let Some(id) = self.ready.pop_front() else { return false };
        let Some(queue) = self.queues.get_mut(&id).filter(|queue| queue.running.is_none()) else {
            return true;
        };
        if let Some(job) = queue.jobs.pop_front() {
            queue.running = Some(job.hook());
            if job.needs().is_none_or(|session| queue.session == Some(session)) {
                self.begin(env, id, job)
            } else {
                self.finish(
                    env,
                    id,
                    job,
                    Ending::LockError(LockError::Unavailable("the player is not logged in".into())),
                )
            }
        } else if queue.session.is_none() && queue.lock.is_free() && queue.mail_cursor.is_empty() {
            self.queues.swap_remove(&id);
        }
        self.fetch_record_mail(env, id);
        true
    }
}
