//! Rewrites a table's rows when a build has changed its fields, its key, its indexes or the game's save version.
//!
//! Each object server does this before it serves anything. It works in short transactions, and passes over rows that
//! another has done, so several may be at it, and any may die. After a patch, one object server does it while play goes on.

use std::panic::{AssertUnwindSafe, catch_unwind};

use worldmesh_base::id::Term;
use worldmesh_base::table::Set;
use worldmesh_cluster::shard::Shard;
use worldmesh_game::tables::{RowKey, RowWrite, TableRules};
use worldmesh_game::{AnyGame, Holding};
use worldmesh_protocol::fields::FieldMap;

use super::{holdings, ranks, rows};
use crate::StoreError;
use crate::sql::{Access, Database, Queries, Result, Row, values};
use crate::tables::Terms;

const ROWS_AT_ONCE: u32 = 500;
const SELECT_ROWS: &str = "SELECT key, version, fields, shape FROM table_rows WHERE table_id = ?1";
const SAME_KEY: &str = "another of the record's rows has the same key";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnfitTable {
    pub id: u64,
    /// It may quote stored values, so it is for the log alone.
    pub why: String,
}

/// How far the rows of a patched table have been rewritten.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rewritten {
    All,
    UpTo(RowKey),
    /// Another object server is at it, or is to be.
    ByAnother,
    Unfit(UnfitTable),
}

type Fitting<T> = std::result::Result<T, UnfitTable>;

struct StaleRow {
    key: RowKey,
    version: u32,
    fields: FieldMap,
}

pub fn has_conformed(db: &mut (impl Database + ?Sized), table: &TableRules) -> Result<bool> {
    let stored =
        db.one("SELECT shape FROM table_shapes WHERE id = ?1", values![table.id()], Row::take)?;
    Ok(stored == Some(Some(table.shape)))
}

pub fn conform(
    db: &mut (impl Database + ?Sized),
    game: &AnyGame,
    table: &TableRules,
) -> Result<Fitting<()>> {
    let id = table.id();
    if has_conformed(db, table)? {
        return Ok(Ok(()));
    } else if table.is_patched() {
        return db.within(Access::Plain, |db| start_indexes(db, table)).map(Ok);
    }
    if let Err(unfit) = try_all(db, game, table)? {
        return Ok(Err(unfit));
    }
    db.within(Access::Plain, |db| {
        let statement = "INSERT INTO table_shapes VALUES (?1, ?2, NULL) ON CONFLICT (id) DO UPDATE SET shape = NULL";
        db.run(statement, values![id, table.name.to_owned()])?;
        start_indexes(db, table)
    })?;
    let mut after = RowKey(Vec::new());
    loop {
        match rewrite_next(db, game, table, after, None)? {
            Rewritten::UpTo(key) => after = key,
            Rewritten::Unfit(unfit) => return Ok(Err(unfit)),
            Rewritten::All | Rewritten::ByAnother => return Ok(Ok(())),
        }
    }
}

fn start_indexes(db: &mut (impl Database + ?Sized), table: &TableRules) -> Result<()> {
    table.indexes.iter().try_for_each(|index| ranks::start_index(db, table.index_id(index)))
}

/// Rewrites some rows, in one transaction. With a `fence`, that shard must still be in that term.
pub fn rewrite_next(
    db: &mut (impl Database + ?Sized),
    game: &AnyGame,
    table: &TableRules,
    after: RowKey,
    fence: Option<(Shard, Term)>,
) -> Result<Rewritten> {
    let mut unfit = None;
    let outcome = db.within(if fence.is_some() { Access::Write } else { Access::Plain }, |db| {
        if let Some((shard, term)) = fence
            && !Terms::read(db, [shard])?.holds(shard, term)
        {
            return Ok(Rewritten::ByAnother);
        }
        let mut after = Some(after.clone());
        unfit = rewrite_some(db, game, table, &mut after)?.err();
        match (&unfit, after) {
            // Only an error puts back the rows that it has taken out.
            (Some(unfit), _) => Err(StoreError::Failed(unfit.why.clone())),
            (None, Some(key)) => Ok(Rewritten::UpTo(key)),
            (None, None) => {
                let statement = "UPDATE table_shapes SET shape = ?2 WHERE id = ?1";
                db.run(statement, values![table.id(), table.shape]).map(|()| Rewritten::All)
            }
        }
    });
    unfit.map_or(outcome, |unfit| Ok(Rewritten::Unfit(unfit)))
}

