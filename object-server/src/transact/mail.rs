//! Mail for records. The store is its queue: a message is read from there, and removed by the
//! transaction that it causes. So it is read in order and takes effect once, whatever dies.

use std::time::Duration;

use worldmesh_base::id::{EntityId, RequestIdInternals};
use worldmesh_base::time::Time;
use worldmesh_cluster::member::Context;
use worldmesh_cluster::message::Hitch;
use worldmesh_game::letter::{Mail, MailState, Reader, Rejection};
use worldmesh_store::{Request, StoreError};

use super::Job;
use super::attempt::Ending;
use crate::letters::MAIL_WINDOW;
use crate::persist::RETRY_DELAY;
use crate::server::ObjectServer;

/// Finds the mail of a commit that took effect only after its writer had given up on it.
const SEARCH_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Tray {
    /// Whether the store may have more.
    has_mail: bool,
    is_fetching: bool,
    /// Messages among the desk's jobs. No more are fetched before these are gone from the store.
    unread: usize,
}

impl Tray {
    pub fn is_empty(&self) -> bool {
        !self.has_mail && !self.is_fetching
    }
}

impl ObjectServer {
    pub(crate) fn note_mail_found(&mut self, cx: &Context, addressees: Vec<(EntityId, Reader)>) {
        for (id, reader) in addressees {
            match reader {
                // Its takeover may have read the store before this was there.
                _ if !self.serves(cx, id) => self.next_mail_search = cx.now + RETRY_DELAY,
                Reader::Record => self.note_record_mail(id),
                Reader::Body => self.note_body_mail(cx, id),
            }
        }
    }

    pub(crate) fn note_record_mail(&mut self, id: EntityId) {
        self.transactions.stir(id).tray.has_mail = true;
    }

    pub(super) fn fetch_record_mail(&mut self, cx: &Context, id: EntityId) {
        if !self.takes_work(cx, id) {
            return;
        }
        let Some(tray) = self.transactions.desks.get_mut(&id).map(|desk| &mut desk.tray) else {
            return;
        };
        if tray.has_mail && !tray.is_fetching && tray.unread == 0 && !self.stopping {
            (tray.has_mail, tray.is_fetching) = (false, true);
            self.requests.push(Request::LoadMail(id, Reader::Record, MAIL_WINDOW));
        }
    }

    pub(crate) fn queue_record_mail(
        &mut self,
        cx: &Context,
        id: EntityId,
        loaded: Result<Vec<Mail>, StoreError>,
    ) {
        let desk = self.transactions.stir(id);
        if !std::mem::take(&mut desk.tray.is_fetching) {
            return;
        }
        let Ok(mail) = loaded else { return self.retry_mail_later(cx, id, Reader::Record) };
        desk.tray.has_mail |= mail.len() == MAIL_WINDOW as usize;
        desk.tray.unread = mail.len();
        desk.jobs.extend(mail.into_iter().map(Job::Mail));
    }

    pub(super) fn finish_mail(&mut self, cx: &Context, mail: Mail, ending: Ending) {
        let desk = self.transactions.stir(mail.to);
        desk.tray.unread = desk.tray.unread.saturating_sub(1);
        match ending {
            Ending::Done => {}
            Ending::Failed(failure) => self.set_aside(&mail, Rejection::from(&failure)),
            Ending::Hitch(Hitch::Incompatible(why)) => {
                self.set_aside(&mail, Rejection::new(MailState::SetAside, &why));
            }
            // The rest must not overtake it.
            Ending::Hitch(_) | Ending::Unknown => {
                desk.jobs.retain(|job| !matches!(job, Job::Mail(_)));
                desk.tray = Tray::default();
                self.retry_mail_later(cx, mail.to, Reader::Record);
            }
        }
    }

    fn set_aside(&mut self, mail: &Mail, rejection: Rejection) {
        let key = mail.key.to_hex();
        tracing::error!(entity = %mail.to, from = %mail.from, key, why = rejection.why, "set a message aside");
        self.requests.push(Request::SetAside(mail.key, rejection));
    }

    pub(crate) fn retry_mail_later(&mut self, cx: &Context, id: EntityId, reader: Reader) {
        self.mail_retries.push_back((cx.now + RETRY_DELAY, id, reader));
    }

    pub(crate) fn retry_mail(&mut self, cx: &Context) {
        while let Some((_, id, reader)) =
            self.mail_retries.pop_front_if(|&mut (at, ..)| cx.now >= at)
        {
            self.note_mail_found(cx, vec![(id, reader)]);
        }
        // Whoever stores mail says so, unless it dies first.
        if cx.now >= self.next_mail_search && self.takeovers.is_empty() {
            self.next_mail_search = Time::NEVER;
            self.requests.push(Request::FindMail(self.served_shards(cx)));
        }
    }

    pub(crate) fn finish_mail_search(
        &mut self,
        cx: &Context,
        found: Result<Vec<(EntityId, Reader)>, StoreError>,
    ) {
        let pause = if found.is_ok() { SEARCH_INTERVAL } else { RETRY_DELAY };
        self.next_mail_search = self.next_mail_search.min(cx.now + pause);
        self.note_mail_found(cx, found.unwrap_or_default());
    }
}
