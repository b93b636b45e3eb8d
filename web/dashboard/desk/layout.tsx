// What the desk's views are made of.

import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { address, linkWith } from "../address.js";

/** A view's heading. It takes the focus, so that a keyboard and a screen reader start there, unless a field has taken it. */
export function Title({ text, children }: { text: string; children?: ComponentChildren }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    if (!document.activeElement?.closest("main")) heading.current?.focus({ preventScroll: true });
  }, []);
  useEffect(() => {
    document.title = `${text} · Worldmesh`;
  }, [text]);
  return (
    <div class="heading">
      <h2 class="title" ref={heading} tabIndex={-1}><bdi>{text}</bdi></h2>
      {children}
    </div>
  );
}

export function Card({ title, aside, children }: { title: string; aside?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card" aria-label={title}>
      <header><h3>{title}</h3>{aside}</header>
      <div class="body">{children}</div>
    </section>
  );
}

/** A view's cards have mostly loaded by then. */
const LOADING_MS = 10_000;

/** Scrolls to it, and again whenever a card that loads later has moved it, unless the user has acted. Returns a way to stop. */
export function keepInSight(element: Element): () => void {
  const stopping = new AbortController();
  const stop = () => stopping.abort();
  const signal = AbortSignal.any([stopping.signal, AbortSignal.timeout(LOADING_MS)]);
  for (const action of ["wheel", "pointerdown", "keydown"]) addEventListener(action, stop, { signal, passive: true });
  let lastTop: number | undefined;
  const follow = () => {
    if (signal.aborted) return;
    const top = Math.round(element.getBoundingClientRect().top + scrollY);
    if (top !== lastTop) element.scrollIntoView({ block: "nearest" });
    lastTop = top;
    requestAnimationFrame(follow);
  };
  follow();
  return stop;
}

/** Links that set one parameter of the address, and start at the first page. */
export function Filter({ label, param, options, value }: { label: string; param: string; options: [string, string][]; value: string }) {
  return (
    <nav class="filter" aria-label={label}>
      {options.map(([option, text]) => (
        <a key={option} href={linkWith({ [param]: option, before: undefined, after: undefined })} aria-current={option === value}>{text}</a>
      ))}
    </nav>
  );
}

export const PAGE_SIZE = 20;
/** One more than a page is asked for, to learn whether there is a next. */
export const PAGE_LIMIT = PAGE_SIZE + 1;

/** A list that runs from the newest back pages by `before`, and any other by `after`. */
type Cursor = "before" | "after";

export function PageLinks({ param, next }: { param: Cursor; next: string | number | undefined }) {
  const isFirst = address.value.params[param] === undefined;
  if (isFirst && next === undefined) return null;
  const [first, further] = param === "before" ? ["Newest", "Older"] : ["First page", "Next page"];
  const showTop = (event: MouseEvent) => {
    const list = (event.currentTarget as Element).closest<HTMLElement>(".card, main");
    list?.setAttribute("tabindex", "-1");
    list?.focus({ preventScroll: true });
    list?.scrollIntoView();
  };
  return (
    <p class="actions">
      {!isFirst && <a class="button" href={linkWith({ [param]: undefined })} onClick={showTop}>{first}</a>}
      {next !== undefined && <a class="button" href={linkWith({ [param]: next })} onClick={showTop}>{further}</a>}
    </p>
  );
}

interface PagedProps<T> {
  /** Up to `PAGE_LIMIT`. */
  items: T[];
  param: Cursor;
  cursorOf(item: T): number;
  /** What it says if there are none. */
  empty: string;
  children(item: T): ComponentChildren;
}

export function Paged<T>({ items, param, cursorOf, empty, children }: PagedProps<T>) {
  const shown = items.slice(0, PAGE_SIZE);
  const last = items.length > PAGE_SIZE ? shown.at(-1) : undefined;
  return (
    <>
      {shown.length === 0 && <p class="faint">{empty}</p>}
      <ol class="entries">{shown.map((item) => <li key={cursorOf(item)}>{children(item)}</li>)}</ol>
      <PageLinks param={param} next={last && cursorOf(last)} />
    </>
  );
}
