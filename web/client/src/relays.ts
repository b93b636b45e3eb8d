// What a client and a gateway say about relays.

import { ProtocolError, type Reader, Writer } from "./bytes.js";
import type { EntityId, Mismatch, RelayFrame } from "./model.js";

export enum RelayRequest { Follow, Unfollow, Input, Checksum }
export enum RelayNote { Following, Frames, Ended, Expired }
enum FramePart { Input, Mismatch }

export const MAX_FOLLOWED = 4;
export const MAX_INPUT_BYTES = 1000;
export const MAX_U32 = 2 ** 32 - 1;
const MAX_FRAMES_IN_A_NOTE = 4096;
const MAX_SEATS = 32;

/** The start of the message Relay. The content of that request follows. */
export function relayRequest(record: EntityId, request: RelayRequest): Writer {
  return new Writer().int(8, record).u8(request);
}

export function readCount(from: Reader): number {
  const count = from.uint();
  if (count > MAX_U32) throw new ProtocolError("a relay's number is too large");
  return count;
}

/** Reads the content of Frames, and gives those from the number `next` on. It gives none if that one is not among them. */
export function readFrames(from: Reader, next: number): RelayFrame[] {
  const first = readCount(from);
  const encoded = from.list(MAX_FRAMES_IN_A_NOTE, (item) => item);
  if (next < first) return [];
  return encoded.slice(next - first, MAX_U32 - first).map((frame, place) => readFrame(frame, next + place));
}

function readFrame(from: Reader, number: number): RelayFrame {
  const takenSeats = readCount(from);
  const inputs = [];
  let mismatch: Mismatch | undefined;
  while (!from.isAtEnd) {
    const [tag, part] = from.part();
    if (tag === FramePart.Input) {
      inputs.push({ seat: part.u8(), data: part.bytes().slice() });
    } else if (tag === FramePart.Mismatch) {
      mismatch = { frame: readCount(part), checksums: part.list(MAX_SEATS, (item) => ({ seat: item.u8(), checksum: item.u32() })) };
    }
  }
  return { number, takenSeats, inputs, mismatch };
}
