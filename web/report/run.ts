// What `worldmesh sim --html` puts into the page. Each `at` is in seconds.

import type { Claim, Rect } from "../dashboard/schema.js";

export interface Layout {
  at: number;
  version: number;
  regions: (Claim & { bodies: number; load: number })[];
  bots: [number, number][];
}

export interface Incident {
  player: string;
  /** The other body that they saw. */
  subject: string | null;
  at_s: number;
}

export interface Report {
  bots: number;
  connected: number;
  /** Bots that were still queued at the end. */
  waiting: number;
  deaths: number;
  /** The least share of ticks that any node ran. */
  slowest_pace: number;
  disconnects: number;
  resumes: number;
  handoffs: number;
  layout_changes: number;
  flickers: number;
  jumps: number;
  view_errors: number;
  in_walls: number;
  /** Times that a bot's prediction was wrong. It is no violation. */
  corrections: number;
  inputs_lost: number;
  inputs_repeated: number;
  input_latency_ms: { p50: number; p99: number; max: number };
  longest_gap_ms: number;
  longest_gap_at_s: number;
  imbalance_median: number | null;
  snapshot_hz: number;
  near_hz: number;
  oldest_update_ms: number;
  visible_mean: number;
  updates_received: number;
  bytes_per_client_second: number;
  bytes_per_client_second_max: number;
  events_missed: number;
  hook_failures: number;
  transactions: number;
  audit_errors: number;
  matches: number;
  /** From a ticket to the start of its match. */
  match_wait_ms: { p50: number; p99: number; max: number };
  counts: Record<string, number>;
  violations: string[];
  /** By a violation's first words. It lacks those that are only counted. */
  first_incidents: Record<string, Incident | undefined>;
}

export interface Run {
  scenario: string;
  bounds: Rect;
  report: Report;
  latency: { percentile: number; ms: number }[];
  seconds: { at: number; bots: number; imbalance: number; nodes: { id: number; load: number; bodies: number }[] }[];
  layouts: Layout[];
}
