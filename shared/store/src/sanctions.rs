//! The tables `mutes` and `former_names`: what the staff have decided about a player.

use worldmesh_accounts::likenesses;
use worldmesh_base::id::EntityId;
use worldmesh_base::time::RealTime;

use crate::sql::{Access, Database, Queries, Result, Row, values};
use crate::{Accounts, Origin, search};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mute {
    /// Absent if it is for good.
    pub until: Option<RealTime>,
    pub reason: String,
}

impl Mute {
    pub fn holds_at(&self, time: RealTime) -> bool {
        self.until.is_none_or(|until| time < until)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Renaming {
    Done,
    NameTaken,
    /// The player is no character of an account, so their tickets bring their name.
    NoCharacter,
}

pub trait Sanctions: Database {
    /// In place of any earlier one, for all the characters of their account.
    fn set_mute(&mut self, player: EntityId, mute: Option<Mute>) -> Result<()> {
        self.within(Access::Plain, |db| {
            let account = db.account_behind(player)?;
            db.run("DELETE FROM mutes WHERE player = ?1 OR account = ?2", values![player, account])?;
            let Some(Mute { until, reason }) = mute else { return Ok(()) };
            db.run(
                "INSERT INTO mutes VALUES (?1, ?2, ?3, ?4) ON CONFLICT (player) DO UPDATE SET until = ?3, reason = ?4",
                values![player, account, until, reason],
            )
        })
    }

    /// A guest may be given no one's name, and reserves none.
    fn rename(&mut self, player: EntityId, name: &str) -> Result<Renaming> {
        let [key, look] = likenesses(name);
        self.within(Access::Plain, |db| {
            let query =
                format!("SELECT account, name FROM characters WHERE id = ?1{}", db.for_update());
            let read = |row: &mut Row| Ok((row.take()?, row.take::<String>()?));
            let Some((account, former)) = db.one(&query, values![player], read)? else {
                return Ok(Renaming::NoCharacter);
            };
            if former == name {
                return Ok(Renaming::Done);
            }
            let holder = "SELECT id FROM characters WHERE id <> ?1 AND (key = ?2 OR look = ?3)";
            if db.one(holder, values![player, key, look], Row::take::<EntityId>)?.is_some() {
                return Ok(Renaming::NameTaken);
            }
            let is_guest = db.account(account)?.is_some_and(|it| it.origin == Origin::Guest);
            let [key, look] = [key, look].map(|it| (!is_guest).then_some(it));
            db.run(
                "UPDATE characters SET name = ?2, key = ?3, look = ?4 WHERE id = ?1",
                values![player, name.to_owned(), key, look],
            )?;
            db.run(
                "INSERT INTO former_names (player, name) VALUES (?1, ?2)",
                values![player, former],
            )?;
            db.run("DELETE FROM player_names WHERE id = ?1", values![player])?;
            search::index(db, player)?;
            Ok(Renaming::Done)
        })
    }

    /// The oldest first.
    fn former_names(&mut self, player: EntityId) -> Result<Vec<String>> {
        let query = "SELECT name FROM former_names WHERE player = ?1 ORDER BY sequence";
        self.all(query, values![player], Row::take)
    }
}

impl<D: Database + ?Sized> Sanctions for D {}