/// Finds what does not fit before anything is written, so that the build before can still run.
pub fn try_all(
    db: &mut (impl Database + ?Sized),
    game: &AnyGame,
    table: &TableRules,
) -> Result<Fitting<()>> {
    let mut keys = Set::default();
    let mut unique_entries = Set::default();
    let mut after = Some(RowKey(Vec::new()));
    while after.is_some() {
        for stale in next_stale(db, table, &mut after)? {
            let write = match rewritten(game, table, &stale) {
                Ok(write) => write,
                Err(unfit) => return Ok(Err(unfit)),
            };
            for entry in write.entries().iter().filter(|entry| entry.is_unique) {
                if !unique_entries.insert((entry.index, entry.key.clone())) {
                    return Ok(Err(unfit(table, &stale, table.duplicate(entry))));
                }
            }
            if !keys.insert(write.key) {
                return Ok(Err(unfit(table, &stale, SAME_KEY)));
            }
        }
    }
    Ok(Ok(()))
}

fn rewrite_some(
    db: &mut (impl Database + ?Sized),
    game: &AnyGame,
    table: &TableRules,
    after: &mut Option<RowKey>,
) -> Result<Fitting<()>> {
    let id = table.id();
    holdings::lock(db, Holding::Rows(id))?;
    let mut taken_out = next_stale(db, table, after)?;
    for stale in &taken_out {
        remove(db, id, &stale.key)?;
    }
    while let Some(stale) = taken_out.pop() {
        let write = match rewritten(game, table, &stale) {
            Ok(write) => write,
            Err(unfit) => return Ok(Err(unfit)),
        };
        // Its new key may be the old key of a row that has yet to be rewritten.
        let query = format!("{SELECT_ROWS} AND key = ?2");
        match db.one(&query, values![id, write.key], row_and_shape)? {
            Some((_, shape)) if shape == table.shape => {
                return Ok(Err(unfit(table, &stale, SAME_KEY)));
            }
            Some((other, _)) => remove(db, id, &taken_out.push_mut(other).key)?,
            None => {}
        }
        for entry in write.entries().iter().filter(|entry| entry.is_unique) {
            if rows::holder_of(db, entry)?.is_some() {
                return Ok(Err(unfit(table, &stale, table.duplicate(entry))));
            }
        }
        rows::write(db, &write, None)?;
    }
    Ok(Ok(()))
}

fn remove(db: &mut (impl Database + ?Sized), table: u64, key: &RowKey) -> Result<()> {
    if let Some(old) = rows::load(db, table, key)? {
        rows::remove_entries(db, &old, &[])?;
    }
    rows::write(db, &RowWrite { table, key: key.clone(), row: None }, None)
}

fn row_and_shape(row: &mut Row) -> Result<(StaleRow, u64)> {
    Ok((StaleRow { key: row.take()?, version: row.take()?, fields: row.take()? }, row.take()?))
}

/// Those of another shape among the next rows. It moves `after` on, to `None` at the table's end.
fn next_stale(
    db: &mut (impl Database + ?Sized),
    table: &TableRules,
    after: &mut Option<RowKey>,
) -> Result<Vec<StaleRow>> {
    let query = format!("{SELECT_ROWS} AND key > ?2 ORDER BY key LIMIT ?3");
    let all = db.all(&query, values![table.id(), *after, ROWS_AT_ONCE], row_and_shape)?;
    *after = all.last().map(|(row, _)| row.key.clone());
    Ok(all.into_iter().filter(|&(_, shape)| shape != table.shape).map(|(row, _)| row).collect())
}

fn rewritten(game: &AnyGame, table: &TableRules, stale: &StaleRow) -> Fitting<RowWrite> {
    let rewrite = || table.rewrite(game, stale.key.owner(), stale.version, &stale.fields);
    match catch_unwind(AssertUnwindSafe(rewrite)) {
        Ok(outcome) => outcome.map_err(|why| unfit(table, stale, why)),
        Err(_) => Err(unfit(table, stale, "its migration has panicked")),
    }
}

fn unfit(table: &TableRules, stale: &StaleRow, why: impl std::fmt::Display) -> UnfitTable {
    let why = format!(
        "the table `{}` is refused, for a row of the record {}: {why}",
        table.name,
        stale.key.owner()
    );
    UnfitTable { id: table.id(), why }
}
