// When the player's steps are due: one a tick, or fewer while the node has slowed its time.

import type { Client } from "worldmesh";

/** After a long frame, no more steps than this are made good. */
const MAX_STEPS_PER_FRAME = 5;

export class StepTimer {
  readonly #client: Client;
  #progress = 0;

  constructor(client: Client) {
    this.#client = client;
  }

  /** How much of the time from the last step to the next has passed, from 0 to 1. */
  get progress(): number {
    return this.#progress;
  }

  /** Moves on by the time since the last frame, and returns how many steps have come due. */
  advance(elapsedMs: number): number {
    const { world, pace } = this.#client;
    const owed = Math.min(this.#progress + (elapsedMs * world.tickHz * pace) / 1000, MAX_STEPS_PER_FRAME);
    this.#progress = owed % 1;
    return Math.floor(owed);
  }
}
