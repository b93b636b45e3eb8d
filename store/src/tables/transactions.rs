//! The table `records`, and the audit log in `transactions` and `parties`.

use worldmesh_shared::id::EntityId;

use super::{Terms, mail};
use crate::sql::{Database, Queries, Result, Row, values};
use crate::{Cause, Commit, Entry, EntryParty, Party, SavedRecord, Verdict};

pub fn load_record(db: &mut (impl Database + ?Sized), id: EntityId) -> Result<Option<SavedRecord>> {
    db.one("SELECT revision, version, fields FROM records WHERE id = ?1", values![id], |row| {
        Ok(SavedRecord { revision: row.take()?, version: row.take()?, fields: row.take()? })
    })
}

pub fn has_committed(db: &mut (impl Database + ?Sized), cause: &Cause) -> Result<bool> {
    let found = db.one(
        "SELECT sequence FROM transactions WHERE entity = ?1 AND hook = ?2 AND request = ?3",
        values![cause.entity, cause.hook, cause.request],
        Row::take::<u64>,
    );
    Ok(found?.is_some())
}

/// Every check comes before the first write, so one that fails needs no rollback.
pub fn commit(
    db: &mut (impl Database + ?Sized),
    terms: &Terms,
    commit: &Commit,
) -> Result<Verdict> {
    let is_duplicate = has_committed(db, &commit.cause)?;
    let query = format!("SELECT revision FROM records WHERE id = ?1{}", db.for_update());
    for Party { term, revision, logged, .. } in commit.parties.iter().filter(|_| !is_duplicate) {
        let stored: u64 = db.one(&query, values![logged.id], Row::take)?.unwrap_or(0);
        if !terms.is_current(logged.id, *term) || stored != *revision {
            return Ok(Verdict::Conflict);
        }
    }
    if commit.consumes_mail {
        mail::remove(db, commit.cause.request)?;
    }
    if is_duplicate {
        return Ok(Verdict::Duplicate);
    }
    write(db, commit).map(|()| Verdict::Committed)
}

/// One without effects gets no parties, which keeps it out of the audit log. Its cause is stored all the
/// same, since a crash can have the same mail stored again.
fn write(db: &mut (impl Database + ?Sized), commit: &Commit) -> Result<()> {
    let Commit { cause: Cause { entity, hook, request }, tick, input, sender, .. } = commit;
    db.run(
        "INSERT INTO transactions (entity, hook, request, tick, input, sender)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
        values![*entity, *hook, *request, *tick, *input, *sender],
    )?;
    for Party { write, logged, .. } in commit.parties.iter().filter(|_| commit.has_effects()) {
        let EntryParty { id, object_server, before, after } = logged;
        db.run(
            "INSERT INTO parties VALUES (
                 (SELECT sequence FROM transactions WHERE entity = ?1 AND hook = ?2 AND request = ?3),
                 ?4, ?5, ?6, ?7)",
            values![*entity, *hook, *request, *id, *object_server, *before, *after],
        )?;
        if let Some(SavedRecord { revision, version, fields }) = write {
            // A row that is not there yet cannot be locked, so its key must stop a second writer.
            let statement = match revision {
                1 => "INSERT INTO records VALUES (?1, ?2, ?3, ?4)",
                _ => "UPDATE records SET revision = ?2, version = ?3, fields = ?4 WHERE id = ?1",
            };
            db.run(statement, values![*id, *revision, *version, *fields])?;
        }
    }
    commit.sent.iter().try_for_each(|sent| mail::add(db, sent))
}

pub fn entries(
    db: &mut (impl Database + ?Sized),
    id: EntityId,
    after: u64,
    limit: u32,
) -> Result<Vec<Entry>> {
    let read = |row: &mut Row| {
        Ok(Entry {
            sequence: row.take()?,
            cause: Cause { entity: row.take()?, hook: row.take()?, request: row.take()? },
            tick: row.take()?,
            input: row.take()?,
            sender: row.take()?,
            parties: vec![EntryParty {
                id: row.take()?,
                object_server: row.take()?,
                before: row.take()?,
                after: row.take()?,
            }],
        })
    };
    let mut entries = db.all(
        "SELECT t.sequence, t.entity, hook, request, tick, input, sender,
                p.entity, object_server, before, after
         FROM transactions t JOIN parties p ON p.sequence = t.sequence
         WHERE t.sequence IN (
             SELECT sequence FROM parties WHERE entity = ?1 AND sequence > ?2 ORDER BY sequence LIMIT ?3)
         ORDER BY t.sequence, p.entity",
        values![id, after.min(i64::MAX.cast_unsigned()), limit],
        read,
    )?;
    entries.dedup_by(|later, entry| {
        let is_same = later.sequence == entry.sequence;
        entry.parties.extend(later.parties.extract_if(.., |_| is_same));
        is_same
    });
    Ok(entries)
}
