//! A room's password. Neither the store nor the audit log holds anything that opens the room.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use worldmesh::EntityId;

/// A room's password, which travels as text. One that has been received is written as empty text, so the audit log never has it.
#[derive(Clone, PartialEq, Eq)]
pub struct Password {
    text: String,
    is_received: bool,
}

impl Password {
    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// What that room keeps of it.
    pub(super) fn hash_for(&self, room: EntityId) -> String {
        let salt = hmac::Key::new(hmac::HMAC_SHA256, &room.0.to_le_bytes());
        STANDARD.encode(hmac::sign(&salt, self.text.as_bytes()))
    }
}

impl From<String> for Password {
    fn from(text: String) -> Self {
        Self { text, is_received: false }
    }
}

impl From<&str> for Password {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Serialize for Password {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(if self.is_received { "" } else { &self.text })
    }
}

impl<'de> Deserialize<'de> for Password {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { text: String::deserialize(deserializer)?, is_received: true })
    }
}

impl std::fmt::Debug for Password {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Password")
    }
}
