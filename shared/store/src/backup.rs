//! Copies one moment of a store into an empty one, of either kind. A backup is such a copy in a
//! SQLite file, so it opens in later releases as any store does.

use worldmesh_base::id::Reign;

use crate::StoreError;
use crate::accounts::COLUMNS as ACCOUNT_COLUMNS;
use crate::sql::{Access, Database, Queries, Result, Row, values};
use crate::tables::BODY_COLUMNS;

/// The lease, the standbys, and the running processes with their assets are left out: a copy has none.
const TABLES: [(&str, &str); 34] = [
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
        "sequence, key, sender, addressee, shard, is_for_body, state, message, why, is_from_body, refusal, timer",
    ),
    ("transactions", "sequence, entity, hook, request, tick, input, sender, committed_at, reply"),
    ("parties", "sequence, entity, object_server, before, after, is_delta, undo, snapshot"),
    ("row_changes", "sequence, place, owner, table_id, before, after"),
    ("table_shapes", "id, name, shape"),
    ("table_rows", "table_id, key, shape, version, fields, entries"),
    ("index_entries", "index_id, key, row_key"),
    ("index_counts", "index_id, level, key, count"),
    ("holdings", "owner, table_id, count"),
    ("secrets", "cursor_key"),
    ("watches", "record, player"),
    ("timers", "owner, name, shard, key, due, pattern, zone, message"),
    ("jobs", "key, owner, shard, name, input, failures, due"),
    ("player_names", "id, name, key"),
    ("relays", "record, expires"),
    ("frames", "record, number, content"),
    ("name_buckets", "bucket, names, players"),
    ("staff", "key, name, password, role"),
    ("staff_actions", "sequence, key, at, author, method, path, request, status"),
    ("mutes", "player, account, until, reason"),
    ("former_names", "sequence, player, name"),
    ("deleted_characters", "id, account, name"),
    ("reports", "sequence, reporter, request, reported, at, reason, chat, verdict"),
    ("broadcasts", "id, at, text"),
];

/// Each statement is a round trip to PostgreSQL.
const ROWS_AT_ONCE: usize = 64;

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
        for table in ["cluster", "pruning", "table_shapes", "secrets"] {
            to.run(&format!("DELETE FROM {table}"), values![])?;
        }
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
        ["mail", "transactions", "staff_actions", "former_names", "reports"]
            .into_iter()
            .try_for_each(|table| to.resume_sequence(table))?;
        Ok(copied)
    })
}

fn copy_table(
    from: &mut dyn Database,
    to: &mut dyn Database,
    table: &str,
    columns: &str,
) -> Result<u64> {
    let width = columns.split(',').count();
    let insert = |rows: usize| {
        let places = Vec::from_iter((1..=rows * width).map(|place| format!("?{place}")));
        let rows = Vec::from_iter(places.chunks(width).map(|row| row.join(", ")));
        format!("INSERT INTO {table} ({columns}) VALUES ({})", rows.join("), ("))
    };
    let full_insert = insert(ROWS_AT_ONCE);
    let mut waiting = Vec::new();
    let mut rows = 0;
    from.each(&format!("SELECT {columns} FROM {table}"), values![], &mut |row| {
        rows += 1;
        waiting.extend(row.0);
        if waiting.len() < ROWS_AT_ONCE * width {
            return Ok(());
        }
        to.run(&full_insert, std::mem::take(&mut waiting))
    })?;
    if !waiting.is_empty() {
        to.run(&insert(waiting.len() / width), waiting)?;
    }
    Ok(rows)
}
