//! The tables `staff`, `staff_sessions` and `staff_actions`: who may use the admin API, and what each has done there.

use serde::{Deserialize, Serialize};
use worldmesh_accounts::fold;
use worldmesh_base::time::RealTime;

use crate::sql::{Access, Column, Database, Queries, Result, Row, Value, values};

/// Each has all the rights of those before it.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum StaffRole {
    Viewer,
    GameMaster,
    Operator,
}

impl StaffRole {
    pub const ALL: [Self; 3] = [Self::Viewer, Self::GameMaster, Self::Operator];

    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::GameMaster => "game_master",
            Self::Operator => "operator",
        }
    }
}

impl Column for StaffRole {
    fn value(&self) -> Value {
        Value::Text(self.name().into())
    }

    fn read(value: Value) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.value() == value)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct StaffMember {
    pub name: String,
    pub role: StaffRole,
}

impl StaffMember {
    fn read(row: &mut Row) -> Result<Self> {
        Ok(Self { name: row.take()?, role: row.take()? })
    }
}

/// One change that was made through the admin API.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StaffAction {
    /// Tells it from every other, so that a write of unknown outcome can be repeated.
    pub key: u128,
    pub at: RealTime,
    /// Absent for the admin token.
    pub author: Option<String>,
    pub method: String,
    pub path: String,
    /// JSON.
    pub request: String,
    /// The answer's HTTP status.
    pub status: u16,
}

/// Names are compared folded.
pub trait Staff: Database {
    fn staff(&mut self) -> Result<Vec<StaffMember>> {
        self.all("SELECT name, role FROM staff ORDER BY key", values![], StaffMember::read)
    }

    /// With their password's hash.
    fn staff_member(&mut self, name: &str) -> Result<Option<(StaffMember, String)>> {
        let query = "SELECT name, role, password FROM staff WHERE key = ?1";
        self.one(query, values![fold(name)], |row| Ok((StaffMember::read(row)?, row.take()?)))
    }

    /// False if the name is taken.
    fn add_staff_member(&mut self, member: &StaffMember, password_hash: String) -> Result<bool> {
        self.within(Access::Plain, |db| {
            let statement =
                "INSERT INTO staff VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING RETURNING key";
            let values = values![fold(&member.name), member.name, password_hash, member.role];
            Ok(db.one(statement, values, Row::take::<String>)?.is_some())
        })
    }

    /// A new password ends their sessions. Returns them as changed, if there is such a member.
    fn change_staff_member(
        &mut self,
        name: &str,
        role: Option<StaffRole>,
        password_hash: Option<String>,
    ) -> Result<Option<StaffMember>> {
        self.within(Access::Plain, |db| {
            if password_hash.is_some() {
                db.run("DELETE FROM staff_sessions WHERE member = ?1", values![fold(name)])?;
            }
            db.one(
                "UPDATE staff SET role = coalesce(?2, role), password = coalesce(?3, password) WHERE key = ?1 RETURNING name, role",
                values![fold(name), role, password_hash],
                StaffMember::read,
            )
        })
    }

    /// Their actions stay in the log.
    fn remove_staff_member(&mut self, name: &str) -> Result<Option<StaffMember>> {
        self.within(Access::Plain, |db| {
            db.run("DELETE FROM staff_sessions WHERE member = ?1", values![fold(name)])?;
            db.one(
                "DELETE FROM staff WHERE key = ?1 RETURNING name, role",
                values![fold(name)],
                StaffMember::read,
            )
        })
    }

    /// It begins only if their password still has that hash. `expires` is in seconds since 1970.
    fn begin_staff_session(
        &mut self,
        name: &str,
        password_hash: String,
        digest: &[u8],
        expires: u64,
    ) -> Result<()> {
        self.within(Access::Plain, |db| {
            let now = db.now()? / 1000;
            db.run("DELETE FROM staff_sessions WHERE expires < ?1", values![now])?;
            db.run(
                "INSERT INTO staff_sessions SELECT ?3, key, ?4 FROM staff WHERE key = ?1 AND password = ?2",
                values![fold(name), password_hash, digest.to_vec(), expires],
            )
        })
    }

    /// Whose it is, and when it expires.
    fn staff_session(&mut self, digest: &[u8]) -> Result<Option<(StaffMember, u64)>> {
        self.one(
            "SELECT name, role, expires FROM staff_sessions JOIN staff ON key = member WHERE digest = ?1",
            values![digest.to_vec()],
            |row| Ok((StaffMember::read(row)?, row.take()?)),
        )
    }

    fn end_staff_session(&mut self, digest: &[u8]) -> Result<()> {
        let statement = "DELETE FROM staff_sessions WHERE digest = ?1";
        self.within(Access::Plain, |db| db.run(statement, values![digest.to_vec()]))
    }

    fn log_actions(&mut self, actions: &[StaffAction]) -> Result<()> {
        self.within(Access::Plain, |db| {
            actions.iter().try_for_each(|action| {
                let StaffAction { key, at, author, method, path, request, status } = action;
                db.run(
                    "INSERT INTO staff_actions (key, at, author, method, path, request, status)
                     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO NOTHING",
                    values![*key, *at, *author, *method, *path, *request, *status],
                )
            })
        })
    }

    /// The newest first, each with its sequence number.
    fn actions_before(&mut self, before: u64, limit: u32) -> Result<Vec<(u64, StaffAction)>> {
        self.all(
            "SELECT sequence, key, at, author, method, path, request, status FROM staff_actions
             WHERE sequence < ?1 ORDER BY sequence DESC LIMIT ?2",
            values![before.min(i64::MAX.cast_unsigned()), limit],
            |row| {
                let sequence = row.take()?;
                let action = StaffAction {
                    key: row.take()?,
                    at: row.take()?,
                    author: row.take()?,
                    method: row.take()?,
                    path: row.take()?,
                    request: row.take()?,
                    status: row.take()?,
                };
                Ok((sequence, action))
            },
        )
    }
}

impl<D: Database + ?Sized> Staff for D {}
