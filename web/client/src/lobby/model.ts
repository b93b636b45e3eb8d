// What the lobby tells a player, and how each is read. Times are in milliseconds since 1970, and teams are counted from 0.

import type { EntityId } from "../model.js";
import type { Table } from "../social/tables.js";
import { type Integer, type Person, readOptional, readPerson, type WirePerson } from "../social/wire.js";

/** A match runs in an instance on the server, on every client in lockstep, or on one player's client. */
export type MatchKind = "Authoritative" | "Relayed" | "Hosted";

/** One way to play. */
export interface Mode {
  readonly name: string;
  readonly kind: MatchKind;
  readonly teams: number;
  readonly teamSize: number;
  /** With how few a room's owner can start. */
  readonly minPlayers: number;
  /** Those that a queue fills each team with. */
  readonly roles: readonly { readonly name: string; readonly count: number }[];
  /** How far from a new ticket's rating the others' may be, and how much that grows in each second. */
  readonly skillRange: number;
  readonly widening: number;
  readonly readyCheckSeconds: number;
  readonly hasBackfill: boolean;
  readonly isRated: boolean;
  readonly hasSpectators: boolean;
  readonly timeLimitSeconds: number;
}

/** What a room's member and a match's player have alike. */
export interface TeamPlayer {
  readonly player: EntityId;
  /** Show it as text, and never as markup. */
  readonly name: string;
  readonly team: number;
  /** The one that a queue has given them. */
  readonly role: string | undefined;
}

export interface RoomMember extends TeamPlayer {
  readonly isReady: boolean;
  /** Present while they are known to have left the game. */
  readonly awaySinceMs: number | undefined;
}

/** A queue's room has no name, no code and no owner. */
export interface Room {
  readonly id: EntityId;
  readonly mode: string;
  readonly kind: MatchKind;
  readonly teams: number;
  readonly teamSize: number;
  /** Show it and the tags as text, and never as markup. */
  readonly name: string;
  readonly code: string;
  readonly region: string | undefined;
  readonly tags: readonly string[];
  readonly owner: EntityId | undefined;
  /** In the order in which they joined. */
  readonly members: readonly RoomMember[];
  readonly phase: "Open" | "ReadyCheck" | "Playing";
  /** When its ready check ends. */
  readonly deadlineMs: number;
  /** The match that it plays, or has played last. */
  readonly lastMatch: EntityId | undefined;
  readonly isListed: boolean;
  readonly hasPassword: boolean;
}

/** A room, as the list shows it. */
export interface RoomListing {
  readonly room: EntityId;
  readonly name: string;
  readonly mode: string;
  readonly region: string | undefined;
  readonly tags: readonly string[];
  /** The name of its owner, or in a queue's room of its first member. */
  readonly owner: string;
  readonly players: number;
  readonly capacity: number;
  readonly hasPassword: boolean;
  /** The match that it plays now. */
  readonly playing: EntityId | undefined;
}

export interface RoomInvitation {
  /** Join it to accept. */
  readonly room: EntityId;
  readonly name: string;
  readonly mode: string;
  readonly from: Person;
  readonly expiresMs: number;
}

/** One mode's queue. */
export interface Queue {
  readonly mode: string;
  /** How many players wait. */
  readonly waiting: number;
  /** An estimate: how long the latest have waited for their matches, once any has had one. */
  readonly waitMs: number | undefined;
  /** The same by the role that they were given. */
  readonly roleWaitMs: ReadonlyMap<string, number>;
}

export interface Ticket {
  readonly mode: string;
  readonly players: readonly EntityId[];
  readonly waitedMs: number;
  readonly rating: number;
  /** How far from `rating` the others may be by now. */
  readonly range: number;
}

export interface Participant extends TeamPlayer {
  /** Whether they have taken a place that another had left. */
  readonly isBackfill: boolean;
  readonly hasLeft: boolean;
}

