// Links to players and records. Their names are looked up together, for all that a view shows.

import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";

import { linkTo, type Params } from "../address.js";
import { load } from "../api.js";
import { Poller } from "../poller.js";
import { token } from "../session.js";
import { inTurn } from "./resource.js";
import type { Named, Person } from "./schema.js";

/** The sender of what comes through the admin API. */
export const STAFF_ID = "0";
const MAX_PER_LOOKUP = 100;
const RETRY_MS = 3000;

/** Null for an id that has no name. */
const names = signal<ReadonlyMap<string, Named | null>>(new Map());
const wanted = new Set<string>();

const lookups = new Poller(RETRY_MS, async () => {
  const ids = [...wanted].slice(0, MAX_PER_LOOKUP);
  if (ids.length === 0 || token.value === null) return;
  const found = await inTurn(() => load<Named[]>(`names?ids=${ids.join()}`)).catch(() => null);
  if (!found) return;
  for (const id of ids) wanted.delete(id);
  names.value = new Map([...names.value, ...ids.map((id) => [id, found.find((named) => named.id === id) ?? null] as const)]);
  if (wanted.size > 0) lookups.hurry();
});

/** A name may have changed since it was looked up. */
export function forgetNames(): void {
  wanted.clear();
  names.value = new Map();
}

export function useName(id: string): Named | null | undefined {
  const known = names.value;
  useEffect(() => {
    if (known.has(id) || !/^\d+$/.test(id)) return;
    wanted.add(id);
    lookups.hurry();
  }, [id, known]);
  return known.get(id);
}

export const isPlayerId = (id: string | number): boolean => Number.isSafeInteger(Number(id)) && Number(id) > 0;

export const linkToPage = (id: string | number, params?: Params): string => linkTo([isPlayerId(id) ? "players" : "records", id], params);

/** For a name within a sentence, which a name that runs from right to left must not turn round. */
export const isolated = (name: string): string => `\u2068${name}\u2069`;

export const nameOf = ({ id, name }: Person): string => (name ? isolated(name) : `player ${id}`);

/** Such as "guild" for `social_guild`. */
export const plainName = (identifier: string): string => identifier.replace(/^social_/, "").replaceAll("_", " ");

export function PersonLink({ person: { id, name } }: { person: Person }) {
  if (String(id) === STAFF_ID) return <>the staff</>;
  return <a href={linkToPage(id)}><bdi>{name || `player ${id}`}</bdi></a>;
}

export function RecordLink({ id, params }: { id: string; params?: Params }) {
  const named = useName(id);
  if (id === STAFF_ID) return <>the staff</>;
  const nameless = isPlayerId(id) ? `player ${id}` : named ? `the ${plainName(named.kind)}` : `record ${id}`;
  return <a href={linkToPage(id, params)} title={id}><bdi>{named?.name || nameless}</bdi></a>;
}
