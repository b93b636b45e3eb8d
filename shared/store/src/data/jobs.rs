//! The table `jobs`. A job is removed in the write that makes its result into mail. So that comes once, however often it runs.

use std::time::Duration;

use worldmesh_base::id::{EntityId, RequestId, Term};
use worldmesh_base::time::RealTime;
use worldmesh_cluster::shard::Shard;
use worldmesh_game::envelope::Mail;
use worldmesh_game::{Holding, NewJob};

use super::{Sweep, holdings};
use crate::sql::{Database, Queries, Result, Row, values};
use crate::tables::{Terms, is_among_shards, mail};

/// A job that has not ended so long after its timeout is taken for lost, and is run again.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClaimedJob {
    pub job: NewJob,
    /// How many of its tries have failed.
    pub failures: u32,
}

/// What has come of one try.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JobEnd {
    pub key: RequestId,
    pub owner: EntityId,
    /// That of the owner's shard. A process that does not know it could not tell the owner.
    pub term: Term,
    /// The mail for the owner, or else when to try again.
    pub outcome: std::result::Result<Mail, RealTime>,
}

pub fn add(
    db: &mut (impl Database + ?Sized),
    NewJob { key, owner, name, input }: &NewJob,
) -> Result<()> {
    db.run(
        "INSERT INTO jobs VALUES (?1, ?2, ?3, ?4, ?5, 0, 0)",
        values![*key, *owner, Shard::of(*owner), *name, *input],
    )
}

/// `marks` are the shards.
pub fn claim(
    db: &mut (impl Database + ?Sized),
    marks: &str,
    sweep: &Sweep,
) -> Result<Vec<ClaimedJob>> {
    holdings::lock(db, Holding::Jobs)?;
    let query = format!(
        "SELECT key, owner, name, input, failures FROM jobs WHERE due <= ?2 AND {} ORDER BY due LIMIT ?3",
        is_among_shards("shard")
    );
    let claimed =
        db.all(&query, values![marks.to_owned(), sweep.now, sweep.room_for_jobs], |row| {
            let job = NewJob {
                key: row.take()?,
                owner: row.take()?,
                name: row.take()?,
                input: row.take()?,
            };
            Ok(ClaimedJob { job, failures: row.take()? })
        })?;
    for ClaimedJob { job, .. } in &claimed {
        let timeout = sweep.timeouts.iter().find(|(name, _)| *name == job.name);
        let lost_at = sweep.now + timeout.map_or(Duration::ZERO, |&(_, timeout)| timeout) + GRACE;
        db.run("UPDATE jobs SET due = ?2 WHERE key = ?1", values![job.key, lost_at])?;
    }
    Ok(claimed)
}

pub fn end(
    db: &mut (impl Database + ?Sized),
    JobEnd { key, owner, term, outcome }: &JobEnd,
) -> Result<()> {
    if !Terms::read(db, [Shard::of(*owner)])?.is_current(*owner, *term) {
        return Ok(());
    }
    holdings::lock(db, Holding::Jobs)?;
    match outcome {
        Err(retry) => db.run(
            "UPDATE jobs SET failures = failures + 1, due = ?2 WHERE key = ?1",
            values![*key, *retry],
        ),
        Ok(result) => {
            if db
                .one(
                    "DELETE FROM jobs WHERE key = ?1 RETURNING owner",
                    values![*key],
                    Row::take::<EntityId>,
                )?
                .is_some()
            {
                holdings::add(db, *owner, Holding::Jobs, -1)?;
                mail::add(db, result)?;
            }
            Ok(())
        }
    }
}
