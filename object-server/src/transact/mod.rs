//! Runs the game's record hooks, each call as a transaction.
//!
//! A record's jobs run one at a time, in order. An attempt at a job locks the records that it needs,
//! in order of id so that no two attempts can wait for each other, and runs the hook on copies. A hook
//! that opens a record which is not locked makes it start again with that one too. The store then
//! checks every record's revision and term in one transaction, and only after that does anyone hear.

mod attempt;
mod commit;
mod hook;
mod locks;
mod mail;

use std::collections::VecDeque;

use worldmesh_base::id::{AttemptId, EntityId, RequestId, Session};
use worldmesh_base::table::{Set, Table};
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::{Hitch, Sheet};
use worldmesh_cluster::testimony::Statement;
use worldmesh_game::Hook;
use worldmesh_game::letter::{Mail, Sender};
use worldmesh_protocol::chat::ChatAsk;
use worldmesh_protocol::fields::Payload;
use worldmesh_store::{Cause, Commit};

use crate::server::ObjectServer;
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
    is_busy: bool,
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
    pub committed: u64,
}

impl Transactions {
    pub fn has_room(&self, id: EntityId) -> bool {
        self.desks.get(&id).is_none_or(|desk| desk.jobs.len() < MAX_JOBS)
    }

    pub fn session(&self, id: EntityId) -> Option<Session> {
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
        desks.all(|desk| !desk.is_busy && desk.jobs.is_empty() && desk.lock.is_free())
    }

    fn stir(&mut self, id: EntityId) -> &mut Desk {
        self.stirred.push_back(id);
        self.desks.entry(id).or_default()
    }
}

impl ObjectServer {
    pub(crate) fn submit(&mut self, cx: &mut Context, id: EntityId, job: Job) {
        let may_be_refused = matches!(job, Job::Request { .. } | Job::Chat(..));
        if may_be_refused && !self.transactions.has_room(id) {
            return self.report(
                cx,
                id,
                job,
                Ending::Hitch(Hitch::Unavailable("the record is too busy".into())),
            );
        }
        self.transactions.stir(id).jobs.push_back(job);
    }

    /// Gives a record's desk to a session whose login hook has run elsewhere, or for an earlier connection.
    pub(crate) fn seat_at_desk(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        session: Session,
        channels: Vec<String>,
        sheet: Option<Sheet>,
    ) {
        let desk = self.transactions.stir(id);
        (desk.session, desk.channels) = (Some(session), channels);
        desk.lock.inherit(sheet);
        self.show_record(cx, id);
        self.pass_lock_on(cx, id);
    }

    /// An attempt that is under way runs to its end, and the store refuses it if its terms are old.
    pub(crate) fn give_up_desks(
        &mut self,
        cx: &mut Context,
        has_gone: impl Fn(EntityId) -> bool,
    ) -> Vec<Statement> {
        let mut statements = Vec::new();
        for id in Vec::from_iter(self.transactions.entities().filter(|&id| has_gone(id))) {
            let desk = self.transactions.stir(id);
            let had_session = desk.session.take().is_some();
            (desk.tray, desk.jobs) = Default::default();
            let sheet = self.give_up_lock(cx, id).filter(|_| had_session);
            statements.extend(sheet.map(|sheet| Statement::Sheet(id, sheet)));
        }
        statements
    }

    /// Moves one stirred desk on. False if there is none.
    pub(crate) fn tend_desk(&mut self, cx: &mut Context) -> bool {
        let Some(id) = self.transactions.stirred.pop_front() else { return false };
        let Some(desk) = self.transactions.desks.get_mut(&id).filter(|desk| !desk.is_busy) else {
            return true;
        };
        if let Some(job) = desk.jobs.pop_front() {
            desk.is_busy = true;
            match job.needs().is_none_or(|session| desk.session == Some(session)) {
                true => self.begin(cx, id, job),
                false => self.finish(
                    cx,
                    id,
                    job,
                    Ending::Hitch(Hitch::Unavailable("the player is not logged in".into())),
                ),
            }
        } else if desk.session.is_none() && desk.lock.is_free() && desk.tray.is_empty() {
            self.transactions.desks.swap_remove(&id);
        }
        self.fetch_record_mail(cx, id);
        true
    }
}
