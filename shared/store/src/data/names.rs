//! Players by name: accounts' characters, and whoever else has logged in with a name.

use worldmesh_accounts::{fold, likenesses};
use worldmesh_base::id::EntityId;

use crate::search;
use crate::sql::{Access, Database, Queries, Result, Row, values};

pub fn of(db: &mut (impl Database + ?Sized), id: EntityId) -> Result<Option<String>> {
    let query = "SELECT coalesce((SELECT name FROM characters WHERE id = ?1), (SELECT name FROM player_names WHERE id = ?1))";
    Ok(db.one(query, values![id], Row::take)?.flatten())
}

pub fn find(db: &mut (impl Database + ?Sized), name: &str) -> Result<Option<EntityId>> {
    // No name has one, and PostgreSQL's text cannot hold a NUL.
    if name.contains(char::is_control) {
        return Ok(None);
    }
    let folded = fold(name);
    let [key, _] = likenesses(name);
    let read = |row: &mut Row| Ok((row.take()?, row.take::<String>()?));
    let character = db.one("SELECT id, name FROM characters WHERE key = ?1", values![key], read)?;
    if let Some((id, _)) = character.filter(|(_, name)| fold(name) == folded) {
        return Ok(Some(id));
    }
    match db.all(
        "SELECT id FROM player_names WHERE key = ?1 LIMIT 2",
        values![folded],
        Row::take,
    )?[..]
    {
        [only] => Ok(Some(only)),
        _ => Ok(None),
    }
}

/// Most logins bring no new name, and write nothing.
pub fn set(db: &mut (impl Database + ?Sized), id: EntityId, name: &str) -> Result<()> {
    let name = name.replace(char::is_control, "");
    let known: Option<String> =
        db.one("SELECT name FROM player_names WHERE id = ?1", values![id], Row::take)?;
    if known.as_ref() == Some(&name) {
        return Ok(());
    }
    let statement = "INSERT INTO player_names VALUES (?1, ?2, ?3) ON CONFLICT (id) DO UPDATE SET name = ?2, key = ?3";
    db.within(Access::Plain, |db| {
        db.run(statement, values![id, name, fold(&name)])?;
        search::index(db, id)
    })
}
