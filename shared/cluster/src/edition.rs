//! What the master and the members say to each other about editions.
//!
//! A switch has two phases, so that no two processes run one tick under different editions. Every member prepares the next
//! edition, and then promises to run no tick from some tick on under the old one. Only when all have promised does the master
//! store the switch, and announce it in the directory. A member that has promised and hears nothing waits before that tick.

use std::collections::BTreeMap;
use std::sync::Arc;

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::{ProcessId, Term};
use worldmesh_base::time::Tick;
use worldmesh_game::Setup;

/// An edition, as it travels and is stored.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct PackedEdition {
    /// The settings, the scripts, the data files and the catalog, as JSON.
    pub text: Arc<str>,
    /// Each map's JSON by its hash. Those that the addressee has may be left out.
    pub maps: BTreeMap<u64, Arc<str>>,
}

/// The latest edition that is certain.
#[derive(
    Debug,
    Default,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct EditionMark {
    pub number: u32,
    pub from: Tick,
    pub stage: EditionStage,
}

#[derive(
    Debug,
    Default,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
)]
pub enum EditionStage {
    /// Its tick has yet to come. One that changes the schema has every shard dealt again.
    Certain { deals_shards: bool },
    /// Shards of terms up to `stale` have yet to be taken over under it.
    Begun { stale: Option<Term> },
    /// Nothing of the edition before is under way.
    #[default]
    Settled,
}

impl EditionMark {
    pub fn has_begun(self) -> bool {
        !matches!(self.stage, EditionStage::Certain { .. })
    }

    pub fn is_settled_at(self, number: u32) -> bool {
        (self.number, self.stage) == (number, EditionStage::Settled)
    }
}

/// One try at a patch, by that master.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct PatchId(pub ProcessId, pub u32);

/// What the master wants of the members that run the edition `after`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct SwitchPlan {
    pub after: u32,
    /// The patch that they are to keep ready, and the tick that they are to promise.
    pub patch: Option<PatchId>,
    pub from: Option<Tick>,
}

/// A part of each heartbeat.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct EditionReport {
    pub running: u32,
    /// The digest of all that its build declares under that edition.
    pub build: u64,
    pub next: Option<(PatchId, Readiness)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum Readiness {
    Preparing,
    Refused(String),
    Ready,
    Promised(Tick),
}

/// Work for a member's driver, which is too long for the core's thread.
pub struct Preparation {
    pub patch: PatchId,
    pub running: Arc<Setup>,
    pub packed: PackedEdition,
    /// Works out what the role would otherwise need in the edition's first tick.
    pub warm_up: fn(&Setup),
}
