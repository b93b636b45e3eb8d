//! Checks a commit's rows, timers, jobs and watches against a copy of what the store holds, and writes them.

use std::collections::BTreeSet;

use worldmesh_base::id::EntityId;
use worldmesh_base::table::{Set, Table};
use worldmesh_game::tables::RowKey;
use worldmesh_game::{Holding, Schedule, Violation, Writes};

use super::rows::OldRow;
use super::{holdings, jobs, rows, timers, watches};
use crate::sql::{Database, Questions, Result};
use crate::tables::audit;
use crate::{Cause, Commit};

/// What the store holds of all that a group of commits writes, as its commits so far leave it.
#[derive(Default)]
pub struct StoredData {
    rows: Table<(u64, RowKey), OldRow>,
    /// The row that has each entry of a unique index.
    holders: Table<(u64, Vec<u8>), RowKey>,
    timers: Table<(EntityId, Vec<u8>), Option<Schedule>>,
    watches: Set<(EntityId, EntityId)>,
    counts: Table<(EntityId, Holding), i64>,
}

/// What a commit adds to one holding, and takes from it.
#[derive(Default)]
struct Turnover {
    /// Each by the bytes that tell it from the others.
    added: Vec<Vec<u8>>,
    removed: i64,
}

impl Turnover {
    fn growth(&self) -> i64 {
        self.added.len() as i64 - self.removed
    }
}

pub struct CheckedWrites<'a> {
    writes: &'a Writes,
    /// These two are in the order of the writes. A timer that is set to the schedule that it has only gets the new message.
    old_rows: Vec<Option<OldRow>>,
    keeps_schedule: Vec<bool>,
    turnovers: Table<(EntityId, Holding), Turnover>,
}

/// Each holding whose count the writes may change, with its owner.
fn holdings_of(writes: &Writes) -> impl Iterator<Item = (EntityId, Holding)> {
    let rows = writes.rows.keys().map(|(table, key)| (key.owner(), Holding::Rows(*table)));
    rows.chain(writes.timers.keys().map(|&(owner, _)| (owner, Holding::Timers)))
        .chain(writes.jobs.iter().map(|job| (job.owner, Holding::Jobs)))
        .chain(writes.watches.keys().map(|&(_, player)| (player, Holding::Watches)))
}

