//! Tells whoever asked how a task has ended.

use worldmesh_base::id::EntityId;
use worldmesh_cluster::message::LockError;
use worldmesh_game::HookFailure;
use worldmesh_protocol::fields::Payload;
use worldmesh_protocol::{Answer, CloseReason, Note, Refusal, Subject};

use super::{Task, Transactions, Voice};
use crate::env::{Effect, Env};
use crate::saves::{SAVE_UNFIT, without_values};

#[derive(Debug, Clone)]
pub enum Ending {
    /// With the reply to a request.
    Done(Option<Payload>),
    Failed(HookFailure),
    LockError(LockError),
    /// The store failed while it was committing.
    Unknown,
}

impl Ending {
    pub fn unavailable(why: &str) -> Self {
        Self::LockError(LockError::Unavailable(why.into()))
    }

    fn answer(&self, task: &Task) -> Answer {
        let unfit = |why| Answer::Refused(Refusal::new(Refusal::FAILED, why));
        match self {
            Self::Done(reply) => Answer::Committed(reply.clone()),
            Self::Failed(failure) => Answer::Refused(failure.refusal()),
            Self::LockError(LockError::Incompatible(why)) if matches!(task, Task::Login(_)) => {
                unfit(without_values(why))
            }
            Self::LockError(LockError::Incompatible(_)) => unfit(SAVE_UNFIT),
            Self::LockError(lock_error) => Answer::Unavailable(lock_error.to_string()),
            Self::Unknown => Answer::Unknown,
        }
    }
}

impl Transactions {
    pub(super) fn report(&mut self, env: &mut Env<'_>, id: EntityId, task: Task, ending: Ending) {
        let answer = ending.answer(&task);
        let outcome = match answer.clone().into_result() {
            Ok(_) => Ok(()),
            Err((error, code)) => Err(Refusal { code, why: error.to_string() }),
        };
        let is_served = env.serves(id);
        let queue = self.mark_ready(id);
        match (task, outcome) {
            (Task::Mail(_) | Task::Login(_), _) if !is_served => {}
            (Task::Request { session, request, .. }, _) => {
                env.cx.send_note(session, Note::Answer(request, answer))
            }
            (Task::Chat(session, ..), Err(refusal)) => {
                env.cx.send_note(session, Note::Refused(Subject::Chat, refusal))
            }
            (Task::Chat(..), Ok(())) => {}
            (Task::Mail(mail), _) => self.finish_mail(env, mail, ending),
            (Task::Login(session), Ok(())) => {
                queue.session = Some(session);
                queue.channels = Vec::new();
                queue.voice = Voice::Awaited;
                self.greet_session(env, id);
                self.note_record_mail(id);
                env.emit(Effect::LoginAnswered(id, session, Ok(())));
            }
            (Task::Login(session), Err(Refusal { why, .. })) => {
                let reason = match ending {
                    Ending::Failed(HookFailure::Aborted(_)) => CloseReason::Denied,
                    Ending::LockError(LockError::Incompatible(_)) => CloseReason::Incompatible,
                    _ => CloseReason::Unavailable,
                };
                env.emit(Effect::LoginAnswered(id, session, Err((reason, why))));
            }
            (Task::Logout(session), outcome) if queue.session == Some(session) => {
                queue.session = None;
                self.note_session_ended(env, id);
                if let Err(Refusal { why, .. }) = outcome {
                    tracing::warn!(entity = %id, %why, "the logout hook has not committed");
                }
            }
            (Task::Logout(_), _) => {}
        }
    }
}
