//! The tables `accounts`, `namesakes`, `ended_sessions` and `characters`.

use serde::{Deserialize, Serialize};
use worldmesh_accounts::{fold, likenesses};
use worldmesh_base::id::{AccountId, EntityId};

use crate::search;
use crate::sql::{Access, Column, Database, Queries, Result, Row, Value, values};

pub const COLUMNS: &str = "id, origin, key, name, password, is_game_master, is_allowed, \
    banned_until, ban_reason, generation";

/// How an account signs in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Password,
    Guest,
    Jwt,
}

impl Column for Origin {
    fn value(&self) -> Value {
        Value::Text(format!("{self:?}").to_lowercase())
    }

    fn read(value: Value) -> Option<Self> {
        [Self::Password, Self::Guest, Self::Jwt].into_iter().find(|origin| origin.value() == value)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    pub id: AccountId,
    pub origin: Origin,
    /// Unique within its origin.
    pub key: String,
    pub name: String,
    pub password_hash: Option<String>,
    pub is_game_master: bool,
    pub is_allowed: bool,
    /// In seconds since 1970.
    pub banned_until: Option<u64>,
    pub ban_reason: String,
    /// Raising it ends every session.
    pub generation: u32,
}

impl Account {
    /// A ban without an end.
    pub const FOR_GOOD: u64 = i64::MAX.cast_unsigned();

    /// A token's subject is taken letter for letter.
    pub fn new(id: AccountId, origin: Origin, name: &str) -> Self {
        Self {
            id,
            origin,
            key: if origin == Origin::Jwt { name.into() } else { fold(name) },
            name: name.into(),
            password_hash: None,
            is_game_master: false,
            is_allowed: false,
            banned_until: None,
            ban_reason: String::new(),
            generation: 0,
        }
    }

