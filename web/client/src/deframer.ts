// Gathers the stream's bytes into messages, and Fragments into Changes. Memory grows only as bytes arrive.

import { MAX_UINT_BYTES, ProtocolError, Reader } from "./bytes.js";

const MAX_MESSAGE_BYTES = 1 << 20;

/** Appending takes constant time for each byte, however small the pieces are. */
class ByteQueue {
  #buffer = new Uint8Array();
  #start = 0;
  #end = 0;

  /** Not a copy. A later `push` leaves these bytes as they are. */
  get bytes(): Uint8Array {
    return this.#buffer.subarray(this.#start, this.#end);
  }

  push(bytes: Uint8Array): void {
    if (this.#end + bytes.length > this.#buffer.length) {
      const waiting = this.bytes;
      this.#buffer = new Uint8Array(2 * waiting.length + bytes.length);
      this.#buffer.set(waiting);
      this.#start = 0;
      this.#end = waiting.length;
    }
    this.#buffer.set(bytes, this.#end);
    this.#end += bytes.length;
  }

  drop(count: number): void {
    this.#start += count;
  }
}

function checkSize(bytes: number): void {
  if (bytes > MAX_MESSAGE_BYTES) throw new ProtocolError(`a message of ${bytes} bytes is over the limit of ${MAX_MESSAGE_BYTES}`);
}

export class Deframer {
  readonly #unread = new ByteQueue();
  #fragments = new ByteQueue();

  push(bytes: Uint8Array): void {
    this.#unread.push(bytes);
  }

  /** The next whole message. One that is too long is refused by its length alone. */
  pop(): [tag: number, content: Reader] | undefined {
    const unread = this.#unread.bytes;
    const lengthBytes = unread.subarray(1, 1 + MAX_UINT_BYTES);
    if (lengthBytes.length < MAX_UINT_BYTES && lengthBytes.every((byte) => byte >= 0x80)) return undefined;
    const from = new Reader(unread);
    const tag = from.u8();
    const length = from.uint();
    checkSize(length);
    if (length > from.bytesLeft) return undefined;
    const content = new Reader(from.take(length));
    this.#unread.drop(unread.length - from.bytesLeft);
    return [tag, content];
  }

  addFragment(piece: Uint8Array): void {
    checkSize(this.#fragments.bytes.length + piece.length);
    this.#fragments.push(piece);
  }

  takeFragments(): Reader {
    const whole = this.#fragments.bytes;
    this.#fragments = new ByteQueue();
    return new Reader(whole);
  }
}
