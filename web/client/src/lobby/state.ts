// The player's queue, room and matches, as they last made sense.
//
// A watched record's fields come one at a time, and a resume ends every watch for a moment. So a game is not shown the
// records themselves. It is shown copies, which are replaced only by others whose fields agree with each other.

import type { Client } from "../client.js";
import type { EntityId, Watched } from "../model.js";
import { type Match, type Queue, readMatch, readQueue, readRoom, type Room } from "./model.js";

export const [QUEUE_KIND, ROOM_KIND, MATCH_KIND] = ["lobby_queue", "lobby_room", "lobby_match"];

/** The copies of one kind of record. */
class Copies<Value> {
  /** The one whose watch has begun last comes last. */
  readonly values = new Map<EntityId, Value>();
  /** A field that changes gets a new value, so comparing these tells whether a record has changed. */
  readonly #sources = new Map<EntityId, Record<string, unknown>>();

  get latest(): Value | undefined {
    return [...this.values.values()].at(-1);
  }

  isCurrent({ id, fields }: Watched): boolean {
    const source = this.#sources.get(id);
    return source !== undefined && Object.entries(fields).every(([name, value]) => source[name] === value);
  }

  set({ id, fields }: Watched, value: Value): void {
    this.values.set(id, value);
    this.#sources.set(id, { ...fields });
  }

  delete(id: EntityId): void {
    this.values.delete(id);
    this.#sources.delete(id);
  }
}

export class LobbyState {
  readonly #client: Client;
  readonly #queues = new Copies<Queue>();
  readonly #rooms = new Copies<Room>();
  readonly #matches = new Copies<Match>();
  /** Those whose watches a resume has ended, and that the next gateway has not sent yet. */
  readonly #awaited = new Set<EntityId>();

  constructor(client: Client) {
    this.#client = client;
  }

  /** The watch of a room may begin before that of the queue has ended. */
  get queue(): Queue | undefined {
    return this.room ? undefined : this.#queues.latest;
  }

  get room(): Room | undefined {
    return this.#rooms.latest;
  }

  get matches(): ReadonlyMap<EntityId, Match> {
    return this.#matches.values;
  }

  /** Its copy stays until it is ready again, or until `stopAwaiting`. */
  awaitAgain(id: EntityId): void {
    this.#awaited.add(id);
  }

  stopAwaiting(): void {
    this.#awaited.clear();
  }

  update(): void {
    const { watched } = this.#client;
    for (const copies of [this.#queues, this.#rooms, this.#matches]) {
      for (const id of copies.values.keys()) {
        if (!watched.has(id) && !this.#awaited.has(id)) copies.delete(id);
      }
    }
    const ready = [...watched.values()].filter((record) => record.isReady);
    for (const record of ready) {
      this.#awaited.delete(record.id);
      if (record.kind === QUEUE_KIND && !this.#queues.isCurrent(record)) this.#queues.set(record, readQueue(record.fields as never));
      if (record.kind === MATCH_KIND && !this.#matches.isCurrent(record)) this.#updateMatch(record);
    }
    // Whether a room makes sense depends on its match.
    for (const record of ready) {
      if (record.kind === ROOM_KIND && !this.#rooms.isCurrent(record)) this.#updateRoom(record);
    }
  }

  #updateMatch(record: Watched): void {
    const match = readMatch(record.id, record.fields as never);
    const hasHost = match.host === undefined || match.players.some(({ player, hasLeft }) => player === match.host && !hasLeft);
    const hasSuccessor = match.host === undefined || match.host !== match.successor;
    if ((hasHost && hasSuccessor) || match.verdict) this.#matches.set(record, match);
  }

  #updateRoom(record: Watched): void {
    const room = readRoom(record.id, record.fields as never);
    const has = (id: EntityId): boolean => room?.members.some(({ player }) => player === id) ?? false;
    if (!room || !has(this.#client.me.id)) return this.#rooms.delete(record.id);
    const match = room.lastMatch === undefined ? undefined : this.matches.get(room.lastMatch);
    const hasOwner = room.owner === undefined || has(room.owner);
    const isPhaseRight = (room.phase === "Playing") === (match !== undefined && !match.verdict);
    // A queue's room opens for an instant as its match ends, and then closes.
    const isClosing = room.owner === undefined && room.phase === "Open";
    // One that is seen for the first time has come whole, though perhaps before its match.
    const isFirst = !this.#rooms.values.has(record.id);
    if (hasOwner && !isClosing && (isPhaseRight || isFirst)) this.#rooms.set(record, room);
  }
}
