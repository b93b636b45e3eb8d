// The cluster's clock. It follows the quickest of the recent pings, whose two legs differ least.

import { Writer } from "./bytes.js";
import type { Pong } from "./datagram.js";

const PING = 3;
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

  /** A part to add to a datagram, when one is due. */
  pollPing(now: number): Uint8Array | undefined {
    if (now < this.#nextPing) return undefined;
    this.#nextPing = now + (this.#samples.length < FIRST_PINGS ? FIRST_INTERVAL_MS : INTERVAL_MS);
    return new Writer().part(PING, new Writer().int(8, Math.round(now * 1000))).finish();
  }

  handlePong(now: number, { token, clusterMicros }: Pong): void {
    const sent = Math.min(now, Number(token) / 1000);
    const sample = { roundTrip: now - sent, offset: clusterMicros / 1000 - (sent + now) / 2 };
    this.#samples = [...this.#samples, sample].slice(-SAMPLES);
  }
}
