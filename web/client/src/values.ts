// The game's own values, in MessagePack.
//
// The library's decoder does not suit a gateway's bytes. It allocates each array by its declared length, and no
// option limits the sum of nested ones. It also refuses maps that a game may send: those whose keys are 64-bit ids,
// and those with the key "__proto__", which a player can type.

import { Encoder, ExtData } from "@msgpack/msgpack";

import { decodeText, ProtocolError, Reader } from "./bytes.js";

const MAX_DEPTH = 1024;
const MAX_SENT_DEPTH = 100;

const encoder = new Encoder({ useBigInt64: true, maxDepth: MAX_SENT_DEPTH });

export const encodeValue = (value: unknown): Uint8Array => encoder.encode(widened(value, 0));

/** The encoder writes a whole number beyond 32 bits as a float, which the server does not take for an integer. */
function widened(value: unknown, depth: number): unknown {
  if (typeof value === "number") return Number.isSafeInteger(value) && (value >= 2 ** 32 || value < -(2 ** 31)) ? BigInt(value) : value;
  if (typeof value !== "object" || value === null || depth > MAX_SENT_DEPTH) return value;
  if (Array.isArray(value)) return value.map((item) => widened(item, depth + 1));
  if (ArrayBuffer.isView(value) || value instanceof ExtData || value instanceof Date) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, widened(item, depth + 1)]));
}

/** A 64-bit integer becomes a `bigint`, and a map becomes an object. */
export const decodeValue = (bytes: Uint8Array): unknown => readValue(new Reader(bytes), 0);

/** Unlike an assignment, this takes "__proto__" as any other key. */
export function setProperty(object: Record<string, unknown>, key: string, value: unknown): void {
  if (key === "__proto__") Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
  else object[key] = value;
}

function readValue(from: Reader, depth: number): unknown {
  if (depth > MAX_DEPTH) throw new ProtocolError(`a value is nested more than ${MAX_DEPTH} deep`);
  const head = from.u8();
  if (head < 0x80) return head;
  if (head < 0x90) return readMap(from, head - 0x80, depth);
  if (head < 0xa0) return readArray(from, head - 0x90, depth);
  if (head < 0xc0) return decodeText(from.take(head - 0xa0));
  if (head >= 0xe0) return head - 0x100;
  switch (head) {
    case 0xc0: return null;
    case 0xc2: return false;
    case 0xc3: return true;
    case 0xc4: case 0xc5: case 0xc6: return from.take(readUnsigned(from, 1 << (head - 0xc4))).slice();
    case 0xc7: case 0xc8: case 0xc9: return readExtension(from, readUnsigned(from, 1 << (head - 0xc7)));
    case 0xca: return takeView(from, 4).getFloat32(0);
    case 0xcb: return takeView(from, 8).getFloat64(0);
    case 0xcc: case 0xcd: case 0xce: return readUnsigned(from, 1 << (head - 0xcc));
    case 0xcf: return takeView(from, 8).getBigUint64(0);
    case 0xd0: return from.i8();
    case 0xd1: return takeView(from, 2).getInt16(0);
    case 0xd2: return takeView(from, 4).getInt32(0);
    case 0xd3: return takeView(from, 8).getBigInt64(0);
    case 0xd4: case 0xd5: case 0xd6: case 0xd7: case 0xd8: return readExtension(from, 1 << (head - 0xd4));
    case 0xd9: case 0xda: case 0xdb: return decodeText(from.take(readUnsigned(from, 1 << (head - 0xd9))));
    case 0xdc: case 0xdd: return readArray(from, readUnsigned(from, 2 << (head - 0xdc)), depth);
    case 0xde: case 0xdf: return readMap(from, readUnsigned(from, 2 << (head - 0xde)), depth);
    default: throw new ProtocolError("a value is not MessagePack");
  }
}

function takeView(from: Reader, size: number): DataView {
  const bytes = from.take(size);
  return new DataView(bytes.buffer, bytes.byteOffset, size);
}

/** MessagePack is big-endian. */
function readUnsigned(from: Reader, size: number): number {
  return from.take(size).reduce((number, byte) => number * 256 + byte, 0);
}

function readExtension(from: Reader, size: number): ExtData {
  return new ExtData(from.i8(), from.take(size).slice());
}

function readArray(from: Reader, count: number, depth: number): unknown[] {
  const items: unknown[] = [];
  while (items.length < count) items.push(readValue(from, depth + 1));
  return items;
}

function readMap(from: Reader, count: number, depth: number): Record<string, unknown> {
  const map: Record<string, unknown> = {};
  for (let entry = 0; entry < count; entry++) setProperty(map, keyText(readValue(from, depth + 1)), readValue(from, depth + 1));
  return map;
}

/** A key that is a tuple or a struct is named by its parts, as in "3,4". */
function keyText(key: unknown): string {
  return typeof key === "object" && key !== null ? Object.values(key).map(keyText).join() : String(key);
}
