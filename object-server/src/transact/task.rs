//! One call of a record's hook that waits for its turn.

use worldmesh_base::id::{EntityId, RequestId, Session};
use worldmesh_game::envelope::{Mail, Sender};
use worldmesh_game::{Hook, RecordCall};
use worldmesh_protocol::chat::ChatRequest;
use worldmesh_protocol::fields::Payload;
use worldmesh_store::Cause;

#[derive(Debug, Clone)]
pub enum Task {
    Login(Session),
    Logout(Session),
    /// It waits in its player's queue, also if it is for the record `to`.
    Request {
        session: Session,
        to: Option<EntityId>,
        request: RequestId,
        is_repeat: bool,
        command: Payload,
    },
    Mail(Mail),
    /// With the id under which a service may commit for it.
    Chat(Session, RequestId, ChatRequest),
}

impl Task {
    pub(super) fn hook(&self) -> Hook {
        match self {
            Self::Login(_) => Hook::Login,
            Self::Logout(_) => Hook::Logout,
            Self::Request { .. } => Hook::Command,
            Self::Mail(Mail { sender: Sender::Refusal(_), .. }) => Hook::Refused,
            Self::Mail(_) => Hook::Message,
            Self::Chat(..) => Hook::Chat,
        }
    }

    /// The hook with its arguments, and the command or the message among those.
    pub(super) fn call(&self) -> (RecordCall<'_>, Option<&Payload>) {
        match self {
            Self::Login(_) => (RecordCall::Login, None),
            Self::Logout(_) => (RecordCall::Logout, None),
            Self::Request { command, .. } => (RecordCall::Command(command), Some(command)),
            Self::Mail(Mail { from, sender: Sender::Refusal(why), message, .. }) => {
                (RecordCall::Refused(*from, message, why), Some(message))
            }
            Self::Mail(mail) => {
                (RecordCall::Message(mail.from, &mail.message), Some(&mail.message))
            }
            Self::Chat(..) => unreachable!("chat has hooks of its own"),
        }
    }

    pub(super) fn mail(&self) -> Option<&Mail> {
        if let Self::Mail(mail) = self { Some(mail) } else { None }
    }

    /// The record whose hook runs, when it waits in the queue of `entity`.
    pub(super) fn subject(&self, entity: EntityId) -> EntityId {
        if let Self::Request { to: Some(to), .. } = self { *to } else { entity }
    }

    pub(super) fn cause(&self, entity: EntityId) -> Cause {
        let request = match self {
            Self::Login(session) | Self::Logout(session) => session.first_request(),
            Self::Request { request, .. } | Self::Chat(_, request, _) => *request,
            Self::Mail(mail) => mail.key,
        };
        Cause { entity, hook: self.hook().name().into(), request }
    }

    /// The session that must have passed the login hook for this to run.
    pub(super) fn needs(&self) -> Option<Session> {
        match *self {
            Self::Logout(session) | Self::Request { session, .. } | Self::Chat(session, ..) => {
                Some(session)
            }
            Self::Login(_) | Self::Mail(_) => None,
        }
    }

    pub(super) fn is_repeat(&self) -> bool {
        matches!(self, Self::Request { is_repeat: true, .. })
    }

    /// Whether it may run while the one before it in its queue is being committed, and the next while it is.
    pub(super) fn may_overlap(&self) -> bool {
        matches!(self, Self::Request { is_repeat: false, .. } | Self::Mail(_))
    }
}
