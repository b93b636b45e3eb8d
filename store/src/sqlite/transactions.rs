//! The table `records`, and the audit log in `transactions` and `parties`.

use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use worldmesh_shared::fields::{FieldMap, Payload};
use worldmesh_shared::id::{EntityId, ProcessId, Term};
use worldmesh_shared::time::Tick;

use super::{is_current, mail, optional_id, request_id, signed, unsigned};
use crate::{Cause, Commit, Entry, EntryParty, Party, SavedRecord, Verdict};

pub fn load_record(connection: &Connection, id: EntityId) -> Result<Option<SavedRecord>> {
    let read = |row: &Row<'_>| {
        let (revision, version) = (unsigned(row, "revision")?, row.get("version")?);
        Ok(SavedRecord { revision, version, fields: FieldMap(row.get("fields")?) })
    };
    connection
        .prepare_cached("SELECT * FROM records WHERE id = ?")?
        .query_row([signed(id)], read)
        .optional()
}

pub fn has_committed(connection: &Connection, cause: &Cause) -> Result<bool> {
    let mut query = connection.prepare_cached(
        "SELECT 1 FROM transactions WHERE entity = ? AND hook = ? AND request = ?",
    )?;
    query.exists(params![signed(cause.entity), cause.hook, cause.request.0.to_be_bytes()])
}

/// Every check comes before the first write, so one that fails needs no rollback.
pub fn commit(connection: &Connection, terms: &[Term], commit: &Commit) -> Result<Verdict> {
    let is_duplicate = has_committed(connection, &commit.cause)?;
    for Party { term, revision, logged, .. } in commit.parties.iter().filter(|_| !is_duplicate) {
        let mut query = connection.prepare_cached("SELECT revision FROM records WHERE id = ?")?;
        let stored =
            query.query_row([signed(logged.id)], |row| unsigned(row, "revision")).optional()?;
        if !is_current(terms, logged.id, *term) || stored.unwrap_or(0) != *revision {
            return Ok(Verdict::Conflict);
        }
    }
    let is_spent = commit.consumes_mail && !mail::remove(connection, commit.cause.request)?;
    if is_duplicate || is_spent {
        return Ok(Verdict::Duplicate);
    }
    if commit.has_effects() {
        write(connection, commit)?;
    }
    Ok(Verdict::Committed)
}

fn write(connection: &Connection, commit: &Commit) -> Result<()> {
    let Commit { cause, tick, input, sender, parties, sent, .. } = commit;
    let mut log =
        connection.prepare_cached("INSERT INTO transactions VALUES (NULL, ?, ?, ?, ?, ?, ?)")?;
    let sequence = log.insert(params![
        signed(cause.entity),
        cause.hook,
        cause.request.0.to_be_bytes(),
        tick.0.cast_signed(),
        input.as_ref().map(Payload::as_bytes),
        sender.map(signed),
    ])?;
    for Party { write, logged: EntryParty { id, object_server, before, after }, .. } in parties {
        let mut log = connection.prepare_cached("INSERT INTO parties VALUES (?, ?, ?, ?, ?)")?;
        log.execute(params![sequence, signed(*id), object_server.0, before.0, after.0])?;
        if let Some(SavedRecord { revision, version, fields }) = write {
            let mut replace =
                connection.prepare_cached("REPLACE INTO records VALUES (?, ?, ?, ?)")?;
            replace.execute(params![signed(*id), revision.cast_signed(), version, fields.0])?;
        }
    }
    sent.iter().try_for_each(|sent| mail::add(connection, sent))
}

pub fn entries(
    connection: &Connection,
    id: EntityId,
    after: u64,
    limit: u32,
) -> Result<Vec<Entry>> {
    let mut query = connection.prepare_cached(
        "SELECT transactions.* FROM parties JOIN transactions USING (sequence)
         WHERE parties.entity = ? AND sequence > ? ORDER BY sequence LIMIT ?",
    )?;
    let read = |row: &Row<'_>| {
        let (entity, request) = (EntityId(unsigned(row, "entity")?), request_id(row, "request")?);
        Ok(Entry {
            sequence: unsigned(row, "sequence")?,
            cause: Cause { entity, hook: row.get("hook")?, request },
            tick: Tick(unsigned(row, "tick")?),
            input: row.get::<_, Option<_>>("input")?.map(Payload),
            sender: optional_id(row, "sender")?,
            parties: parties(connection, row.get("sequence")?)?,
        })
    };
    query
        .query_map(params![signed(id), i64::try_from(after).unwrap_or(i64::MAX), limit], read)?
        .collect()
}

fn parties(connection: &Connection, sequence: i64) -> Result<Vec<EntryParty>> {
    let read = |row: &Row<'_>| {
        Ok(EntryParty {
            id: EntityId(unsigned(row, "entity")?),
            object_server: ProcessId(row.get("object_server")?),
            before: FieldMap(row.get("before")?),
            after: FieldMap(row.get("after")?),
        })
    };
    let mut query =
        connection.prepare_cached("SELECT * FROM parties WHERE sequence = ? ORDER BY entity")?;
    query.query_map([sequence], read)?.collect()
}
