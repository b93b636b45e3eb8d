// The cluster's clock. It follows the quickest of the recent pings, whose two legs differ least.

import { Reader, Writer } from "./bytes.js";

export const PING = 2;
const SAMPLES = 8;
/** The first few come quickly, so that the clock is soon right. */
const FIRST_PINGS = 3;
const [FIRST_INTERVAL_MS, INTERVAL_MS] = [250, 4000];

/** All times are in milliseconds, and `now` is on the client's own clock. */
export class Clock {
  #samples: { roundTrip: number; offset: number }[] = [];
  #nextPing = 0;

  get best(): { roundTrip: number; offset: number } | undefined {
    return this.#samples.toSorted((a, b) => a.roundTrip - b.roundTrip)[0];
  }

  pollPing(now: number): Uint8Array | undefined {
    if (now < this.#nextPing) return undefined;
    this.#nextPing = now + (this.#samples.length < FIRST_PINGS ? FIRST_INTERVAL_MS : INTERVAL_MS);
    return new Writer(PING).int(8, Math.round(now * 1000)).datagram();
  }

  handlePong(now: number, bytes: Uint8Array): void {
    const from = new Reader(bytes.subarray(1));
    const [sent, cluster] = [Number(from.u64()) / 1000, Number(from.u64()) / 1000];
    this.#samples = [...this.#samples, { roundTrip: now - sent, offset: cluster - (sent + now) / 2 }].slice(-SAMPLES);
  }
}
