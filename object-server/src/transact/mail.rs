//! Mail for records. The store is its queue: a message is read from there, and removed by the
//! transaction that it causes. So it is read in order and takes effect once, whatever dies.

use worldmesh_shared::game::Game;
use worldmesh_shared::id::EntityId;
use worldmesh_shared::letter::{Mail, Reader};
use worldmesh_shared::member::Context;
use worldmesh_shared::message::Hitch;
use worldmesh_store::{Request, StoreError};

use super::Job;
use super::attempt::Ending;
use crate::letters::MAIL_WINDOW;
use crate::persist::RETRY_DELAY;
use crate::server::ObjectServer;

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

impl<G: Game> ObjectServer<G> {
    pub(crate) fn note_mail(&mut self, id: EntityId, reader: Reader) {
        match reader {
            Reader::Record => self.note_record_mail(id),
            Reader::Body => self.note_body_mail(id),
        }
    }

    pub(crate) fn note_record_mail(&mut self, id: EntityId) {
        self.transactions.stir(id).tray.has_mail = true;
    }

    pub(super) fn fetch_record_mail(&mut self, id: EntityId) {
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
        desk.tray.is_fetching = false;
        let Ok(mail) = loaded else { return self.retry_mail_later(cx, id, Reader::Record) };
        desk.tray.has_mail |= mail.len() == MAIL_WINDOW as usize;
        desk.tray.unread = mail.len();
        desk.jobs.extend(mail.into_iter().map(Job::Mail));
    }

    pub(super) fn finish_mail(&mut self, cx: &Context, mail: Mail, ending: Ending) {
        let desk = self.transactions.stir(mail.to);
        desk.tray.unread -= 1;
        match ending {
            Ending::Done => {}
            Ending::Failed(_) | Ending::Hitch(Hitch::Incompatible(_)) => {
                tracing::error!(entity = %mail.to, from = %mail.from, "set a message aside until the next start");
                self.requests.push(Request::SetAside(mail.key));
            }
            // The rest must not overtake it.
            Ending::Hitch(Hitch::Unavailable(_)) | Ending::Unknown => {
                desk.jobs.retain(|job| !matches!(job, Job::Mail(_)));
                desk.tray = Tray::default();
                self.retry_mail_later(cx, mail.to, Reader::Record);
            }
        }
    }

    pub(crate) fn retry_mail_later(&mut self, cx: &Context, id: EntityId, reader: Reader) {
        self.mail_retries.push_back((cx.now + RETRY_DELAY, id, reader));
    }

    pub(crate) fn retry_mail(&mut self, cx: &Context) {
        while let Some((_, id, reader)) =
            self.mail_retries.pop_front_if(|&mut (at, ..)| cx.now >= at)
        {
            self.note_mail(id, reader);
        }
    }
}
