// The part of the page's address that names the open panel and its view, as in `#market/my-bids` or `#lobby/room/K7Q2XM`.

/** As a title stands in an address. */
export function slugOf(title: string): string {
  return title.toLowerCase().replaceAll(" ", "-");
}

export function titleFor(slug: string | undefined, titles: readonly string[]): string | undefined {
  return titles.find((title) => slugOf(title) === slug);
}

function hashOf(path: readonly string[]): string {
  return path.length > 0 ? `#${path.map(encodeURIComponent).join("/")}` : "";
}

/** Empty if the address names nothing, or is garbled. */
export function readPath(): string[] {
  try {
    return location.hash.slice(1).split("/").filter(Boolean).map(decodeURIComponent);
  } catch {
    return [];
  }
}

/** Back returns from an address that is pushed, and skips one that is replaced. */
export function writePath(path: readonly string[], how: "pushState" | "replaceState"): void {
  const hash = hashOf(path);
  if (hash !== location.hash) history[how](null, "", location.pathname + location.search + hash);
}

/** For someone else to open. It has no query, which may name this player's guest. */
export function linkTo(path: readonly string[]): string {
  return location.origin + location.pathname + hashOf(path);
}
