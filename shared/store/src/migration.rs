//! What the steps between formats do beyond their SQL.

use worldmesh_accounts::{fold, likenesses};
use worldmesh_base::id::{AccountId, EntityId};
use worldmesh_base::table::Table;
use worldmesh_transport::random_bytes;

use crate::sql::{Database, Queries, Result, values};
use crate::{Origin, Search};

/// Follows the SQL of the step to that format.
pub fn finish_step(db: &mut dyn Database, format: usize) -> Result<()> {
    if format == 2 {
        let now = db.now()?;
        db.run("UPDATE pruning SET undated_at = ?1", values![now])?;
        rekey_accounts(db)?;
        rekey_characters(db)?;
    } else if format == 3 {
        db.run("INSERT INTO secrets VALUES (?1)", values![random_bytes::<32>().to_vec()])?;
    } else if format == 5 {
        db.index_all_names()?;
    }
    Ok(())
}

/// A key that no name folds to, since a name has no control characters.
fn spare_key(id: u64) -> String {
    format!("\t{id}")
}

/// Names that format 1 kept apart may now fold to one key. The first has it, and the others are its namesakes.
fn rekey_accounts(db: &mut dyn Database) -> Result<()> {
    let query = "SELECT id, origin, key, name FROM accounts WHERE origin <> 'jwt' ORDER BY id";
    let all: Vec<(AccountId, Origin, String, String)> =
        db.all(query, values![], |row| Ok((row.take()?, row.take()?, row.take()?, row.take()?)))?;
    let mut holders = Table::default();
    let mut changes = Vec::new();
    for (id, origin, old, name) in all {
        // A guest's key ends in the hash of its secret.
        let secret =
            old.rfind(' ').filter(|_| origin == Origin::Guest).map_or("", |space| &old[space..]);
        let key = fold(&name) + secret;
        let is_first = *holders.entry((origin as u8, key.clone())).or_insert(id) == id;
        if !is_first {
            db.run("INSERT INTO namesakes VALUES (?1, ?2)", values![key, id])?;
        }
        if !is_first || key != old {
            db.run("UPDATE accounts SET key = ?2 WHERE id = ?1", values![id, spare_key(id.0)])?;
            changes.extend(is_first.then_some((id, key)));
        }
    }
    for (id, key) in changes {
        db.run("UPDATE accounts SET key = ?2 WHERE id = ?1", values![id, key])?;
    }
    Ok(())
}

/// Characters whose names are now alike all keep them. The first reserves the likeness.
fn rekey_characters(db: &mut dyn Database) -> Result<()> {
    let query = "SELECT id, name FROM characters WHERE key IS NOT NULL ORDER BY id";
    let all: Vec<(EntityId, String)> =
        db.all(query, values![], |row| Ok((row.take()?, row.take()?)))?;
    for &(id, _) in &all {
        db.run("UPDATE characters SET key = NULL WHERE id = ?1", values![id])?;
    }
    let mut holders = Table::default();
    for (id, name) in all {
        let [key, look] = likenesses(&name);
        let [key, look] = [(0, key), (1, look)].map(|(column, it)| {
            (*holders.entry((column, it.clone())).or_insert(id) == id).then_some(it)
        });
        db.run("UPDATE characters SET key = ?2, look = ?3 WHERE id = ?1", values![id, key, look])?;
    }
    Ok(())
}
