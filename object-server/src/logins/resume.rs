//! A login outlasts its connection. The body lingers for a while, and its client may take it up again
//! at any gateway.

use std::time::Duration;

use worldmesh_base::id::{EntityId, Login, Session};
use worldmesh_base::time::Time;
use worldmesh_cluster::takeover_report::{LostConnection, TakeoverFact};
use worldmesh_protocol::{CloseReason, Note};

use super::Logins;
use crate::clients::close;
use crate::env::Env;
use crate::record::{BodyRole, LoginStage, Record};

impl Logins<'_> {
    /// The entity's connection is lost. One that was still logging in has nothing to come back to.
    pub fn linger(&mut self, env: &mut Env<'_>, id: EntityId, until: Option<Time>) {
        let seconds = Duration::from_secs(env.setup.config.gateway.linger_seconds.into());
        match self.leases.records().get(&id).map(|record| (record.session(), record.player())) {
            Some((_, Some(_))) => {
                _ = self.state.lingering.entry(id).or_insert(until.unwrap_or(env.cx.now + seconds))
            }
            Some((Some(_), None)) => self.end_session(env, id, None),
            _ => {}
        }
    }

    pub fn linger_at_dead_gateways(&mut self, env: &mut Env<'_>) {
        let is_lost = |session: Session| env.cx.directory.is_dead(session.gateway);
        for id in self.leases.ids_where(|record| record.session().is_some_and(is_lost)) {
            self.linger(env, id, None);
        }
    }

    pub fn expire_lingering(&mut self, env: &mut Env<'_>) {
        for (id, _) in
            Vec::from_iter(self.state.lingering.extract_if(.., |_, until| env.cx.now >= *until))
        {
            self.end_session(env, id, Some((CloseReason::Lapsed, "")));
        }
    }

    /// What the next owner of the record's shard must be told of its login.
    pub fn give_up(&mut self, record: &Record) -> Option<TakeoverFact> {
        let id = record.id;
        let lingers_until = self.state.lingering.swap_remove(&record.id);
        if record.body_role == BodyRole::Player(LoginStage::Away) {
            return Some(TakeoverFact::Left(id));
        }
        let absence = LostConnection {
            session: record.player()?,
            login: record.login?,
            until: lingers_until.unwrap_or(Time::NEVER),
            channels: self.transactions.channels(id).clone(),
        };
        match lingers_until {
            Some(_) => Some(TakeoverFact::Lingers(id, absence)),
            // Its gateway and its node may both have died, and not yet be known to have.
            None => Some(TakeoverFact::Lost(id, absence)),
        }
    }

    pub fn resume(&mut self, env: &mut Env<'_>, id: EntityId, session: Session, login: Login) {
        let is_newer = |known: Login| known.first == login.first && known.resumes < login.resumes;
        let record = self
            .leases
            .records_mut()
            .get_mut(&id)
            .filter(|record| record.login.is_some_and(is_newer));
        let Some((older, record)) = record.and_then(|record| Some((record.player()?, record)))
        else {
            return close(env.cx, session, CloseReason::Lapsed, "");
        };
        record.login = Some(login);
        self.state.lingering.swap_remove(&id);
        close(env.cx, older, CloseReason::Replaced, "");
        let channels = self.transactions.channels(id).clone();
        for channel in channels.clone() {
            env.cx.send_note(session, Note::Membership { channel, is_member: true });
        }
        self.transactions.attach_session(env, id, session, channels, None);
        self.admit(env, id, session);
    }
}
