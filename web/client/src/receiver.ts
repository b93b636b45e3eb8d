// Applies what a gateway sends, and so holds what the client knows. It does no I/O.

import { GRAINS, joined, ProtocolError, Reader } from "./bytes.js";
import type { Borders, Departure, Entity, EntityId, Events, Game, Me, OwnBody, Point, SpaceInfo, World } from "./model.js";
import { Terrain } from "./terrain.js";
import { type Fields, type Frame, readFields, readUpdate, type Seen, View } from "./view.js";
import { readWelcome, type Welcome } from "./welcome.js";

const DEPARTURES: Departure[] = ["out_of_range", "teleported", "despawned", "hidden"];
const MAX_FRAGMENTED_BYTES = 1 << 20;
const OPEN_WORLD = 0;

/** What starts afresh with each connection. */
class Connection {
  unread: Uint8Array = new Uint8Array();
  fragments: Uint8Array = new Uint8Array();
  isWelcome = false;
  hasOwnFields = false;
  /** Whether the gateway has asked the client to move to another. */
  isDraining = false;
  newest = 0;
  recent = 0n;
  changesTick = 0;
}

export abstract class Receiver<G extends Game> {
  /** @internal */ protected connection = new Connection();
  /** @internal */ protected welcome!: Welcome;
  /** @internal */ protected own = { kind: "", fields: {} as Fields } as OwnBody & Pick<Seen, "kind" | "fields">;
  /** @internal */ protected knownBorders: Borders | undefined;
  readonly #view = new View();
  readonly #record: Fields = {};
  readonly #listeners = new Map<keyof Events, Set<(event: never) => void>>();
  /** They wait until the whole message has been applied. */
  readonly #events: [keyof Events, unknown][] = [];
  /** It outlasts a connection, so that no wall vanishes while the next gateway sends it again. */
  #terrain: Terrain | undefined;
  #tick = 0;
  #pace = 1;

