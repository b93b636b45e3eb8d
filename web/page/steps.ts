// When the player's steps are due: one a tick, or fewer while the node has slowed its time.

import type { Client } from "worldmesh";

/** After a long frame, no more steps than this are made good. */
const MAX_STEPS_PER_FRAME = 5;
/** How many inputs may wait at a slowed node, besides those that are on their way. */
const MAX_WAITING_INPUTS = 4;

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

  /**
   * Whether a step that is due should be left out. The news of a slower pace comes late, and the steps that were
   * sent meanwhile would otherwise delay every later one, for as long as the player keeps walking.
   */
  get isBackedUp(): boolean {
    const { pace, pendingInputs, roundTrip = 0 } = this.#client;
    return pace < 1 && pendingInputs > this.#stepsIn(roundTrip) + MAX_WAITING_INPUTS;
  }

  /** Moves on by the time since the last frame, and returns how many steps have come due. */
  advance(elapsedMs: number): number {
    const owed = Math.min(this.#progress + this.#stepsIn(elapsedMs), MAX_STEPS_PER_FRAME);
    this.#progress = owed % 1;
    return Math.floor(owed);
  }

  #stepsIn(ms: number): number {
    return (ms * this.#client.world.tickHz * this.#client.pace) / 1000;
  }
}
