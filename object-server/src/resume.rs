//! A login outlasts its connection. The body lingers for a while, and its client may take it up again
//! at any gateway.

use std::time::Duration;

use worldmesh_base::id::{EntityId, Login, Session};
use worldmesh_base::time::Time;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::testimony::Absence;
use worldmesh_protocol::{CloseReason, Note};

use crate::chat::note;
use crate::login::close;
use crate::record::Record;
use crate::server::ObjectServer;

impl ObjectServer {
    /// The entity's connection is lost. One that was still logging in has nothing to come back to.
    pub(crate) fn linger(&mut self, cx: &mut Context, id: EntityId, until: Option<Time>) {
        let seconds = Duration::from_secs(self.setup.config.gateway.linger_seconds.into());
        match self.records.get(&id).map(|record| (record.session(), record.player())) {
            Some((_, Some(_))) => {
                _ = self.lingering.entry(id).or_insert(until.unwrap_or(cx.now + seconds))
            }
            Some((Some(_), None)) => self.end_session(cx, id, None),
            _ => {}
        }
    }

    pub(crate) fn expire_lingering(&mut self, cx: &mut Context) {
        for (id, _) in Vec::from_iter(self.lingering.extract_if(.., |_, until| cx.now >= *until)) {
            self.end_session(cx, id, Some((CloseReason::Lapsed, "")));
        }
    }

    pub(crate) fn end_absence(&mut self, record: &Record) -> Option<Absence> {
        let (until, channels) =
            (self.lingering.swap_remove(&record.id)?, self.transactions.channels(record.id));
        Some(Absence {
            session: record.player()?,
            login: record.login?,
            until,
            channels: channels.clone(),
        })
    }

    pub(crate) fn resume(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        session: Session,
        login: Login,
    ) {
        let is_newer = |known: Login| known.first == login.first && known.resumes < login.resumes;
        let record = self.records.get_mut(&id).filter(|record| record.login.is_some_and(is_newer));
        let Some((older, record)) = record.and_then(|record| Some((record.player()?, record)))
        else {
            return close(cx, session, CloseReason::Lapsed, "");
        };
        record.login = Some(login);
        self.lingering.swap_remove(&id);
        close(cx, older, CloseReason::Replaced, "");
        let channels = self.transactions.channels(id).clone();
        for channel in channels.clone() {
            note(cx, session, Note::Membership { channel, is_member: true });
        }
        self.seat_at_desk(cx, id, session, channels, None);
        self.admit(cx, id, session);
    }
}
