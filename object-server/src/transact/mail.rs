//! Mail for records. The store is its queue: a message is read from there, and removed by the
//! transaction that it causes. So it is read in order and takes effect once, whatever dies.

use worldmesh_base::id::{EntityId, RequestIdInternals};
use worldmesh_cluster::message::LockError;
use worldmesh_game::envelope::{Mail, MailState, Reader, Rejection};
use worldmesh_store::{Request, StoreError};

use super::answers::Ending;
use super::{Task, Transactions};
use crate::delivery::MAIL_WINDOW;
use crate::env::{Effect, Env};

#[derive(Default)]
pub struct MailCursor {
    /// Whether the store may have more.
    has_mail: bool,
    is_fetching: bool,
    /// Messages among the queue's tasks. No more are fetched before these are gone from the store.
    unread: usize,
}

impl MailCursor {
    pub fn is_empty(&self) -> bool {
        !self.has_mail && !self.is_fetching
    }

    /// For a message that is under way: whether one before it has failed, so that all are to be fetched again.
    pub fn has_given_up(&self) -> bool {
        self.unread == 0
    }
}

impl Transactions {
    pub fn note_record_mail(&mut self, id: EntityId) {
        self.mark_ready(id).mail_cursor.has_mail = true;
    }

    pub(super) fn fetch_record_mail(&mut self, env: &mut Env<'_>, id: EntityId) {
        if !env.takes_work(id) {
            return;
        }
        let Some(mail_cursor) = self.queues.get_mut(&id).map(|queue| &mut queue.mail_cursor) else {
            return;
        };
        if mail_cursor.has_mail
            && !mail_cursor.is_fetching
            && mail_cursor.unread == 0
            && !env.is_stopping
        {
            mail_cursor.has_mail = false;
            mail_cursor.is_fetching = true;
            env.ask_store(Request::LoadMail(id, Reader::Record, MAIL_WINDOW));
        }
    }

    pub fn queue_record_mail(
        &mut self,
        env: &mut Env<'_>,
        id: EntityId,
        loaded: Result<Vec<Mail>, StoreError>,
    ) {
        let queue = self.mark_ready(id);
        if !std::mem::take(&mut queue.mail_cursor.is_fetching) {
            return;
        }
        let Ok(mail) = loaded else { return env.emit(Effect::RetryMail(id, Reader::Record)) };
        queue.mail_cursor.has_mail |= mail.len() == MAIL_WINDOW as usize;
        queue.mail_cursor.unread = mail.len();
        queue.tasks.extend(mail.into_iter().map(Task::Mail));
    }

    /// Forgets the messages that have yet to be begun, for the record's next owner to read.
    pub(super) fn leave_mail_in_store(&mut self, id: EntityId) {
        let queue = self.mark_ready(id);
        let before = queue.tasks.len();
        queue.tasks.retain(|task| task.mail().is_none());
        let forgotten = before - queue.tasks.len();
        queue.mail_cursor.unread = queue.mail_cursor.unread.saturating_sub(forgotten);
        queue.mail_cursor.has_mail |= forgotten > 0;
    }

    pub(super) fn finish_mail(&mut self, env: &mut Env<'_>, mail: Mail, ending: Ending) {
        let queue = self.mark_ready(mail.to);
        queue.mail_cursor.unread = queue.mail_cursor.unread.saturating_sub(1);
        match ending {
            Ending::Done(_) => {}
            Ending::Failed(failure) => set_aside(env, &mail, Rejection::from(&failure)),
            Ending::LockError(LockError::Incompatible(why)) => {
                set_aside(env, &mail, Rejection::new(MailState::SetAside, &why));
            }
            // The rest must not overtake it.
            Ending::LockError(_) | Ending::Unknown => {
                queue.tasks.retain(|task| task.mail().is_none());
                queue.retries.retain(|attempt| attempt.task.mail().is_none());
                queue.mail_cursor = MailCursor::default();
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
