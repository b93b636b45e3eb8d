// A record's audit log as a list of changes, the newest first. Each other party links to the same entry in its own history.

import { useLayoutEffect, useRef } from "preact/hooks";

import { address, queryOf } from "../address.js";
import { capitalized, whole } from "../format.js";
import { isObject, type Json, type JsonObject } from "../json.js";
import { type Change, changesBetween } from "./changes.js";
import { Card, keepInSight, PAGE_LIMIT, Paged } from "./layout.js";
import { plainName, RecordLink } from "./names.js";
import { Loaded, useResource } from "./resource.js";
import { RowText } from "./row.js";
import type { RowChange, Transaction } from "./schema.js";
import { Time } from "./time.js";
import { isEmpty, Value } from "./value.js";

/** Rows that only serve a service's own searches and limits. */
const BOOKKEEPING_TABLES = new Set(["social_listing_term", "social_guild_name", "social_pace", "social_last_broadcast"]);
/** A difference as large as this is one between two ids or two dates, and means nothing. */
const MAX_SHOWN_DIFFERENCE = 10n ** 12n;

/** A request is mostly an enum: a variant's name, or an object with that one key. */
function variantOf(input: Json): string | undefined {
  const [name, ...others] = isObject(input) ? Object.keys(input) : [input];
  return typeof name === "string" && others.length === 0 && /^[A-Z]\w{0,40}$/.test(name) ? name : undefined;
}

function titleOf({ hook, input }: Transaction): string {
  const words = variantOf(input)?.replace(/(?<=[a-z])[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  return words ?? capitalized(plainName(hook));
}

function Difference({ change }: { change: Change }) {
  const { field } = change;
  if (change.kind === "list") {
    return (
      <ul>
        {change.lost.map((item, index) => <li key={`lost ${index}`}><b class="bad">lost</b> <Value of={item} field={field} /></li>)}
        {change.gained.map((item, index) => <li key={`gained ${index}`}><b class="good">gained</b> <Value of={item} field={field} /></li>)}
      </ul>
    );
  }
  if (change.before === undefined) return <div><Value of={change.after} field={field} /></div>;
  const step = <><Value of={change.before} field={field} /> → <Value of={change.after} field={field} /></>;
  if (change.kind === "value" || field.endsWith("_ms") || change.by >= MAX_SHOWN_DIFFERENCE || -change.by >= MAX_SHOWN_DIFFERENCE) return <div>{step}</div>;
  return <div><b class={change.by > 0 ? "good" : "bad"}>{change.by > 0 ? `+${change.by}` : `−${-change.by}`}</b> <span class="faint">({step})</span></div>;
}

function Changes({ before, after }: { before: JsonObject; after: JsonObject }) {
  return <>{changesBetween(before, after).map((change) => <div class="change" key={change.field}><bdi class="faint">{change.field}</bdi><Difference change={change} /></div>)}</>;
}

function RowChanges({ row: { table, before, after } }: { row: RowChange }) {
  // A score's line says all that has changed in it.
  const listsChanges = before && after && table !== "social_score";
  const verb = !before ? <b class="good">added</b> : !after ? <b class="bad">removed</b> : <b>changed</b>;
  return (
    <div class="change">
      <span class="faint">{plainName(table)}</span>
      <div>
        {verb} <RowText table={table} fields={after ?? before ?? {}} />
        {listsChanges && <Changes before={before} after={after} />}
      </div>
    </div>
  );
}

/** All that a transaction has changed for one record. */
function Share({ of: { parties, rows }, id }: { of: Transaction; id: string }) {
  const party = parties.find((party) => party.id === id);
  const owned = rows.filter(({ owner, table }) => owner === id && !BOOKKEEPING_TABLES.has(table));
  return <>{party && <Changes {...party} />}{owned.map((row, index) => <RowChanges key={index} row={row} />)}</>;
}

function othersIn({ parties, rows }: Transaction, id: string): string[] {
  const changed = parties.filter(({ before, after }) => changesBetween(before, after).length > 0).map((party) => party.id);
  const owners = rows.filter(({ table }) => !BOOKKEEPING_TABLES.has(table)).map(({ owner }) => owner);
  return [...new Set([...changed, ...owners])].filter((other) => other !== id);
}

function Entry({ transaction, id }: { transaction: Transaction; id: string }) {
  const { sequence, tick, committed_ms, entity, sender, input } = transaction;
  const here = { before: sequence + 1 };
  return (
    <>
      <p class="line">
        <span>
          <b>{titleOf(transaction)}</b>
          {sender !== null && sender !== id && sender !== entity && <> from <RecordLink id={sender} /></>}
          {entity !== id && <> by <RecordLink id={entity} params={here} /></>}
        </span>
        <span class="faint end">{committed_ms === null ? `tick ${whole(tick)}` : <Time ms={committed_ms} />}</span>
      </p>
      <Share of={transaction} id={id} />
      {othersIn(transaction, id).map((other) => (
        <div class="quote" key={other}>
          <p>With <RecordLink id={other} params={here} /></p>
          <Share of={transaction} id={other} />
        </div>
      ))}
      {!isEmpty(input) && input !== variantOf(input) && <details><summary>What was asked</summary><Value of={input} /></details>}
    </>
  );
}

export function History({ id }: { id: string }) {
  const { before } = address.value.params;
  const resource = useResource<Transaction[]>(`entities/${encodeURIComponent(id)}/history${queryOf({ before, limit: PAGE_LIMIT })}`);
  // A link from the other party leads to one change, and in a narrow window the history is far down the page.
  const caption = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    const change = caption.current?.closest("section")?.querySelector("li");
    return before !== undefined && change ? keepInSight(change) : undefined;
  }, [before, resource.answer === undefined]);
  return (
    <Card title="History" aside={<span class="faint" ref={caption}>{before === undefined ? "Newest first" : "From an earlier change back"}</span>}>
      <Loaded resource={resource}>
        {(transactions) => (
          <Paged items={transactions} param="before" cursorOf={({ sequence }) => sequence} empty="No changes.">
            {(transaction) => <Entry transaction={transaction} id={id} />}
          </Paged>
        )}
      </Loaded>
    </Card>
  );
}
