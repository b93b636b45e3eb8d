// The values that several services share, and how each is read from and written for the server.

import type { EntityId, Point } from "../model.js";
import { SendError } from "../session.js";

/** A 64-bit integer as it arrives: a small one is a number. */
export type Integer = number | bigint;

/** A player's name in any letter case, or their id. */
export type Who = string | EntityId;

/** A player, or on a board for guilds a guild. */
export interface Person {
  readonly id: EntityId;
  /** Their name when this was written, which is empty if they had none. */
  readonly name: string;
}

/** Where a player stood up to a second ago. */
export interface Place extends Point {
  /** The name of the space. */
  readonly space: string;
}

export interface Presence<Fields = unknown> {
  readonly player: EntityId;
  /** Whether they are logged in, perhaps without a body. False if either of the two has blocked the other. */
  readonly isOnline: boolean;
  /** Undefined unless they are online, and in the world. */
  readonly place: Place | undefined;
  /** The fields of their body that the game has chosen, whenever there is a place. */
  readonly fields: Fields | undefined;
}

/** Money and items that no player holds. */
export interface Goods<Item = unknown> {
  readonly money: number;
  readonly items: readonly Item[];
}

/** The money and items that a request moves. */
export interface Offer<Choice = unknown> {
  money?: number;
  items?: readonly Choice[];
}

/** A part of a long list. A page can be short or empty and still have a `next`. */
export interface Page<Row> {
  readonly rows: readonly Row[];
  /** The `after` for the next page, if there may be one. */
  readonly next: string | undefined;
}

export interface WirePerson {
  id: Integer;
  name: string;
}

export interface WirePresence<Fields = unknown> {
  player: Integer;
  is_online: boolean;
  place: { space: string; position: [number, number] } | null;
  fields: Fields | null;
}

export interface WireGoods<Item> {
  money: Integer;
  items: Item[];
}

export function readOptional(value: Integer | null): number | undefined {
  return value === null ? undefined : Number(value);
}

export function readPerson({ id, name }: WirePerson): Person {
  return { id: BigInt(id), name };
}

export function readPresence<Fields>({ player, is_online, place, fields }: WirePresence<Fields>): Presence<Fields> {
  return {
    player: BigInt(player),
    isOnline: is_online,
    place: place ? { space: place.space, x: place.position[0], y: place.position[1] } : undefined,
    fields: fields ?? undefined,
  };
}

export function readGoods<Item>({ money, items }: WireGoods<Item>): Goods<Item> {
  return { money: Number(money), items };
}

/** The encoder writes a number of more than 32 bits as a float, which the server refuses as an integer. */
export function writeInteger(value: number): Integer {
  if (!Number.isSafeInteger(value) || value < 0) throw new SendError(`a number must be whole, and from 0 to ${Number.MAX_SAFE_INTEGER}`);
  return value < 2 ** 32 ? value : BigInt(value);
}

export function writeOptional(value: number | undefined): Integer | null {
  return value === undefined ? null : writeInteger(value);
}

export function writeWho(who: Who): { Name: string } | { Id: EntityId } {
  return typeof who === "string" ? { Name: who } : { Id: who };
}

export function writeOffer<Choice>({ money = 0, items = [] }: Offer<Choice>): WireGoods<Choice> {
  return { money: writeInteger(money), items: [...items] };
}
