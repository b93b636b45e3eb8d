//! The master's lease, and what one master leaves for the next.
//!
//! The clock decides only when a standby may try. What keeps two masters apart is the reign, which
//! every write of a master checks.

use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh_shared::id::{ProcessId, Reign, Term};
use worldmesh_shared::space::Serial;
use worldmesh_shared::time::Time;

/// A master, leading or standing by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    pub pid: u32,
    pub address: SocketAddr,
    pub admin: SocketAddr,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Claim {
    Won(Accession),
    HeldBy(Candidate),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Accession {
    pub reign: Reign,
    /// The cluster's clock at the last renewal, and how long ago that was.
    pub time: Time,
    pub elapsed: Duration,
    pub saved: SavedCluster,
}

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Renewal {
    pub time: Time,
    pub change: Option<SavedCluster>,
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
    /// By shard. Empty in a new store. A stored term only ever rises.
    #[serde(skip)]
    pub terms: Vec<Term>,
    /// The processes and the layout, in the master's own JSON. It matters only while they run.
    #[serde(skip)]
    pub running: Option<String>,
    /// The same for their map and scripts, by name. Those that a change leaves out stay as they are.
    #[serde(skip)]
    pub assets: std::collections::BTreeMap<String, String>,
}
