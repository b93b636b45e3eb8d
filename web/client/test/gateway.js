// Gateways that a test speaks for, behind a stand-in for `WebSocket`. Lengths are in grains.

import { setImmediate } from "node:timers/promises";

import { Reader, Writer } from "../dist/bytes.js";
import { Client } from "../dist/index.js";
import { encodeValue } from "../dist/values.js";

export const [STREAM, DATAGRAM] = [0, 1];
export const FIRST_REQUEST = 5n;
const EDGE = 100 * 256;
const SHIFT = 4;

export const write = () => new Writer();
const float = (number) => new Uint32Array(Float32Array.of(number).buffer)[0];
export const zigzag = (number) => (number < 0 ? -2 * number - 1 : 2 * number);
export const list = (...items) => items.reduce((all, item) => all.bytes(item.finish()), write()).finish();

/** `values` are by the fields' numbers. */
export const fields = (values) => Object.entries(values).reduce((all, [number, value]) => all.u8(number).bytes(encodeValue(value)), write()).finish();

/** The `u32` of an update, near the origin. A client places it half a step of 16 grains further. */
export const packed = ([x, y]) => ((x >> SHIFT) & 4095) | (((y >> SHIFT) & 4095) << 12);

/** The content of an Enter. */
export const entering = (id, kind, alias, at, values = {}) => write().int(8, id).uint(kind).int(2, alias).int(4, packed(at)).bytes(fields(values));

/** `kinds` has each kind's field names. The open world has tiles of that side, unless it is 0, and `ground` is the crypt's part. `worldGround` replaces the open world's. */
export function schema({ tileSide = 256, kinds = { player: ["name"] }, ground = [0], worldGround } = {}) {
  const parts = write().part(1, write().text("").u8(0));
  Object.entries(kinds).forEach(([name, names], number) => {
    const infos = names.map((field, index) => write().u8(index).u8(0).text(field).uint(0).text("String"));
    parts.part(2, write().uint(number).text(name).int(4, -1).bytes(list(...infos)));
  });
  const space = (template, name) => write().u8(template).text(name).int(4, -EDGE).int(4, -EDGE).int(4, EDGE).int(4, EDGE);
  parts.part(4, space(0, "world").part(...(worldGround ?? (tileSide ? [1, write().int(4, tileSide)] : [0]))));
  return parts.part(4, space(1, "crypt").part(...ground)).part(5, write().int(5, 0)).finish();
}

export class Gateway {
  /** Every connection that has been dialled, in order. */
  static dialled = [];
  /** What the client has sent on the stream. */
  messages = [];
  /** Those in the client's last datagram, each with its `number`, `tag` and `content`. */
  inputs = [];
  /** Each Snapshot moves it on. */
  tick = 100;
  /** How many datagrams the client has sent. */
  datagrams = 0;
  bufferedAmount = 0;
  #snapshots = 0;

  constructor(url) {
    this.url = url;
    this.host = new URL(url).host;
    Gateway.dialled.push(this);
    queueMicrotask(() => this.onopen());
  }

  send(bytes) {
    if (bytes[0] === STREAM) return void this.messages.push(new Reader(bytes.subarray(3)));
    this.datagrams++;
    this.inputs = [];
    for (const from = new Reader(bytes.subarray(1)); !from.isAtEnd; ) {
      const [part, inputs] = from.part();
      if (part !== 2) continue;
      for (let number = inputs.uint(); !inputs.isAtEnd; number++) this.inputs.push({ number, tag: inputs.u8(), content: [...inputs.bytes()] });
    }
  }

  close(code) {
    this.closedWith = code - 4000;
  }

  deliver(way, bytes) {
    const data = new Uint8Array(1 + bytes.length);
    data[0] = way;
    data.set(bytes, 1);
    this.onmessage({ data: data.buffer });
  }

  message(tag, content) {
    this.deliver(STREAM, write().part(tag, content).finish());
  }

  welcome(tileSide = 256) {
    const login = write().int(2, 2).int(8, 7).u8(1).int(16, FIRST_REQUEST).text("pass").bytes(list(write().text(this.host)));
    const measures = login.int(2, 20).int(4, float(200)).int(4, EDGE).int(4, EDGE).u8(SHIFT).int(4, 0);
    this.message(1, measures.bytes(schema({ tileSide })));
    this.change(16, write().uint(0).bytes(fields({})));
  }

  /** Sends a Changes with one change or note. */
  change(tag, content) {
    this.message(2, write().bytes(write().uint(this.tick).int(8, 0).uint(0).finish()).part(tag, content));
  }

  chunk(column, row, isWall, space = 0) {
    const content = write().uint(space).int(4, column).int(4, row);
    for (let y = 0; y < 32; y++) {
      content.int(4, Array.from({ length: 32 }, (_, x) => (isWall(32 * column + x, 32 * row + y) ? 0 : 2 ** x)).reduce((a, b) => a + b));
    }
    this.change(27, content);
  }

  /** `tail` follows the Own body's values, and `parts` follow it, each as a tag and its content. */
  snapshot({ at: [x, y] = [0, 0], space = 0, speed = 8, lastInput = 0, surplus = 0, push, tail = 0, parts = [] } = {}) {
    const place = write().uint(0).uint(zigzag(x)).uint(zigzag(y)).int(4, 0);
    const body = place.int(4, float(speed)).uint(lastInput).u8(surplus).u8(0).u8(surplus).int(2, 0).uint(space).u8(0).int(tail, -1);
    const datagram = write().part(1, write().uint(++this.#snapshots).uint(++this.tick)).part(2, body);
    if (push) datagram.part(3, write().uint(zigzag(push.stride[0])).uint(zigzag(push.stride[1])).uint(push.ticksLeft).uint(push.stepsOwed));
    for (const [tag, content] of parts) datagram.part(tag, content);
    this.deliver(DATAGRAM, datagram.finish());
  }

  pace(percent) {
    this.change(29, write().u8(percent));
  }

  patched(topSpeed, flags) {
    this.change(35, write().int(4, float(topSpeed)).u8(flags));
  }

  drainTo(host) {
    this.change(25, write().bytes(list(write().text(host))));
    this.change(28);
  }
}

/** The connection that the client has dialled last, once it has had the time to. */
export async function latest() {
  await setImmediate();
  return Gateway.dialled.at(-1);
}

/** The client is closed after the test `t`. */
export function dial(t, invitation = {}, transports = ["websocket"]) {
  [globalThis.WebSocket, Gateway.dialled] = [Gateway, []];
  const connecting = Client.connect({ ticket: "ticket", gateways: ["first:1"], pins: ["00"], ...invitation }, { transports });
  t.after(async () => (await connecting.catch(() => undefined))?.close());
  return connecting;
}

export async function enter(t, body, tileSide) {
  const [connecting, gateway] = [dial(t), await latest()];
  gateway.welcome(tileSide);
  gateway.snapshot(body);
  return [await connecting, gateway];
}
