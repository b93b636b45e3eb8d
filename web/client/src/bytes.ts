// The types of docs/protocol.md.

import type { Channel, Point, Rect } from "./model.js";

export const GRAINS = 256;
export const MAX_UINT_BYTES = 8;
const MAX_ADDRESSES = 256;

/** The gateway has sent something unreadable. */
export class ProtocolError extends Error {}

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export function decodeText(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new ProtocolError("a text is not UTF-8");
  }
}

export function joined(first: Uint8Array, second: Uint8Array): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(first.length + second.length);
  whole.set(first);
  whole.set(second, first.length);
  return whole;
}

/** Every method throws a `ProtocolError` if its value runs past the end. */
export class Reader {
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  get bytesLeft(): number {
    return this.#bytes.length - this.#at;
  }

  get isAtEnd(): boolean {
    return this.bytesLeft === 0;
  }

  /** Returns where the skipped bytes start. */
  #skip(count: number): number {
    if (count > this.bytesLeft) throw new ProtocolError("a message is cut short");
    this.#at += count;
    return this.#at - count;
  }

  u8(): number { return this.#view.getUint8(this.#skip(1)); }
  i8(): number { return this.#view.getInt8(this.#skip(1)); }
  u16(): number { return this.#view.getUint16(this.#skip(2), true); }
  u32(): number { return this.#view.getUint32(this.#skip(4), true); }
  i32(): number { return this.#view.getInt32(this.#skip(4), true); }
  f32(): number { return this.#view.getFloat32(this.#skip(4), true); }
  u64(): bigint { return this.#view.getBigUint64(this.#skip(8), true); }
  u128(): bigint { return this.u64() + (this.u64() << 64n); }
  /** In units, which hold every number of grains exactly. */
  length(): number { return this.i32() / GRAINS; }
  point(): Point { return { x: this.length(), y: this.length() }; }
  rect(): Rect { return { min: this.point(), max: this.point() }; }
  /** The result is not a copy. */
  take(count: number): Uint8Array { return this.#bytes.subarray(this.#skip(count), this.#at); }
  bytes(): Uint8Array { return this.take(this.uint()); }
  /** Reads `bytes`, and returns a reader of their content. */
  sized(): Reader { return new Reader(this.bytes()); }
  text(): string { return decodeText(this.bytes()); }
  part(): [tag: number, content: Reader] { return [this.u8(), this.sized()]; }

  uint(): number {
    let number = 0;
    for (let place = 0, weight = 1; place < MAX_UINT_BYTES; place++, weight *= 128) {
      const byte = this.u8();
      number += (byte & 0x7f) * weight;
      if (number > Number.MAX_SAFE_INTEGER) break;
      if (byte < 0x80) return number;
    }
    throw new ProtocolError("a number is too large");
  }

  sint(): number {
    const number = this.uint();
    return number % 2 === 0 ? number / 2 : -(number + 1) / 2;
  }

  list<T>(limit: number, read: (item: Reader) => T): T[] {
    const list = this.sized();
    const items: T[] = [];
    while (!list.isAtEnd) {
      if (items.length === limit) throw new ProtocolError(`a list has more than ${limit} items`);
      items.push(read(list.sized()));
    }
    return items;
  }

  addresses(): string[] {
    return this.list(MAX_ADDRESSES, (item) => item.text());
  }

  /** Undefined for a channel that this client does not know. */
  channel(): Channel | undefined {
    const [tag, content] = this.part();
    switch (tag) {
      case 0: return "nearby";
      case 1: return { whisper: content.u64() };
      case 2: return { named: content.text() };
      case 3: return "world";
      default: return undefined;
    }
  }
}

export class Writer {
  readonly #bytes: number[] = [];

  /** Signed or not. Only the low `size` bytes of the value are written. */
  int(size: number, value: number | bigint): this {
    for (let rest = BigInt(value); size > 0; size--, rest >>= 8n) this.#bytes.push(Number(rest & 0xffn));
    return this;
  }

  u8(value: number): this {
    this.#bytes.push(value & 0xff);
    return this;
  }

  uint(value: number): this {
    for (; value >= 0x80; value = Math.floor(value / 0x80)) this.u8((value % 0x80) | 0x80);
    return this.u8(value);
  }

  point({ x, y }: Point): this {
    return this.int(4, Math.round(x * GRAINS)).int(4, Math.round(y * GRAINS));
  }

  bytes(bytes: Uint8Array): this {
    this.uint(bytes.length);
    for (const byte of bytes) this.#bytes.push(byte);
    return this;
  }

  text(text: string): this {
    return this.bytes(new TextEncoder().encode(text));
  }

  part(tag: number, content: Writer = new Writer()): this {
    return this.u8(tag).bytes(content.finish());
  }

  channel(channel: Channel): this {
    if (channel === "nearby") return this.part(0);
    if (channel === "world") return this.part(3);
    if ("whisper" in channel) return this.part(1, new Writer().int(8, channel.whisper));
    return this.part(2, new Writer().text(channel.named));
  }

  finish(): Uint8Array<ArrayBuffer> {
    return Uint8Array.from(this.#bytes);
  }

  /** As a message on the client's stream: behind its length and that tag. */
  framed(tag: number): Uint8Array<ArrayBuffer> {
    return joined(new Writer().int(2, 1 + this.#bytes.length).u8(tag).finish(), this.finish());
  }
}
