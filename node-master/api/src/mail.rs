//! The JSON of stored mail, and of hooks that are set aside.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use worldmesh_base::id::RequestIdInternals;
use worldmesh_game::envelope;
use worldmesh_game::envelope::Reader;
use worldmesh_protocol::fields::PayloadInternals;
use worldmesh_store::KeptMail;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MailState {
    /// It waits to be read.
    #[serde(alias = "waiting")]
    Stored,
    Read,
    /// Its hook has returned an error.
    Refused,
    /// Its hook has failed.
    SetAside,
    Dropped,
}

impl MailState {
    /// The store's states that it stands for.
    pub fn in_store(self) -> &'static [envelope::MailState] {
        match self {
            Self::Stored => &[envelope::MailState::Waiting],
            Self::Read => &[],
            Self::Refused => &[envelope::MailState::Refused],
            Self::SetAside => &[envelope::MailState::SetAside, envelope::MailState::Fatal],
            Self::Dropped => &[envelope::MailState::Dropped],
        }
    }
}

impl From<envelope::MailState> for MailState {
    fn from(state: envelope::MailState) -> Self {
        match state {
            envelope::MailState::Waiting => Self::Stored,
            envelope::MailState::Refused => Self::Refused,
            envelope::MailState::SetAside | envelope::MailState::Fatal => Self::SetAside,
            envelope::MailState::Dropped => Self::Dropped,
        }
    }
}

/// A message in the store. Entities' ids are in decimal, and its `request` in hexadecimal.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Mail {
    pub sequence: u64,
    pub request: String,
    pub state: MailState,
    pub why: Option<String>,
    pub from: String,
    pub to: String,
    /// Otherwise it is for the record.
    pub for_body: bool,
    pub message: serde_json::Value,
}

impl From<KeptMail> for Mail {
    fn from(KeptMail { sequence, state, why, mail }: KeptMail) -> Self {
        Self {
            sequence,
            request: mail.key.to_hex(),
            state: state.into(),
            why: Some(why).filter(|_| state != envelope::MailState::Waiting),
            from: mail.from.to_string(),
            to: mail.to.to_string(),
            for_body: mail.reader == Reader::Body,
            message: mail.message.to_json(),
        }
    }
}

/// What has become of a message to a record.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    pub request: String,
    pub state: MailState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SetAsideHook {
    pub hook: String,
    /// The body's kind, or `record`.
    pub kind: String,
    /// Whose call was the cause, and the `request` of the message that it was reading.
    pub entity: String,
    pub mail: Option<String>,
    /// It is called for no entity of that kind.
    pub whole_kind: bool,
    pub why: String,
}
