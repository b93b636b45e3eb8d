//! The table `mail`: messages that have been committed, and not yet read.

use worldmesh_base::id::{EntityId, RequestId};
use worldmesh_base::table::{Set, Table};
use worldmesh_cluster::shard::Shard;
use worldmesh_game::envelope::{Mail, MailState, Reader, Rejection, Sender};

use super::{is_among_shards, shard_marks};
use crate::sql::{
    Batch, Column, ColumnType, Database, Queries, Questions, Result, Row, Value, values,
};
use crate::{Commit, KeptMail};

/// In the order of their stored numbers.
const STATES: [MailState; 5] = [
    MailState::Waiting,
    MailState::SetAside,
    MailState::Refused,
    MailState::Fatal,
    MailState::Dropped,
];
const COLUMNS: &str =
    "sequence, state, why, key, sender, addressee, is_for_body, is_from_body, refusal, message";

impl Column for MailState {
    fn value(&self) -> Value {
        Value::Integer(STATES.iter().take_while(|state| *state != self).count() as i64)
    }

    fn read(value: Value) -> Option<Self> {
        STATES.into_iter().find(|state| state.value() == value)
    }
}

fn reader(is_for_body: bool) -> Reader {
    if is_for_body { Reader::Body } else { Reader::Record }
}

fn read(row: &mut Row) -> Result<KeptMail> {
    let sequence = row.take()?;
    let state = row.take()?;
    let why = row.take()?;
    let mail = Mail {
        key: row.take()?,
        from: row.take()?,
        to: row.take()?,
        reader: reader(row.take()?),
        sender: match (row.take()?, row.take()?) {
            (_, Some(why)) => Sender::Refusal(why),
            (true, None) => Sender::Body,
            (false, None) => Sender::Record,
        },
        message: row.take()?,
    };
    Ok(KeptMail { sequence, state, why, mail })
}

/// A write of unknown outcome is repeated, so the mail may be there already.
pub fn add(db: &mut (impl Database + ?Sized), mail: &Mail) -> Result<()> {
    let Mail { key, from, to, reader, sender, message } = mail;
    let refusal = if let Sender::Refusal(why) = sender { Some(why.clone()) } else { None };
    let is_for_body = *reader == Reader::Body;
    let is_from_body = *sender == Sender::Body;
    db.run(
        "INSERT INTO mail (key, sender, addressee, shard, is_for_body, is_from_body, refusal, message)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO NOTHING",
        values![*key, *from, *to, Shard::of(*to).0, is_for_body, is_from_body, refusal, *message],
    )
}

pub fn remove(db: &mut (impl Database + ?Sized), key: RequestId) -> Result<()> {
    db.run("DELETE FROM mail WHERE key = ?1", values![key])
}

/// No one else may change it until the transaction ends.
pub fn lock(db: &mut (impl Database + ?Sized), key: RequestId) -> Result<Option<KeptMail>> {
    let query = format!("SELECT {COLUMNS} FROM mail WHERE key = ?1{}", db.for_update());
    db.one(&query, values![key], read)
}

pub fn load(
    db: &mut (impl Database + ?Sized),
    to: EntityId,
    reader: Reader,
    limit: u32,
) -> Result<Vec<Mail>> {
    let query = format!(
        "SELECT {COLUMNS} FROM mail
         WHERE addressee = ?1 AND is_for_body = ?2 AND state = 0 ORDER BY sequence LIMIT ?3"
    );
    db.all(&query, values![to, reader == Reader::Body, limit], |row| Ok(read(row)?.mail))
}

pub fn list(
    db: &mut (impl Database + ?Sized),
    states: &[MailState],
    to: Option<EntityId>,
    after: u64,
    limit: u32,
) -> Result<Vec<KeptMail>> {
    let addressee = if to.is_some() { "AND addressee = ?4" } else { "" };
    let query = format!(
        "SELECT {COLUMNS} FROM mail WHERE state = ?1 AND sequence > ?2 {addressee} ORDER BY sequence LIMIT ?3"
    );
    let mut all = Vec::new();
    for &state in states {
        let mut values = values![state, after.min(i64::MAX.cast_unsigned()), limit];
        values.extend(to.map(|to| to.value()));
        all.extend(db.all(&query, values, read)?);
    }
    all.sort_by_key(|kept| kept.sequence);
    all.truncate(limit as usize);
    Ok(all)
}

pub fn count(db: &mut (impl Database + ?Sized), state: MailState) -> Result<u64> {
    Ok(db
        .one("SELECT count(*) FROM mail WHERE state = ?1", values![state], Row::take)?
        .unwrap_or(0))
}

