//! The tables `records` and `transactions`.

use worldmesh_base::id::EntityId;
use worldmesh_base::table::{Set, Table};

use crate::sql::ColumnType::{Bytes, Integer, Text};
use crate::sql::{Batch, Database, Queries, Questions, Result, Row, values};
use crate::{Cause, Commit, Committed, SavedRecord};

fn record_from(row: &mut Row) -> Result<SavedRecord> {
    Ok(SavedRecord { revision: row.take()?, version: row.take()?, fields: row.take()? })
}

pub fn load_record(db: &mut (impl Database + ?Sized), id: EntityId) -> Result<Option<SavedRecord>> {
    db.one("SELECT revision, version, fields FROM records WHERE id = ?1", values![id], record_from)
}

pub fn find_commit(db: &mut (impl Database + ?Sized), cause: &Cause) -> Result<Option<Committed>> {
    db.one(
        "SELECT reply FROM transactions WHERE entity = ?1 AND hook = ?2 AND request = ?3",
        values![cause.entity, cause.hook, cause.request],
        |row| Ok(Committed { reply: row.take()? }),
    )
}

/// Asks for every record that the commits have read, and locks those.
pub fn ask_for_records<'a>(
    questions: &mut Questions<'a>,
    for_update: &str,
    commits: &[Commit],
    found: &'a mut Table<EntityId, SavedRecord>,
) {
    let parties = commits.iter().flat_map(|commit| &commit.parties);
    let ids = Set::from_iter(parties.map(|party| party.logged.id));
    let query = Batch::new(
        format!(
            "SELECT r.id, revision, version, fields FROM given CROSS JOIN records r WHERE r.id = given.id{for_update}"
        ),
        &[("id", Integer)],
        ids.into_iter().map(|id| values![id]),
    );
    questions.add(query, |row| {
        found.insert(row.take()?, record_from(row)?);
        Ok(())
    });
}

/// Asks which of the commits' causes have committed before.
pub fn ask_for_causes<'a>(
    questions: &mut Questions<'a>,
    commits: &[Commit],
    found: &'a mut Table<Cause, Committed>,
) {
    let query = Batch::new(
        "SELECT t.entity, t.hook, t.request, reply FROM given CROSS JOIN transactions t
         WHERE t.entity = given.entity AND t.hook = given.hook AND t.request = given.request",
        &[("entity", Integer), ("hook", Text), ("request", Bytes)],
        commits.iter().map(|Commit { cause, .. }| values![cause.entity, cause.hook, cause.request]),
    );
    questions.add(query, |row| {
        let cause = Cause { entity: row.take()?, hook: row.take()?, request: row.take()? };
        found.insert(cause, Committed { reply: row.take()? });
        Ok(())
    });
}

/// They get their sequence numbers in this order.
pub fn add<'a>(
    db: &mut (impl Database + ?Sized),
    now: u64,
    commits: impl Iterator<Item = &'a Commit>,
) -> Result<()> {
    db.run_batch(Batch::new(
        "INSERT INTO transactions (entity, hook, request, tick, input, sender, committed_at, reply) SELECT * FROM given",
        &[
            ("entity", Integer),
            ("hook", Text),
            ("request", Bytes),
            ("tick", Integer),
            ("input", Bytes),
            ("sender", Integer),
            ("committed_at", Integer),
            ("reply", Bytes),
        ],
        commits.map(|Commit { cause, tick, input, sender, reply, .. }| {
            values![cause.entity, cause.hook, cause.request, *tick, *input, *sender, now, *reply]
        }),
    ))
}

/// A row that was not there could not be locked, so for `are_new` records the key must stop a second writer.
pub fn put_records<'a>(
    db: &mut (impl Database + ?Sized),
    records: impl Iterator<Item = (EntityId, &'a SavedRecord)>,
    are_new: bool,
) -> Result<()> {
    let statement = if are_new {
        "INSERT INTO records SELECT * FROM given"
    } else {
        "INSERT INTO records SELECT * FROM given WHERE true ON CONFLICT (id) DO UPDATE
         SET revision = excluded.revision, version = excluded.version, fields = excluded.fields"
    };
    db.run_batch(Batch::new(
        statement,
        &[("id", Integer), ("revision", Integer), ("version", Integer), ("fields", Bytes)],
        records.map(|(id, record)| values![id, record.revision, record.version, record.fields]),
    ))
}
