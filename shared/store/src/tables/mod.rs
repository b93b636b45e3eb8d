//! The store's queries, in the SQL that both databases speak.

pub mod audit;
mod bodies;
mod cluster;
mod group;
pub mod mail;
mod transactions;

use std::time::Duration;

use worldmesh_base::id::{EntityId, Reign, RequestId};
use worldmesh_cluster::shard::{COMMON_SHARDS, Shard};
use worldmesh_game::Hook;
use worldmesh_game::envelope::{Mail, MailState, Reader, Rejection};

use crate::sql::{Access, Database, Queries, Result};
use crate::{
    BodyWrite, Candidate, Cause, Claim, Commit, CommitOutcome, Committed, Entry, KeptMail,
    LeaseMark, Renewal, Renewed, SavedBody, SavedRecord, ShardContents, Store, StoreSummary,
};
pub use bodies::COLUMNS as BODY_COLUMNS;
pub use cluster::Terms;

impl<D: Database + ?Sized> Store for D {
    fn claim(
        &mut self,
        candidate: &Candidate,
        lapsed: Option<(LeaseMark, Duration)>,
    ) -> Result<Claim> {
        self.within(Access::Plain, |db| cluster::claim(db, candidate, lapsed))
    }

    fn withdraw(&mut self, candidate: &Candidate) -> Result<()> {
        self.within(Access::Plain, |db| cluster::withdraw(db, candidate))
    }

    fn renew(&mut self, reign: Reign, renewal: &Renewal) -> Result<Option<Renewed>> {
        let raises = match &renewal.change {
            Some(change) => {
                let stored = Terms::read_all(self)?;
                change.terms.iter().any(|(&shard, &term)| !stored.holds(shard, term))
            }
            None => false,
        };
        let access = if raises { Access::Raise } else { Access::Plain };
        self.within(access, |db| cluster::renew(db, reign, renewal))
    }

    fn take_over(&mut self, shards: &[Shard], players: &[EntityId]) -> Result<ShardContents> {
        self.within(Access::Write, |db| {
            mail::revive(db, shards)?;
            let mut bodies = bodies::standing(db, shards)?;
            for &player in players {
                bodies.extend(bodies::load(db, player)?);
            }
            let spent_slots = bodies::spent_slots(db, shards)?;
            Ok(ShardContents { bodies, spent_slots, addressees: mail::find(db, shards)? })
        })
    }

    fn load_body(&mut self, id: EntityId) -> Result<Option<SavedBody>> {
        bodies::load(self, id)
    }

    fn write_bodies(&mut self, writes: &[BodyWrite]) -> Result<Vec<EntityId>> {
        self.within(Access::Write, |db| {
            let terms = Terms::read(db, writes.iter().map(|write| Shard::of(write.id)))?;
            let mut fenced = Vec::new();
            for write in writes {
                if terms.is_current(write.id, write.term) {
                    bodies::write(db, write)?
                } else {
                    fenced.push(write.id)
                }
            }
            Ok(fenced)
        })
    }

    fn load_record(&mut self, id: EntityId) -> Result<Option<SavedRecord>> {
        transactions::load_record(self, id)
    }

    fn commit(&mut self, commits: &[Commit]) -> Result<Vec<CommitOutcome>> {
        self.within(Access::Write, |db| group::commit(db, commits))
    }

    fn find_commit(&mut self, cause: &Cause) -> Result<Option<Committed>> {
        transactions::find_commit(self, cause)
    }

    fn entries(&mut self, id: EntityId, after: u64, limit: u32) -> Result<Vec<Entry>> {
        self.within(Access::Snapshot, |db| audit::entries(db, id, audit::AFTER, after, limit))
    }

    fn entries_before(&mut self, id: EntityId, before: u64, limit: u32) -> Result<Vec<Entry>> {
        let entries = self
            .within(Access::Snapshot, |db| audit::entries(db, id, audit::BEFORE, before, limit))?;
        Ok(entries.into_iter().rev().collect())
    }

    fn load_mail(&mut self, to: EntityId, reader: Reader, limit: u32) -> Result<Vec<Mail>> {
        mail::load(self, to, reader, limit)
    }

    fn add_mail(&mut self, mail: &Mail) -> Result<Option<KeptMail>> {
        let cause = Cause { entity: mail.to, hook: Hook::Message.name().into(), request: mail.key };
        self.within(Access::Write, |db| {
            if transactions::find_commit(db, &cause)?.is_some() {
                Ok(None)
            } else {
                mail::add(db, mail).and_then(|()| mail::lock(db, mail.key))
            }
        })
    }

    fn find_mail(&mut self, shards: &[Shard]) -> Result<Vec<(EntityId, Reader)>> {
        mail::find(self, shards)
    }

    fn set_aside(&mut self, key: RequestId, rejection: &Rejection) -> Result<()> {
        self.within(Access::Write, |db| mail::reject(db, key, rejection))
    }

    fn list_mail(
        &mut self,
        states: &[MailState],
        to: Option<EntityId>,
        after: u64,
        limit: u32,
    ) -> Result<Vec<KeptMail>> {
        mail::list(self, states, to, after, limit)
    }

    fn retry_mail(&mut self, key: RequestId, is_forced: bool) -> Result<Option<KeptMail>> {
        self.within(Access::Plain, |db| {
            let kept = mail::lock(db, key)?;
            if is_forced || !kept.is_some_and(|kept| kept.has_told_its_sender()) {
                mail::retry(db, key)?;
            }
            mail::lock(db, key)
        })
    }

    fn drop_mail(&mut self, key: RequestId) -> Result<Option<KeptMail>> {
        self.within(Access::Plain, |db| mail::drop(db, key).and_then(|()| mail::lock(db, key)))
    }

    fn survey(&mut self) -> Result<StoreSummary> {
        Ok(StoreSummary {
            bytes: self.size()?,
            set_aside_mail: mail::count(self, MailState::SetAside)?
                + mail::count(self, MailState::Fatal)?,
            refused_mail: mail::count(self, MailState::Refused)?,
        })
    }

    fn prune(&mut self, age: Duration) -> Result<u32> {
        self.within(Access::Plain, |db| audit::prune(db, age))
    }
}

/// A test that `column` is one of some shards, which are given as parameter 1 by [`shard_marks`].
pub fn is_among_shards(column: &str) -> String {
    format!(
        "CASE WHEN {column} < {COMMON_SHARDS} THEN substr(?1, CAST({column} AS INTEGER) + 1, 1) = 'x'
         ELSE ?1 LIKE '% ' || CAST({column} AS TEXT) || ' %' END"
    )
}

/// A character for each common shard, and then the numbers of the others. The two databases share no way to pass a list.
pub fn shard_marks(shards: &[Shard]) -> String {
    let mut marks = [b'-'; COMMON_SHARDS];
    let mut others = String::from(" ");
    for &Shard(shard) in shards {
        match marks.get_mut(shard as usize) {
            Some(mark) => *mark = b'x',
            None => others += &format!("{shard} "),
        }
    }
    String::from_iter(marks.map(char::from)) + &others
}
