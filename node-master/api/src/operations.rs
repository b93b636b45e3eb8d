//! The JSON of the dashboard's views, and of the controls.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use worldmesh_base::id::{ProcessId, SpaceId};
use worldmesh_base::time::Tick;

use super::{EventKind, Percentiles, State};
pub use worldmesh_planner::Axis;

/// One second of the cluster.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Sample {
    pub tick: Tick,
    pub players: u64,
    pub bodies: u64,
    /// A second.
    pub handoffs: f64,
    pub imbalance: f64,
    pub nodes: Vec<NodeSample>,
    pub gateways: Vec<GatewaySample>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct NodeSample {
    pub id: ProcessId,
    pub load: f32,
    pub bodies: u32,
    pub tick_cpu_us: Percentiles,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct GatewaySample {
    pub id: ProcessId,
    pub clients: u32,
    pub cpu: f32,
}

/// The tight box around some bodies, and what they cost.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Heat {
    pub rect: [f64; 4],
    pub load: f32,
    pub bodies: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Bodies {
    /// In the rectangle, sampled or not.
    pub total: u32,
    pub bodies: Vec<Body>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Body {
    /// In decimal.
    pub id: String,
    pub kind: String,
    pub node: ProcessId,
    pub x: f64,
    pub y: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    pub reason: String,
    /// Empty if it would rest.
    pub changes: Vec<DescribedChange>,
    pub imbalance: f64,
    pub imbalance_after: f64,
    /// The whole layout after the changes.
    pub regions: Vec<PlannedRegion>,
}

/// One change to the layout, planned or done, in words.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Change)]
pub struct DescribedChange {
    pub kind: EventKind,
    pub what: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PlannedRegion {
    pub space: SpaceId,
    pub rect: [f64; 4],
    pub node: ProcessId,
}

/// What an order has done. The layout shows it once the store has it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Changed {
    pub changes: Vec<DescribedChange>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Draining {
    pub id: ProcessId,
    pub state: State,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pause {
    pub paused: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Split {
    /// The coordinate that the cut fixes. By default that of the longer side.
    pub axis: Option<Axis>,
    /// By default the middle.
    pub at: Option<f64>,
    /// Who gets the high side. By default the emptiest other node.
    pub node: Option<ProcessId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    pub node: ProcessId,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub pinned: bool,
}
