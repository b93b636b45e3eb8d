// The types of docs/protocol.md.

import { Decoder, Encoder } from "@msgpack/msgpack";

import type { Channel, Point, Rect } from "./model.js";

export const GRAINS = 256;

/** The gateway has sent something unreadable. */
export class ProtocolError extends Error {}

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const [decoder, encoder] = [new Decoder({ useBigInt64: true }), new Encoder({ useBigInt64: true })];

export const encodeValue = (value: unknown): Uint8Array => encoder.encode(value);

export function joined(...parts: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}

export class Reader {
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  get isAtEnd(): boolean {
    return this.#at === this.#bytes.length;
  }

  #take(count: number): number {
    if (this.#at + count > this.#bytes.length) throw new ProtocolError("a message is cut short");
    return (this.#at += count) - count;
  }

  u8(): number { return this.#view.getUint8(this.#take(1)); }
  u16(): number { return this.#view.getUint16(this.#take(2), true); }
  i16(): number { return this.#view.getInt16(this.#take(2), true); }
  u32(): number { return this.#view.getUint32(this.#take(4), true); }
  i32(): number { return this.#view.getInt32(this.#take(4), true); }
  f32(): number { return this.#view.getFloat32(this.#take(4), true); }
  u64(): bigint { return this.#view.getBigUint64(this.#take(8), true); }
  u128(): bigint { return this.u64() + (this.u64() << 64n); }
  tick(): number { return this.u32() + this.u8() * 2 ** 32; }
  /** In units, which hold every number of grains exactly. */
  length(): number { return this.i32() / GRAINS; }
  point(): Point { return { x: this.length(), y: this.length() }; }
  rect(): Rect { return { min: this.point(), max: this.point() }; }
  rest(): Uint8Array { return this.#bytes.subarray(this.#take(this.#bytes.length - this.#at)); }

  bytes(): Uint8Array {
    for (let shift = 0, length = 0; shift < 28; shift += 7) {
      const byte = this.u8();
      length |= (byte & 0x7f) << shift;
      if (byte < 0x80) return this.#bytes.subarray(this.#take(length), this.#at);
    }
    throw new ProtocolError("a message has an invalid length");
  }

  text(): string {
    return utf8.decode(this.bytes());
  }

  value(): unknown {
    return decoder.decode(this.bytes());
  }

  list<T>(read: () => T, count: number = this.u16()): T[] {
    return Array.from({ length: count }, read);
  }

  addresses(): string[] {
    return this.list(() => this.text(), this.u8());
  }

  channel(): Channel {
    switch (this.u8()) {
      case 0: return "nearby";
      case 1: return { whisper: this.u64() };
      case 2: return { named: this.text() };
      case 3: return "world";
      default: throw new ProtocolError("a message has an invalid channel");
    }
  }

  /** The option that the next byte numbers. */
  oneOf<T>(options: readonly T[], index: number = this.u8()): T {
    const option = options[index];
    if (option === undefined) throw new ProtocolError(`a message has an invalid number ${index}`);
    return option;
  }
}

export class Writer {
  readonly #bytes: number[];

  constructor(tag: number) {
    this.#bytes = [tag];
  }

  /** Signed or not. */
  int(size: number, value: number | bigint): this {
    for (let rest = BigInt(value); size > 0; size--, rest >>= 8n) this.#bytes.push(Number(rest & 0xffn));
    return this;
  }

  point({ x, y }: Point): this {
    return this.int(4, Math.round(x * GRAINS)).int(4, Math.round(y * GRAINS));
  }

  bytes(bytes: Uint8Array): this {
    let length = bytes.length;
    for (; length >= 0x80; length >>= 7) this.#bytes.push((length & 0x7f) | 0x80);
    this.#bytes.push(length, ...bytes);
    return this;
  }

  text(text: string): this {
    return this.bytes(new TextEncoder().encode(text));
  }

  channel(channel: Channel): this {
    if (typeof channel === "string") return this.int(1, channel === "nearby" ? 0 : 3);
    return "whisper" in channel ? this.int(1, 1).int(8, channel.whisper) : this.int(1, 2).text(channel.named);
  }

  datagram(): Uint8Array<ArrayBuffer> {
    return Uint8Array.from(this.#bytes);
  }

  /** With its length in front. */
  framed(): Uint8Array<ArrayBuffer> {
    return Uint8Array.from([this.#bytes.length & 0xff, this.#bytes.length >> 8, ...this.#bytes]);
  }
}
