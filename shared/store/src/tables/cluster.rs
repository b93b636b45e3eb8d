//! The tables `cluster`, `assets`, `standbys` and `shards`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use worldmesh_base::id::{EntityId, Reign, Term};
use worldmesh_base::time::{RealTime, Time};
use worldmesh_cluster::shard::Shard;

use super::mail;
use crate::sql::ColumnType::Integer;
use crate::sql::{Batch, Database, Queries, Questions, Result, Row, values};
use crate::{
    Candidate, Claim, LeaseMark, LeaseWon, Renewal, Renewed, SavedCluster, Standby, StoreError,
};

/// A standby that has not tried for the lease in this long is silent.
const SILENT_MS: u64 = 3000;
/// After this long it is no longer listed.
const FORGOTTEN_MS: u64 = 60_000;

/// The stored terms of some shards. No term holds for a shard that was not asked for.
#[derive(Default)]
pub struct Terms(pub BTreeMap<Shard, Term>);

impl Terms {
    pub fn read_all(db: &mut (impl Database + ?Sized)) -> Result<Self> {
        let read = |row: &mut Row| Ok((row.take()?, row.take()?));
        Ok(Self(db.all("SELECT shard, term FROM shards", values![], read)?.into_iter().collect()))
    }

    pub fn read(
        db: &mut (impl Database + ?Sized),
        shards: impl IntoIterator<Item = Shard>,
    ) -> Result<Self> {
        let mut terms = Self::default();
        let mut questions = Questions::default();
        terms.ask(&mut questions, shards);
        questions.ask(db)?;
        Ok(terms)
    }

    pub fn ask<'a>(
        &'a mut self,
        questions: &mut Questions<'a>,
        shards: impl IntoIterator<Item = Shard>,
    ) {
        let query = Batch::new(
            "SELECT s.shard, term FROM given CROSS JOIN shards s WHERE s.shard = given.shard",
            &[("shard", Integer)],
            BTreeSet::from_iter(shards).into_iter().map(|shard| values![shard]),
        );
        questions.add(query, |row| {
            self.0.insert(row.take()?, row.take()?);
            Ok(())
        });
    }

    /// Whether `term` is that of the entity's shard.
    pub fn is_current(&self, id: EntityId, term: Term) -> bool {
        self.holds(Shard::of(id), term)
    }

    pub fn holds(&self, shard: Shard, term: Term) -> bool {
        self.0.get(&shard) == Some(&term)
    }
}

struct Lease {
    reign: Reign,
    leader: Option<String>,
    renewed_at: u64,
    time: Time,
}

fn lock_lease(db: &mut (impl Database + ?Sized)) -> Result<Lease> {
    let query = format!("SELECT reign, leader, renewed_at, time FROM cluster{}", db.for_update());
    let read = |row: &mut Row| {
        Ok(Lease {
            reign: row.take()?,
            leader: row.take()?,
            renewed_at: row.take()?,
            time: row.take()?,
        })
    };
    db.one(&query, values![], read)?.ok_or(StoreError::Foreign)
}

pub fn claim(
    db: &mut (impl Database + ?Sized),
    candidate: &Candidate,
    lapsed: Option<(LeaseMark, Duration)>,
) -> Result<Claim> {
    let lease = lock_lease(db)?;
    let now = db.now()?;
    let name = serde_json::to_string(candidate)?;
    let mark = LeaseMark(lease.reign, lease.time);
    let watched = lapsed.filter(|&(lapsed, _)| lapsed == mark).map(|(_, span)| span);
    if let Some(leader) = lease.leader.filter(|leader| watched.is_none() && *leader != name) {
        db.run(
            "INSERT INTO standbys VALUES (?1, ?2) ON CONFLICT (candidate) DO UPDATE SET seen_at = ?2",
            values![name, now],
        )?;
        return Ok(Claim::HeldBy(serde_json::from_str(&leader)?, mark));
    }

    let read = |row: &mut Row| Ok((row.take::<String>()?, row.take()?));
    let (state, running) = db
        .one("SELECT state, running FROM cluster", values![], read)?
        .ok_or(StoreError::Foreign)?;
    let assets = db
        .all("SELECT name, content FROM assets", values![], |row| Ok((row.take()?, row.take()?)))?;
    let assets = assets.into_iter().collect();
    let saved = SavedCluster {
        terms: Terms::read_all(db)?.0,
        running,
        assets,
        ..serde_json::from_str(&state)?
    };
    let since = if lease.reign == Reign(0) { now } else { lease.renewed_at };
    let reign = Reign(lease.reign.0 + 1);
    let watched = watched.unwrap_or_default();
    let unwatched = Duration::from_millis(now.saturating_sub(since)).saturating_sub(watched);
    let time = lease.time + watched;
    db.run(
        "UPDATE cluster SET reign = ?1, leader = ?2, renewed_at = ?3, time = ?4",
        values![reign, name, now, time],
    )?;
    db.run("DELETE FROM standbys WHERE candidate = ?1", values![name])?;
    Ok(Claim::Won(LeaseWon { reign, time, unwatched, saved, real_time: RealTime(now) }))
}

pub fn withdraw(db: &mut (impl Database + ?Sized), candidate: &Candidate) -> Result<()> {
    let name = serde_json::to_string(candidate)?;
    db.run("DELETE FROM standbys WHERE candidate = ?1", values![name])?;
    Ok(())
}

pub fn renew(
    db: &mut (impl Database + ?Sized),
    reign: Reign,
    Renewal { time, change, revives_mail, abdicates }: &Renewal,
) -> Result<Option<Renewed>> {
    let lease = lock_lease(db)?;
    let now = db.now()?;
    if lease.reign != reign {
        return Ok(None);
    }
    db.run(
        "UPDATE cluster SET leader = ?1, renewed_at = ?2, time = ?3",
        values![lease.leader.filter(|_| !abdicates), now, *time],
    )?;
    if *revives_mail {
        mail::revive_all(db)?;
    }
    if let Some(saved) = change {
        db.run(
            "UPDATE cluster SET state = ?1, running = ?2",
            values![serde_json::to_string(saved)?, saved.running],
        )?;
        for (name, content) in &saved.assets {
            db.run(
                "INSERT INTO assets VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET content = ?2",
                values![*name, *content],
            )?;
        }
        for name in &saved.dropped_assets {
            db.run("DELETE FROM assets WHERE name = ?1", values![*name])?;
        }
        let stored = Terms::read_all(db)?.0;
        for (shard, term) in &saved.terms {
            if stored.get(shard) < Some(term) {
                db.run(
                    "INSERT INTO shards VALUES (?1, ?2) ON CONFLICT (shard) DO UPDATE SET term = ?2",
                    values![*shard, *term],
                )?;
            }
        }
    }
    Ok(Some(Renewed { standbys: list_standbys(db, now)?, real_time: RealTime(now) }))
}

fn list_standbys(db: &mut (impl Database + ?Sized), now: u64) -> Result<Vec<Standby>> {
    db.run("DELETE FROM standbys WHERE seen_at < ?1", values![now.saturating_sub(FORGOTTEN_MS)])?;
    let read = |row: &mut Row| {
        let candidate = serde_json::from_str(&row.take::<String>()?)?;
        let seen_at: u64 = row.take()?;
        Ok(Standby { candidate, is_silent: now.saturating_sub(seen_at) > SILENT_MS })
    };
    db.all("SELECT candidate, seen_at FROM standbys ORDER BY candidate", values![], read)
}
