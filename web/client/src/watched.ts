// The records that the game lets the client watch.

import { ProtocolError, type Reader } from "./bytes.js";
import type { Fields } from "./fields.js";
import type { EntityId, Events } from "./model.js";
import { decodeValue, setProperty } from "./values.js";

enum WatchNote { Begun, Field, Row, Ready, Ended }

/** Twice what a player may watch, since the end of one watch may come after the beginning of the next. */
const MAX_RECORDS = 512;

type Emit = <E extends keyof Events>(name: E, event: Events[E]) => void;

interface Row {
  /** Its MessagePack, by which a row that comes again unchanged is known. */
  readonly packed: Uint8Array;
  readonly fields: Fields;
}

class Table {
  /** By their keys in hexadecimal, which sorts as the bytes do. */
  readonly #rows = new Map<string, Row>();
  #sorted: Fields[] | undefined;

  get sorted(): readonly Fields[] {
    return (this.#sorted ??= [...this.#rows].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row.fields));
  }

  /** Removes the row if `packed` is empty. Returns undefined if nothing has changed. */
  set(key: Uint8Array, packed: Uint8Array): { before: Fields | undefined; after: Fields | undefined } | undefined {
    const name = Array.from(key, (byte) => byte.toString(16).padStart(2, "0")).join("");
    const before = this.#rows.get(name);
    if (before ? areEqual(before.packed, packed) : packed.length === 0) return undefined;
    const after = packed.length > 0 ? decodeRow(packed) : undefined;
    if (after) this.#rows.set(name, { packed: packed.slice(), fields: after });
    else this.#rows.delete(name);
    this.#sorted = undefined;
    return { before: before?.fields, after };
  }
}

class WatchedRecord {
  isReady = false;
  readonly fields: Fields = {};
  readonly #tables = new Map<string, Table>();

  constructor(readonly id: EntityId, readonly kind: string) {}

  rows(table: string): readonly Fields[] {
    return this.#tables.get(table)?.sorted ?? [];
  }

  openTable(name: string): Table {
    const table = this.#tables.get(name) ?? new Table();
    this.#tables.set(name, table);
    return table;
  }
}

export class WatchedRecords {
  readonly records = new Map<EntityId, WatchedRecord>();
  readonly #emit: Emit;

  constructor(emit: Emit) {
    this.#emit = emit;
  }

  /** Reads the note Watched. What comes before a record is ready makes no events of its own. */
  readNote(from: Reader): void {
    const id = from.u64();
    const record = this.records.get(id);
    switch (from.u8()) {
      case WatchNote.Begun:
        if (!record && this.records.size === MAX_RECORDS) throw new ProtocolError(`more than ${MAX_RECORDS} records are watched`);
        this.records.set(id, new WatchedRecord(id, from.text()));
        return;
      case WatchNote.Field: {
        const field = from.text();
        const value = from.bytes();
        if (!record) return;
        setProperty(record.fields, field, decodeValue(value));
        if (record.isReady) this.#emit("watchedField", { record, field });
        return;
      }
      case WatchNote.Row: {
        const table = from.text();
        const key = from.bytes();
        const packed = from.bytes();
        const change = record?.openTable(table).set(key, packed);
        if (change && record?.isReady) this.#emit("watchedRow", { record, table, ...change });
        return;
      }
      case WatchNote.Ready:
        if (!record) return;
        record.isReady = true;
        return this.#emit("watchReady", record);
      case WatchNote.Ended:
        if (record) this.#end(record);
        return;
    }
  }

  endAll(): void {
    for (const record of this.records.values()) this.#end(record);
  }

  #end(record: WatchedRecord): void {
    this.records.delete(record.id);
    this.#emit("watchEnded", record);
  }
}

function areEqual(first: Uint8Array, second: Uint8Array): boolean {
  return first.length === second.length && first.every((byte, place) => byte === second[place]);
}

function decodeRow(packed: Uint8Array): Fields {
  const row = decodeValue(packed);
  const isMap = typeof row === "object" && row !== null && Object.getPrototypeOf(row) === Object.prototype;
  if (!isMap) throw new ProtocolError("a row is not a map");
  return row as Fields;
}
