// One player's side of the lobby: rooms, queues and matches.

import type { Client } from "../client.js";
import { Listeners } from "../listeners.js";
import type { EntityId, Events, Watched } from "../model.js";
import type { RequestError } from "../session.js";
import { type ClientOfAnyGame, Requests } from "../social/requests.js";
import type { Change } from "../social/social.js";
import { ownRows, readChange } from "../social/tables.js";
import { type Integer, type Page, type Person, readPerson, type Who, type WirePerson, writeInteger, writeWho } from "../social/wire.js";
import { INVITATIONS, RATINGS, readListing, readMode, RESULTS } from "./model.js";
import type { Match, MatchResult, Mode, Queue, Rating, Room, RoomInvitation, RoomListing, Ticket, WireListing, WireMode } from "./model.js";
import { LobbyState, MATCH_KIND, QUEUE_KIND, ROOM_KIND } from "./state.js";

/** How long a queue, a room or a match is kept after a resume, if the new gateway does not send it. */
const RESUME_PATIENCE_MS = 5000;

export interface NewRoom {
  mode: string;
  /** Up to 48 characters. */
  name: string;
  /** Keeps it out of the list. Others then join by its code, or by an invitation. */
  isUnlisted?: boolean;
  password?: string;
  region?: string;
  /** Up to 8 words of 24 characters, by which others can filter the list. */
  tags?: readonly string[];
}

/** Each field that is given narrows the list. */
export interface RoomFilter {
  mode?: string;
  region?: string;
  /** A part of the name, in any letter case. */
  name?: string;
  tags?: readonly string[];
  /** At least so many. */
  freePlaces?: number;
  /** Only those without a password. */
  isPublic?: boolean;
  /** Those that play a match, in place of those that are open. */
  isPlaying?: boolean;
  /** The `next` of the page before. */
  after?: string;
}

export interface TicketOptions {
  /** Those in which the ticket may be matched. With none, any will do. */
  regions?: readonly string[];
  /** Those that the player will play. With none, any will do. */
  roles?: readonly string[];
  /** The same for the others in the party that the player leads. */
  partyRoles?: ReadonlyMap<EntityId, readonly string[]>;
}

export type RemovalReason = "kicked" | "declined" | "cancelled" | "party_changed" | "away" | "expired" | "queue_full" | "closed";

/** What `Lobby.on` can listen for. The getters already show each one's effect. */
export interface LobbyEvents {
  /** The player's invitations, ratings and results have come. The very first of any of them may come only this way. */
  ready: undefined;
  invitation: Change<RoomInvitation>;
  rating: Change<Rating>;
  result: Change<MatchResult>;
  /** The queue in which the player waits has changed, or they wait there no longer. */
  queue: Queue | undefined;
  /** The same for their room. */
  room: Room | undefined;
  /** A queue has found a match. Answer with `setReady` before the room's `deadlineMs`. */
  readyCheck: Room;
  /** A match that the player plays or watches has come into `matches`, has changed, or has gone from there. */
  match: Change<Match>;
  /** The player is out of their queue or room, though they have not asked to be. */
  removed: RemovalReason;
  /** A line of the room's chat. Show it as text, and never as markup. */
  line: { from: Person; text: string };
  /** From another player of a hosted match. `HostedMatch` listens for these. */
  signal: { from: EntityId; text: string };
}

interface Notice {
  Removed?: RemovalReason;
  Line?: { from: WirePerson; text: string };
  Signal?: { from: Integer; text: string };
}

/** A call rejects with a `RequestError` if the server has not carried it out, and with a `SendError` if it could not be sent. */
export class Lobby {
  /** @internal */
  readonly client: Client;
  readonly #requests: Requests;
  readonly #state: LobbyState;
  readonly #listeners = new Listeners<LobbyEvents>();
  #patience: ReturnType<typeof setTimeout> | undefined;

