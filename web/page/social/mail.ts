// The mail's panel.

import type { Letter, LetterOrigin } from "worldmesh";

import { slugOf, titleFor } from "../address.js";
import { make } from "../dom.js";
import { skin } from "../game.js";
import { bagOf, choicesIn, itemPicker } from "./bag.js";
import type { Context, Panel } from "./panel.js";
import { keyed } from "./patch.js";
import { amountIn, amountInput, box, detail, hint, labelled, list, nameOf, type Part, present, prose, submit, tag, textArea, textIn, textInput, views } from "./widgets.js";
import { agoText, capitalized, goodsText, moneyName, moneyText, timeLeftText } from "./words.js";

const VIEWS = ["Inbox", "Write"] as const;
const MAX_SUBJECT_BYTES = 100;
/** About what a request has room for. */
const MAX_TEXT_BYTES = 700;

function originText(origin: LetterOrigin): Part[] {
  switch (origin.kind) {
    case "Player": return ["From ", nameOf(origin.player.id, origin.player.name)];
    case "Returned": return ["Not taken by ", nameOf(origin.player.id, origin.player.name)];
    case "Payment": return ["Payment from ", nameOf(origin.player.id, origin.player.name)];
    case "Sold": return ["Sold on the market"];
    case "Bought": return ["Bought on the market"];
    case "Refund": return ["Your bid, returned by the market"];
    case "Unsold": return ["Not sold on the market"];
    case "Reward": return [`Reward for place ${origin.rank}`];
    default: return ["From the game"];
  }
}

export class MailPanel implements Panel {
  readonly service = "mail";
  readonly title = "Mail";
  readonly #context: Context;
  #view: string = VIEWS[0];
  #openLetter: number | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  get path(): string[] {
    return [slugOf(this.#view)];
  }

  set path([view]: string[]) {
    this.#view = titleFor(view, VIEWS) ?? VIEWS[0];
  }

  waiting(): number {
    return this.#context.social.mail.letters.filter(({ isRead }) => !isRead).length;
  }

  draw(): Part[] {
    const letters = this.#context.social.mail.letters.map((letter) => this.#drawLetter(letter));
    const all = [
      { title: "Inbox", count: this.waiting(), parts: [list(letters, "You have no letters.")] },
      { title: "Write", parts: [this.#drawDraft()] },
    ];
    return views(all, this.#view, (title) => {
      this.#view = title;
      this.#context.showView();
    });
  }

  #drawLetter(letter: Letter): HTMLElement {
    const { social, feedback, redraw } = this.#context;
    const isOpen = letter.id === this.#openLetter;
    const goods = goodsText(letter.goods);
    const heading = keyed("heading", make("button", letter.isRead ? "letter" : "letter unread"));
    heading.append(...present([make("bdi", "", letter.subject || "No subject"), !letter.isRead && tag("New")]));
    heading.append(detail(...originText(letter.origin), `, ${agoText(letter.sentMs)}`, goods !== "" && !isOpen && `. Holds ${goods}.`));
    heading.ariaExpanded = String(isOpen);
    heading.onclick = (event) => {
      this.#openLetter = isOpen ? undefined : letter.id;
      if (!letter.isRead) void feedback.run(event.currentTarget as HTMLElement, () => social.mail.markRead(letter.id));
      redraw();
    };
    return keyed(letter.id, make("li", "", ...present([heading, isOpen && this.#drawContent(letter)])));
  }

  #drawContent({ id, origin, text, goods, cashOnDelivery, expiresMs }: Letter): HTMLElement {
    const { social: { mail }, feedback } = this.#context;
    const held = goodsText(goods);
    const collect = cashOnDelivery > 0 ? `Pay ${moneyText(cashOnDelivery)} and collect` : "Collect";
    return box(
      "content",
      text !== "" && prose(text),
      held !== "" && make("p", "", "Holds ", make("b", "", held), "."),
      box(
        "controls",
        held !== "" && feedback.button(collect, () => mail.collect(id), { className: "primary", done: `Collected ${held}.` }),
        held !== "" && origin.kind === "Player" && feedback.button("Return", () => mail.return(id), { done: "Letter returned." }),
        held === "" && feedback.button("Delete", () => mail.delete(id)),
        expiresMs !== undefined && detail(timeLeftText(expiresMs)),
      ),
    );
  }

  #drawDraft(): HTMLElement {
    const { client, social, feedback } = this.#context;
    const send = (data: FormData): Promise<void> =>
      social.mail.send({
        to: textIn(data, "to"),
        subject: textIn(data, "subject"),
        text: textIn(data, "text"),
        money: amountIn(data, "money"),
        items: choicesIn(client, data),
        cashOnDelivery: amountIn(data, "cash"),
      });
    const postage = skin.social?.prices?.letter;
    const parts = [
      box("row", labelled("To", textInput("to", "", { required: true })), labelled("Subject", textInput("subject", "", { maxLength: MAX_SUBJECT_BYTES }))),
      labelled("Message", textArea("text", MAX_TEXT_BYTES)),
      itemPicker("Items to send", bagOf(client)),
      box("row", labelled(`${capitalized(moneyName())} to send`, amountInput("money")), labelled("Cash on delivery", amountInput("cash"))),
      hint("With cash on delivery, they pay you that much to collect the items.", postage !== undefined && ` A letter costs ${moneyText(postage)}.`),
      submit("Send"),
    ];
    return feedback.form("draft", send, parts, { done: "Letter sent." });
  }
}
