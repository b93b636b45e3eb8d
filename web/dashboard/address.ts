// Each view has an address after the `#`, such as `#/players/7?before=120`, so that it can be shared and Back works.

import { computed, signal } from "@preact/signals";

/** One that is undefined is left out. */
export type Params = Record<string, string | number | undefined>;

export interface Address {
  /** It is empty for the cluster's map. */
  path: string[];
  params: Record<string, string>;
}

export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** A hash without a path, such as `#token=...`, has only parameters. */
function parse(hash: string): Address {
  const [, path = "", query = ""] = /^#?(\/[^?]*)?\??(.*)$/.exec(hash) ?? [];
  // A token may have a `+`, which must not be read as a space.
  const params = Object.fromEntries(new URLSearchParams(query.replaceAll("+", "%2B")));
  return { path: path.split("/").filter(Boolean).map(decoded), params };
}

/** With its `?`, unless it is empty. */
export function queryOf(params: Params): string {
  const pairs = Object.entries(params).flatMap(([name, value]) => (value === undefined ? [] : [`${name}=${encodeURIComponent(value)}`]));
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

export const linkTo = (path: (string | number)[], params: Params = {}): string => `#/${path.map(encodeURIComponent).join("/")}${queryOf(params)}`;

export const address = signal(parse(location.hash));
export const isAtDesk = computed(() => address.value.path.length > 0);

/** The present view, with those parameters changed. */
export const linkWith = (params: Params): string => linkTo(address.value.path, { ...address.value.params, ...params });

/** Back returns from it. */
export function visit(link: string): void {
  if (link !== (location.hash || "#/")) history.pushState(null, "", link);
  address.value = parse(link);
}

/** It takes the present view's place in the browser's history. */
export function amend(params: Params): void {
  // The browser may have gone to another view, and not yet have said so.
  if (linkTo(parse(location.hash).path) !== linkTo(address.value.path)) return;
  const link = linkWith(params);
  history.replaceState(null, "", link === "#/" ? location.pathname + location.search : link);
  address.value = parse(link);
}

/** Calls `take` with a parameter whenever the address has it, and keeps it from being copied or bookmarked. */
export function takeFromAddress(name: string, take: (value: string) => void): void {
  address.subscribe(({ params: { [name]: value } }) => {
    if (value === undefined) return;
    amend({ [name]: undefined });
    take(value);
  });
}

addEventListener("hashchange", () => (address.value = parse(location.hash)));
