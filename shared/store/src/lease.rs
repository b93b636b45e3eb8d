//! The master's lease, and what one master leaves for the next.
//!
//! A standby takes the lease once it has watched it go unrenewed for long enough, by a clock of its own that
//! no one can set, or at once if it has seen its holder exit. What keeps two masters apart is the reign, which every write of a master checks.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh_base::id::{ProcessId, Reign, Term};
use worldmesh_base::serial::Serial;
use worldmesh_base::time::{RealTime, Time};
use worldmesh_cluster::shard::Shard;
use worldmesh_game::Numbering;

use crate::{Store, StoreError};

/// A master, leading or standing by.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    pub pid: u32,
    pub address: SocketAddr,
    /// The URL by which others reach its admin endpoint.
    pub admin: String,
    pub metrics_address: Option<SocketAddr>,
}

/// A master that has tried for the lease, and has neither won it nor withdrawn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standby {
    pub candidate: Candidate,
    /// Whether it has not tried lately.
    pub is_silent: bool,
}

/// It changes with each renewal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LeaseMark(pub(crate) Reign, pub(crate) Time);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Claim {
    Won(LeaseWon),
    HeldBy(Candidate, LeaseMark),
}

/// A candidate's tries for the lease.
#[derive(Clone)]
pub struct LeaseContender {
    candidate: Candidate,
    patience: Duration,
    /// The lease's mark, and when a try first found it so.
    seen: Option<(LeaseMark, Time)>,
    /// A leader that it has seen exit. That counts for one try, since a restarted leader may look the same.
    exited: Option<Candidate>,
}

impl LeaseContender {
    pub fn new(candidate: Candidate, patience: Duration) -> Self {
        Self { candidate, patience, seen: None, exited: None }
    }

    pub fn note_exit(&mut self, leader: Candidate) {
        self.exited = Some(leader);
    }

    /// A store that has failed may have failed the leader too, so the wait then starts again.
    pub fn note_failure(&mut self) {
        self.seen = None;
    }

    /// `now` reads a monotonic clock.
    pub fn claim(
        &mut self,
        store: &mut (impl Store + ?Sized),
        now: impl Fn() -> Time,
    ) -> Result<Claim, StoreError> {
        let watched = self.seen.map(|(mark, since)| (mark, now() - since));
        let exited = self.exited.take();
        let mut claim =
            store.claim(&self.candidate, watched.filter(|&(_, span)| span >= self.patience));
        if let Ok(Claim::HeldBy(holder, mark)) = &claim
            && exited.as_ref() == Some(holder)
        {
            claim = store.claim(&self.candidate, Some((*mark, Duration::ZERO)));
        }
        match claim {
            Ok(Claim::HeldBy(_, mark)) if self.seen.is_some_and(|(seen, _)| seen == mark) => {}
            Ok(Claim::HeldBy(_, mark)) => self.seen = Some((mark, now())),
            _ => self.note_failure(),
        }
        claim
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LeaseWon {
    pub reign: Reign,
    /// The cluster's clock is at least this far.
    pub time: Time,
    /// How much further it may be, by the wall clock. That can be set, so it must move no running world.
    pub unwatched: Duration,
    pub saved: SavedCluster,
    pub real_time: RealTime,
}

/// What a master learns as it renews its lease.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Renewed {
    pub standbys: Vec<Standby>,
    pub real_time: RealTime,
}

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Renewal {
    pub time: Time,
    pub change: Option<SavedCluster>,
    /// Takes up all mail that is set aside.
    pub revives_mail: bool,
    /// Lets the next master in at once.
    pub abdicates: bool,
}

/// What one master must know of those before it.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedCluster {
    pub last_id: ProcessId,
    pub last_space: Serial,
    /// The shard map's term when this world first opened.
    pub founding: Option<Term>,
    pub numbering: Numbering,
    /// By shard. Empty in a new store. A stored term only ever rises.
    #[serde(skip)]
    pub terms: BTreeMap<Shard, Term>,
    /// The processes and the layout, in the master's own JSON. It matters only while they run.
    #[serde(skip)]
    pub running: Option<String>,
    /// The same for their map, their scripts and each open space, by name. Those that a change leaves out stay as they are.
    #[serde(skip)]
    pub assets: BTreeMap<String, String>,
    /// The names of those that a change removes.
    #[serde(skip)]
    pub dropped_assets: Vec<String>,
}
