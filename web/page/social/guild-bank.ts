// A guild's bank, and its log.

import type { BankMovement, Guild } from "worldmesh";

import { make } from "../dom.js";
import { bagOf, choicesIn, itemPicker } from "./bag.js";
import { Pager } from "./pager.js";
import type { Context } from "./panel.js";
import { amountIn, amountInput, box, detail, entry, hint, nameOf, type Part, section, submit } from "./widgets.js";
import { agoText, capitalized, counted, goodsText, itemText, moneyName, moneyText } from "./words.js";

export class GuildBank {
  readonly #context: Context;
  readonly #log: Pager<BankMovement>;
  /** A page of one guild's log is of no use in the next guild. */
  #loggedGuild: bigint | undefined;

  constructor(context: Context) {
    this.#context = context;
    this.#log = new Pager(context, (after) => context.social.guilds.log(after));
  }

  refreshLog(): Promise<void> | undefined {
    const { guilds } = this.#context.social;
    if (!guilds.hasRight("ReadLog")) return undefined;
    if (guilds.current?.id === this.#loggedGuild) return this.#log.reload();
    this.#loggedGuild = guilds.current?.id;
    return this.#log.start();
  }

  draw(guild: Guild): Part[] {
    const { guilds } = this.#context.social;
    return [
      make("p", "", "The bank holds ", make("b", "", moneyText(guild.money)), " and ", make("b", "", counted(guilds.bankItems.length, "item")), "."),
      section("Deposit", guilds.hasRight("Deposit") ? this.#drawDeposit() : hint("Your rank may not deposit.")),
      section("Withdraw", ...this.#drawWithdrawal(guild)),
    ];
  }

  drawLog(): Part[] {
    if (!this.#context.social.guilds.hasRight("ReadLog")) return [hint("Your rank may not read the bank's log.")];
    const drawOne = ({ by, isDeposit, goods, timeMs }: BankMovement): HTMLElement =>
      entry(timeMs, [nameOf(by.id, by.name), isDeposit ? " deposited " : " withdrew ", goodsText(goods)], detail(agoText(timeMs)));
    return this.#log.draw(drawOne, "No one has used the bank yet.");
  }

  #drawDeposit(): HTMLElement {
    const { client, social, feedback } = this.#context;
    const deposit = (data: FormData): Promise<void> => social.guilds.deposit({ money: amountIn(data, "money"), items: choicesIn(client, data) });
    const amount = amountInput("money", `${capitalized(moneyName())} to deposit`);
    return feedback.form("deposit", deposit, [itemPicker("Your items", bagOf(client)), box("row", amount, submit("Deposit"))]);
  }

  #drawWithdrawal(guild: Guild): Part[] {
    const { social: { guilds }, feedback } = this.#context;
    const withdraw = (data: FormData): Promise<void> => guilds.withdraw({ money: amountIn(data, "money"), items: data.getAll("item").map(Number) });
    const items = guilds.bankItems.map(({ id, item }) => ({ value: String(id), label: itemText(item) }));
    items.sort((a, b) => a.label.localeCompare(b.label));
    const amount = amountInput("money", `${capitalized(moneyName())} to withdraw`);
    const place = guilds.ownRank ?? 0;
    const rank = guild.ranks[place];
    return [
      feedback.form("withdraw", withdraw, [itemPicker("The bank's items", items), box("row", amount, submit("Withdraw", ""))]),
      place > 0 && rank && hint(`Your rank may withdraw ${moneyText(rank.dailyMoney)} and ${counted(rank.dailyItems, "item")} a day.`),
    ];
  }
}
