//! Patches, and the editions that they make.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use worldmesh_base::id::ProcessId;
use worldmesh_base::time::Tick;

/// The latest edition, and its scripts.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Scripts {
    /// Rises by one with each patch.
    pub edition: u32,
    pub from_tick: Tick,
    pub files: Vec<String>,
    /// The spaces that have a map.
    pub maps: Vec<String>,
    /// Every process runs it, and no other patch is under way.
    pub running: bool,
    /// The processes that a switch is waiting for.
    pub behind: Vec<ProcessId>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reload {
    /// Each script's text by its path, and then nothing else changes. Without them, the master reads its configuration and all
    /// the files that it names again.
    pub files: Option<BTreeMap<String, String>>,
    /// Only check it, and say what it would change.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Reloaded {
    #[serde(flatten)]
    pub latest: Scripts,
    /// A line for each.
    pub changes: Vec<String>,
    /// The changed settings that each process reads only as it starts.
    pub left_for_restart: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Editions {
    /// The last 100 since the cluster started, the oldest first.
    pub editions: Vec<Edition>,
    /// What the patch that is under way changes, if one is.
    pub coming: Option<Vec<String>>,
    /// What only some builds have. It starts once every process has it.
    pub dormant: Vec<String>,
    /// Why the last patch was refused, unless another has begun since.
    pub refusal: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Edition {
    pub number: u32,
    pub from_tick: Tick,
    /// In milliseconds since 1970.
    pub began_ms: u64,
    pub cause: EditionCause,
    /// At most 200 lines.
    pub changes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum EditionCause {
    Start,
    Reload,
    /// Every process has a new build.
    Build,
    /// A process has come with a build that lacks something.
    Return,
}
