// Tells the player what is wrong, and marks what is out of date meanwhile.

import type { Client } from "worldmesh";

import { byId, write } from "./dom.js";
import { type Trouble, TroubleDetector } from "./trouble.js";

const CHECK_MS = 2000;

function textOf(trouble: Trouble | undefined, { pace, hasBody }: Client): string {
  switch (trouble) {
    case "connection": return "The connection is lost. Reconnecting…";
    case "node": return "The server of this part of the world has stopped answering. Waiting for it, or for another to take over…";
    case "records": return `The server cannot save or load just now, so trades, mail and the like must wait.${hasBody ? " You can still move about." : ""}`;
    case "pace": return `The world is slowed to ${Math.round(pace * 100)}% here, since its server is busy.`;
    case undefined: return "";
  }
}

export class Notice {
  readonly #client: Client;
  readonly #detector: TroubleDetector;
  readonly #isClusterUp: () => Promise<boolean>;
  #isChecking = false;

  /** `isClusterUp` is asked only after a request has failed, and until it says yes. */
  constructor(client: Client, isClusterUp: () => Promise<boolean>, signal: AbortSignal) {
    this.#client = client;
    this.#detector = new TroubleDetector(client);
    this.#isClusterUp = isClusterUp;
    const timer = setInterval(() => void this.#checkRecovery(), CHECK_MS);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  update(elapsedMs: number): Trouble | undefined {
    const trouble = this.#detector.look(elapsedMs);
    write(byId("trouble"), textOf(trouble, this.#client));
    // The style sheet greys whatever this trouble leaves out of date.
    document.body.dataset.trouble = trouble ?? "";
    return trouble;
  }

  async #checkRecovery(): Promise<void> {
    if (!this.#detector.hasFailedRequest || this.#isChecking || document.hidden) return;
    this.#isChecking = true;
    if (await this.#isClusterUp()) this.#detector.hasFailedRequest = false;
    this.#isChecking = false;
  }
}
