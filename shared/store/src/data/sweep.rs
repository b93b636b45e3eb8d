//! Finds the timers and the jobs of some shards that are due.

use std::time::Duration;

use worldmesh_base::id::Term;
use worldmesh_base::time::RealTime;
use worldmesh_cluster::shard::Shard;
use worldmesh_game::envelope::Mail;

use super::{ClaimedJob, jobs, timers};
use crate::sql::{Access, Database, Queries, Result, Row, values};
use crate::tables::{Terms, is_among_shards, shard_marks};

/// A sweep looks no further ahead, since it passes over other shards' timers and jobs on its way.
const HORIZON: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sweep {
    /// Those whose term has risen are left out.
    pub shards: Vec<(Shard, Term)>,
    pub now: RealTime,
    pub room_for_jobs: u32,
    /// By job.
    pub timeouts: Vec<(String, Duration)>,
}

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Swept {
    pub fired: Vec<Mail>,
    pub claimed: Vec<ClaimedJob>,
    /// When the next of each is due, or else when to look again.
    pub next_timer: RealTime,
    pub next_job: RealTime,
}

pub fn sweep(db: &mut (impl Database + ?Sized), sweep: &Sweep) -> Result<Swept> {
    let all = shard_marks(&Vec::from_iter(sweep.shards.iter().map(|&(shard, _)| shard)));
    let mut swept = Swept::default();
    find_next(db, &all, sweep.now, &mut swept)?;
    let has_timers = swept.next_timer <= sweep.now;
    let has_jobs = swept.next_job <= sweep.now && sweep.room_for_jobs > 0;
    if !has_timers && !has_jobs {
        return Ok(swept);
    }
    db.within(Access::Write, |db| {
        let terms = Terms::read_all(db)?;
        let current = sweep.shards.iter().filter(|&&(shard, term)| terms.holds(shard, term));
        let marks = shard_marks(&Vec::from_iter(current.map(|&(shard, _)| shard)));
        if has_timers {
            swept.fired = timers::fire(db, &marks, sweep.now)?;
        }
        if has_jobs {
            swept.claimed = jobs::claim(db, &marks, sweep)?;
        }
        find_next(db, &marks, sweep.now, &mut swept)
    })?;
    Ok(swept)
}

fn find_next(
    db: &mut (impl Database + ?Sized),
    marks: &str,
    now: RealTime,
    swept: &mut Swept,
) -> Result<()> {
    for (table, next) in [("timers", &mut swept.next_timer), ("jobs", &mut swept.next_job)] {
        let query = format!(
            "SELECT due FROM {table} WHERE due < ?2 AND {} ORDER BY due LIMIT 1",
            is_among_shards("shard")
        );
        *next = db
            .one(&query, values![marks.to_owned(), now + HORIZON], Row::take)?
            .unwrap_or(now + HORIZON);
    }
    Ok(())
}
