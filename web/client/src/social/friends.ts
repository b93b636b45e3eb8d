// Friends, blocks, and players by name.

import type { Client } from "../client.js";
import type { EntityId } from "../model.js";
import type { Requests } from "./requests.js";
import { ownRows, type Table } from "./tables.js";
import { type Integer, type Person, type Presence, readPerson, readPresence, type Who, type WirePerson, type WirePresence, writeWho } from "./wire.js";

/** With `Sent` this player has asked the other, and with `Received` the other has asked. */
export type Relation = "Friend" | "Sent" | "Received" | "Blocked";

export interface Contact {
  readonly player: EntityId;
  readonly name: string;
  readonly relation: Relation;
  /** For a friend: whether they are playing. It follows within seconds. */
  readonly isOnline: boolean;
}

export const CONTACTS: Table<Contact> = {
  name: "social_contact",
  read: (row: { player: Integer; name: string; relation: Relation; is_online: boolean }) => ({
    player: BigInt(row.player),
    name: row.name,
    relation: row.relation,
    isOnline: row.is_online,
  }),
};

export class Friends {
  readonly #client: Client;
  readonly #requests: Requests;

  constructor(client: Client, requests: Requests) {
    this.#client = client;
    this.#requests = requests;
  }

  /** Friends, requests in both directions, and blocked players. */
  get contacts(): Contact[] {
    return ownRows(this.#client, CONTACTS);
  }

  hasBlocked(player: EntityId): boolean {
    return this.contacts.some((contact) => contact.player === player && contact.relation === "Blocked");
  }

  /** Asks a player to be friends, or accepts their request. */
  async add(who: Who): Promise<void> {
    await this.#ask({ Add: writeWho(who) });
  }

  /** Ends a friendship, or withdraws or declines a request. */
  async remove(player: EntityId): Promise<void> {
    await this.#ask({ Remove: player });
  }

  /** Also ends whatever was between the two. */
  async block(who: Who): Promise<void> {
    await this.#ask({ Block: writeWho(who) });
  }

  async unblock(player: EntityId): Promise<void> {
    await this.#ask({ Unblock: player });
  }

  /** Where the friends are who are playing. */
  async presence(): Promise<Presence[]> {
    type Reply = { Presence: { playing: WirePresence[]; next: string | null } };
    const all: Presence[] = [];
    let after: string | null = null;
    do {
      const reply: Reply = await this.#ask({ Presence: { after } });
      all.push(...reply.Presence.playing.map(readPresence));
      after = reply.Presence.next;
    } while (after !== null);
    return all;
  }

  /** Gives any player's id for their name, or their name for their id. */
  async find(who: Who): Promise<Person> {
    const reply = await this.#ask<{ Found: WirePerson }>({ Find: writeWho(who) });
    return readPerson(reply.Found);
  }

  #ask<Reply>(request: unknown): Promise<Reply> {
    return this.#requests.ask("friends", request);
  }
}