pub fn find(
    db: &mut (impl Database + ?Sized),
    shards: &[Shard],
) -> Result<Vec<(EntityId, Reader)>> {
    let query = format!(
        "SELECT DISTINCT addressee, is_for_body FROM mail WHERE state = 0 AND {} ORDER BY 1, 2",
        is_among_shards("shard")
    );
    db.all(&query, values![shard_marks(shards)], |row| Ok((row.take()?, reader(row.take()?))))
}

/// Mail that an operator has dropped meanwhile stays so.
pub fn reject(
    db: &mut (impl Database + ?Sized),
    key: RequestId,
    rejection: &Rejection,
) -> Result<()> {
    let statement = "UPDATE mail SET state = ?2, why = ?3 WHERE key = ?1 AND state = 0";
    db.run(statement, values![key, rejection.state, rejection.why])
}

pub fn retry(db: &mut (impl Database + ?Sized), key: RequestId) -> Result<()> {
    db.run("UPDATE mail SET state = 0, why = '' WHERE key = ?1 AND state <> 4", values![key])
}

pub fn drop(db: &mut (impl Database + ?Sized), key: RequestId) -> Result<()> {
    db.run("UPDATE mail SET state = 4 WHERE key = ?1", values![key])
}

/// Brings back what was set aside in these shards, unless it has ended a process.
pub fn revive(db: &mut (impl Database + ?Sized), shards: &[Shard]) -> Result<()> {
    let among = is_among_shards("shard");
    let statement = format!("UPDATE mail SET state = 0, why = '' WHERE state = 1 AND {among}");
    db.run(&statement, values![shard_marks(shards)])
}

pub fn revive_all(db: &mut (impl Database + ?Sized)) -> Result<()> {
    db.run("UPDATE mail SET state = 0, why = '' WHERE state IN (1, 3)", values![])
}

pub fn add_from_timer(db: &mut (impl Database + ?Sized), mail: &Mail, timer: &[u8]) -> Result<()> {
    add(db, mail)?;
    db.run("UPDATE mail SET timer = ?2 WHERE key = ?1", values![mail.key, timer.to_vec()])
}

/// Drops what that timer has sent, and a hook may yet read. It may have been loaded, so it must stay to stop its commit.
pub fn drop_from_timer(
    db: &mut (impl Database + ?Sized),
    owner: EntityId,
    timer: &[u8],
) -> Result<()> {
    db.run(
        "UPDATE mail SET state = 4, why = 'its timer was cancelled or set anew', timer = NULL
         WHERE addressee = ?1 AND timer = ?2 AND state IN (0, 1, 3)",
        values![owner, timer.to_vec()],
    )
}

/// The mail that a group of commits reads, as its commits so far leave it.
#[derive(Default)]
pub struct ConsumedMail {
    /// What is there, and does not wait to be read.
    held_back: Set<RequestId>,
    /// What waits, by the record and the name of the timer that has sent it.
    from_timers: Table<(EntityId, Vec<u8>), Set<RequestId>>,
    removed: Set<RequestId>,
}

impl ConsumedMail {
    /// No one else may change that mail until the transaction ends.
    pub fn ask<'a>(
        &'a mut self,
        questions: &mut Questions<'a>,
        for_update: &str,
        commits: &[Commit],
    ) {
        let readers = commits.iter().filter(|commit| commit.consumes_mail);
        let query = Batch::new(
            format!(
                "SELECT m.key, state, addressee, timer FROM given CROSS JOIN mail m WHERE m.key = given.key{for_update}"
            ),
            &[("key", ColumnType::Bytes)],
            readers.map(|commit| values![commit.cause.request]),
        );
        questions.add(query, |row| {
            let key = row.take()?;
            if row.take::<MailState>()? != MailState::Waiting {
                self.held_back.insert(key);
            } else if let (owner, Some(timer)) = (row.take()?, row.take()?) {
                self.from_timers.entry((owner, timer)).or_default().insert(key);
            }
            Ok(())
        });
    }

    pub fn is_held_back(&self, key: RequestId) -> bool {
        self.held_back.contains(&key) && !self.removed.contains(&key)
    }

    pub fn note_rejected(&mut self, key: RequestId) {
        self.held_back.insert(key);
    }

    pub fn note_removed(&mut self, key: RequestId) {
        self.removed.insert(key);
    }

    /// As [`drop_from_timer`] does.
    pub fn note_timer_replaced(&mut self, owner: EntityId, timer: &str) {
        let sent = self.from_timers.swap_remove(&(owner, Vec::from(timer)));
        self.held_back.extend(sent.unwrap_or_default());
    }
}
