//! Players, their accounts, and the staff who look after them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use worldmesh_base::id::{AccountId, EntityId};
use worldmesh_store::{Character, FoundPlayer, Origin};
pub use worldmesh_store::{StaffMember, StaffRole};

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
    /// Where it is, or was last saved. Both it and the record are absent for one who has never entered.
    pub body: Option<Entity>,
    /// Why the body is absent, if its object server could not be asked.
    pub body_error: Option<String>,
    pub record: Option<Record>,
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
