// Tries again for as long as a failure is one that passes, such as a store that is down or a master that is being replaced.

import { type CloseReason, ConnectionError, LoginError } from "worldmesh";

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [500, 5000];
const PASSING_CODES = ["network", "unavailable", "too_frequent"];
/** No one has meant to end the login. After any other, entering again could undo a kick, or end the player's login elsewhere. */
const PASSING_REASONS: CloseReason[] = ["network", "full", "stopping", "unavailable", "failed", "too_slow", "lapsed"];

export function isPassing(error: unknown): boolean {
  if (error instanceof LoginError) return PASSING_CODES.includes(error.code);
  return error instanceof ConnectionError && PASSING_REASONS.includes(error.reason);
}

/** A tab that no one is looking at asks nothing of the server, and takes no player from another tab. */
async function untilVisible(): Promise<void> {
  while (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
}

/** `onFailure` is told of each failure that is followed by another try. The first try waits for the tab to be visible too. */
export async function retry<T>(work: () => Promise<T>, onFailure: (error: Error) => void, signal?: AbortSignal): Promise<T> {
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    await untilVisible();
    signal?.throwIfAborted();
    try {
      return await work();
    } catch (error) {
      signal?.throwIfAborted();
      if (!isPassing(error)) throw error;
      onFailure(error as Error);
    }
    // The pauses vary, so that the players of one outage do not all come back at once.
    await new Promise((wake) => setTimeout(wake, pauseMs * (0.5 + Math.random() / 2)));
  }
}
