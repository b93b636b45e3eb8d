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

/// Parts of statements whose parameters are an index, a level and a key: the last count below that key, and the key's own.
const BEFORE: &str =
    "FROM index_counts WHERE index_id = ?1 AND level = ?2 AND key < ?3 ORDER BY key DESC LIMIT 1";
const OWN_COUNT: &str =
    "(SELECT count FROM index_counts WHERE index_id = ?1 AND level = ?2 AND key = ?3)";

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

/// Adds to the last count of that level whose key is below `key`. `more` is SQL, which may read [`OWN_COUNT`].
fn add_before(
    db: &mut (impl Database + ?Sized),
    index: u64,
    level: u32,
    key: &[u8],
    more: &str,
) -> Result<()> {
    let statement = format!(
        "UPDATE index_counts SET count = count {more} WHERE index_id = ?1 AND level = ?2 AND key = (SELECT key {BEFORE})"
    );
    db.run(&statement, values![index, level, key.to_vec()])
}

/// The entry has just been added. This and the next read nothing, so that they cost no round trip.
pub fn note_added(db: &mut (impl Database + ?Sized), index: u64, key: &[u8]) -> Result<()> {
    for level in 1..=LEVELS {
        if level > height(key) {
            add_before(db, index, level, key, "+ 1")?;
            continue;
        }
        // The count before it splits in two. What lies between the two keys stays there.
        let staying = if level == 1 {
            "count(*) FROM index_entries below WHERE"
        } else {
            "sum(below.count) FROM index_counts below WHERE below.level = ?2 - 1 AND"
        };
        let statement = format!(
            "INSERT INTO index_counts SELECT ?1, ?2, ?3,
                 split.count + 1 - (SELECT {staying} below.index_id = ?1 AND below.key >= split.key AND below.key < ?3)
             FROM (SELECT key, count {BEFORE}) split"
        );
        db.run(&statement, values![index, level, key.to_vec()])?;
        add_before(db, index, level, key, &format!("+ 1 - {OWN_COUNT}"))?;
    }
    Ok(())
}

pub fn note_removed(db: &mut (impl Database + ?Sized), index: u64, key: &[u8]) -> Result<()> {
    for level in 1..=LEVELS {
        if level > height(key) {
            add_before(db, index, level, key, "- 1")?;
            continue;
        }
        add_before(db, index, level, key, &format!("- 1 + {OWN_COUNT}"))?;
        db.run(
            "DELETE FROM index_counts WHERE index_id = ?1 AND level = ?2 AND key = ?3",
            values![index, level, key.to_vec()],
        )?;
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
    let rest: Option<i64> = db.one(
        "SELECT count(*) FROM index_entries WHERE index_id = ?1 AND key >= ?2 AND key < ?3",
        values![index, start, key.to_vec()],
        Row::take,
    )?;
    Ok((below + rest.ok_or_else(damaged)?).cast_unsigned())
}