  get world(): World { return this.welcome.world; }
  get me(): Me<G> { return this.own as unknown as Me<G>; }
  /** What the player's space is a copy or an instance of. */
  get space(): SpaceInfo { return this.world.spaces[this.own.space & 0xff] as SpaceInfo; }
  get record(): Readonly<G["record"]> { return this.#record as G["record"]; }
  /** Every other body in view. */
  get entities(): ReadonlyMap<EntityId, Entity<G>> { return this.#view.entities as unknown as ReadonlyMap<EntityId, Entity<G>>; }
  /** The tick of the newest snapshot. */
  get tick(): number { return this.#tick; }
  /** The share of ticks that the player's node is running: 1, unless it is overloaded. Step that much less often. */
  get pace(): number { return this.#pace; }
  /** Present once they have been asked for, where the gateway allows it. */
  get borders(): Borders | undefined { return this.knownBorders; }
  /** False while the client is leaving a gateway or resuming, and once it is closed. Nothing can be sent then. */
  get isInWorld(): boolean { return this.connection.newest > 0 && this.connection.hasOwnFields && !this.connection.isDraining; }
  /** @internal That of the player's space. */
  protected get terrain(): Terrain | undefined { return this.own.space === OPEN_WORLD ? this.#terrain : undefined; }

  /**
   * Whether a body can stand at that point of the player's space. It is undefined where the map has not come,
   * which is sent for as far as the player sees.
   */
  isFloor({ x, y }: Point): boolean | undefined {
    const [{ min, max }, terrain] = [this.space.bounds, this.terrain];
    if (!(x >= min.x && x < max.x && y >= min.y && y < max.y)) return false;
    return terrain ? terrain.isFloor([x * GRAINS, y * GRAINS]) : true;
  }

  /** Returns a function that stops listening. What was in view from the start is in `entities`. */
  on<E extends keyof Events>(name: E, listener: (event: Events<G>[E]) => void): () => void {
    const listeners = this.#listeners.get(name) ?? new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => listeners.delete(listener);
  }

  /** @internal */ protected abstract noteWelcome(): void;
  /** @internal */ protected abstract noteSnapshot(before: OwnBody | undefined, isNewTick: boolean): void;
  /** @internal */ protected abstract noteAnswer(request: bigint, outcome: number, why: string): void;

  /** @internal */
  protected emit<E extends keyof Events>(name: E, event: Events[E]): void {
    this.#events.push([name, event]);
  }

  /** @internal A listener that throws is reported, and costs no other its event. */
  dispatch(): void {
    for (const [name, event] of this.#events.splice(0)) {
      for (const listener of this.#listeners.get(name) ?? []) {
        try {
          listener(event as never);
        } catch (error) {
          queueMicrotask(() => { throw error; });
        }
      }
    }
  }

  /** @internal What follows comes from another connection. */
  startAfresh(): void {
    this.connection = new Connection();
  }

  /** @internal */
  handleStream(bytes: Uint8Array): void {
    const connection = this.connection;
    connection.unread = joined(connection.unread, bytes);
    while (connection.unread.length >= 2) {
      const end = 2 + new Reader(connection.unread).u16();
      if (connection.unread.length < end) return;
      const message = new Reader(connection.unread.subarray(2, end));
      connection.unread = connection.unread.subarray(end);
      this.#readNotice(message);
    }
  }

  #readNotice(from: Reader): void {
    const [connection, tag] = [this.connection, from.u8()];
    if ((tag === 1) === connection.isWelcome || tag < 1 || tag > 4) throw new ProtocolError(`tag ${tag} is out of place`);
    if (tag === 1) {
      [this.welcome, connection.isWelcome] = [readWelcome(from), true];
      const side = (this.world.tileSize ?? 0) * GRAINS;
      if (side !== this.#terrain?.side) this.#terrain = side ? new Terrain(side) : undefined;
      for (const entity of this.#view.clear()) this.emit("left", { entity, why: "resumed" });
      this.#setPace(1);
      this.noteWelcome();
    } else if (tag === 2) {
      this.#readChanges(from);
    } else {
      from.tick();
      const whole = joined(connection.fragments, from.rest());
      if (whole.length > MAX_FRAGMENTED_BYTES) throw new ProtocolError("a message is over the limit");
      connection.fragments = tag === 4 ? new Uint8Array() : whole;
      if (tag === 4) this.#readChanges(new Reader(whole));
    }
  }

  #readChanges(from: Reader): void {
    const frame = { tick: from.tick(), anchor: from.point(), shift: this.welcome.shift };
    from.i32();
    this.connection.changesTick = frame.tick;
    while (!from.isAtEnd) {
      const tag = from.u8();
      if (tag < 16) this.#readChange(tag, from, frame);
      else this.#readNote(tag, from);
    }
  }

  #readChange(tag: number, from: Reader, frame: Frame): void {
    const view = this.#view;
    const leave = (why: Departure, alias: number): void => {
      const entity = view.remove(alias);
      if (entity) this.emit("left", { entity, why });
    };
    if (tag === 0) {
      this.emit("entered", view.enter(from.u64(), from.oneOf(this.world.kinds, from.u16()), readUpdate(from, frame), from));
    } else if (tag === 1) {
      this.emit("changed", view.change(from.u16(), from));
    } else if (tag === 2) {
      const update = readUpdate(from, frame);
      view.move(update, true);
      leave("out_of_range", update.alias);
    } else {
      leave(from.oneOf(DEPARTURES, tag - 3), from.u16());
    }
  }

  #readNote(tag: number, from: Reader): void {
    switch (tag) {
      case 16: {
        const kind = from.oneOf(this.world.kinds, from.u16());
        [this.own.kind, this.connection.hasOwnFields] = [kind.name, true];
        return this.emit("changed", { id: this.welcome.player, fields: readFields(from, kind.fields, this.own.fields) });
      }
      case 17: return this.emit("recordChanged", { fields: readFields(from, this.world.record, this.#record) });
      case 18: return this.noteAnswer(from.u128(), from.oneOf([0, 1, 2, 3]), from.text());
      case 19: return this.emit("game", { source: from.u64(), position: undefined, event: from.value() });
      case 20: return this.emit("game", { source: from.u64(), position: from.point(), event: from.value() });
      case 21: return this.emit("chat", { from: from.u64(), channel: from.channel(), text: from.text() });
      case 22: return this.emit("membership", { isMember: from.u8() !== 0, channel: from.text() });
      case 23: {
        const subject = from.oneOf(["command", "chat", "rectangle"] as const);
        return this.emit("refused", { subject, number: from.u32(), why: from.text() });
      }
      case 24: return this.emit("missed", from.u32());
      case 25:
        this.welcome.gateways = from.addresses();
        return;
      case 26:
        this.knownBorders = { node: from.u32(), regions: from.list(() => ({ rect: from.rect(), node: from.u32() })) };
        return;
      case 27:
        if (!this.#terrain) throw new ProtocolError("terrain has come for a world without a map");
        return this.emit("terrain", this.#terrain.readChunk(from));
      case 28:
        this.connection.isDraining = true;
        return;
      case 29: {
        const percent = from.u8();
        if (percent < 1 || percent > 100) throw new ProtocolError(`a message has an invalid pace of ${percent}%`);
        return this.#setPace(percent / 100);
      }
      default: throw new ProtocolError(`a message has an invalid change ${tag}`);
    }
  }

  #setPace(pace: number): void {
    if (pace !== this.#pace) this.emit("pace", pace);
    this.#pace = pace;
  }

  /** @internal */
  handleSnapshot(bytes: Uint8Array): void {
    const [connection, from] = [this.connection, new Reader(bytes)];
    if (!connection.isWelcome) return;
    if (from.u8() !== 1) throw new ProtocolError("a datagram has an invalid tag");
    const [number, tick, own] = [from.u32(), from.tick(), readOwnBody(from, this.welcome)];
    if (number <= connection.newest) return;
    const [before, isNewTick] = [connection.newest > 0 ? this.own : undefined, tick !== this.#tick];
    connection.recent = BigInt.asUintN(64, connection.recent << BigInt(Math.min(64, number - connection.newest))) | 1n;
    [connection.newest, this.#tick, this.own] = [number, tick, { ...this.own, ...own }];
    this.noteSnapshot(before, isNewTick);
    while (!from.isAtEnd) this.#view.move(readUpdate(from, { tick, anchor: own, shift: this.welcome.shift }));
  }
}

function readOwnBody(from: Reader, { player, world }: Welcome): OwnBody {
  const place = { id: player, tick: from.tick(), space: from.u32(), ...from.point(), z: from.length() };
  from.oneOf(world.spaces, place.space & 0xff);
  const velocity = { x: (from.i16() * world.tickHz) / GRAINS, y: (from.i16() * world.tickHz) / GRAINS };
  const pose = { velocity, yaw: (from.u16() / 32768) * Math.PI, teleports: from.u8(), speed: from.f32() };
  const [gait, lastInput] = [from.oneOf([0, 1, 2, 3]), from.u32()];
  from.u64();
  return { ...place, ...pose, isCarried: (gait & 1) !== 0, isConcealed: (gait & 2) !== 0, lastInput };
}