/** Each team's rank, with 0 for the best, or else why there is none. */
export type Verdict = { readonly ranks: readonly number[] } | "Disputed" | "Abandoned" | "TimedOut";

export interface Match {
  /** It is also the record whose relay `client.follow` takes. */
  readonly id: EntityId;
  readonly mode: string;
  readonly kind: MatchKind;
  readonly teams: number;
  readonly region: string | undefined;
  readonly tags: readonly string[];
  /** All who play or have played. A frame's seats are places in this list. */
  readonly players: readonly Participant[];
  /** The same random number for all. */
  readonly seed: number;
  readonly startedMs: number;
  /** When it has ended, or else when it will at the latest. */
  readonly endsMs: number;
  /** Present once it has ended. */
  readonly verdict: Verdict | undefined;
  /** In a hosted match: the player to whom the others connect, and the one who takes over. */
  readonly host: EntityId | undefined;
  readonly successor: EntityId | undefined;
  /** It is open in a running relayed match, and in a hosted one that has fallen back on it. */
  readonly isRelayOpen: boolean;
}

export interface Rating {
  readonly mode: string;
  /** It starts at 1,500. */
  readonly rating: number;
  /** How far off that may be. */
  readonly uncertainty: number;
  readonly matches: number;
}

export interface MatchResult {
  /** The match, which can be watched again if it was relayed. */
  readonly id: EntityId;
  readonly endedMs: number;
  readonly mode: string;
  readonly kind: MatchKind;
  /** How many teams did better than the player's, if it ended with ranks. */
  readonly rank: number | undefined;
  /** Whether no other team did as well. */
  readonly hasWon: boolean;
  /** Whether the player left it undecided. */
  readonly hasDeserted: boolean;
  /** Present if it was rated. */
  readonly ratingChange: number | undefined;
}

interface WireTeamPlayer {
  player: Integer;
  name: string;
  team: number;
  role: string | null;
}

export interface WireMode {
  name: string;
  kind: MatchKind;
  teams: number;
  team_size: number;
  min_players: number;
  roles: { name: string; count: number }[];
  skill_range: number;
  widening: number;
  ready_check_s: number;
  has_backfill: boolean;
  is_rated: boolean;
  has_spectators: boolean;
  time_limit_s: number;
}

export interface WireRoom {
  mode: string;
  kind: MatchKind;
  teams: number;
  team_size: number;
  name: string;
  code: string;
  region: string | null;
  tags: string[];
  owner: Integer | null;
  members: (WireTeamPlayer & { is_ready: boolean; away_since_ms: Integer | null })[];
  phase: Room["phase"] | "Closed";
  deadline_ms: Integer;
  last_match: Integer | null;
  is_listed: boolean;
  has_password: boolean;
}

export interface WireListing {
  room: Integer;
  name: string;
  mode: string;
  region: string | null;
  tags: string[];
  owner: string;
  players: number;
  capacity: number;
  has_password: boolean;
  playing: Integer | null;
}

export interface WireQueue {
  mode: string;
  waiting: number;
  wait_ms: Integer | null;
  role_wait_ms: Record<string, Integer>;
}

export interface WireMatch {
  mode: string;
  kind: MatchKind;
  teams: number;
  region: string | null;
  tags: string[];
  players: (WireTeamPlayer & { is_backfill: boolean; has_left: boolean })[];
  seed: number;
  started_ms: Integer;
  ends_ms: Integer;
  verdict: { Ranks: number[] } | Extract<Verdict, string> | null;
  host: Integer | null;
  successor: Integer | null;
  relay: { is_open: boolean };
}

interface WireResult {
  id: Integer;
  ended_ms: Integer;
  mode: string;
  kind: MatchKind;
  rank: number | null;
  has_won: boolean;
  has_deserted: boolean;
  rating_change: number | null;
}

function readOptionalId(id: Integer | null): EntityId | undefined {
  return id === null ? undefined : BigInt(id);
}

