// Keeps steps from piling up at the body, where they would be a lag that lasts for as long as the player walks.
//
// A body takes one step a tick, and may catch up on only a few. After a stall, or with a clock that runs fast, it
// says how many more it has than it can make good. The session then skips steps until the body has taken so many.

export class Pacing {
  /** Steps are skipped until the body has applied this input. */
  #skipsUntil = 0;
  /** The body's surplus does not show the last skip until it has applied this one. */
  #showsAfter = 0;

  noteSurplus(surplus: number, lastInput: number): void {
    if (lastInput >= Math.max(this.#skipsUntil, this.#showsAfter)) this.#skipsUntil = lastInput + surplus;
  }

  /** Whether to skip a step that would follow so many pending inputs. */
  skips(lastInput: number, pending: number): boolean {
    const skips = lastInput < this.#skipsUntil && pending > 0;
    if (skips) this.#showsAfter = lastInput + pending + 1;
    return skips;
  }
}
