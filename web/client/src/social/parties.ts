// Parties.

import type { Client } from "../client.js";
import type { EntityId } from "../model.js";
import { type ChatLine, type GroupInvitation, INVITATIONS, LINES } from "./groups.js";
import type { Requests } from "./requests.js";
import { groupOf, ownRows, PARTY_KIND, rowsOf } from "./tables.js";
import { type Integer, type Person, type Presence, readPerson, readPresence, type Who, type WirePerson, type WirePresence, writeWho } from "./wire.js";

export interface Party {
  readonly id: EntityId;
  readonly leader: EntityId;
  /** In the order in which they joined. */
  readonly members: readonly Person[];
}

export class Parties<PartyFields = unknown> {
  readonly #client: Client;
  readonly #requests: Requests;

  constructor(client: Client, requests: Requests) {
    this.#client = client;
    this.#requests = requests;
  }

  /** The player's party. */
  get current(): Party | undefined {
    const record = groupOf(this.#client, PARTY_KIND);
    if (!record) return undefined;
    const { leader = 0, members = [] } = record.fields as { leader?: Integer; members?: WirePerson[] };
    return { id: record.id, leader: BigInt(leader), members: members.map(readPerson) };
  }

  /** What the party has said lately, the oldest first. */
  get lines(): ChatLine[] {
    return rowsOf(groupOf(this.#client, PARTY_KIND), LINES);
  }

  /** Those that wait for the player. */
  get invitations(): GroupInvitation[] {
    return ownRows(this.#client, INVITATIONS).filter((invitation) => invitation.to === "party");
  }

  /** A refusal comes as the client's event `refused`. */
  say(text: string): void {
    this.#client.say({ named: "party" }, text);
  }

  /** For the leader, or for a player without a party, who then leads a new one. */
  async invite(who: Who): Promise<void> {
    await this.#ask({ Invite: writeWho(who) });
  }

  async accept(party: EntityId): Promise<void> {
    await this.#ask({ Accept: party });
  }

  async decline(party: EntityId): Promise<void> {
    await this.#ask({ Decline: party });
  }

  async leave(): Promise<void> {
    await this.#ask("Leave");
  }

  /** For the leader. */
  async kick(member: EntityId): Promise<void> {
    await this.#ask({ Kick: member });
  }

  /** For the leader: makes that member the leader. */
  async handOver(member: EntityId): Promise<void> {
    await this.#ask({ HandOver: member });
  }

  /** For the leader: takes all who are playing to a destination that the game knows. */
  async travel(destination: string): Promise<void> {
    await this.#ask({ Travel: destination });
  }

  /** Every member's place and fields. */
  async status(): Promise<Presence<PartyFields>[]> {
    const reply = await this.#ask<{ Status: WirePresence<PartyFields>[] }>("Status");
    return reply.Status.map(readPresence);
  }

  #ask<Reply>(request: unknown): Promise<Reply> {
    return this.#requests.ask("parties", request);
  }
}