  /** Make one for each client. It lasts as long as the client does. */
  constructor(gameClient: ClientOfAnyGame) {
    const client = gameClient as unknown as Client;
    this.client = client;
    this.#requests = Requests.of(client);
    this.#state = new LobbyState(client);
    this.#state.update();
    client.on("watchReady", (record) => (record.id === client.me.id ? this.#listeners.call("ready", undefined) : this.#noteRecord(record)));
    client.on("watchedField", ({ record }) => this.#noteRecord(record));
    client.on("watchEnded", (record) => this.#noteRecord(record));
    client.on("watchedRow", (change) => this.#noteRow(change));
    client.on("notification", ({ value }) => this.#noteNotice(value as Notice | null));
    client.on("interrupted", () => this.#awaitRecords());
    client.on("resumed", () => (this.#patience = setTimeout(() => this.#stopAwaiting(), RESUME_PATIENCE_MS)));
    client.on("closed", () => clearTimeout(this.#patience));
  }

  /** Whether the game has the lobby. */
  get isOn(): boolean { return this.#requests.recordOf("lobby") !== undefined; }
  /** The queue in which the player waits. Like the room and the matches, it outlasts a resume, and each change makes a new object. */
  get queue(): Queue | undefined { return this.#state.queue; }
  get room(): Room | undefined { return this.#state.room; }
  /** Those that the player plays, has played within the last minute, or watches. */
  get matches(): ReadonlyMap<EntityId, Match> { return this.#state.matches; }
  /** Those that wait for the player. */
  get invitations(): RoomInvitation[] { return ownRows(this.client, INVITATIONS); }
  /** One for each mode in which the player has played a rated match. */
  get ratings(): Rating[] { return ownRows(this.client, RATINGS); }
  /** The player's last 20, the newest first. */
  get results(): MatchResult[] { return ownRows(this.client, RESULTS).reverse(); }

  /** The match that the player plays now. */
  get playing(): Match | undefined {
    const id = this.room?.lastMatch;
    const match = id === undefined ? undefined : this.matches.get(id);
    return match?.verdict ? undefined : match;
  }

  /** Returns a function that stops listening. */
  on<E extends keyof LobbyEvents>(name: E, listener: (event: LobbyEvents[E]) => void): () => void {
    return this.#listeners.add(name, listener);
  }

  /** As `Social.repeat`: sends a request again whose outcome is `unknown`, so that it happens at most once. */
  repeat(error: RequestError): Promise<void> {
    return this.#requests.repeat(error);
  }

  async modes(): Promise<{ modes: Mode[]; regions: string[] }> {
    const { modes, regions } = (await this.#ask<{ Modes: { modes: WireMode[]; regions: string[] } }>("Modes")).Modes;
    return { modes: modes.map(readMode), regions };
  }

  /** Makes a room, which the player then owns, and resolves with its id. */
  async make({ mode, name, isUnlisted = false, password, region, tags = [] }: NewRoom): Promise<EntityId> {
    const room = { mode, name, is_unlisted: isUnlisted, password: password ?? null, region: region ?? null, tags };
    return BigInt((await this.#ask<{ Room: Integer }>({ Make: room })).Room);
  }

  /** The newest first. */
  async list({ mode, region, name, tags = [], freePlaces = 0, isPublic = false, isPlaying = false, after }: RoomFilter = {}): Promise<Page<RoomListing>> {
    const filter = {
      mode: mode ?? null,
      region: region ?? null,
      name: name ?? null,
      tags,
      free_places: writeInteger(freePlaces),
      is_public: isPublic,
      is_playing: isPlaying,
      after: after === undefined ? null : BigInt(after),
    };
    const { rooms, next } = (await this.#ask<{ Rooms: { rooms: WireListing[]; next: Integer | null } }>({ List: filter })).Rooms;
    return { rows: rooms.map(readListing), next: next?.toString() };
  }

  /** Joins a room by its id or its code, and resolves with its id. One who is invited needs no password. */
  async join(room: EntityId | string, password?: string): Promise<EntityId> {
    const request = { room: typeof room === "string" ? { Code: room } : { Id: room }, password: password ?? null };
    return BigInt((await this.#requests.ask<{ Room: Integer }>("lobby_door", request)).Room);
  }

  /** Only the owner can invite into a room with a password, or invite back one who was kicked. */
  invite(who: Who): Promise<void> { return this.#ask({ Invite: writeWho(who) }); }
  /** Declines the invitation to that room. */
  decline(room: EntityId): Promise<void> { return this.#ask({ Decline: room }); }
  /** Leaves the queue, or the room and its match. A party's ticket ends for all of it. */
  leave(): Promise<void> { return this.#ask("Leave"); }
  /** For the owner. */
  kick(member: EntityId): Promise<void> { return this.#ask({ Kick: member }); }
  /** For the owner: makes that member the owner. */
  handOver(member: EntityId): Promise<void> { return this.#ask({ HandOver: member }); }
  /** The owner can move any member. */
  setTeam(team: number, player: EntityId = this.client.me.id): Promise<void> { return this.#ask({ SetTeam: { player, team } }); }
  /** At a ready check, false declines the match. */
  setReady(isReady: boolean): Promise<void> { return this.#ask({ Ready: isReady }); }
  /** For the owner, once all others are ready. */
  start(): Promise<void> { return this.#ask("Start"); }

  /** Says a line to the room. A refusal comes as the client's event `refused`. */
  say(text: string): void {
    this.client.say({ named: "room" }, text);
  }

  /** Takes a ticket for the player, or for the party that they lead. */
  enqueue(mode: string, { regions = [], roles = [], partyRoles = new Map() }: TicketOptions = {}): Promise<void> {
    const wishes = [[this.client.me.id, roles] as const, ...partyRoles].filter(([, names]) => names.length > 0);
    return this.#ask({ Queue: { mode, regions, roles: wishes } });
  }

  async ticket(): Promise<Ticket> {
    type Reply = { Ticket: { mode: string; players: Integer[]; waited_ms: Integer; rating: number; range: number } };
    const { mode, players, waited_ms, rating, range } = (await this.#ask<Reply>("Ticket")).Ticket;
    return { mode, players: players.map(BigInt), waitedMs: Number(waited_ms), rating, range };
  }

  /** Says how a relayed or hosted match has ended: each team's rank, with 0 for the best. */
  report(ranks: readonly number[]): Promise<void> { return this.#ask({ Report: ranks }); }
  /** Watches a relayed match, running or ended, in place of any other. It comes into `matches`, and `client.follow` gives its frames. */
  watch(match: EntityId): Promise<void> { return this.#ask({ Watch: match }); }
  stopWatching(): Promise<void> { return this.#ask("StopWatching"); }
  /** For the host of a hosted match: makes that player the host. */
  passHost(player: EntityId): Promise<void> { return this.#ask({ PassHost: player }); }
  /** In a hosted match: passes up to 950 bytes to another of its players. `HostedMatch` makes this call and the next two. */
  signal(to: EntityId, text: string): Promise<void> { return this.#ask({ Signal: { to, text } }); }
  /** Opens a hosted match's relay. */
  fallBack(): Promise<void> { return this.#ask("FallBack"); }

  /** The game's TURN servers, with credentials that last as long as the hosted match may. */
  async iceServers(): Promise<{ urls: string[]; username: string; credential: string }[]> {
    return (await this.#ask<{ IceServers: { urls: string[]; username: string; credential: string }[] }>("IceServers")).IceServers;
  }

  #ask<Reply = undefined>(request: unknown): Promise<Reply> {
    return this.#requests.ask("lobby", request);
  }

  #awaitRecords(): void {
    clearTimeout(this.#patience);
    for (const id of this.client.watched.keys()) this.#state.awaitAgain(id);
  }

  #stopAwaiting(): void {
    this.#state.stopAwaiting();
    this.#update();
  }

  #noteRecord({ kind }: Watched): void {
    if ([QUEUE_KIND, ROOM_KIND, MATCH_KIND].includes(kind)) this.#update();
  }

  #update(): void {
    const { queue, room } = this;
    const matches = new Map(this.matches);
    this.#state.update();
    if (this.queue !== queue) this.#listeners.call("queue", this.queue);
    if (this.room !== room) this.#listeners.call("room", this.room);
    if (this.room?.phase === "ReadyCheck" && this.room.id !== room?.id) this.#listeners.call("readyCheck", this.room);
    for (const id of new Set([...matches.keys(), ...this.matches.keys()])) {
      const change = { before: matches.get(id), after: this.matches.get(id) };
      if (change.before !== change.after) this.#listeners.call("match", change);
    }
  }

  #noteRow(change: Events["watchedRow"]): void {
    if (change.table === INVITATIONS.name) this.#listeners.call("invitation", readChange(INVITATIONS, change));
    if (change.table === RATINGS.name) this.#listeners.call("rating", readChange(RATINGS, change));
    if (change.table === RESULTS.name) this.#listeners.call("result", readChange(RESULTS, change));
  }

  /** Any of the lobby's records may be the sender, so its notices are told from the game's own by their form. */
  #noteNotice(notice: Notice | null): void {
    const { Removed: reason, Line: line, Signal: signal } = notice ?? {};
    if (typeof reason === "string") this.#listeners.call("removed", reason);
    if (typeof line?.text === "string" && isId(line.from?.id)) this.#listeners.call("line", { from: readPerson(line.from), text: line.text });
    if (typeof signal?.text === "string" && isId(signal.from)) this.#listeners.call("signal", { from: BigInt(signal.from), text: signal.text });
  }
}

function isId(value: unknown): boolean {
  return typeof value === "bigint" || Number.isInteger(value);
}