    fn read(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.take()?,
            origin: row.take()?,
            key: row.take()?,
            name: row.take()?,
            password_hash: row.take()?,
            is_game_master: row.take()?,
            is_allowed: row.take()?,
            banned_until: row.take()?,
            ban_reason: row.take()?,
            generation: row.take()?,
        })
    }

    fn row(&self) -> Vec<Value> {
        let Self { id, origin, key, name, password_hash, .. } = self;
        let Self { is_game_master, is_allowed, banned_until, ban_reason, generation, .. } = self;
        let mut row = values![*id, *origin, *key, *name, *password_hash];
        row.extend(values![*is_game_master, *is_allowed, *banned_until, *ban_reason, *generation]);
        row
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Character {
    pub id: EntityId,
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Creation {
    Made,
    NameTaken,
    TooMany,
}

pub trait Accounts: Database {
    /// Returns the account that has its origin and key, which is this one unless there was another.
    fn enrol(&mut self, account: &Account) -> Result<Account> {
        self.within(Access::Plain, |db| {
            let places = "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10";
            let insert = format!(
                "INSERT INTO accounts ({COLUMNS}) VALUES ({places}) ON CONFLICT DO NOTHING"
            );
            db.run(&insert, account.row())?;
            let found =
                db.accounts_by_key(account.origin, &account.key, &account.name)?.into_iter().next();
            found.ok_or_else(|| crate::StoreError::Failed("its id is in use; try again".into()))
        })
    }

    fn account(&mut self, id: AccountId) -> Result<Option<Account>> {
        self.one(
            &format!("SELECT {COLUMNS} FROM accounts WHERE id = ?1"),
            values![id],
            Account::read,
        )
    }

    /// There are several only if format 1 kept their names apart. The one whose name is most like `name` is first.
    fn accounts_by_key(&mut self, origin: Origin, key: &str, name: &str) -> Result<Vec<Account>> {
        let query = format!(
            "SELECT {COLUMNS} FROM accounts WHERE origin = ?1 AND key = ?2 UNION ALL
             SELECT {COLUMNS} FROM accounts
             WHERE id IN (SELECT account FROM namesakes WHERE key = ?2) AND origin = ?1"
        );
        let mut found = self.all(&query, values![origin, key.to_owned()], Account::read)?;
        found.sort_by_cached_key(|it| {
            (it.name != name, it.name.to_lowercase() != name.to_lowercase(), it.id)
        });
        Ok(found)
    }

    /// The account, unless that session of it has been ended.
    fn account_in_session(&mut self, id: AccountId, session: u64) -> Result<Option<Account>> {
        let query = format!(
            "SELECT {COLUMNS} FROM accounts
             WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM ended_sessions WHERE id = ?2)"
        );
        self.one(&query, values![id, session], Account::read)
    }

    /// It is remembered until it `expires`, in seconds since 1970.
    fn end_session(&mut self, session: u64, expires: u64) -> Result<()> {
        self.within(Access::Plain, |db| {
            // A day later, in case a login server's clock is behind.
            let over = (db.now()? / 1000).saturating_sub(24 * 3600);
            db.run("DELETE FROM ended_sessions WHERE expires < ?1", values![over])?;
            db.run(
                "INSERT INTO ended_sessions VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                values![session, expires],
            )
        })
    }

    /// In order of id. With `name`: those of that name, or with a character of that name.
    fn accounts(
        &mut self,
        name: Option<&str>,
        after: AccountId,
        limit: u32,
    ) -> Result<Vec<Account>> {
        let mut values = values![after, limit];
        let mut filter = "";
        if let Some(name) = name {
            let [likeness, _] = likenesses(name);
            values.extend(values![name.to_owned(), fold(name), likeness]);
            filter =
                "AND (name = ?3 OR key = ?4 OR id IN (SELECT account FROM namesakes WHERE key = ?4)
                OR id IN (SELECT account FROM characters WHERE key = ?5 OR name = ?3))";
        }
        let query =
            format!("SELECT {COLUMNS} FROM accounts WHERE id > ?1 {filter} ORDER BY id LIMIT ?2");
        self.all(&query, values, Account::read)
    }

    /// Returns it as changed, if there is one.
    fn amend(
        &mut self,
        id: AccountId,
        change: impl FnOnce(&mut Account),
    ) -> Result<Option<Account>> {
        self.within(Access::Plain, |db| {
            let Some(mut account) = lock(db, id)? else { return Ok(None) };
            change(&mut account);
            let update = "UPDATE accounts SET origin = ?2, key = ?3, name = ?4, password = ?5,
                is_game_master = ?6, is_allowed = ?7, banned_until = ?8, ban_reason = ?9, generation = ?10
                WHERE id = ?1";
            db.run(update, account.row()).map(|()| Some(account))
        })
    }

    /// The oldest first.
    fn characters(&mut self, account: AccountId) -> Result<Vec<Character>> {
        let query = "SELECT id, name FROM characters WHERE account = ?1 ORDER BY place";
        self.all(query, values![account], |row| {
            Ok(Character { id: row.take()?, name: row.take()? })
        })
    }

    fn account_of(&mut self, player: EntityId) -> Result<Option<AccountId>> {
        self.one("SELECT account FROM characters WHERE id = ?1", values![player], Row::take)
    }

    /// The same, also for a character that has been deleted.
    fn account_behind(&mut self, player: EntityId) -> Result<Option<AccountId>> {
        let query = "SELECT account FROM characters WHERE id = ?1 UNION ALL SELECT account FROM deleted_characters WHERE id = ?1";
        self.one(query, values![player], Row::take)
    }

    /// A guest may take no one's name, and reserves none.
    fn add_character(
        &mut self,
        owner: &Account,
        character: &Character,
        max: u32,
    ) -> Result<Creation> {
        let [key, look] = likenesses(&character.name);
        self.within(Access::Plain, |db| {
            lock(db, owner.id)?;
            let places = "SELECT place FROM characters WHERE account = ?1 ORDER BY place";
            let places: Vec<u64> = db.all(places, values![owner.id], Row::take)?;
            if places.len() >= max as usize {
                return Ok(Creation::TooMany);
            }
            let holder = "SELECT id FROM characters WHERE key = ?1 OR look = ?2";
            if db.one(holder, values![key, look], Row::take::<EntityId>)?.is_none() {
                let place = places.last().map_or(0, |last| last + 1);
                let [key, look] =
                    [key, look].map(|it| (owner.origin != Origin::Guest).then_some(it));
                db.run(
                    "INSERT INTO characters VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO NOTHING",
                    values![character.id, owner.id, place, character.name, key, look],
                )?;
                search::index(db, character.id)?;
            }
            let is_made = db.account_of(character.id)? == Some(owner.id);
            Ok(if is_made { Creation::Made } else { Creation::NameTaken })
        })
    }

    /// Its record and its audit log stay. So do its name and its account for the staff, who may have a report about it.
    fn delete_character(&mut self, account: AccountId, player: EntityId) -> Result<()> {
        let delete = "DELETE FROM characters WHERE id = ?1 AND account = ?2";
        self.within(Access::Plain, |db| {
            if db.account_of(player)? == Some(account) {
                db.run("DELETE FROM player_names WHERE id = ?1", values![player])?;
                db.run(
                    "INSERT INTO deleted_characters SELECT id, account, name FROM characters WHERE id = ?1 ON CONFLICT DO NOTHING",
                    values![player],
                )?;
            }
            db.run(delete, values![player, account])?;
            search::index(db, player)
        })
    }
}

impl<D: Database + ?Sized> Accounts for D {}

fn lock(db: &mut (impl Database + ?Sized), id: AccountId) -> Result<Option<Account>> {
    let query = format!("SELECT {COLUMNS} FROM accounts WHERE id = ?1{}", db.for_update());
    db.one(&query, values![id], Account::read)
}
