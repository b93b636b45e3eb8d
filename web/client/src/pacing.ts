// Keeps steps from piling up at the body, where they would be a lag that lasts for as long as the player walks.
//
// A body takes one step a tick, and may catch up on only a few. After a stall, or with a clock that runs fast, it
// says how many more it has than it can make good. The session then skips so many.

export class Pacing {
  #toSkip = 0;
  /** The body's surplus does not show the last skip until it has applied this input. */
  #showsAfter = 0;

  noteSurplus(surplus: number, lastInput: number): void {
    const isCurrent = this.#toSkip === 0 && lastInput >= this.#showsAfter;
    this.#toSkip = isCurrent ? surplus : Math.min(this.#toSkip, surplus);
  }

  /** Whether to skip a step that would have had that number. */
  skips(number: number): boolean {
    if (this.#toSkip === 0) return false;
    this.#toSkip--;
    this.#showsAfter = number;
    return true;
  }
}
