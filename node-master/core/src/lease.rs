//! The master's lease in the store. Each write renews it, and fails once another master has it.

use std::time::Duration;

use worldmesh_base::id::Reign;
use worldmesh_base::time::Time;
use worldmesh_config::Config;
use worldmesh_store::{Renewal, Renewed, Request, SavedCluster, StoreError};

/// How often the leader renews the lease, and a standby tries for it.
pub const LEASE_INTERVAL: Duration = Duration::from_millis(500);
const RETRY_DELAY: Duration = Duration::from_millis(250);
/// A store that has not taken a renewal for this long is away.
const STORE_SILENCE: Duration = Duration::from_secs(3);

/// How long after its last renewal the lease can be taken.
pub fn lease_time(config: &Config) -> Duration {
    2 * config.network.death_timeout()
}

/// What has come of a write.
pub enum WriteOutcome {
    Stored {
        renewed: Renewed,
        /// When the write was asked for.
        asked: Time,
        has_abdicated: bool,
    },
    /// It may have committed all the same.
    Failed,
    /// Another master has the lease.
    Deposed,
}

/// All times here are on the process's own clock.
#[derive(Default)]
pub struct MasterLease {
    reign: Reign,
    /// While a write is under way: since when, and whether it gives the lease up.
    writing: Option<(Time, bool)>,
    next_renewal: Time,
    not_before: Time,
    is_giving_up: bool,
    /// When the store last took a write, and how it has failed since.
    renewed_at: Time,
    error: Option<String>,
}

impl MasterLease {
    pub fn new(reign: Reign) -> Self {
        Self { reign, ..Self::default() }
    }

    pub fn is_first(&self) -> bool {
        self.reign <= Reign(1)
    }

    /// The next write gives the lease up.
    pub fn give_up(&mut self) {
        self.is_giving_up = true;
    }

    pub fn is_giving_up(&self) -> bool {
        self.is_giving_up
    }

    pub fn waits_to_retry(&self, local: Time) -> bool {
        local < self.not_before
    }

    pub fn may_write(&self, local: Time) -> bool {
        self.writing.is_none() && !self.waits_to_retry(local)
    }

    /// Why the store is of no use to this master just now.
    pub fn store_trouble(&self, local: Time) -> Option<String> {
        let is_silent = local - self.renewed_at > STORE_SILENCE;
        is_silent.then(|| self.error.as_deref().unwrap_or("it does not answer").into())
    }

    /// The request that stores `change`. Without one there is a request only if a renewal is due.
    pub fn write(
        &mut self,
        local: Time,
        now: Time,
        change: Option<SavedCluster>,
        revives_mail: bool,
    ) -> Option<Request> {
        assert!(self.may_write(local), "the master has one write under way at a time");
        if change.is_none() && !self.is_giving_up && local < self.next_renewal {
            return None;
        }
        self.writing = Some((local, self.is_giving_up));
        self.next_renewal = local + LEASE_INTERVAL;
        let renewal = Renewal { time: now, change, revives_mail, abdicates: self.is_giving_up };
        Some(Request::Renew(self.reign, renewal))
    }

    pub fn finish_write(
        &mut self,
        local: Time,
        reply: Result<Option<Renewed>, StoreError>,
    ) -> WriteOutcome {
        let (asked, has_abdicated) =
            self.writing.take().expect("the store answers only what it was asked");
        match reply {
            Ok(None) => WriteOutcome::Deposed,
            Ok(Some(renewed)) => {
                self.renewed_at = local;
                self.error = None;
                WriteOutcome::Stored { renewed, asked, has_abdicated }
            }
            Err(error) => {
                tracing::error!(%error, "cannot write to the store; will retry");
                self.error = Some(error.to_string());
                self.next_renewal = local;
                self.not_before = local + RETRY_DELAY;
                WriteOutcome::Failed
            }
        }
    }
}
