// Where the player is drawn: a little behind the prediction, so that steps and corrections look smooth.

import type { Client, Point } from "worldmesh";

/** How long a correction takes to fade. */
const EASING_MS = 120;
const ZERO: Point = { x: 0, y: 0 };

export class OwnPosition {
  readonly #client: Client;
  /** The prediction as it was last noted, and the body's count of jumps then. */
  #predicted: Point;
  #teleports: number;
  #lastStep = ZERO;
  /** What is left of corrections. */
  #error = ZERO;

  constructor(client: Client) {
    this.#client = client;
    this.#predicted = client.predicted;
    this.#teleports = client.me.teleports;
  }

  /**
   * Call it once a frame, before any step. Whatever has moved the prediction since the last frame is eased: a
   * correction, or the steps that the client adds for a push. A jump is not, and then this returns true.
   */
  advance(elapsedMs: number): boolean {
    const moved = this.#takeMovement();
    const fade = Math.exp(-elapsedMs / EASING_MS);
    const hasJumped = this.#teleports !== this.#client.me.teleports;
    this.#teleports = this.#client.me.teleports;
    this.#error = hasJumped ? ZERO : { x: (this.#error.x + moved.x) * fade, y: (this.#error.y + moved.y) * fade };
    if (hasJumped) this.#lastStep = ZERO;
    return hasJumped;
  }

  /** Call it after each tick in which a step was due. Returns whether the player has moved. */
  noteStep(): boolean {
    this.#lastStep = this.#takeMovement();
    return this.#lastStep.x !== 0 || this.#lastStep.y !== 0;
  }

  /** `progress` is the share of the last step to show, from 0 to 1. */
  at(progress: number): Point {
    const drawn = (part: keyof Point): number => this.#predicted[part] - this.#lastStep[part] * (1 - progress) - this.#error[part];
    return { x: drawn("x"), y: drawn("y") };
  }

  #takeMovement(): Point {
    const before = this.#predicted;
    this.#predicted = this.#client.predicted;
    return { x: this.#predicted.x - before.x, y: this.#predicted.y - before.y };
  }
}
