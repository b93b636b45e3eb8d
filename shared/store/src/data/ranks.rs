//! The table `index_counts`, by which a rank among a million entries takes a few short scans.
//!
//! It is a skip list. One entry in 64 has a count on level 1, one in 64 of those on level 2, and so on, as its key's
//! hash decides. So nothing is ever rebalanced. Each level starts with a count for the empty key.

use worldmesh_base::id::digest;

use crate::StoreError;
use crate::sql::{Database, Queries, Result, Row, values};

/// Stored counts depend on these two.
const LEVELS: u32 = 3;
const BITS_FOR_A_LEVEL: u32 = 6;

fn height(key: &[u8]) -> u32 {
    (digest(key).trailing_zeros() / BITS_FOR_A_LEVEL).min(LEVELS)
}

fn damaged() -> StoreError {
    StoreError::Failed("an index's counts are damaged".into())
}

pub fn start_index(db: &mut (impl Database + ?Sized), index: u64) -> Result<()> {
    for level in 1..=LEVELS {
        let statement = "INSERT INTO index_counts VALUES (?1, ?2, ?3, 0) ON CONFLICT DO NOTHING";
        db.run(statement, values![index, level, Vec::<u8>::new()])?;
    }
    Ok(())
}

/// Adds to the last count of that level whose key is below `key`.
fn add_before(
    db: &mut (impl Database + ?Sized),
    index: u64,
    level: u32,
    key: &[u8],
    more: i64,
) -> Result<()> {
    db.run(
        "UPDATE index_counts SET count = count + ?4 WHERE index_id = ?1 AND level = ?2 AND key = (
             SELECT key FROM index_counts WHERE index_id = ?1 AND level = ?2 AND key < ?3 ORDER BY key DESC LIMIT 1)",
        values![index, level, key.to_vec(), more],
    )
}

/// How many entries there are from `low` up to `high`, which must both have a count on that level, unless it is 0.
fn sum(
    db: &mut (impl Database + ?Sized),
    index: u64,
    level: u32,
    low: &[u8],
    high: &[u8],
) -> Result<i64> {
    let mut values = values![index, low.to_vec(), high.to_vec()];
    let query = if level == 0 {
        "SELECT count(*) FROM index_entries WHERE index_id = ?1 AND key >= ?2 AND key < ?3"
    } else {
        values.extend(values![level]);
        "SELECT CAST(sum(count) AS BIGINT) FROM index_counts
         WHERE index_id = ?1 AND key >= ?2 AND key < ?3 AND level = ?4"
    };
    db.one(query, values, Row::take)?.ok_or_else(damaged)
}

/// The entry has just been added.
pub fn note_added(db: &mut (impl Database + ?Sized), index: u64, key: &[u8]) -> Result<()> {
    for level in 1..=LEVELS {
        if level > height(key) {
            add_before(db, index, level, key, 1)?;
            continue;
        }
        let before = db.one(
            "SELECT key, count FROM index_counts WHERE index_id = ?1 AND level = ?2 AND key < ?3
             ORDER BY key DESC LIMIT 1",
            values![index, level, key.to_vec()],
            |row| Ok((row.take::<Vec<u8>>()?, row.take::<i64>()?)),
        )?;
        let (start, count) = before.ok_or_else(damaged)?;
        let above = count - sum(db, index, level - 1, &start, key)?;
        add_before(db, index, level, key, -above)?;
        db.run(
            "INSERT INTO index_counts VALUES (?1, ?2, ?3, ?4)",
            values![index, level, key.to_vec(), above + 1],
        )?;
    }
    Ok(())
}

pub fn note_removed(db: &mut (impl Database + ?Sized), index: u64, key: &[u8]) -> Result<()> {
    for level in 1..=LEVELS {
        let mut own = 0;
        if level <= height(key) {
            let statement = "DELETE FROM index_counts WHERE index_id = ?1 AND level = ?2 AND key = ?3 RETURNING count";
            own = db
                .one(statement, values![index, level, key.to_vec()], Row::take)?
                .ok_or_else(damaged)?;
        }
        add_before(db, index, level, key, own - 1)?;
    }
    Ok(())
}

/// How many entries have keys below `key`.
pub fn rank(db: &mut (impl Database + ?Sized), index: u64, key: &[u8]) -> Result<u64> {
    let mut start = Vec::new();
    let mut below = 0;
    if key.is_empty() {
        return Ok(0);
    }
    for level in (1..=LEVELS).rev() {
        let mut counts = db.all(
            "SELECT key, count FROM index_counts WHERE index_id = ?1 AND level = ?2 AND key >= ?3 AND key <= ?4
             ORDER BY key",
            values![index, level, start, key.to_vec()],
            |row| Ok((row.take::<Vec<u8>>()?, row.take::<i64>()?)),
        )?;
        (start, _) = counts.pop().ok_or_else(damaged)?;
        below += counts.iter().map(|(_, count)| count).sum::<i64>();
    }
    Ok((below + sum(db, index, 0, &start, key)?).cast_unsigned())
}