function readTeamPlayer({ player, name, team, role }: WireTeamPlayer): TeamPlayer {
  return { player: BigInt(player), name, team, role: role ?? undefined };
}

export function readMode(mode: WireMode): Mode {
  return {
    name: mode.name,
    kind: mode.kind,
    teams: mode.teams,
    teamSize: mode.team_size,
    minPlayers: mode.min_players,
    roles: mode.roles,
    skillRange: mode.skill_range,
    widening: mode.widening,
    readyCheckSeconds: mode.ready_check_s,
    hasBackfill: mode.has_backfill,
    isRated: mode.is_rated,
    hasSpectators: mode.has_spectators,
    timeLimitSeconds: mode.time_limit_s,
  };
}

/** Undefined for one that has closed. */
export function readRoom(id: EntityId, room: WireRoom): Room | undefined {
  if (room.phase === "Closed") return undefined;
  return {
    id,
    mode: room.mode,
    kind: room.kind,
    teams: room.teams,
    teamSize: room.team_size,
    name: room.name,
    code: room.code,
    region: room.region ?? undefined,
    tags: room.tags,
    owner: readOptionalId(room.owner),
    members: room.members.map((member) => ({ ...readTeamPlayer(member), isReady: member.is_ready, awaySinceMs: readOptional(member.away_since_ms) })),
    phase: room.phase,
    deadlineMs: Number(room.deadline_ms),
    lastMatch: readOptionalId(room.last_match),
    isListed: room.is_listed,
    hasPassword: room.has_password,
  };
}

export function readListing({ room, name, mode, region, tags, owner, players, capacity, has_password, playing }: WireListing): RoomListing {
  return { room: BigInt(room), name, mode, region: region ?? undefined, tags, owner, players, capacity, hasPassword: has_password, playing: readOptionalId(playing) };
}

export function readQueue({ mode, waiting, wait_ms, role_wait_ms }: WireQueue): Queue {
  const roleWaitMs = new Map(Object.entries(role_wait_ms).map(([role, ms]) => [role, Number(ms)]));
  return { mode, waiting, waitMs: readOptional(wait_ms), roleWaitMs };
}

function readVerdict(verdict: WireMatch["verdict"]): Verdict | undefined {
  if (verdict === null) return undefined;
  return typeof verdict === "string" ? verdict : { ranks: verdict.Ranks };
}

export function readMatch(id: EntityId, match: WireMatch): Match {
  return {
    id,
    mode: match.mode,
    kind: match.kind,
    teams: match.teams,
    region: match.region ?? undefined,
    tags: match.tags,
    players: match.players.map((player) => ({ ...readTeamPlayer(player), isBackfill: player.is_backfill, hasLeft: player.has_left })),
    seed: match.seed,
    startedMs: Number(match.started_ms),
    endsMs: Number(match.ends_ms),
    verdict: readVerdict(match.verdict),
    host: readOptionalId(match.host),
    successor: readOptionalId(match.successor),
    isRelayOpen: match.relay.is_open,
  };
}

export const INVITATIONS: Table<RoomInvitation> = {
  name: "lobby_invitation",
  read: (row: { room: Integer; name: string; mode: string; from: WirePerson; expires_ms: Integer }) => ({
    room: BigInt(row.room),
    name: row.name,
    mode: row.mode,
    from: readPerson(row.from),
    expiresMs: Number(row.expires_ms),
  }),
};

export const RATINGS: Table<Rating> = {
  name: "lobby_rating",
  read: ({ mode, rating, uncertainty, matches }: Rating) => ({ mode, rating, uncertainty, matches }),
};

export const RESULTS: Table<MatchResult> = {
  name: "lobby_result",
  read: (row: WireResult) => ({
    id: BigInt(row.id),
    endedMs: Number(row.ended_ms),
    mode: row.mode,
    kind: row.kind,
    rank: row.rank ?? undefined,
    hasWon: row.has_won,
    hasDeserted: row.has_deserted,
    ratingChange: row.rating_change ?? undefined,
  }),
};
