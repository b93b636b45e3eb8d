//! The referee's own account of timers and jobs, from the commits that it has seen.

use std::time::Duration;

use worldmesh_base::id::{EntityId, RequestId, RequestIdInternals};
use worldmesh_base::table::{Set, Table};
use worldmesh_base::time::RealTime;
use worldmesh_game::envelope::Mail;
use worldmesh_game::{NewTimer, Schedule};
use worldmesh_store::{Commit, Database, SqliteStore, StoreError};

use crate::Simulation;

/// Longer than any pause between a job's tries, and than any fault has set the store's clock back.
const LEAP: Duration = Duration::from_secs(600);
const LEAPS: usize = 12;

#[derive(Default)]
pub struct TimerModel {
    timers: Table<(EntityId, String), NewTimer>,
    sweep_time: RealTime,
    /// The keys of the messages that are owed, each with its timer unless it is a job's.
    owed: Table<RequestId, Option<(EntityId, String)>>,
    /// Those that no hook may read any more.
    read: Set<RequestId>,
    cancelled: Set<RequestId>,
}

fn mail_key(timer: &NewTimer) -> RequestId {
    RequestId::derived(&[(timer.key.0 >> 64) as u64, timer.key.0 as u64, timer.due.0], 0)
}

impl TimerModel {
    /// Starts from the timers that were set before the referee came.
    pub fn of_store(store: &mut SqliteStore) -> Result<Self, StoreError> {
        let mut model = Self::default();
        store.each(
            "SELECT owner, name, key, due, pattern, zone, message FROM timers",
            Vec::new(),
            &mut |mut row| {
                let owner = row.take()?;
                let name = String::from_utf8_lossy(&row.take::<Vec<u8>>()?).into_owned();
                let key = row.take()?;
                let due = row.take()?;
                let pattern: Option<String> = row.take()?;
                let schedule =
                    pattern.zip(row.take()?).map(|(pattern, zone)| Schedule { pattern, zone });
                model
                    .timers
                    .insert((owner, name), NewTimer { key, due, schedule, message: row.take()? });
                Ok(())
            },
        )?;
        Ok(model)
    }

    pub fn note_sweep_time(&mut self, now: RealTime) {
        self.sweep_time = now;
    }

    pub fn note_fired(&mut self, mail: &Mail) -> Result<(), &'static str> {
        let place = self.timers.values().position(|timer| mail_key(timer) == mail.key);
        let (name, timer) = self
            .timers
            .swap_remove_index(place.ok_or("has fired twice, or was not set")?)
            .expect("it is there");
        self.owed.insert(mail.key, Some(name.clone()));
        let is_early = timer.due > self.sweep_time;
        if let Some(due) =
            timer.schedule.as_ref().and_then(|it| it.next_after(self.sweep_time).ok())
        {
            self.timers.insert(name, NewTimer { due, ..timer });
        }
        if is_early { Err("has fired early") } else { Ok(()) }
    }

    pub fn note_commit(&mut self, commit: &Commit) -> Result<(), &'static str> {
        let key = commit.cause.request;
        let outcome = match commit.consumes_mail {
            true if self.read.contains(&key) => Err("the message of a timer or a job twice"),
            true if self.cancelled.contains(&key) => {
                Err("the message of a timer that was cancelled")
            }
            _ => Ok(()),
        };
        if commit.consumes_mail
            && self.owed.swap_remove(&key).is_some()
            && commit.rejection.is_none()
        {
            self.read.insert(key);
        }
        for (name, timer) in &commit.writes.timers {
            let schedule = timer.as_ref().and_then(|timer| timer.schedule.as_ref());
            if schedule.is_some()
                && schedule == self.timers.get(name).and_then(|old| old.schedule.as_ref())
            {
                continue;
            }
            let unread = self.owed.extract_if(.., |_, sender| sender.as_ref() == Some(name));
            self.cancelled.extend(unread.map(|(key, _)| key));
            self.timers.swap_remove(name);
            self.timers.extend(timer.clone().map(|timer| (name.clone(), timer)));
        }
        self.owed.extend(commit.writes.jobs.iter().map(|job| (job.key, None)));
        outcome
    }

    /// The keys of the messages that have yet to be read: those that are owed, and of each timer due by then its next.
    fn unread(&self, due_by: RealTime) -> Set<RequestId> {
        let due = self.timers.values().filter(|timer| timer.due <= due_by).map(mail_key);
        self.owed.keys().copied().chain(due).collect()
    }
}

impl Simulation {
    /// Lets real time pass until every job so far has ended, and every timer that is due soon has fired.
    pub fn check_timers_and_jobs(&mut self) -> Option<String> {
        let due_by = RealTime::from(self.now() + LEAP);
        let mut awaited = self.referee.as_ref()?.timers.unread(due_by);
        for _ in 0..LEAPS {
            if awaited.is_empty() {
                return None;
            }
            self.advance_time(LEAP);
            let unread = self.referee.as_ref()?.timers.unread(due_by);
            awaited.retain(|key| unread.contains(key));
        }
        Some(format!(
            "the message {} of a timer or a job was never read",
            awaited.first()?.to_hex()
        ))
    }
}
