//! Players, their accounts, and the staff who look after them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use worldmesh_base::id::{AccountId, EntityId};
use worldmesh_store::{Character, FoundPlayer, Origin};
pub use worldmesh_store::{StaffMember, StaffRole, Verdict};

use crate::{Entity, Record};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Account {
    pub id: AccountId,
    pub name: String,
    pub origin: Origin,
    pub game_master: bool,
    pub allowed: bool,
    pub ban: Option<ShownBan>,
    pub characters: Vec<Character>,
}

/// A ban or a mute.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ShownBan {
    pub reason: String,
    /// In seconds since 1970, unless it is for good.
    pub until: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PlayerSummary {
    pub id: EntityId,
    pub name: String,
    /// Absent for one who enters by a studio's own tickets.
    pub account: Option<AccountId>,
}

impl From<FoundPlayer> for PlayerSummary {
    fn from(FoundPlayer { id, name, account }: FoundPlayer) -> Self {
        Self { id, name, account }
    }
}

/// All that the cluster knows of one player.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Player {
    pub id: EntityId,
    pub name: Option<String>,
    pub account: Option<Account>,
    /// Those that the staff have replaced, the oldest first.
    pub former_names: Vec<String>,
    pub mute: Option<ShownBan>,
    /// Where it is, or was last saved. Both it and the record are absent for one who has never entered.
    pub body: Option<Entity>,
    /// Why the body is absent, if its object server could not be asked.
    pub body_error: Option<String>,
    pub record: Option<Record>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Kicked {
    pub id: EntityId,
    /// Whether they had a login. It is absent if their object server has not answered in time.
    pub was_in_world: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Muted {
    pub id: EntityId,
    pub mute: Option<ShownBan>,
}

/// The name of a player or a record.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Named {
    pub id: String,
    /// The kind of record.
    pub kind: String,
    pub name: String,
}

/// A player with their present name. The id 0 is the operator, who makes broadcasts.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Person {
    pub id: EntityId,
    pub name: Option<String>,
}

/// One player's complaint about another.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub id: u64,
    /// In milliseconds since 1970.
    pub at_ms: u64,
    pub reporter: Person,
    pub reported: Person,
    pub reason: String,
    /// What the reporter's gateway had last sent them, the oldest first.
    pub chat: Vec<ChatLine>,
    pub closed: Option<Verdict>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ChatLine {
    pub at_ms: u64,
    pub from: Person,
    /// `nearby`, `whisper`, `world`, or a channel's name after `#`.
    pub channel: String,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct StaffSession {
    /// For `Authorization: Bearer`.
    pub token: String,
    /// In seconds since 1970.
    pub expires: u64,
    #[serde(flatten)]
    pub member: StaffMember,
}

/// Who has sent a request.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Author {
    /// Absent for the admin token.
    pub name: Option<String>,
    pub role: StaffRole,
}

/// One change that was made through the admin API.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Action {
    pub sequence: u64,
    /// In milliseconds since 1970.
    pub at_ms: u64,
    /// Absent for the admin token.
    pub author: Option<String>,
    pub method: String,
    pub path: String,
    /// Its JSON, without any password or script.
    pub request: serde_json::Value,
    /// The answer's HTTP status. After one of 500 or more, the change may or may not have been made.
    pub status: u16,
}
