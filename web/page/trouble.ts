// What is wrong with the player's stay in the world, as far as the client can tell. It does no I/O.

import type { Client } from "worldmesh";

/** The worst first. */
export type Trouble =
  /** The gateway is lost or silent. Nothing on the page is current. */
  | "connection"
  /** The node that holds the body has stopped. The world is not current. */
  | "node"
  /** Requests fail or go unanswered, as while the store is down. The panels may not be current. */
  | "records"
  /** The node is overloaded, and has slowed its time. */
  | "pace";

/** A move between gateways and a handoff between nodes are over sooner, and are not worth a notice. */
const SILENCE_MS = 750;
const SLOW_ANSWER_MS = 2500;
/** A longer time between two looks is the page's own pause, and says nothing about the server. */
const MAX_LOOK_MS = 300;

/** For how long a value has stayed the same. */
class Stillness {
  ms = 0;
  #value: unknown;

  note(value: unknown, elapsedMs: number): void {
    this.ms = value === this.#value ? this.ms + elapsedMs : 0;
    this.#value = value;
  }
}

export class TroubleDetector {
  /** Set when a request has failed. Whoever learns that the cluster is well again clears it. */
  hasFailedRequest = false;
  readonly #client: Client;
  readonly #gatewayTick = new Stillness();
  readonly #bodyTick = new Stillness();
  readonly #oldestRequest = new Stillness();

  constructor(client: Client) {
    this.#client = client;
    client.on("answered", ({ outcome }) => {
      if (outcome === "unavailable" || outcome === "unknown") this.hasFailedRequest = true;
    });
  }

  /** Call it a few times a second, with the time since the last call. */
  look(sinceLastMs: number): Trouble | undefined {
    const { tick, me, hasBody, pace, world, openRequests: [oldest] } = this.#client;
    const elapsedMs = Math.min(sinceLastMs, MAX_LOOK_MS);
    this.#gatewayTick.note(tick, elapsedMs);
    this.#bodyTick.note(me.tick, elapsedMs);
    this.#oldestRequest.note(oldest, elapsedMs);

    if (this.#gatewayTick.ms >= SILENCE_MS) return "connection";
    // A slowed node has more time between its ticks.
    const nodeTickMs = 1000 / (world.tickHz * pace);
    if (hasBody && this.#bodyTick.ms - this.#gatewayTick.ms >= SILENCE_MS + nodeTickMs) return "node";
    if (this.hasFailedRequest || (oldest !== undefined && this.#oldestRequest.ms >= SLOW_ANSWER_MS)) return "records";
    return pace < 1 ? "pace" : undefined;
  }
}
