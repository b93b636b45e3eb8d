// What the players of a hosted match tell each other through the lobby, in order to connect.
//
//   host                          guest
//   call     ------------------>            the host has no link to this guest
//            <------------------  hello     with the link's number, which the guest chooses
//   offer    ------------------>
//            <------------------  answer
//   candidate <----------------> candidate
//   relay     <----------------> relay      the channel has not opened, or has closed

import type { EntityId } from "../model.js";
import { RequestError, SendError } from "../session.js";
import type { Lobby } from "./lobby.js";

const TYPES = ["call", "hello", "offer", "answer", "candidate", "relay"] as const;
const MAX_TEXT_BYTES = 950;
const RETRY_MS = 500;

/** One of the lobby's signals holds a JSON list of these. */
export type Signal = readonly [type: (typeof TYPES)[number], link: number, content: string];

/** The text is another player's, so whatever is not a signal is left out. */
export function readSignals(text: string): Signal[] {
  const isSignal = (item: unknown): item is Signal =>
    Array.isArray(item) && TYPES.includes(item[0]) && typeof item[1] === "number" && item[1] === item[1] >>> 0 && typeof item[2] === "string";
  try {
    const items: unknown = JSON.parse(text);
    return Array.isArray(items) ? items.filter(isSignal) : [];
  } catch {
    return [];
  }
}

export function fits(signals: readonly Signal[]): boolean {
  return new TextEncoder().encode(JSON.stringify(signals)).length <= MAX_TEXT_BYTES;
}

/** Asks until the lobby has answered. Resolves with undefined if it has refused for good, or once `closed` is aborted. */
export async function askPatiently<Reply>(ask: () => Promise<Reply>, closed: AbortSignal): Promise<Reply | undefined> {
  while (!closed.aborted) {
    try {
      return await ask();
    } catch (error) {
      const isPassing = error instanceof RequestError ? error.outcome !== "refused" || error.code === "too_frequent" : error instanceof SendError;
      if (!isPassing) break;
    }
    await new Promise((wake) => setTimeout(wake, RETRY_MS));
  }
  return undefined;
}

/** Sends one player's signals in order. Those that wait together share a request, since the lobby limits requests. */
export class Outbox {
  readonly #lobby: Lobby;
  readonly #to: EntityId;
  readonly #closed: AbortSignal;
  readonly #waiting: Signal[] = [];
  #isSending = false;

  constructor(lobby: Lobby, to: EntityId, closed: AbortSignal) {
    this.#lobby = lobby;
    this.#to = to;
    this.#closed = closed;
  }

  get isIdle(): boolean {
    return !this.#isSending;
  }

  /** It must fit a request by itself. */
  send(signal: Signal): void {
    this.#waiting.push(signal);
    if (!this.#isSending) void this.#flush();
  }

  async #flush(): Promise<void> {
    this.#isSending = true;
    while (this.#waiting.length > 0) {
      let count = 1;
      while (count < this.#waiting.length && fits(this.#waiting.slice(0, count + 1))) count++;
      const text = JSON.stringify(this.#waiting.splice(0, count));
      await askPatiently(() => this.#lobby.signal(this.#to, text), this.#closed);
    }
    this.#isSending = false;
  }
}
