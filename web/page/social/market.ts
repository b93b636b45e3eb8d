// The market's panel.

import type { Listing, Lot } from "worldmesh";

import { slugOf, titleFor } from "../address.js";
import { make } from "../dom.js";
import { skin } from "../game.js";
import { bagOf, choicesIn } from "./bag.js";
import { Pager } from "./pager.js";
import type { Context, Panel } from "./panel.js";
import { amountIn, amountInput, box, detail, entry, hint, labelled, list, nameOf, type Part, searchForm, select, submit, textIn, textInput, views } from "./widgets.js";
import { capitalized, durationText, moneyText, timeLeftText } from "./words.js";

const VIEWS = ["Browse", "Sell", "My listings", "My bids"] as const;

function bidText({ bid, nextBid }: Lot): string {
  if (bid !== undefined) return `Highest bid ${moneyText(bid)}`;
  return nextBid === undefined ? "" : `Bids from ${moneyText(nextBid)}`;
}

export class MarketPanel implements Panel {
  readonly service = "market";
  readonly title = "Market";
  readonly #context: Context;
  readonly #found: Pager<Lot>;
  readonly #bids: Pager<Lot>;
  #view: string = VIEWS[0];

  constructor(context: Context) {
    const { market } = context.social;
    this.#context = context;
    this.#found = new Pager(context, (after) => market.search({ after }));
    this.#bids = new Pager(context, (after) => market.bids(after));
  }

  get path(): string[] {
    return [slugOf(this.#view)];
  }

  set path([view]: string[]) {
    this.#view = titleFor(view, VIEWS) ?? VIEWS[0];
  }

  /** It is not repeated by itself, so no row moves under a pointer that is about to buy. */
  refresh(): Promise<void> | undefined {
    if (this.#view === "Browse") return this.#found.reload();
    return this.#view === "My bids" ? this.#bids.reload() : undefined;
  }

  draw(): Part[] {
    const drawLot = (lot: Lot): HTMLElement => this.#drawLot(lot);
    const listings = this.#context.social.market.listings.map((listing) => this.#drawListing(listing));
    const all = [
      { title: "Browse", parts: [this.#drawSearch(), ...this.#found.draw(drawLot, "Nothing like that is for sale.")] },
      { title: "Sell", parts: [this.#drawSale()] },
      { title: "My listings", parts: [list(listings, "You are selling nothing.")] },
      { title: "My bids", parts: this.#bids.draw(drawLot, "You have the highest bid on nothing. A bid that loses comes back by mail.") },
    ];
    return views(all, this.#view, (title) => {
      this.#view = title;
      this.#context.showView();
    });
  }

  #drawSearch(): HTMLElement {
    const { social, feedback } = this.#context;
    const search = (data: FormData): void => {
      const words = { name: textIn(data, "name") || undefined, category: textIn(data, "category") || undefined };
      const prices = { minPrice: amountIn(data, "min"), maxPrice: amountIn(data, "max") };
      feedback.clear();
      void this.#found.start((after) => social.market.search({ ...words, ...prices, after }));
    };
    const categories = skin.social?.categories?.map((value) => ({ value, label: capitalized(value) }));
    const category = categories ? select("category", [{ value: "", label: "All categories" }, ...categories]) : textInput("category", "Category");
    category.ariaLabel = "Category";
    return searchForm(
      "",
      search,
      box("row", textInput("name", "Item's name"), category),
      box("row", amountInput("min", "Min price"), amountInput("max", "Max price"), submit("Search", "")),
    );
  }

  #drawLot(lot: Lot): HTMLElement {
    const { client, social: { market }, feedback } = this.#context;
    const { id, name, seller, price, nextBid, expiresMs } = lot;
    const about = [make("bdi", "", name), detail("From ", nameOf(seller.id, seller.name), `, ${timeLeftText(expiresMs)}`), nextBid !== undefined && detail(bidText(lot))];
    if (seller.id === client.me.id) return entry(id, about, detail(price === undefined ? "Yours" : `Yours, for ${moneyText(price)}`));
    // A refusal usually means that the lot has changed, so the list is loaded again either way.
    const trade = (request: Promise<void>): Promise<void> => request.finally(() => void this.refresh());
    const buy = (): Promise<void> => trade(market.buy(id));
    const bid = (data: FormData): Promise<void> => trade(market.bid(id, amountIn(data, "amount") ?? 0));
    const canBid = nextBid !== undefined && (price === undefined || nextBid < price);
    const bidParts = [amountInput("amount", "Your bid", { required: true, defaultValue: String(nextBid) }), submit("Bid", "")];
    return entry(
      id,
      about,
      canBid && feedback.form("bid", bid, bidParts, { className: "row bid", done: "You have the highest bid." }),
      price !== undefined && feedback.button(`Buy for ${moneyText(price)}`, buy, { className: "primary", done: "Bought. It is in your mail." }),
    );
  }

  #drawListing(listing: Listing): HTMLElement {
    const { social, feedback } = this.#context;
    const { id, name, price, deposit, expiresMs } = listing;
    const terms = [price === undefined ? "" : `Price ${moneyText(price)}`, bidText(listing), timeLeftText(expiresMs)];
    const question = ["Take this off the market? It comes back by mail", deposit > 0 && `, but you lose the deposit of ${moneyText(deposit)}`, "."];
    return entry(
      id,
      [make("bdi", "", name), detail(terms.filter((term) => term !== "").join(" · "))],
      feedback.carefulButton("Cancel listing", question, () => social.market.cancel(id)),
    );
  }

  #drawSale(): HTMLElement {
    const { client, social, feedback } = this.#context;
    const bag = bagOf(client);
    if (bag.length === 0) return hint("You have no item to sell.");
    const sell = (data: FormData): Promise<void> =>
      social.market.sell({
        item: choicesIn(client, data)[0],
        price: amountIn(data, "price"),
        startingBid: amountIn(data, "bid"),
        lifetimeSeconds: amountIn(data, "seconds"),
      });
    // If the chosen item leaves the bag, the list falls back on its first option, which must not be another item.
    const items = Object.assign(select("item", [{ value: "", label: "Choose an item" }, ...bag]), { required: true });
    const lifetimes = skin.social?.listingSeconds?.map((seconds) => ({ value: String(seconds), label: durationText(seconds) }));
    const parts = [
      labelled("Item", items),
      box("row", labelled("Price to buy at once", amountInput("price")), labelled("Starting bid", amountInput("bid"))),
      lifetimes && labelled("Listed for", select("seconds", lifetimes)),
      hint("Give a price, a starting bid or both. You put down a deposit, which comes back if the item sells. The market keeps a share of the sale, and mails you the rest."),
      submit("List for sale"),
    ];
    return feedback.form("sale", sell, parts, { done: "Listed." });
  }
}
