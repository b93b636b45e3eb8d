//! The table `timers`. A timer fires by becoming mail, in the write that removes it or moves it on. So it fires once.

use worldmesh_base::id::{EntityId, RequestId, RequestIdInternals};
use worldmesh_base::table::Table;
use worldmesh_base::time::RealTime;
use worldmesh_cluster::shard::Shard;
use worldmesh_game::envelope::{Mail, Reader, Sender};
use worldmesh_game::{Holding, NewTimer, Schedule};

use super::holdings;
use crate::sql::ColumnType::{Bytes, Integer};
use crate::sql::{Batch, Database, Queries, Questions, Result, Row, values};
use crate::tables::{is_among_shards, mail};

/// Keeps one sweep from holding the store's write lock for long.
const MAX_FIRED: u32 = 1000;

fn schedule_in(row: &mut Row) -> Result<Option<Schedule>> {
    let pattern: Option<String> = row.take()?;
    Ok(pattern.zip(row.take()?).map(|(pattern, zone)| Schedule { pattern, zone }))
}

/// Asks which of these are there, and for their schedules. Each is a record and a name.
pub fn ask<'a, 'b>(
    questions: &mut Questions<'a>,
    timers: impl Iterator<Item = &'b (EntityId, String)>,
    found: &'a mut Table<(EntityId, Vec<u8>), Option<Schedule>>,
) {
    let query = Batch::new(
        "SELECT t.owner, t.name, pattern, zone FROM given CROSS JOIN timers t WHERE t.owner = given.owner AND t.name = given.name",
        &[("owner", Integer), ("name", Bytes)],
        timers.map(|(owner, name)| values![*owner, Vec::from(&**name)]),
    );
    questions.add(query, |row| {
        found.insert((row.take()?, row.take()?), schedule_in(row)?);
        Ok(())
    });
}

/// The timer stays due when it was.
pub fn set_message(
    db: &mut (impl Database + ?Sized),
    owner: EntityId,
    name: &str,
    timer: &NewTimer,
) -> Result<()> {
    db.run(
        "UPDATE timers SET message = ?3 WHERE owner = ?1 AND name = ?2",
        values![owner, Vec::from(name), timer.message],
    )
}

/// Without a timer, it cancels the one of that name.
pub fn set(
    db: &mut (impl Database + ?Sized),
    owner: EntityId,
    name: &str,
    timer: Option<&NewTimer>,
) -> Result<()> {
    let bytes = Vec::from(name);
    mail::drop_from_timer(db, owner, &bytes)?;
    remove(db, owner, &bytes)?;
    let Some(NewTimer { key, due, schedule, message }) = timer else { return Ok(()) };
    let (pattern, zone) = schedule.clone().map(|it| (it.pattern, it.zone)).unzip();
    db.run(
        "INSERT INTO timers VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
        values![owner, bytes, Shard::of(owner), *key, *due, pattern, zone, *message],
    )
}

fn remove(db: &mut (impl Database + ?Sized), owner: EntityId, name: &[u8]) -> Result<()> {
    db.run("DELETE FROM timers WHERE owner = ?1 AND name = ?2", values![owner, name.to_vec()])
}

/// Returns the mail. `marks` are the shards.
pub fn fire(db: &mut (impl Database + ?Sized), marks: &str, now: RealTime) -> Result<Vec<Mail>> {
    holdings::lock(db, Holding::Timers)?;
    let query = format!(
        "SELECT owner, name, key, due, pattern, zone, message FROM timers WHERE due <= ?2 AND {} ORDER BY due LIMIT ?3",
        is_among_shards("shard")
    );
    let due = db.all(&query, values![marks.to_owned(), now, MAX_FIRED], |row| {
        let owner: EntityId = row.take()?;
        let name: Vec<u8> = row.take()?;
        Ok((
            owner,
            name,
            NewTimer {
                key: row.take()?,
                due: row.take()?,
                schedule: schedule_in(row)?,
                message: row.take()?,
            },
        ))
    })?;
    let mut fired = Vec::new();
    for (owner, name, NewTimer { key, due, schedule, message }) in due {
        let key = RequestId::derived(&[(key.0 >> 64) as u64, key.0 as u64, due.0], 0);
        let sent = Mail {
            key,
            from: owner,
            to: owner,
            reader: Reader::Record,
            sender: Sender::Record,
            message,
        };
        mail::add_from_timer(db, &sent, &name)?;
        fired.push(sent);
        // A schedule that names years comes to an end.
        if let Some(next) = schedule.and_then(|schedule| schedule.next_after(now).ok()) {
            db.run(
                "UPDATE timers SET due = ?3 WHERE owner = ?1 AND name = ?2",
                values![owner, name, next],
            )?;
        } else {
            remove(db, owner, &name)?;
            holdings::add(db, owner, Holding::Timers, -1)?;
        }
    }
    Ok(fired)
}
