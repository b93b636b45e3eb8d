// Gateways that a test speaks for, behind a stand-in for `WebSocket`. Lengths are in grains.

import { setImmediate } from "node:timers/promises";

import { Reader, Writer } from "../dist/bytes.js";
import { Client } from "../dist/index.js";

const [STREAM, DATAGRAM] = [0, 1];
const EDGE = 100 * 256;
export const FIRST_REQUEST = 5n;

export class Gateway {
  /** Every connection that has been dialled, in order. */
  static dialled = [];
  /** What the client has sent on the stream. */
  messages = [];
  #snapshots = 0;

  constructor(url) {
    this.url = url;
    this.host = new URL(url).host;
    Gateway.dialled.push(this);
    queueMicrotask(() => this.onopen());
  }

  send(bytes) {
    if (bytes[0] === STREAM) this.messages.push(new Reader(bytes.subarray(3)));
  }

  close(code) {
    this.closedWith = code - 4000;
  }

  #deliver(way, bytes) {
    this.onmessage({ data: Uint8Array.of(way, ...bytes).buffer });
  }

  welcome(tileSide = 256) {
    const head = new Writer(1).int(8, 7).int(16, FIRST_REQUEST).text("pass").int(1, 1).text(this.host);
    const measures = head.int(2, 20).int(4, float(200)).int(4, EDGE).int(4, EDGE).int(1, 4).int(4, 0);
    const spaces = measures.int(2, 1).text("player").int(4, -1).int(2, 0).int(2, 0).int(2, 2);
    for (const name of ["world", "crypt"]) spaces.text(name).int(4, -EDGE).int(4, -EDGE).int(4, EDGE).int(4, EDGE);
    this.#deliver(STREAM, spaces.int(4, tileSide).framed());
    this.change((notes) => notes.int(1, 16).int(2, 0).int(1, 0));
  }

  change(write) {
    this.#deliver(STREAM, write(new Writer(2).int(5, 1).int(8, 0).int(4, -1)).framed());
  }

  chunk(column, row, isWall) {
    const bits = (y) => Array.from({ length: 32 }, (_, x) => (isWall(32 * column + x, 32 * row + y) ? 0 : 2 ** x)).reduce((a, b) => a + b);
    this.change((notes) => Array.from({ length: 32 }, (_, y) => bits(y)).reduce((all, it) => all.int(4, it), notes.int(1, 27).int(4, column).int(4, row)));
  }

  snapshot({ at: [x, y] = [0, 0], space = 0, speed = 8, lastInput = 0 } = {}) {
    const number = ++this.#snapshots;
    const place = new Writer(1).int(4, number).int(5, number).int(5, number).int(4, space).int(4, x).int(4, y);
    this.#deliver(DATAGRAM, place.int(11, 0).int(4, float(speed)).int(1, 0).int(4, lastInput).int(8, 0).datagram());
  }

  pace(percent) {
    this.change((notes) => notes.int(1, 29).int(1, percent));
  }

  drainTo(host) {
    this.change((notes) => notes.int(1, 25).int(1, 1).text(host).int(1, 28));
  }
}

const float = (number) => new Uint32Array(Float32Array.of(number).buffer)[0];

/** The connection that the client has dialled last, once it has had the time to. */
export async function latest() {
  await setImmediate();
  return Gateway.dialled.at(-1);
}

/** The client is closed after the test `t`. */
export function dial(t, invitation = {}) {
  [globalThis.WebSocket, Gateway.dialled] = [Gateway, []];
  const connecting = Client.connect({ ticket: "ticket", gateways: ["first:1"], pins: ["00"], ...invitation }, { transports: ["websocket"] });
  t.after(async () => (await connecting.catch(() => undefined))?.close());
  return connecting;
}

export async function enter(t, body, tileSide) {
  const [connecting, gateway] = [dial(t), await latest()];
  gateway.welcome(tileSide);
  gateway.snapshot(body);
  return [await connecting, gateway];
}
