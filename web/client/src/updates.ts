// Reads the positions of other bodies: single updates, and blocks of them.

import { GRAINS, ProtocolError, Reader } from "./bytes.js";
import type { Body, Point } from "./model.js";

const ALIASES = 1 << 14;
const IS_MOVING = 1 << 14;
const HAS_EXTRAS = 1 << 15;
/** The lowest bit of the yaw in a block's entry. */
const ENTRY_IS_MOVING = 1 << 24;
const MIN_ENTRY_BYTES = 4;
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

export interface Block {
  /** The block is for a client that has applied the Changes of this tick. */
  changesTick: number;
  updates: Update[];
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

export function readBlock(from: Reader, frame: Frame): Block {
  const changesTick = from.uint();
  const first = readAlias(from);
  const age = from.u8();
  const entryBytes = from.u8();
  const entries = from.sized();
  if (entryBytes < MIN_ENTRY_BYTES || entries.bytesLeft % entryBytes !== 0) throw new ProtocolError("a block has entries of an invalid size");
  const updates: Update[] = [];
  while (!entries.isAtEnd) {
    const packed = entries.u32();
    const place = unpack(packed & ~ENTRY_IS_MOVING, (packed & ENTRY_IS_MOVING) !== 0, frame);
    const hasHeight = entryBytes >= MIN_ENTRY_BYTES + 2;
    place.tick -= age;
    if (hasHeight) place.z = (entries.i16() * 2 ** frame.shift) / GRAINS;
    entries.take(entryBytes - MIN_ENTRY_BYTES - (hasHeight ? 2 : 0));
    updates.push({ alias: first + updates.length, place });
  }
  return { changesTick, updates };
}

function unpack(packed: number, isMoving: boolean, { tick, anchor, shift }: Frame): Update["place"] {
  const x = nearest(packed, anchor.x, shift);
  const y = nearest(packed >>> 12, anchor.y, shift);
  return { x, y, z: 0, yaw: (packed >>> 24) * RADIANS_PER_STEP, pitch: 0, isMoving, updated: tick, tick };
}

/** Of all the coordinates with the low 12 of those bits, the one nearest to the anchor's. */
function nearest(bits: number, anchor: number, shift: number): number {
  const base = (anchor * GRAINS) >> shift;
  const offset = ((bits - base + 2048) & 4095) - 2048;
  return (((base + offset) << shift) + ((1 << shift) >> 1)) / GRAINS;
}
