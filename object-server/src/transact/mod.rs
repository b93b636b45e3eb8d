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
use worldmesh_cluster::message::{Hitch, Sheet};
use worldmesh_cluster::testimony::Statement;
use worldmesh_game::Hook;
use worldmesh_game::letter::{Mail, Sender};
use worldmesh_protocol::chat::ChatAsk;
use worldmesh_protocol::fields::Payload;
use worldmesh_store::{Cause, Commit};

use crate::env::Env;
use attempt::{Attempt, Ending};
use locks::Lock;
use mail::Tray;

/// Jobs that wait for one record. Further requests, lines and logins are refused.
const MAX_JOBS: usize = 256;

/// One call of a record's hook.
#[derive(Debug, Clone)]
pub enum Job {
    Login(Session),
    Logout(Session),
    Request { session: Session, request: RequestId, is_repeat: bool, command: Payload },
    Mail(Mail),
    Chat(Session, ChatAsk),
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
struct Desk {
    lock: Lock,
    jobs: VecDeque<Job>,
    /// The hook of the job that is under way.
    running: Option<Hook>,
    tray: Tray,
    /// From the login hook's consent until the logout hook has run.
    session: Option<Session>,
    channels: Vec<String>,
}

#[derive(Default)]
pub struct Transactions {
    desks: Table<EntityId, Desk>,
    attempts: Table<AttemptId, Attempt>,
    last_attempt: AttemptId,
    /// What waits for the store, and what is there.
    queued: Vec<(AttemptId, Commit)>,
    committing: Vec<AttemptId>,
    /// The desks that may have something to do, or nothing left.
    stirred: VecDeque<EntityId>,
    unloaded: Set<EntityId>,
    committed: u64,
}

impl Transactions {
    pub fn committed(&self) -> u64 {
        self.committed
    }

    pub fn check_invariants(&self) {
        assert!(self.stirred.is_empty(), "every queue has been moved on by the end of a call");
        assert!(
            self.queued.is_empty() || !self.committing.is_empty(),
            "no commit waits for an idle store"
        );
        for attempt in self.attempts.values() {
            let is_running =
                self.desks.get(&attempt.entity).is_some_and(|desk| desk.running.is_some());
            assert!(
                is_running,
                "the record {} has an attempt, and so runs no other job",
                attempt.entity
            );
            assert!(attempt.parties.is_sorted(), "records are locked in order of id");
        }
    }

    pub fn has_room(&self, id: EntityId) -> bool {
        self.desks.get(&id).is_none_or(|desk| desk.jobs.len() < MAX_JOBS)
    }

    fn session(&self, id: EntityId) -> Option<Session> {
        self.desks.get(&id)?.session
    }

    /// Of a record that has a session.
    pub fn channels(&mut self, id: EntityId) -> &mut Vec<String> {
        &mut self.stir(id).channels
    }

    pub fn entities(&self) -> impl Iterator<Item = EntityId> {
        self.desks.keys().copied()
    }

    pub fn is_idle(&self, among: impl Fn(EntityId) -> bool) -> bool {
        let mut desks = self.desks.iter().filter(|&(&id, _)| among(id)).map(|(_, desk)| desk);
        desks.all(|desk| desk.running.is_none() && desk.jobs.is_empty() && desk.lock.is_free())
    }

    fn stir(&mut self, id: EntityId) -> &mut Desk {
        self.stirred.push_back(id);
        self.desks.entry(id).or_default()
    }

    pub fn submit(&mut self, env: &mut Env<'_>, id: EntityId, job: Job) {
        let may_be_refused = matches!(job, Job::Request { .. } | Job::Chat(..));
        if may_be_refused && !self.has_room(id) {
            return self.report(
                env,
                id,
                job,
                Ending::Hitch(Hitch::Unavailable("the record is too busy".into())),
            );
        }
        self.stir(id).jobs.push_back(job);
    }

    /// Gives a record's desk to a session whose login hook has run elsewhere, or for an earlier connection.
    pub fn seat_at_desk(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        session: Session,
        channels: Vec<String>,
        sheet: Option<Sheet>,
    ) {
        let desk = self.stir(id);
        (desk.session, desk.channels) = (Some(session), channels);
        desk.lock.inherit(sheet);
        self.show_record(env, id);
        self.pass_lock_on(env, id);
    }

    /// An attempt that is under way runs to its end, and the store refuses it if its terms are old.
    pub fn give_up_desks(
        &mut self,
        env: &mut Env<'_>,
        has_gone: impl Fn(EntityId) -> bool,
    ) -> Vec<Statement> {
        let mut statements = Vec::new();
        for id in Vec::from_iter(self.entities().filter(|&id| has_gone(id))) {
            let desk = self.stir(id);
            let had_session = desk.session.take().is_some();
            (desk.tray, desk.jobs) = Default::default();
            let sheet = self.give_up_lock(env, id).filter(|_| had_session);
            statements.extend(sheet.map(|sheet| Statement::Sheet(id, sheet)));
        }
        statements
    }

    /// Moves one stirred desk on. False if there is none.
    pub fn tend_desk(&mut self, env: &mut Env<'_>) -> bool {
        let Some(id) = self.stirred.pop_front() else { return false };
        let Some(desk) = self.desks.get_mut(&id).filter(|desk| desk.running.is_none()) else {
            return true;
        };
        if let Some(job) = desk.jobs.pop_front() {
            desk.running = Some(job.hook());
            match job.needs().is_none_or(|session| desk.session == Some(session)) {
                true => self.begin(env, id, job),
                false => self.finish(
                    env,
                    id,
                    job,
                    Ending::Hitch(Hitch::Unavailable("the player is not logged in".into())),
                ),
            }
        } else if desk.session.is_none() && desk.lock.is_free() && desk.tray.is_empty() {
            self.desks.swap_remove(&id);
        }
        self.fetch_record_mail(env, id);
        true
    }
}
