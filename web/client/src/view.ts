// The bodies in view, by alias. A change or an update for an alias that is not in view does nothing.

import type { Reader } from "./bytes.js";
import { type Fields, pruneFields, readFields } from "./fields.js";
import type { Body, EntityId } from "./model.js";
import { kindOf, type Schema } from "./schema.js";
import { continueFrom, type Entry, type Update } from "./updates.js";

export type Seen = { -readonly [K in keyof Body]: Body[K] } & { kind: string; fields: Fields };

interface Slot {
  entity: Seen;
  kind: number;
}

export class View {
  readonly entities = new Map<EntityId, Seen>();
  readonly #slots = new Map<number, Slot>();
  readonly #aliases = new Map<EntityId, number>();
  /** Counts every enter and jump, so that a body which enters anew never has its old `jumps`. */
  #jumps = 0;

  aliasOf(id: EntityId): number | undefined {
    return this.#aliases.get(id);
  }

  /** Reads the body's fields. Neither its id nor its alias may be in view. */
  enter(id: EntityId, kind: number, { alias, place }: Update, from: Reader, schema: Schema): Seen {
    const { name, fields } = kindOf(schema, kind);
    const entity: Seen = { id, kind: name, fields: {}, hasTeleported: false, jumps: ++this.#jumps, ...place };
    readFields(from, fields, entity.fields);
    this.#slots.set(alias, { entity, kind });
    this.#aliases.set(id, alias);
    this.entities.set(id, entity);
    return entity;
  }

  /** Reads the fields, and returns those that it has set, if any. */
  change(alias: number, from: Reader, schema: Schema): { id: EntityId; fields: string[] } | undefined {
    const slot = this.#slots.get(alias);
    if (!slot) return undefined;
    const fields = readFields(from, kindOf(schema, slot.kind).fields, slot.entity.fields);
    return fields.length > 0 ? { id: slot.entity.id, fields } : undefined;
  }

  /** A datagram that is no newer than the alias's Enter was meant for the body that had the alias before. */
  update({ alias, place, lowBits }: Entry, shift: number): void {
    const entity = this.#slots.get(alias)?.entity;
    if (!entity || place.updated <= entity.updated) return;
    Object.assign(entity, place, lowBits && continueFrom(entity, lowBits, shift), { hasTeleported: false });
  }

  /** For an update on the stream, which counts whatever its tick. */
  place({ alias, place }: Update): void {
    const entity = this.#slots.get(alias)?.entity;
    if (entity) Object.assign(entity, place, { hasTeleported: false });
  }

  jump({ alias, place }: Update): void {
    const entity = this.#slots.get(alias)?.entity;
    if (entity) Object.assign(entity, place, { hasTeleported: true, jumps: ++this.#jumps });
  }

  remove(alias: number): Seen | undefined {
    const entity = this.#slots.get(alias)?.entity;
    if (!entity) return undefined;
    this.#slots.delete(alias);
    this.#aliases.delete(entity.id);
    this.entities.delete(entity.id);
    return entity;
  }

  clear(): Seen[] {
    return [...this.#slots.keys()].flatMap((alias) => this.remove(alias) ?? []);
  }

  adoptSchema(schema: Schema): void {
    for (const { entity, kind } of this.#slots.values()) {
      const { name, fields } = kindOf(schema, kind);
      entity.kind = name;
      pruneFields(entity.fields, fields);
    }
  }
}
