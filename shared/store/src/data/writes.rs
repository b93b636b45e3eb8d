//! Checks all of a commit's rows, timers, jobs and watches, and only then writes any.

use std::collections::BTreeSet;

use worldmesh_base::id::EntityId;
use worldmesh_base::table::Table;
use worldmesh_game::{Holding, Violation, Writes};

use super::rows::OldRow;
use super::{holdings, jobs, rows, timers, watches};
use crate::Cause;
use crate::sql::{Database, Result};
use crate::tables::audit;

/// Locks all that a group of commits changes, before the first. So two groups never wait for each other.
pub fn lock_tables<'a>(
    db: &mut (impl Database + ?Sized),
    group: impl Iterator<Item = &'a Writes>,
) -> Result<()> {
    let mut changed = BTreeSet::new();
    for writes in group {
        changed.extend(writes.rows.keys().map(|&(table, _)| Holding::Rows(table)));
        changed.extend((!writes.timers.is_empty()).then_some(Holding::Timers));
        changed.extend((!writes.jobs.is_empty()).then_some(Holding::Jobs));
        changed.extend((!writes.watches.is_empty()).then_some(Holding::Watches));
    }
    changed.into_iter().try_for_each(|holding| holdings::lock(db, holding))
}

/// What a commit adds to one holding, and takes from it.
#[derive(Default)]
struct Turnover {
    /// Each by the bytes that tell it from the others.
    added: Vec<Vec<u8>>,
    removed: i64,
}

#[derive(Default)]
struct Turnovers(Table<(EntityId, Holding), Turnover>);

impl Turnovers {
    fn note(
        &mut self,
        owner: EntityId,
        holding: Holding,
        which: &[u8],
        [was_there, is_there]: [bool; 2],
    ) {
        if was_there != is_there {
            let turnover = self.0.entry((owner, holding)).or_default();
            if is_there { turnover.added.push(which.into()) } else { turnover.removed += 1 }
        }
    }

    fn find_excess(&self, db: &mut (impl Database + ?Sized)) -> Result<Option<Violation>> {
        for (&(owner, holding), Turnover { added, removed }) in &self.0 {
            if added.len() as i64 > *removed {
                let room =
                    holding.limit().cast_signed() - holdings::count(db, owner, holding)? + removed;
                if let Some(excess) = added.get(room.max(0) as usize) {
                    return Ok(Some(Violation::TooMany(owner, holding, excess.clone())));
                }
            }
        }
        Ok(None)
    }
}

pub struct CheckedWrites<'a> {
    writes: &'a Writes,
    /// In the order of the writes.
    old_rows: Vec<Option<OldRow>>,
    turnovers: Turnovers,
}

impl<'a> CheckedWrites<'a> {
    pub fn check(
        db: &mut (impl Database + ?Sized),
        writes: &'a Writes,
    ) -> Result<std::result::Result<Self, Violation>> {
        let mut old_rows = Vec::new();
        let mut turnovers = Turnovers::default();
        for write in writes.rows.values() {
            let old = old_rows.push_mut(rows::load(db, write.table, &write.key)?);
            for entry in write.entries().iter().filter(|entry| entry.is_unique) {
                let is_new =
                    old.as_ref().and_then(|old| old.key_in(entry.index)) != Some(&entry.key);
                // A holder that this commit writes gives the entry up: the hook has compared those.
                if is_new
                    && let Some(holder) = rows::holder_of(db, entry)?
                    && !writes.rows.contains_key(&(write.table, holder))
                {
                    return Ok(Err(Violation::Duplicate(write.key.clone(), entry.clone())));
                }
            }
            let is_there = [old.is_some(), write.row.is_some()];
            turnovers.note(write.key.owner(), Holding::Rows(write.table), &write.key.0, is_there);
        }
        for ((owner, name), timer) in &writes.timers {
            let is_there = [timers::exists(db, *owner, name)?, timer.is_some()];
            turnovers.note(*owner, Holding::Timers, name.as_bytes(), is_there);
        }
        for job in &writes.jobs {
            turnovers.note(job.owner, Holding::Jobs, &job.key.0.to_be_bytes(), [false, true]);
        }
        for (&(record, player), &watches) in &writes.watches {
            let is_there = [watches::exists(db, record, player)?, watches];
            turnovers.note(player, Holding::Watches, &record.0.to_be_bytes(), is_there);
        }
        Ok(turnovers.find_excess(db)?.map_or(Ok(Self { writes, old_rows, turnovers }), Err))
    }

    /// The transaction's own row must be there.
    pub fn apply(self, db: &mut (impl Database + ?Sized), cause: &Cause) -> Result<()> {
        let Self { writes, old_rows, turnovers } = self;
        for (write, old) in writes.rows.values().zip(&old_rows) {
            if let Some(old) = old {
                rows::remove_entries(db, old, write.entries())?;
            }
        }
        for (place, (write, old)) in writes.rows.values().zip(old_rows).enumerate() {
            if old.is_some() || write.row.is_some() {
                rows::write(db, write, old.as_ref())?;
                audit::add_row(db, cause, place, write, old.map(|old| old.fields))?;
            }
        }
        for ((owner, name), timer) in &writes.timers {
            timers::set(db, *owner, name, timer.as_ref())?;
        }
        for job in &writes.jobs {
            jobs::add(db, job)?;
        }
        for (&(record, player), &watches) in &writes.watches {
            watches::set(db, record, player, watches)?;
        }
        for ((owner, holding), Turnover { added, removed }) in turnovers.0 {
            holdings::add(db, owner, holding, added.len() as i64 - removed)?;
        }
        Ok(())
    }
}
