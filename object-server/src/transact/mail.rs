//! Mail for records. The store is its queue: a message is read from there, and removed by the
//! transaction that it causes. So it is read in order and takes effect once, whatever dies.

use worldmesh_base::id::{EntityId, RequestIdInternals};
use worldmesh_cluster::message::Hitch;
use worldmesh_game::letter::{Mail, MailState, Reader, Rejection};
use worldmesh_store::{Request, StoreError};

use super::attempt::Ending;
use super::{Job, Transactions};
use crate::delivery::MAIL_WINDOW;
use crate::env::{Effect, Env};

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

impl Transactions {
    pub fn note_record_mail(&mut self, id: EntityId) {
        self.stir(id).tray.has_mail = true;
    }

    pub(super) fn fetch_record_mail(&mut self, env: &mut Env<'_>, id: EntityId) {
        if !env.takes_work(id) {
            return;
        }
        let Some(tray) = self.desks.get_mut(&id).map(|desk| &mut desk.tray) else {
            return;
        };
        if tray.has_mail && !tray.is_fetching && tray.unread == 0 && !env.is_stopping {
            (tray.has_mail, tray.is_fetching) = (false, true);
            env.ask_store(Request::LoadMail(id, Reader::Record, MAIL_WINDOW));
        }
    }

    pub fn queue_record_mail(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        loaded: Result<Vec<Mail>, StoreError>,
    ) {
        let desk = self.stir(id);
        if !std::mem::take(&mut desk.tray.is_fetching) {
            return;
        }
        let Ok(mail) = loaded else { return env.emit(Effect::RetryMail(id, Reader::Record)) };
        desk.tray.has_mail |= mail.len() == MAIL_WINDOW as usize;
        desk.tray.unread = mail.len();
        desk.jobs.extend(mail.into_iter().map(Job::Mail));
    }

    pub(super) fn finish_mail(&mut self, env: &mut Env<'_>, mail: Mail, ending: Ending) {
        let desk = self.stir(mail.to);
        desk.tray.unread = desk.tray.unread.saturating_sub(1);
        match ending {
            Ending::Done => {}
            Ending::Failed(failure) => set_aside(env, &mail, Rejection::from(&failure)),
            Ending::Hitch(Hitch::Incompatible(why)) => {
                set_aside(env, &mail, Rejection::new(MailState::SetAside, &why));
            }
            // The rest must not overtake it.
            Ending::Hitch(_) | Ending::Unknown => {
                desk.jobs.retain(|job| !matches!(job, Job::Mail(_)));
                desk.tray = Tray::default();
                env.emit(Effect::RetryMail(mail.to, Reader::Record));
            }
        }
    }
}

fn set_aside(env: &mut Env<'_>, mail: &Mail, rejection: Rejection) {
    let key = mail.key.to_hex();
    tracing::error!(entity = %mail.to, from = %mail.from, key, why = rejection.why, "set a message aside");
    env.ask_store(Request::SetAside(mail.key, rejection));
}
