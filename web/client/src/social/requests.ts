// Sends the services their requests, and repeats those whose outcome is unknown.

import type { Client } from "../client.js";
import type { RecordRef } from "../model.js";
import { RequestError, SendError } from "../session.js";

export const SERVICES = ["friends", "parties", "guilds", "mail", "market", "leaderboards"] as const;

export type Service = (typeof SERVICES)[number];

/** The kinds whose record `main` takes requests. */
type Kind = Service | "lobby" | "lobby_door";

/** No `Client` of one game is a `Client` of another, so this names only what all have alike. */
export type ClientOfAnyGame = Pick<Client, "transport" | "isInWorld" | "say">;

const byClient = new WeakMap<Client, Requests>();

export class Requests {
  readonly #client: Client;
  /** What each request asked whose outcome is unknown. */
  readonly #inDoubt = new WeakMap<RequestError, { service: Kind; request: unknown }>();
  #isClosed = false;

  /** `Social` and `Lobby` share one, so that either can repeat any request. */
  static of(client: Client): Requests {
    const requests = byClient.get(client) ?? new Requests(client);
    byClient.set(client, requests);
    return requests;
  }

  private constructor(client: Client) {
    this.#client = client;
    client.on("closed", () => (this.#isClosed = true));
  }

  /** Undefined if the game has that service off. */
  recordOf(service: Kind): RecordRef | undefined {
    return this.#client.publicRecord(service, "main");
  }

  async ask<Reply = undefined>(service: Kind, request: unknown, repeats?: bigint): Promise<Reply> {
    const record = this.recordOf(service);
    if (!record) throw new SendError(`the game has the service "${service}" off`);
    try {
      return (await this.#client.requestTo(record, request, repeats)) as Reply;
    } catch (error) {
      // A repeat that could not be served leaves the first attempt in doubt.
      const isInDoubt = error instanceof RequestError && (error.outcome === "unknown" || repeats !== undefined);
      if (isInDoubt) this.#inDoubt.set(error, { service, request });
      throw error;
    }
  }

  async repeat(error: RequestError): Promise<void> {
    const asked = this.#inDoubt.get(error);
    if (!asked) throw new SendError("that is not a request to a service whose outcome is unknown");
    while (!this.#client.isInWorld && !this.#isClosed) await this.#resumeOrClose();
    await this.ask(asked.service, asked.request, error.id);
  }

  #resumeOrClose(): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        for (const stop of stops) stop();
        resolve();
      };
      const stops = [this.#client.on("resumed", wake), this.#client.on("closed", wake)];
    });
  }
}
