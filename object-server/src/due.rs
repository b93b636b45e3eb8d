//! Timers and jobs. The store keeps both, and this part has it sweep them whenever one of this server's is due.

use std::time::Duration;

use worldmesh_base::id::{EntityId, ProcessId, RequestId};
use worldmesh_base::table::Table;
use worldmesh_base::time::{RealTime, Time};
use worldmesh_catalog::Subject;
use worldmesh_cluster::message::ToObjectServer;
use worldmesh_game::envelope::{Mail, MailState, Reader, Rejection, Sender};
use worldmesh_game::{JobFailure, JobOutcome, NewJob};
use worldmesh_jobs::JobRun;
use worldmesh_store::{ClaimedJob, JobEnd, Request, StoreError, Sweep, Swept};

use crate::env::Env;
use crate::mail_search::announce_mail;
use crate::write_behind::RETRY_DELAY;

/// Finds what a commit has stored only after its writer had given up on it.
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);
/// For one object server. Further jobs wait in the store.
const MAX_RUNNING_JOBS: usize = 64;

#[derive(Default)]
pub struct DueWork {
    next_sweep: Time,
    /// The soonest that anything is known to be due, and the same for jobs alone, which need room.
    next_due: Option<RealTime>,
    next_job: Option<RealTime>,
    is_sweeping: bool,
    /// Until the store has heard how they have ended.
    running: Table<RequestId, ClaimedJob>,
    unstarted: Vec<JobRun>,
}

impl DueWork {
    pub fn sweep_at(&mut self, time: Time) {
        self.next_sweep = self.next_sweep.min(time);
    }

    pub fn note_due(&mut self, due: RealTime) {
        self.next_due = Some(self.next_due.map_or(due, |known| known.min(due)));
    }

    pub fn sweep_if_due(&mut self, env: &mut Env<'_>) {
        let now = env.cx.real_time();
        let room_for_jobs = (MAX_RUNNING_JOBS - self.running.len()) as u32;
        let is_due = env.cx.now >= self.next_sweep
            || self.next_due.is_some_and(|due| due <= now)
            || self.next_job.is_some_and(|due| due <= now) && room_for_jobs > 0;
        if !is_due || self.is_sweeping || env.is_stopping {
            return;
        }
        let map = &env.cx.directory.shards;
        let shards = env
            .served_shards()
            .into_iter()
            .map(|shard| (shard, map.ownership(shard).term))
            .collect();
        let timeouts =
            env.setup.world.rules.jobs.iter().map(|job| (job.name.clone(), job.timeout)).collect();
        env.ask_store(Request::Sweep(Sweep { shards, now, room_for_jobs, timeouts }));
        self.is_sweeping = true;
        self.next_sweep = env.cx.now + SWEEP_INTERVAL;
        self.next_due = None;
        self.next_job = None;
    }

    /// False if it has failed, and so may have stored mail of which no one knows.
    pub fn finish_sweep(&mut self, env: &mut Env<'_>, swept: Result<Swept, StoreError>) -> bool {
        self.is_sweeping = false;
        let Ok(Swept { fired, claimed, next_timer, next_job }) = swept.inspect_err(
            |error| tracing::error!(%error, "cannot look for timers and jobs; will retry"),
        ) else {
            self.sweep_at(env.cx.now + RETRY_DELAY);
            return false;
        };
        announce_mail(env, fired.iter());
        self.next_job = Some(next_job);
        self.note_due(next_timer);
        for claimed in claimed {
            let NewJob { key, name, input, .. } = claimed.job.clone();
            // Such a job stays in the store, in case a later patch brings it back.
            let is_retired = env.setup.world.catalog.is_retired(&Subject::Job(name.clone()));
            if is_retired || self.running.insert(key, claimed).is_some() {
                continue;
            }
            match env.setup.world.rules.job_named(&name) {
                Ok(rules) => self.unstarted.push(JobRun { key, rules: rules.clone(), input }),
                Err(unknown) => self.end_job(env, key, Err(JobFailure::lasting(unknown))),
            }
        }
        true
    }

    pub fn poll_jobs(&mut self) -> Vec<JobRun> {
        std::mem::take(&mut self.unstarted)
    }

    pub fn end_job(&mut self, env: &mut Env<'_>, key: RequestId, outcome: JobOutcome) {
        let ClaimedJob { job: NewJob { owner, name, input, .. }, failures } = &self.running[&key];
        let owner = *owner;
        let mail = |sender, message| Mail {
            key,
            from: owner,
            to: owner,
            reader: Reader::Record,
            sender,
            message,
        };
        let outcome = match outcome {
            Ok(message) => Ok(mail(Sender::Record, message)),
            Err(JobFailure { why, is_final }) => {
                let rules = env.setup.world.rules.job_named(name).ok().filter(|_| !is_final);
                let pause = rules.and_then(|rules| rules.pause_after(*failures));
                let Rejection { why, .. } = Rejection::new(MailState::Refused, &why);
                tracing::warn!(entity = %owner, job = name, why, is_last_try = pause.is_none(), "a job has failed");
                match pause {
                    Some(pause) => Err(env.cx.real_time() + pause),
                    None => Ok(mail(Sender::Refusal(why), input.clone())),
                }
            }
        };
        let term = env.cx.directory.shards.ownership_of(owner).term;
        env.ask_store(Request::EndJob(JobEnd { key, owner, term, outcome }));
    }

    /// Whether or not the store has taken it. If it has not, the job is run again when it is taken for lost.
    pub fn note_job_stored(
        &mut self,
        env: &mut Env<'_>,
        JobEnd { key, owner, outcome, .. }: JobEnd,
    ) {
        self.running.swap_remove(&key);
        match outcome {
            Ok(mail) => announce_mail(env, [&mail].into_iter()),
            Err(retry) => announce_due(env, [(owner, retry)].into_iter()),
        }
    }
}

/// Tells the records' object servers of timers and jobs that have been stored. A shard's next owner looks for itself.
pub fn announce_due(env: &mut Env<'_>, all: impl Iterator<Item = (EntityId, RealTime)>) {
    let mut soonest = Table::<ProcessId, RealTime>::default();
    for (record, due) in all {
        if let Some(owner) = env.cx.directory.shards.owner_of(record) {
            let known = soonest.entry(owner).or_insert(due);
            *known = due.min(*known);
        }
    }
    for (owner, due) in soonest {
        env.send_to_server(owner, ToObjectServer::DueAt(due));
    }
}
