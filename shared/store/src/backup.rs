//! Copies one moment of a store into an empty one, of either kind. A backup is such a copy in a
//! SQLite file, so it opens in later releases as any store does.

use worldmesh_base::id::Reign;

use crate::StoreError;
use crate::accounts::COLUMNS as ACCOUNT_COLUMNS;
use crate::sql::{Access, Database, Queries, Result, Row, values};
use crate::tables::BODY_COLUMNS;

/// The lease, the standbys, and the running processes with their assets are left out: a copy has none.
const TABLES: [(&str, &str); 13] = [
    ("accounts", ACCOUNT_COLUMNS),
    ("characters", "id, account, place, name, key, look"),
    ("namesakes", "key, account"),
    ("ended_sessions", "id, expires"),
    ("pruning", "id, sequence, undated_at"),
    ("cluster", "id, reign, renewed_at, time, state"),
    ("shards", "shard, term"),
    ("bodies", BODY_COLUMNS),
    ("spent_posts", "shard, post"),
    ("records", "id, revision, version, fields"),
    (
        "mail",
        "sequence, key, sender, addressee, shard, is_for_body, state, message, why, is_from_body, refusal",
    ),
    ("transactions", "sequence, entity, hook, request, tick, input, sender, committed_at"),
    ("parties", "sequence, entity, object_server, before, after, is_delta, undo, snapshot"),
];

/// How many rows were copied.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Copied {
    pub records: u64,
    pub bodies: u64,
    pub transactions: u64,
}

/// `from` may be in use. `to` gets all of it or nothing.
pub fn copy(from: &mut dyn Database, to: &mut dyn Database) -> Result<Copied> {
    to.within(Access::Raise, |to| {
        let query = format!("SELECT reign FROM cluster{}", to.for_update());
        if to.one(&query, values![], Row::take)? != Some(Reign(0)) {
            return Err(StoreError::NotEmpty);
        }
        to.run("DELETE FROM cluster", values![])?;
        to.run("DELETE FROM pruning", values![])?;
        let mut copied = Copied::default();
        from.within(Access::Snapshot, |from| {
            TABLES.into_iter().try_for_each(|(table, columns)| {
                let rows = copy_table(from, to, table, columns)?;
                match table {
                    "records" => copied.records = rows,
                    "bodies" => copied.bodies = rows,
                    "transactions" => copied.transactions = rows,
                    _ => {}
                }
                Ok(())
            })
        })?;
        ["mail", "transactions"].into_iter().try_for_each(|table| to.resume_sequence(table))?;
        Ok(copied)
    })
}

fn copy_table(
    from: &mut dyn Database,
    to: &mut dyn Database,
    table: &str,
    columns: &str,
) -> Result<u64> {
    let places = (1..=columns.split(',').count()).map(|place| format!("?{place}"));
    let insert =
        format!("INSERT INTO {table} ({columns}) VALUES ({})", Vec::from_iter(places).join(", "));
    let mut rows = 0;
    from.each(&format!("SELECT {columns} FROM {table}"), values![], &mut |row| {
        rows += 1;
        to.run(&insert, row.0.collect())
    })?;
    Ok(rows)
}
