// Any value of a game's, as text. The desk knows no game, so it goes by shapes: a number that is the id of something
// with a name becomes a link, and one whose field ends in `_ms` and is as large as a date becomes that date.

import { Fragment } from "preact";

import { isObject, type Json, type JsonObject } from "../json.js";
import { Facts } from "../widgets.js";
import { RecordLink, useName } from "./names.js";
import { Time } from "./time.js";

/** The ids that the cluster makes start here. A studio's own may be small, and are known only by their fields' names. */
const LEAST_MADE_ID = 2 ** 52;
const ID_FIELDS = new Set(["player", "leader", "owner", "from", "to", "sender", "addressee", "seller", "bidder"]);
const DATES_MS = { from: Date.UTC(2001, 0), to: Date.UTC(3000, 0) };
/** A longer list is folded. */
const MAX_UNFOLDED = 8;

export function isEmpty(value: Json | undefined): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return value === null || value === undefined || value === "";
}

function MaybeId({ id }: { id: string }) {
  return useName(id)?.name ? <RecordLink id={id} /> : <>{id}</>;
}

function Numeral({ value, field }: { value: number | bigint; field: string }) {
  if (typeof value === "number" && !Number.isInteger(value)) return <>{Number(value.toPrecision(6))}</>;
  if (field.endsWith("_ms") && value > DATES_MS.from && value < DATES_MS.to) return <Time ms={Number(value)} />;
  return value >= LEAST_MADE_ID || (value > 0 && ID_FIELDS.has(field)) ? <MaybeId id={String(value)} /> : <>{String(value)}</>;
}

function List({ items, field }: { items: Json[]; field: string }) {
  const list = <ul class="items">{items.map((item, index) => <li key={index}><Value of={item} field={field} /></li>)}</ul>;
  return items.length > MAX_UNFOLDED ? <details><summary>{items.length} entries</summary>{list}</details> : list;
}

/** An object's members on one line, less those that are empty. */
export function Members({ of }: { of: JsonObject }) {
  const members = Object.entries(of).filter(([, value]) => !isEmpty(value));
  if (members.length === 0) return <span class="faint">nothing</span>;
  return (
    <span class="members">
      {members.map(([name, value], index) => (
        <Fragment key={name}>
          {index > 0 && " "}
          <span class={isObject(value) ? "member nested" : "member"}><bdi class="faint">{name}</bdi> <Value of={value} field={name} /></span>
        </Fragment>
      ))}
    </span>
  );
}

export function Value({ of: value, field = "" }: { of: Json | undefined; field?: string }) {
  if (value === undefined || value === null || isEmpty(value)) return <span class="faint">none</span>;
  if (typeof value === "boolean") return <>{value ? "yes" : "no"}</>;
  if (typeof value === "string") return <bdi class="text">{value}</bdi>;
  if (Array.isArray(value)) return <List items={value} field={field} />;
  return isObject(value) ? <Members of={value} /> : <Numeral value={value} field={field} />;
}

export function Fields({ of }: { of: JsonObject }) {
  const fields = Object.entries(of);
  if (fields.length === 0) return <p class="faint">None.</p>;
  return <Facts of={fields.map(([name, value]) => [name, <Value of={value} field={name} />])} />;
}
