// The market. Whatever leaves a listing comes by mail.

import type { Client } from "../client.js";
import type { Requests } from "./requests.js";
import { ownRows, type Table } from "./tables.js";
import { type Integer, type Page, type Person, readOptional, readPerson, type WirePerson, writeInteger, writeOptional } from "./wire.js";

/** What every player can know of a listing. */
export interface Lot<Item = unknown> {
  readonly id: number;
  readonly seller: Person;
  readonly item: Item;
  readonly category: string;
  readonly name: string;
  /** For which it can be bought at once. */
  readonly price: number | undefined;
  /** The highest bid so far. */
  readonly bid: number | undefined;
  /** For an auction: the least that the next bid may be. */
  readonly nextBid: number | undefined;
  readonly expiresMs: number;
}

/** One of the player's own. */
export interface Listing<Item = unknown> extends Lot<Item> {
  /** What the player has put down, and gets back if the item sells. */
  readonly deposit: number;
}

/** It has a price, a starting bid, or both. */
export interface Sale<Choice = unknown> {
  item: Choice;
  price?: number;
  startingBid?: number;
  /** Without it, the item is listed for as long as the game allows. */
  lifetimeSeconds?: number;
}

/** Whatever is left out does not narrow the search. */
export interface MarketSearch {
  /** The whole category, in any letter case. */
  category?: string;
  /** The start of the name or of one of its first four words, in any letter case. */
  name?: string;
  /** These two go by the price, or without one by the next bid. */
  minPrice?: number;
  maxPrice?: number;
  /** The `next` of the page before. */
  after?: string;
}

interface WireLot<Item> {
  id: Integer;
  seller: WirePerson;
  item: Item;
  category: string;
  name: string;
  price: Integer | null;
  bid: Integer | null;
  next_bid: Integer | null;
  expires_ms: Integer;
}

function readLot<Item>(lot: WireLot<Item>): Lot<Item> {
  return {
    id: Number(lot.id),
    seller: readPerson(lot.seller),
    item: lot.item,
    category: lot.category,
    name: lot.name,
    price: readOptional(lot.price),
    bid: readOptional(lot.bid),
    nextBid: readOptional(lot.next_bid),
    expiresMs: Number(lot.expires_ms),
  };
}

export const LISTINGS: Table<Listing> = {
  name: "social_listing",
  read: (row: { lot: WireLot<unknown>; deposit: Integer }) => ({ ...readLot(row.lot), deposit: Number(row.deposit) }),
};

export class Market<Item = unknown, Choice = unknown> {
  readonly #client: Client;
  readonly #requests: Requests;

  constructor(client: Client, requests: Requests) {
    this.#client = client;
    this.#requests = requests;
  }

  /** The player's own. The one that ends soonest is first. */
  get listings(): Listing<Item>[] {
    return (ownRows(this.#client, LISTINGS) as Listing<Item>[]).sort((a, b) => a.expiresMs - b.expiresMs);
  }

  /** Lists an item, and pays the deposit. */
  async sell({ item, price, startingBid, lifetimeSeconds }: Sale<Choice>): Promise<void> {
    const sale = { item, price: writeOptional(price), starting_bid: writeOptional(startingBid), lifetime_s: writeOptional(lifetimeSeconds) };
    await this.#ask({ Sell: sale });
  }

  async buy(listing: number): Promise<void> {
    await this.#ask({ Buy: writeInteger(listing) });
  }

  /** Pays at once. If the bid loses, it comes back by mail. */
  async bid(listing: number, amount: number): Promise<void> {
    await this.#ask({ Bid: { listing: writeInteger(listing), amount: writeInteger(amount) } });
  }

  /** For the seller, who loses the deposit. */
  async cancel(listing: number): Promise<void> {
    await this.#ask({ Cancel: writeInteger(listing) });
  }

  /** The cheapest come first. With a name, they come by the words that matched, and then the cheapest first. */
  async search({ category, name, minPrice, maxPrice, after }: MarketSearch = {}): Promise<Page<Lot<Item>>> {
    const prices = { min_price: writeOptional(minPrice), max_price: writeOptional(maxPrice) };
    return this.#askForLots({ Search: { category: category ?? null, name: name ?? null, ...prices, after: after ?? null } });
  }

  /** The listings on which the player has the highest bid. */
  async bids(after?: string): Promise<Page<Lot<Item>>> {
    return this.#askForLots({ Bids: { after: after ?? null } });
  }

  async #askForLots(request: unknown): Promise<Page<Lot<Item>>> {
    const { lots, next } = (await this.#ask<{ Lots: { lots: WireLot<Item>[]; next: string | null } }>(request)).Lots;
    return { rows: lots.map(readLot), next: next ?? undefined };
  }

  #ask<Reply>(request: unknown): Promise<Reply> {
    return this.#requests.ask("market", request);
  }
}
