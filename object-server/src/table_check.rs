//! Has the store bring the game's tables up to this build, before this server takes over any shard.

use std::sync::Arc;

use worldmesh_base::time::Time;
use worldmesh_game::Setup;
use worldmesh_store::{Request, SharedSetup, StoreError, UnfitTable};

use crate::write_behind::RETRY_DELAY;

pub enum TableCheck {
    DueAt(Time),
    Running,
    /// With the tables that hooks are refused.
    Done(Vec<u64>),
}

impl TableCheck {
    pub fn new(setup: &Setup) -> Self {
        if setup.world.rules.tables.is_empty() {
            Self::Done(Vec::new())
        } else {
            Self::DueAt(Time(0))
        }
    }

    /// Absent until it is done.
    pub fn unfit_tables(&self) -> Option<&[u64]> {
        if let Self::Done(unfit) = self { Some(unfit) } else { None }
    }

    pub fn poll_request(&mut self, now: Time, setup: &Arc<Setup>) -> Option<Request> {
        if !matches!(*self, Self::DueAt(due) if now >= due) {
            return None;
        }
        *self = Self::Running;
        Some(Request::ConformTables(SharedSetup(setup.clone())))
    }

    pub fn finish(&mut self, now: Time, outcome: Result<Vec<UnfitTable>, StoreError>) {
        *self = match outcome {
            Ok(unfit) => {
                for table in &unfit {
                    tracing::error!("{}", table.why);
                }
                Self::Done(unfit.into_iter().map(|table| table.id).collect())
            }
            Err(error) => {
                tracing::error!(%error, "cannot check the game's tables; will retry");
                Self::DueAt(now + RETRY_DELAY)
            }
        };
    }
}
