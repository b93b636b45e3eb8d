// Guilds.

import type { Client } from "../client.js";
import type { EntityId, Watched } from "../model.js";
import { type ChatLine, type GroupInvitation, INVITATIONS, LINES } from "./groups.js";
import { APPLICATIONS, BANK_ITEMS, MEMBERS, readGuild, readMovement } from "./guild-model.js";
import type { BankItem, BankMovement, Guild, GuildApplication, GuildMember, GuildSummary, Rank, Right, WireMovement } from "./guild-model.js";
import type { Requests } from "./requests.js";
import { groupOf, GUILD_KIND, ownRows, rowsOf } from "./tables.js";
import { readPresence, writeInteger, writeOffer, writeWho } from "./wire.js";
import type { Integer, Offer, Page, Presence, Who, WirePresence } from "./wire.js";

export class Guilds<Item = unknown, Choice = unknown> {
  readonly #client: Client;
  readonly #requests: Requests;

  constructor(client: Client, requests: Requests) {
    this.#client = client;
    this.#requests = requests;
  }

  /** The player's guild. */
  get current(): Guild | undefined {
    const record = this.#record;
    return record && readGuild(record);
  }

  get members(): GuildMember[] {
    return rowsOf(this.#record, MEMBERS);
  }

  /** Of the players who want to join the player's guild. */
  get applications(): GuildApplication[] {
    return rowsOf(this.#record, APPLICATIONS);
  }

  get bankItems(): BankItem<Item>[] {
    return rowsOf(this.#record, BANK_ITEMS) as BankItem<Item>[];
  }

  /** What the guild has said lately, the oldest first. */
  get lines(): ChatLine[] {
    return rowsOf(this.#record, LINES);
  }

  /** Those that wait for the player. */
  get invitations(): GroupInvitation[] {
    return ownRows(this.#client, INVITATIONS).filter((invitation) => invitation.to === "guild");
  }

  /** The player's place in their guild's `ranks`. The leader's is 0. */
  get ownRank(): number | undefined {
    return this.members.find((member) => member.player === this.#client.me.id)?.rank;
  }

  hasRight(right: Right): boolean {
    const place = this.ownRank;
    if (place === undefined) return false;
    return place === 0 || (this.current?.ranks[place]?.rights.includes(right) ?? false);
  }

  /** With the right `Chat`. A refusal comes as the client's event `refused`. */
  say(text: string): void {
    this.#client.say({ named: "guild" }, text);
  }

  async found(name: string): Promise<void> {
    await this.#ask({ Found: name });
  }

  /** The guilds whose names start so, in order of name. */
  async search(name = "", after?: string): Promise<Page<GuildSummary>> {
    type Reply = { Guilds: { guilds: { id: Integer; name: string; members: Integer }[]; next: string | null } };
    const { guilds, next } = (await this.#ask<Reply>({ Search: { name, after: after ?? null } })).Guilds;
    const rows = guilds.map((guild) => ({ id: BigInt(guild.id), name: guild.name, members: Number(guild.members) }));
    return { rows, next: next ?? undefined };
  }

  async apply(guild: EntityId, text = ""): Promise<void> {
    await this.#ask({ Apply: { guild, text } });
  }

  /** The guilds that the player has applied to. */
  async appliedTo(): Promise<EntityId[]> {
    return (await this.#ask<{ Applications: Integer[] }>("Applications")).Applications.map(BigInt);
  }

  /** Accepts or rejects an application, with the right `Invite`. */
  async review(player: EntityId, accept: boolean): Promise<void> {
    await this.#ask({ Review: { player, accept } });
  }

  /** With the right `Invite`. */
  async invite(who: Who): Promise<void> {
    await this.#ask({ Invite: writeWho(who) });
  }

  async accept(guild: EntityId): Promise<void> {
    await this.#ask({ Accept: guild });
  }

  /** Declines that guild's invitation, and withdraws any application there. */
  async decline(guild: EntityId): Promise<void> {
    await this.#ask({ Decline: guild });
  }

  /** For anyone but the leader. */
  async leave(): Promise<void> {
    await this.#ask("Leave");
  }

  /** With the right `Kick`, for a member of a lower rank. */
  async kick(member: EntityId): Promise<void> {
    await this.#ask({ Kick: member });
  }

  /** With the right `Promote`: gives a member of a lower rank another lower rank, by its place in `ranks`. */
  async setRank(member: EntityId, place: number): Promise<void> {
    await this.#ask({ SetRank: { player: member, rank: writeInteger(place) } });
  }

  /** For the leader: changes the rank in that place, or adds one below the lowest. */
  async editRank(place: number, { name, rights, dailyMoney, dailyItems }: Rank): Promise<void> {
    const rank = { name, rights, daily_money: writeInteger(dailyMoney), daily_items: writeInteger(dailyItems) };
    await this.#ask({ EditRank: { place: writeInteger(place), rank } });
  }

  /** For the leader: removes the lowest rank, which no member may have. */
  async removeRank(): Promise<void> {
    await this.#ask("RemoveRank");
  }

  /** With the right `EditNotice`. */
  async setNotice(notice: string): Promise<void> {
    await this.#ask({ SetNotice: notice });
  }

  /** For the leader, who then has the second rank. */
  async handOver(member: EntityId): Promise<void> {
    await this.#ask({ HandOver: member });
  }

  /** Makes the player the leader, if the leader's character has been deleted and so has any of a higher rank. */
  async takeOver(): Promise<void> {
    await this.#ask("TakeOver");
  }

  /** For the leader, once the bank is empty. */
  async disband(): Promise<void> {
    await this.#ask("Disband");
  }

  /** Those who are playing, among up to 200 members for each page. */
  async roster(after?: string): Promise<Page<Presence>> {
    type Reply = { Roster: { playing: WirePresence[]; next: string | null } };
    const { playing, next } = (await this.#ask<Reply>({ Roster: { after: after ?? null } })).Roster;
    return { rows: playing.map(readPresence), next: next ?? undefined };
  }

  /** With the right `Deposit`. */
  async deposit(offer: Offer<Choice>): Promise<void> {
    await this.#ask({ Deposit: writeOffer(offer) });
  }

  /** Takes money, and the `bankItems` with those ids, within the rank's daily limits. */
  async withdraw({ money, items = [] }: Offer<number>): Promise<void> {
    await this.#ask({ Withdraw: writeOffer({ money, items: items.map(writeInteger) }) });
  }

  /** The bank's log, the newest first. It takes the right `ReadLog`. */
  async log(after?: string): Promise<Page<BankMovement<Item>>> {
    type Reply = { Log: { entries: WireMovement<Item>[]; next: string | null } };
    const { entries, next } = (await this.#ask<Reply>({ Log: { after: after ?? null } })).Log;
    return { rows: entries.map(readMovement), next: next ?? undefined };
  }

  get #record(): Watched | undefined {
    return groupOf(this.#client, GUILD_KIND);
  }

  #ask<Reply>(request: unknown): Promise<Reply> {
    return this.#requests.ask("guilds", request);
  }
}
