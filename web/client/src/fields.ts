// The fields of a body or a record, by name.

import type { Reader } from "./bytes.js";
import type { FieldInfo } from "./model.js";
import { decodeValue, setProperty } from "./values.js";

export type Fields = Record<string, unknown>;

/** Returns the names of those that it has set. A field that the schema lacks is skipped. */
export function readFields(from: Reader, schema: readonly FieldInfo[], into: Fields): string[] {
  const packed = from.sized();
  const names: string[] = [];
  while (!packed.isAtEnd) {
    const number = packed.u8();
    const value = packed.bytes();
    const field = schema.find((field) => field.number === number);
    if (!field) continue;
    setProperty(into, field.name, decodeValue(value));
    names.push(field.name);
  }
  return names;
}

/** Removes the fields that a new schema no longer has. */
export function pruneFields(fields: Fields, schema: readonly FieldInfo[]): void {
  for (const name of Object.keys(fields)) {
    if (!schema.some((field) => field.name === name)) Reflect.deleteProperty(fields, name);
  }
}
