// Reads a datagram from the gateway.

import { GRAINS, ProtocolError, Reader } from "./bytes.js";
import type { OwnBody } from "./model.js";
import { MAX_STRIDE, NO_PUSH, type Push } from "./movement.js";
import { type Entry, type Frame, readBlock, readUpdate } from "./updates.js";
import type { Welcome } from "./welcome.js";

enum Part { Snapshot = 1, OwnBody = 2, Push = 3, Updates = 5, Block = 6, Pong = 7 }

const IS_CARRIED = 1;
const IS_CONCEALED = 2;

export interface OwnState {
  body: OwnBody;
  push: Push;
  /** The waiting steps that the client should make up for by skipping its next ones. */
  surplus: number;
}

export interface Snapshot {
  number: number;
  tick: number;
  /** Absent in a session without a body. */
  own?: OwnState;
  /** The single ones, and then the entries of the blocks. */
  updates: Entry[];
}

export interface Pong {
  token: bigint;
  clusterMicros: number;
}

export interface Datagram {
  snapshot?: Snapshot;
  pong?: Pong;
}

/** A part that belongs to an earlier one is ignored without it. */
export function readDatagram(bytes: Uint8Array, welcome: Welcome): Datagram {
  const from = new Reader(bytes);
  const datagram: Datagram = {};
  while (!from.isAtEnd) {
    const [tag, part] = from.part();
    if (tag === Part.Snapshot) datagram.snapshot = { number: part.uint(), tick: part.uint(), updates: [] };
    else if (tag === Part.Pong) datagram.pong = { token: part.u64(), clusterMicros: part.uint() };
    else if (datagram.snapshot) readSnapshotPart(tag, part, datagram.snapshot, welcome);
  }
  return datagram;
}

function readSnapshotPart(tag: number, from: Reader, snapshot: Snapshot, welcome: Welcome): void {
  const frame: Frame = { tick: snapshot.tick, anchor: snapshot.own?.body ?? { x: 0, y: 0 }, shift: welcome.shift };
  switch (tag) {
    case Part.OwnBody:
      snapshot.own = readOwnBody(from, snapshot.tick, welcome);
      break;
    case Part.Push:
      if (snapshot.own) snapshot.own.push = readPush(from);
      break;
    case Part.Updates:
      while (!from.isAtEnd) snapshot.updates.push(readUpdate(from, frame));
      break;
    case Part.Block:
      snapshot.updates.push(...readBlock(from, frame));
      break;
  }
}

function readOwnBody(from: Reader, gatewayTick: number, { player, world }: Welcome): OwnState {
  const place = { id: player, tick: gatewayTick - from.sint(), x: from.sint() / GRAINS, y: from.sint() / GRAINS };
  const velocity = { x: (from.sint() * world.tickHz) / GRAINS, y: (from.sint() * world.tickHz) / GRAINS };
  const motion = { velocity, yaw: (from.u16() / 32768) * Math.PI, speed: from.f32(), lastInput: from.uint() };
  if (!Number.isFinite(motion.speed) || motion.speed < 0) throw new ProtocolError(`the player has the invalid speed ${motion.speed}`);
  const byte = (): number => (from.isAtEnd ? 0 : from.u8());
  const [waitingSteps, teleports, surplus, restores, flags] = [byte(), byte(), byte(), byte(), byte()];
  const rest = { waitingSteps, teleports, restores, space: from.isAtEnd ? 0 : from.uint(), z: from.isAtEnd ? 0 : from.sint() / GRAINS };
  const body = { ...place, ...motion, ...rest, isCarried: (flags & IS_CARRIED) !== 0, isConcealed: (flags & IS_CONCEALED) !== 0 };
  return { body, push: NO_PUSH, surplus };
}

function readPush(from: Reader): Push {
  const stride = [from.sint(), from.sint()] as const;
  if (stride.some((part) => part > MAX_STRIDE || part < -MAX_STRIDE - 1)) throw new ProtocolError("a push has too long a stride");
  return { stride, ticksLeft: from.uint(), stepsOwed: from.uint() };
}
