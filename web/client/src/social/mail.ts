// Mail.

import type { Client } from "../client.js";
import type { EntityId } from "../model.js";
import { RequestError } from "../session.js";
import type { Requests } from "./requests.js";
import { ownRows, type Table } from "./tables.js";
import { readGoods, readOptional, readPerson, writeInteger, writeOffer, writeOptional, writeWho } from "./wire.js";
import type { Goods, Integer, Offer, Person, Who, WireGoods, WirePerson } from "./wire.js";

/** A letter to all is fetched at a random time within this, so that a whole world does not ask at once. */
const CHECK_SPREAD_MS = 5000;

/** Why a letter has come. */
export type LetterOrigin =
  /** The last four are from the market, with the item's name as the subject. */
  | { readonly kind: "Game" | "Sold" | "Bought" | "Refund" | "Unsold" }
  /** That player has written it, has not taken it, or has paid its cash on delivery. */
  | { readonly kind: "Player" | "Returned" | "Payment"; readonly player: Person }
  /** From the leaderboard whose name is the subject. */
  | { readonly kind: "Reward"; readonly rank: number };

export interface Letter<Item = unknown> {
  readonly id: number;
  readonly origin: LetterOrigin;
  /** Show both as text, and never as markup. */
  readonly subject: string;
  readonly text: string;
  /** What it still holds. */
  readonly goods: Goods<Item>;
  /** What collecting that costs. */
  readonly cashOnDelivery: number;
  readonly sentMs: number;
  /** When it is returned or thrown away. Goods that have no one to go back to wait for ever. */
  readonly expiresMs: number | undefined;
  readonly isRead: boolean;
}

/** A letter that the player writes, with the money and items that it holds. */
export interface Draft<Choice = unknown> extends Offer<Choice> {
  to: Who;
  /** Up to 100 bytes. */
  subject?: string;
  /** A request has room for about 700 bytes of it. */
  text?: string;
  /** What the other must pay for its items. Such a letter holds no money. */
  cashOnDelivery?: number;
  /** For a letter that is to come back sooner than usual. */
  lifetimeSeconds?: number;
}

type WireOrigin =
  | "Game" | "Sold" | "Bought" | "Refund" | "Unsold"
  | { Player: WirePerson } | { Returned: WirePerson } | { Payment: WirePerson } | { Reward: Integer };

interface WireLetter {
  id: Integer;
  origin: WireOrigin;
  subject: string;
  text: string;
  goods: WireGoods<unknown>;
  cash_on_delivery: Integer;
  sent_ms: Integer;
  expires_ms: Integer | null;
  is_read: boolean;
}

function readOrigin(origin: WireOrigin): LetterOrigin {
  if (typeof origin === "string") return { kind: origin };
  if ("Player" in origin) return { kind: "Player", player: readPerson(origin.Player) };
  if ("Returned" in origin) return { kind: "Returned", player: readPerson(origin.Returned) };
  if ("Payment" in origin) return { kind: "Payment", player: readPerson(origin.Payment) };
  if ("Reward" in origin) return { kind: "Reward", rank: Number(origin.Reward) };
  // A later server may have more origins.
  return { kind: "Game" };
}

export const LETTERS: Table<Letter> = {
  name: "social_letter",
  read: (row: WireLetter) => ({
    id: Number(row.id),
    origin: readOrigin(row.origin),
    subject: row.subject,
    text: row.text,
    goods: readGoods(row.goods),
    cashOnDelivery: Number(row.cash_on_delivery),
    sentMs: Number(row.sent_ms),
    expiresMs: readOptional(row.expires_ms),
    isRead: row.is_read,
  }),
};

export class Mail<Item = unknown, Choice = unknown> {
  readonly #client: Client;
  readonly #requests: Requests;
  #checkTimer: ReturnType<typeof setTimeout> | undefined;
  #isClosed = false;

  constructor(client: Client, requests: Requests) {
    this.#client = client;
    this.#requests = requests;
    client.on("chat", ({ from }) => {
      if (from === this.announcer) this.#checkSoon();
    });
    client.on("closed", () => {
      this.#isClosed = true;
      clearTimeout(this.#checkTimer);
    });
  }

  /** The newest first. */
  get letters(): Letter<Item>[] {
    return (ownRows(this.#client, LETTERS) as Letter<Item>[]).sort((a, b) => b.sentMs - a.sentMs);
  }

  /** A chat line from this id is the subject of a letter to all, which arrives within seconds. */
  get announcer(): EntityId | undefined {
    return this.#requests.recordOf("mail")?.id;
  }

  /** It also reaches a player who is away. */
  async send(draft: Draft<Choice>): Promise<void> {
    await this.#ask({
      Send: {
        to: writeWho(draft.to),
        subject: draft.subject ?? "",
        text: draft.text ?? "",
        goods: writeOffer(draft),
        cash_on_delivery: writeInteger(draft.cashOnDelivery ?? 0),
        lifetime_s: writeOptional(draft.lifetimeSeconds),
      },
    });
  }

  async markRead(letter: number): Promise<void> {
    await this.#ask({ Read: writeInteger(letter) });
  }

  /** Pays what a letter asks, and takes all that it holds, or else nothing. A letter without text is then gone. */
  async collect(letter: number): Promise<void> {
    await this.#ask({ Collect: writeInteger(letter) });
  }

  /** Sends a player's letter back with what it holds. */
  async return(letter: number): Promise<void> {
    await this.#ask({ Return: writeInteger(letter) });
  }

  /** Throws away a letter that holds nothing. */
  async delete(letter: number): Promise<void> {
    await this.#ask({ Delete: writeInteger(letter) });
  }

  /** Fetches the game's letters to all. Each login does that, and so does this class at each announcement. */
  async check(): Promise<void> {
    await this.#ask("Check");
  }

  #checkSoon(): void {
    if (this.#checkTimer !== undefined || this.#isClosed) return;
    this.#checkTimer = setTimeout(() => {
      this.#checkTimer = undefined;
      this.check().catch((error: Error) => {
        const isRefused = error instanceof RequestError && error.outcome === "refused" && error.code !== "too_frequent";
        if (!isRefused) this.#checkSoon();
      });
    }, Math.random() * CHECK_SPREAD_MS);
  }

  #ask(request: unknown): Promise<unknown> {
    return this.#requests.ask("mail", request);
  }
}
