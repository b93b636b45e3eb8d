// One row of a table. The rows of the mail, the market, guilds and leaderboards read as sentences, and any other as its fields.

import type { VNode } from "preact";

import { isObject, type JsonObject } from "../json.js";
import { isEmpty, Members, Value } from "./value.js";

const ORIGINS = new Map([
  ["Game", "from the game"],
  ["Player", "from"],
  ["Returned", "returned by"],
  ["Payment", "paid by"],
  ["Sold", "for a sale"],
  ["Bought", "for a purchase"],
  ["Refund", "for a lost bid"],
  ["Unsold", "unsold"],
  ["Reward", "a reward for rank"],
]);

function Origin({ letter: { origin } }: { letter: JsonObject }) {
  const [variant, detail] = (isObject(origin) && Object.entries(origin)[0]) || [String(origin), undefined];
  return <>{ORIGINS.get(variant) ?? variant} {isObject(detail) ? <Value of={detail.id} field="player" /> : detail !== undefined && <Value of={detail} />}</>;
}

function letterText(letter: JsonObject) {
  const { subject, text, goods, cash_on_delivery, sent_ms, is_read } = letter;
  const held: JsonObject = isObject(goods) ? { money: goods.money || null, items: goods.items ?? null, "cash on delivery": cash_on_delivery || null } : {};
  return (
    <>
      <b>{isEmpty(subject) ? "No subject" : <Value of={subject} />}</b> · <Origin letter={letter} />{" "}
      <span class="faint">· <Value of={sent_ms} field="sent_ms" />{!is_read && " · unread"}</span>
      {!isEmpty(text) && <p class="quote"><Value of={text} /></p>}
      {!Object.values(held).every(isEmpty) && <div><Members of={held} /></div>}
    </>
  );
}

function listingText(listing: JsonObject) {
  const { lot, bidder = null, deposit = null } = listing;
  if (!isObject(lot)) return <Members of={listing} />;
  const { name, item = null, price = null, bid = null, expires_ms } = lot;
  return (
    <>
      <b><Value of={name} /></b> <span class="faint">until <Value of={expires_ms} field="expires_ms" /></span>
      <div><Members of={{ price, bid, bidder, deposit, item }} /></div>
    </>
  );
}

function memberText({ player, rank, joined_ms }: JsonObject) {
  return <><Value of={player} field="player" /> <span class="faint">rank <Value of={rank} />, joined <Value of={joined_ms} field="joined_ms" /></span></>;
}

function scoreText({ board, season, score }: JsonObject) {
  return <><Value of={score} /> <span class="faint">on <Value of={board} />, season <Value of={season} /></span></>;
}

const FORMS = new Map<string, (fields: JsonObject) => VNode>([
  ["social_letter", letterText],
  ["social_listing", listingText],
  ["social_guild_member", memberText],
  ["social_score", scoreText],
]);

export function RowText({ table, fields }: { table: string; fields: JsonObject }) {
  return FORMS.get(table)?.(fields) ?? <Members of={fields} />;
}
