// The bodies in view, by alias.

import { GRAINS, ProtocolError, Reader } from "./bytes.js";
import type { Body, EntityId, FieldInfo, KindInfo, Point } from "./model.js";

export type Fields = Record<string, unknown>;

export type Seen = { -readonly [K in keyof Body]: Body[K] } & { kind: string; fields: Fields };

/** What is needed to read the updates in one message. */
export interface Frame {
  tick: number;
  anchor: Point;
  shift: number;
}

export interface Update {
  alias: number;
  isOdd: boolean;
  place: Omit<Body, "id" | "hasTeleported">;
}

interface Slot {
  entity: Seen;
  schema: readonly FieldInfo[];
  isOdd: boolean;
}

export function readUpdate(from: Reader, { tick, anchor, shift }: Frame): Update {
  const [head, packed] = [from.u16(), from.u32()];
  const nearest = (bits: number, around: number): number => {
    const base = (around * GRAINS) >> shift;
    return (((base + ((bits - base + 2048) & 4095) - 2048) << shift) + ((1 << shift) >> 1)) / GRAINS;
  };
  const extras = head & 0x8000 ? from.oneOf([1, 2, 3], from.u8() - 1) : 0;
  const z = extras & 1 ? from.length() : 0;
  const { x, y } = extras & 2 ? from.point() : { x: nearest(packed, anchor.x), y: nearest(packed >>> 12, anchor.y) };
  const [yaw, isMoving] = [((packed >>> 24) / 128) * Math.PI, (head & 0x2000) !== 0];
  return { alias: head & 0x1fff, isOdd: (head & 0x4000) !== 0, place: { x, y, z, yaw, isMoving, updated: tick } };
}

/** Returns the names of those that it has set. */
export function readFields(from: Reader, schema: readonly FieldInfo[], into: Fields): string[] {
  const [packed, names] = [new Reader(from.bytes()), [] as string[]];
  while (!packed.isAtEnd) {
    const [number, value] = [packed.u8(), packed.value()];
    const name = schema.find((field) => field.number === number)?.name;
    if (name === undefined) continue;
    into[name] = value;
    names.push(name);
  }
  return names;
}

export class View {
  readonly entities = new Map<EntityId, Seen>();
  readonly #slots = new Map<number, Slot>();

  /** Reads its fields. */
  enter(id: EntityId, kind: KindInfo, { alias, isOdd, place }: Update, from: Reader): Seen {
    const entity: Seen = { id, kind: kind.name, fields: {}, hasTeleported: false, ...place };
    readFields(from, kind.fields, entity.fields);
    this.#slots.set(alias, { entity, schema: kind.fields, isOdd });
    this.entities.set(id, entity);
    return entity;
  }

  change(alias: number, from: Reader): { id: EntityId; fields: string[] } {
    const slot = this.#slots.get(alias);
    if (!slot) throw new ProtocolError("a message has an invalid alias");
    return { id: slot.entity.id, fields: readFields(from, slot.schema, slot.entity.fields) };
  }

  /** A datagram that is older than its alias's enter was meant for the body before. */
  move({ alias, isOdd, place }: Update, isFinal = false): void {
    const slot = this.#slots.get(alias);
    if (!slot || (!isFinal && place.updated <= slot.entity.updated)) return;
    Object.assign(slot.entity, place, { hasTeleported: slot.isOdd !== isOdd });
    slot.isOdd = isOdd;
  }

  remove(alias: number): Seen | undefined {
    const entity = this.#slots.get(alias)?.entity;
    this.#slots.delete(alias);
    if (entity) this.entities.delete(entity.id);
    return entity;
  }

  clear(): Seen[] {
    return [...this.#slots.keys()].flatMap((alias) => this.remove(alias) ?? []);
  }
}