impl StoredData {
    /// First locks all that the group changes, in one order. So two groups never wait for each other.
    pub fn ask<'a>(
        &'a mut self,
        questions: &mut Questions<'a>,
        for_update: &str,
        commits: &[Commit],
    ) {
        let all = || commits.iter().map(|commit| &commit.writes);
        let changed = Set::from_iter(all().flat_map(holdings_of));
        for holding in BTreeSet::from_iter(changed.iter().map(|&(_, holding)| holding)) {
            questions.add(holdings::locking(holding, for_update), |_| Ok(()));
        }
        holdings::ask(questions, changed, &mut self.counts);
        let row_writes = || all().flat_map(|writes| writes.rows.values());
        rows::ask(questions, row_writes(), &mut self.rows);
        rows::ask_for_holders(questions, row_writes(), &mut self.holders);
        timers::ask(questions, all().flat_map(|writes| writes.timers.keys()), &mut self.timers);
        watches::ask(questions, all().flat_map(|writes| writes.watches.keys()), &mut self.watches);
    }

    pub fn check<'a>(
        &self,
        writes: &'a Writes,
    ) -> std::result::Result<CheckedWrites<'a>, Violation> {
        let mut checked = CheckedWrites {
            writes,
            old_rows: Vec::new(),
            keeps_schedule: Vec::new(),
            turnovers: Table::default(),
        };
        for (place, write) in &writes.rows {
            let old = self.rows.get(place);
            for entry in write.entries().iter().filter(|entry| entry.is_unique) {
                // A holder that this commit writes gives the entry up: the hook has compared those.
                if let Some(holder) = self.holders.get(&(entry.index, entry.key.clone()))
                    && !writes.rows.contains_key(&(write.table, holder.clone()))
                {
                    return Err(Violation::Duplicate(write.key.clone(), entry.clone()));
                }
            }
            let is_there = [old.is_some(), write.row.is_some()];
            checked.count(write.key.owner(), Holding::Rows(write.table), &write.key.0, is_there);
            checked.old_rows.push(old.cloned());
        }
        for ((owner, name), timer) in &writes.timers {
            let old = self.timers.get(&(*owner, Vec::from(&**name)));
            let schedule = timer.as_ref().and_then(|timer| timer.schedule.as_ref());
            checked
                .keeps_schedule
                .push(schedule.is_some() && schedule == old.and_then(Option::as_ref));
            checked.count(
                *owner,
                Holding::Timers,
                name.as_bytes(),
                [old.is_some(), timer.is_some()],
            );
        }
        for job in &writes.jobs {
            checked.count(job.owner, Holding::Jobs, &job.key.0.to_be_bytes(), [false, true]);
        }
        for (watch @ &(record, player), &watches) in &writes.watches {
            let is_there = [self.watches.contains(watch), watches];
            checked.count(player, Holding::Watches, &record.0.to_be_bytes(), is_there);
        }

        for (place @ &(owner, holding), turnover) in &checked.turnovers {
            let count = self.counts.get(place).copied().unwrap_or(0);
            let room = holding.limit().cast_signed() - count + turnover.removed;
            if turnover.growth() > 0
                && let Some(excess) = turnover.added.get(room.max(0) as usize)
            {
                return Err(Violation::TooMany(owner, holding, excess.clone()));
            }
        }
        Ok(checked)
    }

    pub fn note_written(&mut self, checked: &CheckedWrites<'_>) -> Result<()> {
        let CheckedWrites { writes, old_rows, turnovers, .. } = checked;
        for entry in old_rows.iter().flatten().flat_map(|old| &old.entries) {
            self.holders.swap_remove(entry);
        }
        for ((place, write), old) in writes.rows.iter().zip(old_rows) {
            match &write.row {
                Some(row) => self.rows.insert(place.clone(), OldRow::written(row, old.as_ref())?),
                None => self.rows.swap_remove(place),
            };
            for entry in write.entries().iter().filter(|entry| entry.is_unique) {
                self.holders.insert((entry.index, entry.key.clone()), write.key.clone());
            }
        }
        for ((owner, name), timer) in &writes.timers {
            let place = (*owner, Vec::from(&**name));
            match timer {
                Some(timer) => self.timers.insert(place, timer.schedule.clone()),
                None => self.timers.swap_remove(&place),
            };
        }
        for (&watch, &watches) in &writes.watches {
            if watches {
                self.watches.insert(watch);
            } else {
                self.watches.swap_remove(&watch);
            }
        }
        for (&place, turnover) in turnovers {
            *self.counts.entry(place).or_default() += turnover.growth();
        }
        Ok(())
    }
}

impl CheckedWrites<'_> {
    fn count(
        &mut self,
        owner: EntityId,
        holding: Holding,
        which: &[u8],
        [was_there, is_there]: [bool; 2],
    ) {
        if was_there != is_there {
            let turnover = self.turnovers.entry((owner, holding)).or_default();
            if is_there { turnover.added.push(which.into()) } else { turnover.removed += 1 }
        }
    }

    /// The timers that it cancels or sets anew, whose unread messages go.
    pub fn replaced_timers(&self) -> impl Iterator<Item = (EntityId, &str)> {
        let all = self.writes.timers.keys().zip(&self.keeps_schedule);
        all.filter(|&(_, &keeps)| !keeps).map(|((owner, name), _)| (*owner, &**name))
    }

    /// The transaction's own row must be there. It reads nothing.
    pub fn apply(self, db: &mut (impl Database + ?Sized), cause: &Cause) -> Result<()> {
        let Self { writes, old_rows, keeps_schedule, turnovers } = self;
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
        for (((owner, name), timer), keeps_schedule) in writes.timers.iter().zip(keeps_schedule) {
            match timer {
                Some(timer) if keeps_schedule => timers::set_message(db, *owner, name, timer)?,
                timer => timers::set(db, *owner, name, timer.as_ref())?,
            }
        }
        for job in &writes.jobs {
            jobs::add(db, job)?;
        }
        for (&(record, player), &watches) in &writes.watches {
            watches::set(db, record, player, watches)?;
        }
        for ((owner, holding), turnover) in turnovers {
            holdings::add(db, owner, holding, turnover.growth())?;
        }
        Ok(())
    }
}
