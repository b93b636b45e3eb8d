//! What each role tells the master about itself.

use std::time::Duration;

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::geometry::{Point, Rect};
use worldmesh_base::id::{
    EntityId, Epoch, KindId, LayoutVersion, ProcessId, RegionId, SpaceId, Term,
};
use worldmesh_base::time::{Tick, Time};
use worldmesh_game::SetAsideHooks;
use worldmesh_game::body_state::Checkpoint;

use crate::shard::Shard;

pub const REPORT_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub enum Report {
    Node(NodeReport),
    ObjectServer(ObjectServerReport),
    Gateway(GatewayReport),
    Login(LoginReport),
    MapServer(MapServerReport),
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct LoginReport {
    /// Since the start of the process.
    pub tickets: u64,
}

/// All but `waiting` count from the start of the process.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct MapServerReport {
    pub waiting: u32,
    pub searches: u64,
    pub over_budget: u64,
    pub dropped: u64,
}

#[derive(Debug, Default, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct NodeReport {
    pub layout: LayoutVersion,
    /// The share of a tick that the node's bodies cost, over the last 2 s.
    pub load: f32,
    /// Where that cost lies now.
    pub histogram: Vec<Bucket>,
    pub regions: Vec<RegionShare>,
    pub bodies: u32,
    pub players: u32,
    pub ghosts: u32,
    pub sleepers: u32,
    /// Bodies that stand beyond the reach of the node's regions in `layout`.
    pub strays: u32,
    pub tick_cpu_p50_us: u32,
    pub tick_cpu_p99_us: u32,
    /// Feeds that came after the tick which should have read them, in all.
    pub late_feeds: u64,
    /// Ticks of single bodies that were too far behind to be run, in all.
    pub skipped_ticks: u64,
    /// The percentage of ticks that it has not run in the last second, since it is overloaded.
    pub slowdown: u8,
    /// What it has set aside, and the directory lacks.
    pub set_aside: SetAsideHooks,
    /// Calls of hooks that panicked, hung or gave up, in all.
    pub hook_failures: u64,
}

impl NodeReport {
    /// The share of its ticks that it runs.
    pub fn pace(&self) -> f64 {
        f64::from(100 - self.slowdown) / 100.0
    }
}

/// The part of a node's bodies and load that falls to one of its regions.
#[derive(Debug, Clone, Copy, PartialEq, Archive, Serialize, Deserialize)]
pub struct RegionShare {
    pub region: RegionId,
    pub bodies: u32,
    pub load: f32,
}

/// The tight box around some bodies, and what they cost.
#[derive(Debug, Clone, Copy, PartialEq, Archive, Serialize, Deserialize)]
pub struct Bucket {
    pub space: SpaceId,
    pub rect: Rect,
    pub load: f32,
    pub bodies: u32,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct ObjectServerReport {
    pub records: u32,
    /// Those who are in the world, also between two nodes. They are counted by shard, since a report may be older than a shard's move.
    pub players: Vec<(Shard, u32)>,
    /// How long its oldest request to the store has waited.
    pub store_wait_ms: u32,
    /// How the store has just failed, if it has.
    pub store_error: Option<String>,
    /// What it has set aside, and the directory lacks.
    pub set_aside: SetAsideHooks,
    /// `handoffs`, `transactions` and `hook_failures` count from the start of the process.
    pub handoffs: u64,
    pub transactions: u64,
    pub hook_failures: u64,
    /// The kinds of which it has bodies in the world, each with whether a player has one.
    pub kinds: Vec<(KindId, bool)>,
    /// Whether some rows may still lack their entries in an index that a patch has added.
    pub is_indexing: bool,
    pub spaces: Vec<PlayerCount>,
    /// The term of its shard map, once it has taken over all that the map gives it.
    pub serving: Option<Term>,
    /// It has nothing left to do for the shards that it was asked to cede up to this term.
    pub ceded: Term,
}

/// One object server's players in one space.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct PlayerCount {
    pub space: SpaceId,
    /// With those who are on their way in.
    pub players: u32,
    /// How many of the seats that the master gave out have been taken since the last report.
    pub seated: u32,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct GatewayReport {
    pub clients: u32,
    /// The tickets accepted since the last report, by when they expire.
    pub admitted: Vec<Time>,
}

/// Some of the bodies in a rectangle.
#[derive(Debug, Default, Clone, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct BodySample {
    pub total: u32,
    pub sample: Vec<(EntityId, KindId, ProcessId, Point)>,
}

impl BodySample {
    /// Keeps those whose ids hash lowest, so that a sample is even, and much the same from one time to the next.
    pub fn thin_to(&mut self, limit: usize) {
        if self.sample.len() > limit {
            self.sample
                .select_nth_unstable_by_key(limit, |(id, ..)| worldmesh_base::id::scramble(id.0));
            self.sample.truncate(limit);
        }
    }
}

/// One entity, as the admin API shows it.
#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct Inspection {
    pub entity: Listing,
    pub epoch: Epoch,
    pub body: Option<Checkpoint>,
    pub handoffs: Vec<PastHandoff>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Listing {
    pub id: EntityId,
    pub kind: KindId,
    pub object_server: ProcessId,
    pub node: Option<ProcessId>,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Archive,
    Serialize,
    Deserialize,
    serde::Serialize,
    serde::Deserialize,
    utoipa::ToSchema,
)]
pub struct PastHandoff {
    pub tick: Tick,
    pub from: ProcessId,
    pub to: ProcessId,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_of_100_000_bodies_is_even_and_the_same_however_nodes_share_them() {
        let thinned = |sample| {
            let mut census = BodySample { total: 0, sample };
            census.thin_to(2000);
            census.sample.sort_by_key(|(id, ..)| *id);
            census.sample
        };
        let body = |id| (EntityId(id), KindId(0), ProcessId(0), Point::default());
        let all = Vec::from_iter((0..100_000).map(body));
        let sample = thinned(all.chunks(30_000).flat_map(|some| thinned(some.into())).collect());
        let first_half = sample.iter().filter(|(id, ..)| id.0 < 50_000).count();
        assert!(sample.len() == 2000 && first_half.abs_diff(1000) < 100, "{first_half}");
        assert_eq!(sample, thinned(all));
    }
}
