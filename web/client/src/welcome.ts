// The gateway's first message, and the client's.

import { ProtocolError, type Reader, Writer } from "./bytes.js";
import type { EntityId, FieldInfo, KindInfo, World } from "./model.js";

const VERSION = 1;
/** In units. */
const [MIN_TILE_SIZE, MAX_TILE_SIZE] = [1 / 16, 1024];

export interface Welcome {
  player: EntityId;
  nextRequest: bigint;
  pass: Uint8Array;
  gateways: string[];
  shift: number;
  world: World;
}

export const hello = (ticket: string): Uint8Array => new Writer(1).int(2, VERSION).text(ticket).framed();

export const resume = (pass: Uint8Array, tries: number, lastInput: number): Uint8Array =>
  new Writer(16).int(2, VERSION).bytes(pass).int(4, tries).int(4, lastInput).framed();

export function readWelcome(from: Reader): Welcome {
  const field = (): FieldInfo => ({ number: from.u8(), isPrivate: from.u8() !== 0, name: from.text(), type: from.text() });
  const kind = (): KindInfo => {
    const [name, radius] = [from.text(), from.length()];
    return { name, seenWithin: radius < 0 ? undefined : radius, fields: from.list(field) };
  };
  const head = { player: from.u64(), nextRequest: from.u128(), pass: from.bytes().slice(), gateways: from.addresses() };
  const measures = { tickHz: from.u16(), topSpeed: from.f32(), viewRadius: from.length(), leaveRadius: from.length() };
  const [shift, bytesPerSecond, kinds, record] = [from.u8(), from.u32(), from.list(kind), from.list(field)];
  const spaces = from.list(() => ({ name: from.text(), bounds: from.rect() }));
  const tileSize = from.length() || undefined;
  const areTilesSane = tileSize === undefined || (tileSize >= MIN_TILE_SIZE && tileSize <= MAX_TILE_SIZE);
  if (!from.isAtEnd || measures.tickHz === 0 || spaces.length === 0 || !areTilesSane) throw new ProtocolError("the welcome is invalid");
  return { ...head, shift, world: { ...measures, bytesPerSecond, kinds, record, spaces, tileSize } };
}
