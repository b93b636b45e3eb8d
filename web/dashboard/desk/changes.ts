// What differs between a record's fields before a transaction and after it.

import { isObject, type Json, type JsonObject, stringifyExactly } from "../json.js";

export type Change = { field: string } & (
  | { kind: "amount"; before: number | bigint; after: number | bigint; by: bigint }
  | { kind: "list"; gained: Json[]; lost: Json[] }
  | { kind: "value"; before: Json | undefined; after: Json | undefined }
);

const isWhole = (value: Json | undefined): value is number | bigint => typeof value === "bigint" || Number.isInteger(value);

/** The items of one list that the other lacks. Of equal items, each cancels one. */
function without(items: Json[], others: Json[]): Json[] {
  const spare = new Map<string, number>();
  for (const text of others.map(stringifyExactly)) spare.set(text, (spare.get(text) ?? 0) + 1);
  return items.filter((item) => {
    const text = stringifyExactly(item);
    const left = spare.get(text) ?? 0;
    spare.set(text, left - 1);
    return left <= 0;
  });
}

function changesOf(field: string, before: Json | undefined, after: Json | undefined): Change[] {
  if (stringifyExactly(before ?? null) === stringifyExactly(after ?? null)) return [];
  if (isObject(before) && isObject(after)) return changesBetween(before, after, `${field}.`);
  if (isWhole(before) && isWhole(after)) return [{ field, kind: "amount", before, after, by: BigInt(after) - BigInt(before) }];
  if (Array.isArray(before) && Array.isArray(after)) {
    const gained = without(after, before);
    const lost = without(before, after);
    if (gained.length + lost.length > 0) return [{ field, kind: "list", gained, lost }];
  }
  return [{ field, kind: "value", before, after }];
}

export function changesBetween(before: JsonObject, after: JsonObject, prefix = ""): Change[] {
  const fields = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...fields].flatMap((field) => changesOf(prefix + field, before[field], after[field]));
}
