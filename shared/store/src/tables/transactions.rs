//! The tables `records` and `transactions`.

use worldmesh_base::id::EntityId;
use worldmesh_game::envelope::MailState;

use super::{Terms, audit, mail};
use crate::data::CheckedWrites;
use crate::sql::{Database, Queries, Result, values};
use crate::{Cause, Commit, CommitOutcome, Committed, Party, SavedRecord};

pub fn load_record(db: &mut (impl Database + ?Sized), id: EntityId) -> Result<Option<SavedRecord>> {
    db.one("SELECT revision, version, fields FROM records WHERE id = ?1", values![id], |row| {
        Ok(SavedRecord { revision: row.take()?, version: row.take()?, fields: row.take()? })
    })
}

pub fn find_commit(db: &mut (impl Database + ?Sized), cause: &Cause) -> Result<Option<Committed>> {
    db.one(
        "SELECT reply FROM transactions WHERE entity = ?1 AND hook = ?2 AND request = ?3",
        values![cause.entity, cause.hook, cause.request],
        |row| Ok(Committed { reply: row.take()? }),
    )
}

/// Every check comes before the first write, so one that fails needs no rollback.
pub fn commit(
    db: &mut (impl Database + ?Sized),
    terms: &Terms,
    now: u64,
    commit: &Commit,
) -> Result<CommitOutcome> {
    let key = commit.cause.request;
    // An operator may have dropped it since it was loaded.
    if commit.consumes_mail && mail::lock(db, key)?.is_some_and(|it| it.state != MailState::Waiting)
    {
        return Ok(CommitOutcome::Duplicate(None));
    }
    if let Some(Committed { reply }) = find_commit(db, &commit.cause)? {
        if commit.consumes_mail {
            mail::remove(db, key)?;
        }
        return Ok(CommitOutcome::Duplicate(reply));
    }
    let query = format!("SELECT revision, fields FROM records WHERE id = ?1{}", db.for_update());
    let mut stored = Vec::new();
    for Party { term, revision, logged, .. } in &commit.parties {
        let found =
            db.one(&query, values![logged.id], |row| Ok((row.take::<u64>()?, row.take()?)))?;
        let (stored_revision, fields) = found.unwrap_or_default();
        if !terms.is_current(logged.id, *term) || stored_revision != *revision {
            return Ok(CommitOutcome::Conflict);
        }
        stored.push(fields);
    }
    let writes = match CheckedWrites::check(db, &commit.writes)? {
        Ok(writes) => writes,
        Err(violation) => return Ok(CommitOutcome::Refused(violation)),
    };
    if let Some(rejection) = &commit.rejection {
        mail::reject(db, key, rejection)?;
    } else if commit.has_effects() || commit.consumes_mail {
        write(db, now, commit, &stored)?;
        writes.apply(db, &commit.cause)?;
    }
    commit.sent.iter().try_for_each(|sent| mail::add(db, sent))?;
    Ok(CommitOutcome::Committed)
}

/// One that only uses up its mail gets no parties, which keeps it out of the audit log. Its cause is stored all the
/// same, since a crash can have the same mail stored again.
fn write(
    db: &mut (impl Database + ?Sized),
    now: u64,
    commit: &Commit,
    stored: &[Vec<u8>],
) -> Result<()> {
    let Commit { cause, tick, input, sender, reply, .. } = commit;
    if commit.consumes_mail {
        mail::remove(db, cause.request)?;
    }
    db.run(
        "INSERT INTO transactions (entity, hook, request, tick, input, sender, committed_at, reply)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
        values![cause.entity, cause.hook, cause.request, *tick, *input, *sender, now, *reply],
    )?;
    for (party, stored) in commit.parties.iter().zip(stored).filter(|_| commit.has_effects()) {
        audit::add(db, cause, party, stored)?;
        if let Some(SavedRecord { revision, version, fields }) = &party.write {
            // A row that is not there yet cannot be locked, so its key must stop a second writer.
            let statement = match revision {
                1 => "INSERT INTO records VALUES (?1, ?2, ?3, ?4)",
                _ => "UPDATE records SET revision = ?2, version = ?3, fields = ?4 WHERE id = ?1",
            };
            db.run(statement, values![party.logged.id, *revision, *version, *fields])?;
        }
    }
    Ok(())
}
