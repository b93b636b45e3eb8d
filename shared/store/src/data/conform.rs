//! Rewrites a table's rows when a build has changed its fields, its key, its indexes or the game's save version.
//!
//! Each object server does this before it serves anything. It works in short transactions, and passes over rows that
//! another has done, so several may be at it, and any may die.

use std::panic::{AssertUnwindSafe, catch_unwind};

use worldmesh_base::table::Set;
use worldmesh_game::tables::{RowKey, RowWrite, TableRules};
use worldmesh_game::{AnyGame, Holding};
use worldmesh_protocol::fields::FieldMap;

use super::{holdings, ranks, rows};
use crate::sql::{Access, Database, Queries, Result, Row, values};

const ROWS_AT_ONCE: u32 = 500;
const SAME_KEY: &str = "another of the record's rows has the same key";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnfitTable {
    pub id: u64,
    /// It may quote stored values, so it is for the log alone.
    pub why: String,
}

type Fitting<T> = std::result::Result<T, UnfitTable>;

struct StaleRow {
    key: RowKey,
    version: u32,
    fields: FieldMap,
}

pub fn conform(
    db: &mut (impl Database + ?Sized),
    game: &AnyGame,
    table: &TableRules,
) -> Result<Fitting<()>> {
    let id = table.id();
    let stored = db.one("SELECT shape FROM table_shapes WHERE id = ?1", values![id], Row::take)?;
    if stored == Some(Some(table.shape)) {
        return Ok(Ok(()));
    }
    if let Err(unfit) = try_all(db, game, table)? {
        return Ok(Err(unfit));
    }
    db.within(Access::Plain, |db| {
        let statement = "INSERT INTO table_shapes VALUES (?1, ?2, NULL) ON CONFLICT (id) DO UPDATE SET shape = NULL";
        db.run(statement, values![id, table.name.to_owned()])?;
        table.indexes.iter().try_for_each(|index| ranks::start_index(db, table.index_id(index)))
    })?;
    let mut after = Some(RowKey(Vec::new()));
    while after.is_some() {
        if let Err(unfit) =
            db.within(Access::Plain, |db| rewrite_some(db, game, table, &mut after))?
        {
            return Ok(Err(unfit));
        }
    }
    let statement = "UPDATE table_shapes SET shape = ?2 WHERE id = ?1";
    db.within(Access::Plain, |db| db.run(statement, values![id, table.shape])).map(Ok)
}

/// Finds what does not fit before anything is written, so that the build before can still run.
fn try_all(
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
    for stale in next_stale(db, table, after)? {
        let write = match rewritten(game, table, &stale) {
            Ok(write) => write,
            Err(unfit) => return Ok(Err(unfit)),
        };
        if write.key != stale.key && rows::load(db, id, &write.key)?.is_some() {
            return Ok(Err(unfit(table, &stale, SAME_KEY)));
        }
        for entry in write.entries().iter().filter(|entry| entry.is_unique) {
            if rows::holder_of(db, entry)?.is_some() {
                return Ok(Err(unfit(table, &stale, table.duplicate(entry))));
            }
        }
        if let Some(old) = rows::load(db, id, &stale.key)? {
            rows::remove_entries(db, &old, &[])?;
        }
        rows::write(db, &RowWrite { table: id, key: stale.key, row: None }, None)?;
        rows::write(db, &write, None)?;
    }
    Ok(Ok(()))
}

/// Those of another shape among the next rows. It moves `after` on, to `None` at the table's end.
fn next_stale(
    db: &mut (impl Database + ?Sized),
    table: &TableRules,
    after: &mut Option<RowKey>,
) -> Result<Vec<StaleRow>> {
    let all = db.all(
        "SELECT key, version, fields, shape FROM table_rows WHERE table_id = ?1 AND key > ?2 ORDER BY key LIMIT ?3",
        values![table.id(), *after, ROWS_AT_ONCE],
        |row| Ok((StaleRow { key: row.take()?, version: row.take()?, fields: row.take()? }, row.take::<u64>()?)),
    )?;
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
