// Applies what a gateway sends, and so holds what the client knows. It does no I/O.

import { GRAINS, ProtocolError, type Reader } from "./bytes.js";
import { Receipts } from "./controls.js";
import { type OwnState, type Pong, readDatagram } from "./datagram.js";
import { Deframer } from "./deframer.js";
import { type Fields, pruneFields, readFields } from "./fields.js";
import { Level, readPolygons } from "./level.js";
import { Listeners } from "./listeners.js";
import { Maps } from "./maps.js";
import type { Borders, Departure, Entity, EntityId, Events, FloorPolygon, Game, Me, OwnBody, Point, RecordKinds, RecordRef, SpaceInfo, Watched, World } from "./model.js";
import { areaOf } from "./polygon.js";
import { kindOf, readSchema, spaceOf } from "./schema.js";
import type { Terrain } from "./terrain.js";
import { type Frame, readAlias, readUpdate } from "./updates.js";
import { decodeValue } from "./values.js";
import { View } from "./view.js";
import { WatchedRecords } from "./watched.js";
import { readWelcome, type Welcome } from "./welcome.js";

enum Message { Welcome = 1, Changes, Fragment, LastFragment }
enum Change { Enter, Fields, WalkOut, Leave, Jump }
enum Note { OwnFields = 16, RecordFields, Answer, Told, Happened, Line, Membership, Refused, Missed, Gateways, Borders, Terrain, Move, Pace, Schema, Watched, Relay, Notification, Polygons, Patched }
enum Outcome { Committed, Refused, Unavailable }

const DEPARTURES: Departure[] = ["out_of_range", "teleported", "despawned", "hidden"];
const SUBJECTS = ["command", "chat", "rectangle", "relay"] as const;
const MAX_REGIONS = 256;
const HAS_NEW_MAPS = 1;
const NO_POLYGONS: readonly FloorPolygon[] = [];

/** The player's body before the first Snapshot, and in a session without one. */
const NO_BODY: OwnBody = {
  id: 0n, space: 0, tick: 0, x: 0, y: 0, z: 0, yaw: 0, velocity: { x: 0, y: 0 }, speed: 0,
  isCarried: false, isConcealed: false, teleports: 0, restores: 0, lastInput: 0, waitingSteps: 0,
};

/** How a request has ended. */
export type Answer =
  | { outcome: "committed"; reply: unknown }
  | { outcome: "refused" | "unavailable"; code: string; why: string }
  | { outcome: "unknown" };

/** What starts afresh with each connection. */
class Connection {
  readonly stream = new Deframer();
  readonly receipts = new Receipts();
  isWelcome = false;
  hasOwnFields = false;
  /** Whether the gateway has asked the client to move to another. */
  isDraining = false;
  /** The Follows that the gateway has yet to answer. */
  openFollows = 0;
}

export abstract class Receiver<G extends Game> {
  /** @internal */ protected connection = new Connection();
  /** @internal */ protected welcome!: Welcome;
  /** @internal */ protected own = { ...NO_BODY, kind: "", fields: {} as Fields };
  /** @internal */ protected knownBorders: Borders | undefined;
  readonly #view = new View();
  readonly #record: Fields = {};
  readonly #watched = new WatchedRecords((name, event) => this.emit(name, event));
  readonly #listeners = new Listeners<Events>();
  /** They wait until the whole message has been applied. */
  readonly #events: [keyof Events, unknown][] = [];
  /** They outlast a connection, so that no wall vanishes while the next gateway sends it again. */
  readonly #maps = new Maps();
  #ownKind: number | undefined;
  #tick = 0;
  #pace = 1;

