// The rows that a record owns in the game's tables, such as a player's letters and listings.

import { address, linkTo } from "../address.js";
import { send } from "../api.js";
import { capitalized, counted } from "../format.js";
import { Card, PAGE_SIZE, PageLinks, Title } from "./layout.js";
import { plainName, RecordLink } from "./names.js";
import { Loaded, useResource } from "./resource.js";
import { RowText } from "./row.js";
import type { OwnedRows, Row, RowPage } from "./schema.js";

const ROWS_PER_TABLE = 5;
/** What a game master looks for first, in this order. Any other table is folded. */
const MAIN_TABLES = new Map([
  ["social_letter", "Letters"],
  ["social_listing", "Listings"],
  ["social_guild_member", "Members"],
  ["social_bank_item", "Items in the bank"],
]);

const titleOf = (table: string): string => MAIN_TABLES.get(table) ?? capitalized(plainName(table));

function Rows({ table, rows }: { table: string; rows: Row[] }) {
  return <ul class="entries">{rows.map(({ fields }, index) => <li key={index}><div><RowText table={table} fields={fields} /></div></li>)}</ul>;
}

function FirstRows({ owner, owned: { table, rows, more } }: { owner: string; owned: OwnedRows }) {
  return (
    <>
      <Rows table={table} rows={rows} />
      {more && <p><a href={linkTo(["records", owner, table])}>Show all</a></p>}
    </>
  );
}

function Tables({ owner, tables }: { owner: string; tables: OwnedRows[] }) {
  const main = [...MAIN_TABLES.keys()].flatMap((name) => tables.filter(({ table }) => table === name));
  const others = tables.filter(({ table }) => !MAIN_TABLES.has(table));
  return (
    <>
      {main.map((owned) => <Card key={owned.table} title={titleOf(owned.table)}><FirstRows owner={owner} owned={owned} /></Card>)}
      {tables.length === 0 && <Card title="Rows"><p class="faint">No letters, listings or other rows.</p></Card>}
      {others.length > 0 && (
        <Card title="Other rows">
          {others.map((owned) => (
            <details key={owned.table}>
              <summary>{titleOf(owned.table)} ({owned.rows.length}{owned.more && "+"})</summary>
              <FirstRows owner={owner} owned={owned} />
            </details>
          ))}
        </Card>
      )}
    </>
  );
}

export function OwnedTables({ owner }: { owner: string }) {
  const resource = useResource<OwnedRows[]>(`records/${encodeURIComponent(owner)}/rows?limit=${ROWS_PER_TABLE}`);
  return <Loaded resource={resource}>{(tables) => <Tables owner={owner} tables={tables} />}</Loaded>;
}

/** All of one record's rows in one table. */
export function TablePage({ owner, table }: { owner: string; table: string }) {
  const { after } = address.value.params;
  const resource = useResource(after ?? "", () => send<RowPage>("POST", `tables/${encodeURIComponent(table)}/query`, { owner, after, limit: PAGE_SIZE }));
  return (
    <div class="narrow">
      <Title text={titleOf(table)}><span>of <RecordLink id={owner} /></span></Title>
      <Loaded resource={resource}>
        {({ rows, next, count }) => <Card title={counted(count, "row")}><Rows table={table} rows={rows} /><PageLinks param="after" next={next ?? undefined} /></Card>}
      </Loaded>
    </div>
  );
}
