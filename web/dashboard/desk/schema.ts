// The admin API's JSON, as far as the desk reads it. A player's id is a number, and any record's is in decimal.

import type { Json, JsonObject } from "../json.js";
import type { Entity, StaffRole } from "../schema.js";

export interface Person {
  id: number;
  name: string | null;
}

export interface PlayerSummary {
  id: number;
  name: string;
  account: number | null;
}

export interface Named {
  id: string;
  kind: string;
  name: string;
}

/** A ban or a mute. */
export interface Sanction {
  reason: string;
  /** In seconds since 1970, unless it is for good. */
  until: number | null;
}

export interface Account {
  id: number;
  name: string;
  origin: "password" | "guest" | "jwt";
  game_master: boolean;
  ban: Sanction | null;
  characters: Person[];
}

export interface SavedRecord {
  revision: number;
  fields: JsonObject;
}

export interface Player extends Person {
  account: Account | null;
  former_names: string[];
  mute: Sanction | null;
  body: Entity | null;
  body_error: string | null;
  record: SavedRecord | null;
}

export interface Row {
  owner: string;
  fields: JsonObject;
}

export interface OwnedRows {
  table: string;
  rows: Row[];
  more: boolean;
}

export interface RowPage {
  rows: Row[];
  next: string | null;
  count: number;
}

/** The durable fields that a transaction has changed in one record. */
export interface Party {
  id: string;
  before: JsonObject;
  after: JsonObject;
}

export interface RowChange {
  table: string;
  owner: string;
  before: JsonObject | null;
  after: JsonObject | null;
}

export interface Transaction {
  sequence: number;
  tick: number;
  committed_ms: number | null;
  /** The record whose hook ran. */
  entity: string;
  hook: string;
  input: Json;
  sender: string | null;
  parties: Party[];
  rows: RowChange[];
}

export interface ChatLine {
  at_ms: number;
  from: Person;
  channel: string;
  text: string;
}

export interface Report {
  id: number;
  at_ms: number;
  reporter: Person;
  reported: Person;
  reason: string;
  chat: ChatLine[];
  closed: { at_ms: number; author: string | null; note: string } | null;
}

export type MailState = "stored" | "read" | "refused" | "set_aside" | "dropped";

export interface Mail {
  sequence: number;
  request: string;
  state: MailState;
  why: string | null;
  from: string;
  to: string;
  for_body: boolean;
  message: Json;
}

export interface Receipt {
  request: string;
  state: MailState;
  why?: string;
}

export interface SetAsideHook {
  hook: string;
  kind: string;
  entity: string;
  whole_kind: boolean;
  why: string;
}

export interface TimedBroadcast {
  id: number;
  /** In seconds since 1970. */
  at: number;
  text: string;
}

export interface StaffMember {
  name: string;
  role: StaffRole;
}

export interface LoggedAction {
  sequence: number;
  at_ms: number;
  author: string | null;
  method: string;
  path: string;
  request: Json;
  status: number;
}
