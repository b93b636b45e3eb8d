// Reads the positions of other bodies: single updates, and blocks of them.

import { GRAINS, ProtocolError, Reader } from "./bytes.js";
import type { Body, Point } from "./model.js";

const ALIASES = 1 << 14;
const IS_MOVING = 1 << 14;
const HAS_EXTRAS = 1 << 15;
const SHORT_ENTRY_BYTES = 3;
const RADIANS_PER_STEP = Math.PI / 128;

/** What is needed to read the updates in one message. */
export interface Frame {
  tick: number;
  anchor: Point;
  shift: number;
}

export interface Update {
  alias: number;
  place: { -readonly [K in Exclude<keyof Body, "id" | "hasTeleported" | "jumps">]: Body[K] };
}

export interface Entry extends Update {
  /** A short entry has only the low eight bits of each coordinate, and its `place` lacks the position. */
  lowBits?: Point;
}

export function readAlias(from: Reader): number {
  const alias = from.u16();
  if (alias >= ALIASES) throw new ProtocolError(`a message has the invalid alias ${alias}`);
  return alias;
}

export function readUpdate(from: Reader, frame: Frame): Update {
  const head = from.u16();
  const place = unpack(from.u32(), (head & IS_MOVING) !== 0, frame);
  if (head & HAS_EXTRAS) {
    const extras = from.sized();
    if (!extras.isAtEnd) place.tick -= extras.u8();
    if (!extras.isAtEnd) place.pitch = extras.i8() * RADIANS_PER_STEP;
    if (!extras.isAtEnd) place.z = extras.sint() / GRAINS;
    if (!extras.isAtEnd) Object.assign(place, extras.point());
  }
  return { alias: head % ALIASES, place };
}

export function readBlock(from: Reader, frame: Frame): Entry[] {
  const [first, age, entryBytes] = [from.uint(), from.u8(), from.u8()];
  if (first >= ALIASES || entryBytes < SHORT_ENTRY_BYTES) throw new ProtocolError("a block has an invalid alias or size");
  const mask = from.bytes();
  const entries: Entry[] = [];
  for (let bit = 0; bit < mask.length * 8; bit++) {
    if (((mask[bit >> 3] ?? 0) >> (bit & 7)) % 2 === 0) continue;
    const lowBits = entryBytes === SHORT_ENTRY_BYTES ? { x: from.u8(), y: from.u8() } : undefined;
    const place = unpack(lowBits ? from.u8() << 24 : from.u32(), true, frame);
    place.tick -= age;
    if (!lowBits) from.take(entryBytes - 4);
    entries.push({ alias: first + bit, place, ...(lowBits && { lowBits }) });
  }
  return entries;
}

/** The position with those low bits that is nearest to where the body was. */
export function continueFrom(before: Point, lowBits: Point, shift: number): Point {
  return { x: nearest(lowBits.x, 8, before.x, shift), y: nearest(lowBits.y, 8, before.y, shift) };
}

function unpack(packed: number, isMoving: boolean, { tick, anchor, shift }: Frame): Update["place"] {
  const x = nearest(packed, 12, anchor.x, shift);
  const y = nearest(packed >>> 12, 12, anchor.y, shift);
  return { x, y, z: 0, yaw: (packed >>> 24) * RADIANS_PER_STEP, pitch: 0, isMoving, updated: tick, tick };
}

/** Of all the coordinates with the low `count` of those bits, the one nearest to the anchor's. */
function nearest(bits: number, count: number, anchor: number, shift: number): number {
  const base = (anchor * GRAINS) >> shift;
  const offset = ((bits - base) << (32 - count)) >> (32 - count);
  return (((base + offset) << shift) + ((1 << shift) >> 1)) / GRAINS;
}
