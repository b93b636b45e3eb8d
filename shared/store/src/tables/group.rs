//! Commits a group of transactions in a fixed number of round trips, however large it is.
//!
//! All that the group's checks need is read and locked at once. Each commit is then judged against that copy, and changes
//! the copy for the commits after it. Only then is anything written, so one that fails needs no rollback.

use worldmesh_base::id::EntityId;
use worldmesh_base::table::Table;
use worldmesh_cluster::shard::Shard;

use super::mail::{self, ConsumedMail};
use super::{Terms, audit, transactions};
use crate::data::{CheckedWrites, StoredData};
use crate::sql::{Database, Questions, Result};
use crate::{Cause, Commit, CommitOutcome, Committed, Party, SavedRecord};

/// What the store holds of all that a group touches, as the commits that have been judged so far leave it.
#[derive(Default)]
struct Stored {
    now: u64,
    terms: Terms,
    records: Table<EntityId, SavedRecord>,
    /// The records that have been written, each with whether it is new.
    written: Table<EntityId, bool>,
    committed: Table<Cause, Committed>,
    mail: ConsumedMail,
    data: StoredData,
}

/// What is to be written for one commit.
enum Change<'a> {
    None,
    /// It has committed before, and a crash has had its mail stored again.
    RemoveMail,
    RejectMail,
    Write {
        /// Each party's fields as they were.
        before: Vec<Vec<u8>>,
        writes: CheckedWrites<'a>,
    },
}

pub fn commit(db: &mut (impl Database + ?Sized), commits: &[Commit]) -> Result<Vec<CommitOutcome>> {
    let mut stored = Stored::read(db, commits)?;
    let mut outcomes = Vec::new();
    let mut changes = Vec::new();
    for commit in commits {
        let is_sound =
            commit.follows.iter().all(|&place| outcomes[place] == CommitOutcome::Committed);
        let (outcome, change) =
            if is_sound { stored.judge(commit)? } else { (CommitOutcome::Void, Change::None) };
        outcomes.push(outcome);
        changes.push((commit, change));
    }
    stored.write(db, changes)?;
    Ok(outcomes)
}

impl Stored {
    fn read(db: &mut (impl Database + ?Sized), commits: &[Commit]) -> Result<Self> {
        let mut stored = Self::default();
        let mut questions = Questions::default();
        let for_update = db.for_update();
        let parties = commits.iter().flat_map(|commit| &commit.parties);
        stored.terms.ask(&mut questions, parties.map(|party| Shard::of(party.logged.id)));
        questions.add(db.clock(), |row| row.take().map(|now| stored.now = now));
        stored.data.ask(&mut questions, for_update, commits);
        stored.mail.ask(&mut questions, for_update, commits);
        transactions::ask_for_records(&mut questions, for_update, commits, &mut stored.records);
        transactions::ask_for_causes(&mut questions, commits, &mut stored.committed);
        questions.ask(db)?;
        Ok(stored)
    }

    fn judge<'a>(&mut self, commit: &'a Commit) -> Result<(CommitOutcome, Change<'a>)> {
        let key = commit.cause.request;
        // An operator may have dropped it since it was loaded.
        if commit.consumes_mail && self.mail.is_held_back(key) {
            return Ok((CommitOutcome::Duplicate(None), Change::None));
        }
        if let Some(Committed { reply }) = self.committed.get(&commit.cause) {
            let change = if commit.consumes_mail { Change::RemoveMail } else { Change::None };
            return Ok((CommitOutcome::Duplicate(reply.clone()), change));
        }
        if !commit.parties.iter().all(|party| self.is_current(party)) {
            return Ok((CommitOutcome::Conflict, Change::None));
        }
        let writes = match self.data.check(&commit.writes) {
            Ok(writes) => writes,
            Err(violation) => return Ok((CommitOutcome::Refused(violation), Change::None)),
        };
        let change = if commit.rejection.is_some() {
            self.mail.note_rejected(key);
            Change::RejectMail
        } else if commit.has_effects() || commit.consumes_mail {
            self.note_written(commit, writes)?
        } else {
            Change::None
        };
        Ok((CommitOutcome::Committed, change))
    }

    fn is_current(&self, Party { term, revision, logged, .. }: &Party) -> bool {
        let stored_revision = self.records.get(&logged.id).map_or(0, |record| record.revision);
        self.terms.is_current(logged.id, *term) && stored_revision == *revision
    }

    fn note_written<'a>(
        &mut self,
        commit: &'a Commit,
        writes: CheckedWrites<'a>,
    ) -> Result<Change<'a>> {
        self.committed.insert(commit.cause.clone(), Committed { reply: commit.reply.clone() });
        self.data.note_written(&writes)?;
        if commit.consumes_mail {
            self.mail.note_removed(commit.cause.request);
        }
        for (owner, timer) in writes.replaced_timers() {
            self.mail.note_timer_replaced(owner, timer);
        }
        let mut before = Vec::new();
        for Party { write, logged, .. } in &commit.parties {
            let mut old = None;
            if let Some(record) = write {
                old = self.records.insert(logged.id, record.clone());
                self.written.entry(logged.id).or_insert(old.is_none());
            }
            before.push(old.map(|old| old.fields.0).unwrap_or_default());
        }
        Ok(Change::Write { before, writes })
    }

    /// A commit that only uses up its mail gets no parties, which keeps it out of the audit log. Its cause is stored all the
    /// same, since a crash can have the same mail stored again.
    fn write(
        self,
        db: &mut (impl Database + ?Sized),
        changes: Vec<(&Commit, Change<'_>)>,
    ) -> Result<()> {
        let mut logged = Vec::new();
        let mut parties = Vec::new();
        for &(commit, ref change) in &changes {
            let Change::Write { before, .. } = change else { continue };
            logged.push(commit);
            if commit.has_effects() {
                let all = commit.parties.iter().zip(before);
                parties.extend(all.map(|(party, before)| (&commit.cause, party, &before[..])));
            }
        }
        transactions::add(db, self.now, logged.into_iter())?;
        audit::add(db, &parties)?;
        for are_new in [true, false] {
            let ids = self.written.iter().filter(|&(_, &is_new)| is_new == are_new);
            transactions::put_records(db, ids.map(|(&id, _)| (id, &self.records[&id])), are_new)?;
        }

        for (commit, change) in changes {
            let key = commit.cause.request;
            match change {
                Change::None => continue,
                Change::RemoveMail => {
                    mail::remove(db, key)?;
                    continue;
                }
                Change::RejectMail => {
                    mail::reject(db, key, commit.rejection.as_ref().expect("it is why"))?
                }
                Change::Write { writes, .. } => {
                    if commit.consumes_mail {
                        mail::remove(db, key)?;
                    }
                    writes.apply(db, &commit.cause)?;
                }
            }
            commit.sent.iter().try_for_each(|sent| mail::add(db, sent))?;
        }
        Ok(())
    }
}
