// The gateway's first message, and the client's.

import { ProtocolError, type Reader, Writer } from "./bytes.js";
import type { EntityId, World } from "./model.js";
import { readSchema } from "./schema.js";

const VERSION = 2;
const HELLO = 1;
const RESUME = 16;
const NO_OPTIONS = 0;
const HAS_BODY = 1;
const MAX_SHIFT = 19;

export interface Welcome {
  player: EntityId;
  hasBody: boolean;
  nextRequest: bigint;
  pass: Uint8Array;
  gateways: string[];
  shift: number;
  world: World;
}

const greeting = (): Writer => new Writer().int(2, VERSION).int(2, VERSION).uint(NO_OPTIONS);

export const hello = (ticket: string): Uint8Array => greeting().text(ticket).framed(HELLO);

export const resume = (pass: Uint8Array, tries: number, lastInput: number): Uint8Array =>
  greeting().bytes(pass).uint(tries).uint(lastInput).framed(RESUME);

export function readWelcome(from: Reader): Welcome {
  const version = from.u16();
  if (version !== VERSION) throw new ProtocolError(`the Welcome is of version ${version}, and this client speaks ${VERSION}`);
  const login = {
    player: from.u64(),
    hasBody: (from.u8() & HAS_BODY) !== 0,
    nextRequest: from.u128(),
    pass: from.bytes().slice(),
    gateways: from.addresses(),
  };
  const measures = { tickHz: from.u16(), topSpeed: from.f32(), viewRadius: from.length(), leaveRadius: from.length() };
  const shift = from.u8();
  const isValid = measures.tickHz > 0 && measures.topSpeed > 0 && Number.isFinite(measures.topSpeed) && shift <= MAX_SHIFT;
  if (!isValid) throw new ProtocolError("the Welcome has an invalid tick rate, top speed or shift");
  return { ...login, shift, world: { ...measures, bytesPerSecond: from.u32(), ...readSchema(from.sized()) } };
}
