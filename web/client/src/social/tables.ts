// Finds the services' rows among the records that the client watches.

import type { Client } from "../client.js";
import type { RowChange, Watched } from "../model.js";

export const PARTY_KIND = "social_party";
export const GUILD_KIND = "social_guild";

/** A table's name, and how one of its rows is read. */
export interface Table<Row> {
  readonly name: string;
  read(row: never): Row;
}

export function rowsOf<Row>(record: Watched | undefined, table: Table<Row>): Row[] {
  return record?.isReady ? record.rows(table.name).map((row) => table.read(row as never)) : [];
}

export function readChange<Row>({ read }: Table<Row>, { before, after }: RowChange): { before: Row | undefined; after: Row | undefined } {
  return { before: before && read(before as never), after: after && read(after as never) };
}

/** The client watches the player's own record only once that has had a row. */
export function ownRows<Row>(client: Client, table: Table<Row>): Row[] {
  return rowsOf(client.watched.get(client.me.id), table);
}

/** The player's party or guild. The watch of a new one may begin before that of the last has ended. */
export function groupOf(client: Client, kind: string): Watched | undefined {
  return [...client.watched.values()].findLast((record) => record.kind === kind && record.isReady);
}
