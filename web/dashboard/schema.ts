// The admin API's JSON, as far as the dashboard reads it. /openapi.json has the whole.

import type { JsonObject } from "./json.js";

/** Min x, min y, max x, max y, in units. */
export type Rect = [number, number, number, number];

export type Role = "node-master" | "node" | "object-server" | "gateway" | "login" | "map-server";
export type State = "up" | "standby" | "draining" | "dead";

export type StaffRole = "viewer" | "game_master" | "operator";

export interface Author {
  /** Null for the admin token. */
  name: string | null;
  role: StaffRole;
}

export interface Cluster {
  tick: number;
  tick_hz: number;
  layout_version: number;
  players: number;
  queued: number;
  bodies: number;
  imbalance: number;
  border_zone: number;
  balancer_paused: boolean;
  nodes_wanted: number;
  ready: boolean;
  /** Why arrivals must wait, if they must. */
  closed: string | null;
  store_available: boolean;
  store_bytes: number;
  set_aside_hooks: number;
  set_aside_mail: number;
  refused_mail: number;
}

export interface Process {
  id: number;
  role: Role;
  pid: number;
  state: State;
  late: boolean;
  version: string;
  cpu: number | null;
  clients: number | null;
  /** A master's is the URL of its admin endpoint. */
  client_address: string | null;
  metrics_address: string | null;
  records: number | null;
  shards: number | null;
}

export interface NodeSample {
  id: number;
  load: number;
  bodies: number;
  tick_cpu_us: { p50: number; p99: number };
}

export interface NodeReport extends NodeSample {
  state: State;
  /** The share of ticks that it runs. Under 1, it has slowed its time. */
  pace: number;
  players: number;
  ghosts: number;
  sleepers: number;
  late_feeds: number;
  skipped_ticks: number;
}

export interface Claim {
  rect: Rect;
  node: number;
}

export interface Region extends Claim {
  id: number;
  space: number;
  bodies: number;
  load: number;
  pinned: boolean;
}

export interface Space {
  id: number;
  name: string;
  bounds: Rect;
  players: number;
  /** False for an instance or a copy of a zone. */
  lasting: boolean;
}

export interface ClusterEvent {
  id: number;
  tick: number;
  kind: string;
  reason: string;
}

export interface Sample {
  tick: number;
  handoffs: number;
  nodes: NodeSample[];
  gateways: { id: number; clients: number; cpu: number }[];
}

export interface HeatBox {
  rect: Rect;
  load: number;
}

export interface EntitySummary {
  /** In decimal, since a number cannot hold every id. */
  id: string;
  kind: string;
  node: number | null;
}

export interface Body extends EntitySummary {
  node: number;
  x: number;
  y: number;
}

export interface Bodies {
  total: number;
  bodies: Body[];
}

export interface Entity extends EntitySummary {
  object_server: number;
  epoch: { term: number; counter: number };
  incarnation: number | null;
  position: { space: number; x: number; y: number; z: number } | null;
  fields: JsonObject | null;
  handoffs: { tick: number; from: number; to: number }[];
}

export interface Plan {
  reason: string;
  changes: { kind: string; what: string }[];
  imbalance: number;
  imbalance_after: number;
  regions: (Claim & { space: number })[];
}

export interface Terrain {
  tile_size: number;
  origin: [number, number];
  /** Rows of bits in base64, each filled up to a multiple of 8 bytes, and the lowest bit first. */
  floor: { size: [number, number]; rows: string };
}

export interface Navmesh {
  polygons: {
    /** x, y and height in 256ths of a unit. The first are the corners, one for each of the `neighbours`. */
    vertices: [number, number, number][];
    neighbours: (number | null)[];
    triangles: [number, number, number][];
    door: number | null;
  }[];
}

export interface Scripts {
  edition: number;
  /** Every process runs it, and no other patch is under way. */
  running: boolean;
}

export interface Edition {
  number: number;
  from_tick: number;
  /** In milliseconds since 1970. */
  began_ms: number;
  cause: string;
  changes: string[];
}

export interface Editions {
  /** The oldest first. */
  editions: Edition[];
  /** What the patch that is under way changes, if one is. */
  coming: string[] | null;
  /** What only some builds have. */
  dormant: string[];
  /** Why the last patch was refused, unless another has begun since. */
  refusal: string | null;
}
