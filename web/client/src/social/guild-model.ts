// A guild, its rows and its bank's log, and how each is read.

import type { EntityId, Watched } from "../model.js";
import type { Table } from "./tables.js";
import { type Goods, type Integer, type Person, readGoods, readPerson, type WireGoods, type WirePerson } from "./wire.js";

export type Right = "Chat" | "Deposit" | "ReadLog" | "Invite" | "Kick" | "Promote" | "EditNotice";

/** The leader has every right and no limit, whatever the first rank says. */
export interface Rank {
  readonly name: string;
  readonly rights: readonly Right[];
  /** What a member may withdraw in a day, from midnight in UTC. */
  readonly dailyMoney: number;
  readonly dailyItems: number;
}

export interface Guild {
  readonly id: EntityId;
  readonly name: string;
  readonly notice: string;
  readonly leader: EntityId;
  /** From the highest to the lowest, which new members get. */
  readonly ranks: readonly Rank[];
  /** In its bank. */
  readonly money: number;
}

/** What a search tells of a guild. */
export interface GuildSummary {
  readonly id: EntityId;
  readonly name: string;
  readonly members: number;
}

export interface GuildMember {
  readonly player: EntityId;
  /** Their name when they joined. */
  readonly name: string;
  /** A place in the guild's `ranks`. */
  readonly rank: number;
  readonly joinedMs: number;
}

export interface GuildApplication {
  readonly player: EntityId;
  readonly name: string;
  readonly text: string;
  readonly expiresMs: number;
}

export interface BankItem<Item = unknown> {
  /** What a withdrawal names it by. */
  readonly id: number;
  readonly item: Item;
}

/** A deposit or a withdrawal. */
export interface BankMovement<Item = unknown> {
  readonly by: Person;
  readonly isDeposit: boolean;
  readonly goods: Goods<Item>;
  readonly timeMs: number;
}

interface WireGuild {
  name: string;
  notice: string;
  leader: Integer;
  ranks: { name: string; rights: Right[]; daily_money: Integer; daily_items: Integer }[];
  money: Integer;
}

export interface WireMovement<Item> {
  by: WirePerson;
  is_deposit: boolean;
  goods: WireGoods<Item>;
  time_ms: Integer;
}

export const MEMBERS: Table<GuildMember> = {
  name: "social_guild_member",
  read: (row: { player: Integer; name: string; rank: number; joined_ms: Integer }) => ({
    player: BigInt(row.player),
    name: row.name,
    rank: row.rank,
    joinedMs: Number(row.joined_ms),
  }),
};

export const APPLICATIONS: Table<GuildApplication> = {
  name: "social_guild_application",
  read: (row: { player: Integer; name: string; text: string; expires_ms: Integer }) => ({
    player: BigInt(row.player),
    name: row.name,
    text: row.text,
    expiresMs: Number(row.expires_ms),
  }),
};

export const BANK_ITEMS: Table<BankItem> = {
  name: "social_bank_item",
  read: (row: { id: Integer; item: unknown }) => ({ id: Number(row.id), item: row.item }),
};

export function readGuild(record: Watched): Guild {
  const { name = "", notice = "", leader = 0, ranks = [], money = 0 } = record.fields as Partial<WireGuild>;
  return {
    id: record.id,
    name,
    notice,
    leader: BigInt(leader),
    ranks: ranks.map((rank) => ({ name: rank.name, rights: rank.rights, dailyMoney: Number(rank.daily_money), dailyItems: Number(rank.daily_items) })),
    money: Number(money),
  };
}

export function readMovement<Item>(entry: WireMovement<Item>): BankMovement<Item> {
  return { by: readPerson(entry.by), isDeposit: entry.is_deposit, goods: readGoods(entry.goods), timeMs: Number(entry.time_ms) };
}