  /** A new object replaces it at each `schemaChanged` and `resumed`, and when a patch changes the top speed. */
  get world(): World { return this.welcome.world; }
  get me(): Me<G> { return this.own as unknown as Me<G>; }
  /** A session without a body has only its record and the chat, and its `me` holds only the id. */
  get hasBody(): boolean { return this.welcome.hasBody; }
  /** What the player's space is a copy or an instance of. */
  get space(): SpaceInfo { return spaceOf(this.world, this.own.space); }
  get record(): Readonly<G["record"]> { return this.#record as G["record"]; }
  /** The records that the game lets this client watch. */
  get watched(): ReadonlyMap<EntityId, Watched<G>> { return this.#watched.records as unknown as ReadonlyMap<EntityId, Watched<G>>; }
  /** Every other body in view. */
  get entities(): ReadonlyMap<EntityId, Entity<G>> { return this.#view.entities as unknown as ReadonlyMap<EntityId, Entity<G>>; }
  /** The tick of the newest snapshot. */
  get tick(): number { return this.#tick; }
  /** The share of ticks that the player's node is running: 1, unless it is overloaded. Step that much less often. */
  get pace(): number { return this.#pace; }
  /** Present once they have been asked for, where the gateway allows it. */
  get borders(): Borders | undefined { return this.knownBorders; }
  /** The gateways at which the client could resume, as `HOST:PORT`. Each also answers STUN there. */
  get gateways(): readonly string[] { return this.welcome.gateways; }
  /** False while the client is leaving a gateway or resuming, and once it is closed. Nothing can be sent then. */
  get isInWorld(): boolean { return this.hasEntered && !this.connection.isDraining; }
  /** @internal Whether this connection has put the player in the world. */
  protected get hasEntered(): boolean { return this.connection.receipts.newest > 0 && (this.connection.hasOwnFields || !this.hasBody); }
  /** @internal That of the player's space. */
  protected get knownMap(): Terrain | Level | undefined { return this.#maps.of(this.own.space, this.space); }

  /** If the player is in a level: as much of its floor as has come. A new array replaces it whenever that changes. */
  get floorPolygons(): readonly FloorPolygon[] {
    const map = this.knownMap;
    return map instanceof Level ? map.drawn : NO_POLYGONS;
  }

  /**
   * Whether a body can stand at that point of the player's space. It is undefined where the map has not come,
   * which is sent for as far as the player sees, and on a ground that this client does not know.
   * In a level it is true for a floor at any height, false in a closed door, and undefined wherever no polygon is.
   */
  isFloor({ x, y }: Point): boolean | undefined {
    const { bounds: { min, max }, ground } = this.space;
    if (!(x >= min.x && x < max.x && y >= min.y && y < max.y)) return false;
    return ground === "open" ? true : this.knownMap?.isFloor([x * GRAINS, y * GRAINS]);
  }

  /** The record of that kind which the game has made public under that name, for `requestTo`. */
  publicRecord<K extends keyof RecordKinds<G>>(kind: K, name: string): RecordRef<K> | undefined {
    const found = this.world.recordKinds.find((info) => info.name === kind)?.public.find((record) => record.name === name);
    return found && { kind, id: found.id };
  }

  /** Returns a function that stops listening. What was there from the start is in `entities` and `watched`. */
  on<E extends keyof Events>(name: E, listener: (event: Events<G>[E]) => void): () => void {
    return this.#listeners.add(name, listener);
  }

  /** @internal */ protected abstract noteWelcome(): void;
  /** @internal */ protected abstract noteSnapshot(own: OwnState | undefined, isNewTick: boolean): void;
  /** @internal */ protected abstract noteAnswer(request: bigint, answer: Answer): void;
  /** @internal */ protected abstract notePong(pong: Pong): void;
  /** @internal */ protected abstract noteMove(): void;
  /** @internal */ protected abstract readRelayNote(record: EntityId, from: Reader): void;

  /** @internal */
  protected emit<E extends keyof Events>(name: E, event: Events[E]): void {
    this.#events.push([name, event]);
  }

  /** @internal */
  dispatch(): void {
    for (const [name, event] of this.#events.splice(0)) this.#listeners.call(name, event as never);
  }

  /** @internal What follows comes from another connection. */
  startAfresh(): void {
    this.connection = new Connection();
  }

  /** @internal Throws a `ProtocolError` at anything malformed. */
  handleStream(bytes: Uint8Array): void {
    const { stream } = this.connection;
    stream.push(bytes);
    for (let message = stream.pop(); message; message = stream.pop()) this.#readMessage(...message);
  }

  /** @internal Throws a `ProtocolError` at anything malformed. */
  handleDatagram(bytes: Uint8Array): void {
    const { isWelcome, receipts } = this.connection;
    if (!isWelcome) return;
    const { snapshot, pong } = readDatagram(bytes, this.welcome);
    if (pong) this.notePong(pong);
    if (!snapshot || !receipts.accept(snapshot.number)) return;
    const isNewTick = snapshot.tick !== this.#tick;
    this.#tick = snapshot.tick;
    this.own = { ...this.own, ...snapshot.own?.body };
    this.noteSnapshot(snapshot.own, isNewTick);
    for (const update of snapshot.updates) this.#view.update(update, this.welcome.shift);
  }

  #readMessage(tag: number, from: Reader): void {
    const { isWelcome, stream } = this.connection;
    if (!(tag in Message)) return;
    if (tag === Message.Welcome) return this.#readWelcome(from);
    if (!isWelcome) throw new ProtocolError("Changes have come before the Welcome");
    if (tag === Message.Changes) return this.#readChanges(from);
    // The tick that counts is in the head of the joined Changes.
    from.uint();
    stream.addFragment(from.bytes());
    if (tag === Message.LastFragment) this.#readChanges(stream.takeFragments());
  }

  #readWelcome(from: Reader): void {
    if (this.connection.isWelcome) throw new ProtocolError("a second Welcome has come");
    this.welcome = readWelcome(from);
    this.connection.isWelcome = true;
    this.own = { ...this.own, id: this.welcome.player };
    for (const entity of this.#view.clear()) this.emit("left", { entity, why: "resumed" });
    this.#watched.endAll();
    this.#maps.noteWelcome();
    this.#adoptSchema();
    this.#setPace(1);
    this.noteWelcome();
  }

  #readChanges(from: Reader): void {
    const head = from.sized();
    const frame = { tick: head.uint(), anchor: head.point(), shift: this.welcome.shift };
    // The narrowed radius is of no use here, since the gateway says who enters and leaves.
    head.uint();
    this.connection.receipts.changesTick = frame.tick;
    while (!from.isAtEnd) {
      const [tag, content] = from.part();
      if (tag < Note.OwnFields) this.#readChange(tag, content, frame);
      else this.#readNote(tag, content);
    }
  }

  #readChange(tag: number, from: Reader, frame: Frame): void {
    switch (tag) {
      case Change.Enter: return this.#readEnter(from, frame);
      case Change.Fields: {
        const changed = this.#view.change(readAlias(from), from, this.world);
        if (changed) this.emit("changed", changed);
        return;
      }
      case Change.WalkOut: {
        const update = readUpdate(from, frame);
        this.#view.place(update);
        return this.#leave(update.alias, "out_of_range");
      }
      case Change.Leave: return this.#leave(readAlias(from), DEPARTURES[from.u8()] ?? "out_of_range");
      case Change.Jump: return this.#view.jump(readUpdate(from, frame));
    }
  }

  #readEnter(from: Reader, frame: Frame): void {
    const id = from.u64();
    const kind = from.uint();
    const update = readUpdate(from, frame);
    if (!kindOf(this.world, kind).name) return;
    // A gateway sends a Leave before it uses an alias or an id again, but the view must hold even if one does not.
    this.#leave(update.alias, "out_of_range");
    this.#leave(this.#view.aliasOf(id), "out_of_range");
    this.emit("entered", this.#view.enter(id, kind, update, from, this.world));
  }

  #leave(alias: number | undefined, why: Departure): void {
    const entity = alias === undefined ? undefined : this.#view.remove(alias);
    if (entity) this.emit("left", { entity, why });
  }

  #readNote(tag: number, from: Reader): void {
    switch (tag) {
      case Note.OwnFields: {
        this.#ownKind = from.uint();
        const kind = kindOf(this.world, this.#ownKind);
        this.own.kind = kind.name;
        this.connection.hasOwnFields = true;
        return this.emit("changed", { id: this.own.id, fields: readFields(from, kind.fields, this.own.fields) });
      }
      case Note.RecordFields: return this.emit("recordChanged", { fields: readFields(from, this.world.record, this.#record) });
      case Note.Answer: return this.noteAnswer(from.u128(), readAnswer(from));
      case Note.Told: return this.emit("game", { source: from.u64(), position: undefined, event: decodeValue(from.bytes()) });
      case Note.Happened: return this.emit("game", { source: from.u64(), position: from.point(), event: decodeValue(from.bytes()) });
      case Note.Line: {
        const speaker = from.u64();
        const channel = from.channel();
        if (channel) this.emit("chat", { from: speaker, channel, text: from.text() });
        return;
      }
      case Note.Membership: return this.emit("membership", { isMember: from.u8() !== 0, channel: from.text() });
      case Note.Refused: {
        const subject = SUBJECTS[from.u8()];
        if (subject) this.emit("refused", { subject, number: from.uint(), code: from.text(), why: from.text() });
        return;
      }
      case Note.Missed: return this.emit("missed", from.uint());
      case Note.Gateways:
        this.welcome.gateways = from.addresses();
        return;
      case Note.Borders:
        this.knownBorders = { node: from.uint(), regions: from.list(MAX_REGIONS, (item) => ({ rect: item.rect(), node: item.uint() })) };
        return;
      case Note.Terrain: {
        const space = from.uint();
        const { tileSize } = spaceOf(this.world, space);
        if (tileSize) this.emit("terrain", { ...this.#maps.openTerrain(space, tileSize).readChunk(from), space });
        return;
      }
      case Note.Polygons: return this.#readPolygons(from);
      case Note.Patched: return this.#readPatched(from);
      case Note.Move:
        this.noteMove();
        this.connection.isDraining = true;
        return;
      case Note.Pace: {
        const percent = from.u8();
        if (percent < 1 || percent > 100) throw new ProtocolError(`a message has an invalid pace of ${percent}%`);
        return this.#setPace(percent / 100);
      }
      case Note.Schema:
        this.welcome.world = { ...this.world, ...readSchema(from.sized()) };
        this.#adoptSchema();
        return this.emit("schemaChanged", undefined);
      case Note.Watched: return this.#watched.readNote(from);
      case Note.Relay: return this.readRelayNote(from.u64(), from);
      case Note.Notification: return this.emit("notification", { record: from.u64(), value: decodeValue(from.bytes()) });
    }
  }

  #readPolygons(from: Reader): void {
    const space = from.uint();
    const polygons = readPolygons(from);
    if (spaceOf(this.world, space).ground !== "polygons") return;
    this.#maps.openLevel(space).add(polygons);
    if (polygons.length > 0) this.emit("terrain", { ...areaOf(polygons), space });
  }

  #readPatched(from: Reader): void {
    const topSpeed = from.f32();
    const flags = from.u8();
    if (!(topSpeed > 0 && Number.isFinite(topSpeed))) throw new ProtocolError(`a message has an invalid top speed of ${topSpeed}`);
    if (topSpeed !== this.world.topSpeed) this.welcome.world = { ...this.world, topSpeed };
    if ((flags & HAS_NEW_MAPS) === 0) return;
    this.#maps.clear();
    this.emit("mapsChanged", undefined);
  }

  #adoptSchema(): void {
    this.#view.adoptSchema(this.world);
    pruneFields(this.#record, this.world.record);
    if (this.#ownKind === undefined) return;
    const { name, fields } = kindOf(this.world, this.#ownKind);
    this.own.kind = name;
    pruneFields(this.own.fields, fields);
  }

  #setPace(pace: number): void {
    if (pace !== this.#pace) this.emit("pace", pace);
    this.#pace = pace;
  }
}

function readAnswer(from: Reader): Answer {
  switch (from.u8()) {
    case Outcome.Committed: {
      const reply = from.bytes();
      return { outcome: "committed", reply: reply.length > 0 ? decodeValue(reply) : undefined };
    }
    case Outcome.Refused: return { outcome: "refused", code: from.text(), why: from.text() };
    case Outcome.Unavailable: return { outcome: "unavailable", code: from.text(), why: from.text() };
    default: return { outcome: "unknown" };
  }
}
