//! The admin API's JSON. Operators' scripts rely on these names: add to them, and rename none.

mod editions;
mod mail;
mod operations;
mod people;
mod tables;

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use worldmesh_base::geometry::{grains, units};
use worldmesh_base::id::{
    EntityId, Incarnation, LayoutVersion, ProcessId, RegionId, RequestIdInternals, SpaceId, Term,
};
use worldmesh_base::role::Role;
use worldmesh_base::time::Tick;
use worldmesh_cluster::report::PastHandoff;
use worldmesh_map::Floor;
use worldmesh_protocol::fields::PayloadInternals;
use worldmesh_store::{Entry, EntryParty, EntryRow, SavedRecord};

pub use mail::*;
pub use operations::*;
pub use people::*;
pub use tables::{OwnedRows, Row, RowName, RowQuery, Rows};

pub use editions::{Edition, EditionCause, Editions, Reload, Reloaded, Scripts};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Cluster {
    pub tick: Tick,
    pub layout_version: LayoutVersion,
    pub players: u64,
    /// Accounts that wait for room.
    pub queued: u64,
    pub bodies: u64,
    /// This count and the next two run from the start of this master.
    pub handoffs: u64,
    pub transactions: u64,
    pub hook_failures: u64,
    /// The busiest node's load over the mean, and 1 when there is none.
    pub imbalance: f64,
    pub bounds: [f64; 4],
    /// Whether it takes players.
    pub ready: bool,
    /// Why arrivals must wait, while any part of the cluster is behind.
    pub closed: Option<String>,
    pub store_available: bool,
    /// It and the counts of mail are up to 2 s old.
    pub store_bytes: u64,
    pub set_aside_hooks: u64,
    pub set_aside_mail: u64,
    pub refused_mail: u64,
    pub tick_hz: u16,
    /// How far past its regions a node knows every body, in units.
    pub border_zone: f64,
    /// By an operator, or by `balance.enabled`.
    pub balancer_paused: bool,
    /// As many as would carry the load at `balance.target_load` each.
    pub nodes_wanted: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Up,
    /// A master that waits for the lease.
    Standby,
    Draining,
    Dead,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Process {
    pub id: ProcessId,
    pub role: Role,
    pub pid: u32,
    pub state: State,
    /// The share of a core that it has used in the last second. The master does not report its own.
    pub cpu: Option<f32>,
    /// It is behind with its work, which closes admission.
    pub late: bool,
    /// A gateway's.
    pub clients: Option<u32>,
    /// A gateway's or a login server's `HOST:PORT`, or the URL of a master's admin endpoint.
    pub client_address: Option<String>,
    /// An object server's.
    pub records: Option<u32>,
    pub shards: Option<usize>,
    /// The pool that an object server is in, if any.
    pub pool: Option<String>,
    pub version: String,
    /// Where it serves /metrics, /healthz and /readyz. That of a standby is not known.
    pub metrics_address: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Node {
    pub id: ProcessId,
    pub pid: u32,
    pub state: State,
    pub load: f32,
    pub bodies: u32,
    pub players: u32,
    pub ghosts: u32,
    /// Those of its bodies that are asleep.
    pub sleepers: u32,
    pub tick_cpu_us: Percentiles,
    pub late_feeds: u64,
    pub skipped_ticks: u64,
    /// The share of ticks that it runs. It is under 1 while it is overloaded.
    pub pace: f32,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct Percentiles {
    pub p50: u32,
    pub p99: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Region {
    pub id: RegionId,
    pub space: SpaceId,
    /// The lowest x and y, and then the highest, in units.
    pub rect: [f64; 4],
    pub node: ProcessId,
    pub bodies: u32,
    pub load: f32,
    pub pinned: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Space {
    pub id: SpaceId,
    /// That of its zone or template.
    pub name: String,
    pub bounds: [f64; 4],
    pub players: u32,
    /// False for an instance or a copy, which closes when it is empty.
    pub lasting: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Rises by one with each event.
    pub id: u64,
    pub tick: Tick,
    pub kind: EventKind,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    /// The starting layout was drawn.
    Start,
    Split,
    Slide,
    Move,
    Merge,
    Join,
    Drain,
    Stop,
    Death,
    /// A master has taken over a running cluster.
    Lead,
    /// An object server has been asked to give up shards.
    Cede,
    /// An instance or a copy of a zone.
    Open,
    Close,
    /// The game has a new edition, or a patch has been refused.
    Reload,
    /// This figure and the next are of the balancer.
    Pause,
    Resume,
    Pin,
    Unpin,
    /// A node has slowed its time, or keeps pace again.
    Slow,
    Recover,
    /// The store is away, or is back.
    Store,
    /// A hook is set aside, or all that were are taken up again.
    Aside,
    Retry,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct EntitySummary {
    /// In decimal, since a JSON number cannot hold every id.
    pub id: String,
    pub kind: String,
    pub object_server: ProcessId,
    /// Absent for a player who is not in the world.
    pub node: Option<ProcessId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Entity {
    #[serde(flatten)]
    pub summary: EntitySummary,
    pub epoch: Epoch,
    /// This and the next two are absent for a transient body that is between two nodes.
    pub incarnation: Option<Incarnation>,
    pub position: Option<Position>,
    pub fields: Option<serde_json::Value>,
    /// The latest few, the oldest first.
    pub handoffs: Vec<PastHandoff>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct Epoch {
    pub term: Term,
    pub counter: u64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct Position {
    pub space: SpaceId,
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

/// A record's durable fields, as the store has them.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Record {
    /// Rises with each transaction that changes it.
    pub revision: u64,
    /// The game's `SAVE_VERSION` at the last of those.
    pub save_version: u32,
    pub fields: serde_json::Value,
}

impl From<SavedRecord> for Record {
    fn from(SavedRecord { revision, version, fields }: SavedRecord) -> Self {
        Self { revision, save_version: version, fields: fields.to_json() }
    }
}

/// One entry of the audit log. Entities' ids are in decimal, and the request's in hexadecimal.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Transaction {
    pub sequence: u64,
    pub tick: Tick,
    /// In milliseconds since 1970. It is absent for the oldest entries of a store that has been migrated.
    pub committed_ms: Option<u64>,
    /// The record whose hook ran, and the hook.
    pub entity: String,
    pub hook: String,
    pub request: String,
    /// The command or the message, and a message's sender.
    pub input: Option<serde_json::Value>,
    pub sender: Option<String>,
    pub parties: Vec<Party>,
    pub rows: Vec<RowChange>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RowChange {
    pub table: String,
    pub owner: String,
    /// Its fields, as far as it was there.
    pub before: Option<serde_json::Value>,
    pub after: Option<serde_json::Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Party {
    pub id: String,
    pub object_server: ProcessId,
    /// The durable fields that changed.
    pub before: serde_json::Value,
    pub after: serde_json::Value,
}

impl From<Entry> for Transaction {
    fn from(
        Entry { sequence, cause, tick, input, sender, committed_at, parties, rows }: Entry,
    ) -> Self {
        let party = |EntryParty { id, object_server, before, after }| Party {
            id: id.to_string(),
            object_server,
            before: before.to_json(),
            after: after.to_json(),
        };
        let row = |EntryRow { owner, table, before, after }| RowChange {
            table,
            owner: owner.to_string(),
            before: before.map(|fields| fields.to_json()),
            after: after.map(|fields| fields.to_json()),
        };
        Self {
            sequence,
            tick,
            committed_ms: committed_at.map(|at| at.0),
            entity: cause.entity.to_string(),
            hook: cause.hook,
            request: cause.request.to_hex(),
            input: input.map(|input| input.to_json()),
            sender: sender.map(|sender| sender.to_string()),
            parties: parties.into_iter().map(party).collect(),
            rows: rows.into_iter().map(row).collect(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TicketRequest {
    pub player: EntityId,
    #[serde(default)]
    pub may_teleport: bool,
    /// For the game, if the player is new.
    pub name: Option<String>,
    /// As a game master does.
    #[serde(default)]
    pub skips_queue: bool,
    /// For a lobby or a companion app: the player has only their record.
    #[serde(default)]
    pub without_body: bool,
}

/// The answer to a player who must wait. Asking again within 20 s keeps the place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Queued {
    pub error: String,
    pub position: u32,
    pub wait_seconds: Option<u32>,
    pub retry_ms: u32,
}

impl TicketRequest {
    /// A bot may teleport.
    pub fn for_bot(player: EntityId) -> Self {
        Self { player, may_teleport: true, name: None, skips_queue: false, without_body: false }
    }
}

/// Where bodies can stand in a level.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Navmesh {
    /// Each is convex. Its `vertices` are `[x, y, height]` in 256ths of a unit, and the first of them are its corners: one for
    /// each of its `neighbours`. Its `triangles` give its heights, and `door` is null unless it lies in one.
    #[schema(value_type = Vec<Object>)]
    pub polygons: worldmesh_map::Mesh,
}

/// Which of a map's tiles are floor.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Terrain {
    /// In units.
    pub tile_size: f64,
    /// The column and row of the first tile.
    pub origin: [i32; 2],
    /// Its `size` in tiles, and its `rows` in base64: each filled up to a multiple of 8 bytes, the lowest bit first.
    #[schema(value_type = Object)]
    pub floor: worldmesh_map::Bits,
}

impl From<&worldmesh_map::Terrain> for Terrain {
    fn from(terrain: &worldmesh_map::Terrain) -> Self {
        Self {
            tile_size: units(terrain.side()),
            origin: terrain.origin,
            floor: terrain.floor.clone(),
        }
    }
}

impl From<Terrain> for worldmesh_map::Terrain {
    fn from(Terrain { tile_size, origin, floor }: Terrain) -> Self {
        Self::new(grains(tile_size).max(1), origin, floor)
    }
}

/// The body of every answer that is not a success.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub error: String,
}

macro_rules! displayed_as_in_json {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&format!("{self:?}").to_lowercase())
            }
        }
    )*};
}
displayed_as_in_json!(State, EventKind, EditionCause);
