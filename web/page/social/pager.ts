// One page at a time of a list that the server gives in pages.

import type { Page } from "worldmesh";

import type { Context } from "./panel.js";
import { box, button, detail, hint, list, type Part } from "./widgets.js";

type Load<P> = (after: string | undefined) => Promise<P>;

export class Pager<Row, P extends Page<Row> = Page<Row>> {
  readonly #context: Context;
  #load: Load<P>;
  /** The `after` of each page from the second to the one that is shown. */
  #cursors: string[] = [];
  #page: P | undefined;
  #hasFailed = false;
  /** Only the answer to the latest request is shown. */
  #lastRequest = 0;

  constructor(context: Context, load: Load<P>) {
    this.#context = context;
    this.#load = load;
  }

  get page(): P | undefined {
    return this.#page;
  }

  /** Shows the first page, and of another list if `load` is given. */
  start(load: Load<P> = this.#load): Promise<void> {
    this.#load = load;
    this.forget();
    return this.reload();
  }

  /** The next `reload` then shows the first page. */
  forget(): void {
    this.#page = undefined;
    this.#cursors = [];
    this.#lastRequest++;
  }

  reload(): Promise<void> {
    return this.#turnTo(this.#cursors);
  }

  draw(drawRow: (row: Row) => HTMLElement, ifEmpty: string): Part[] {
    if (!this.#page) return [!this.#hasFailed && hint("Loading…")];
    const { rows, next } = this.#page;
    const cursors = this.#cursors;
    const back = button("Previous", () => void this.#turnTo(cursors.slice(0, -1)));
    const forth = button("Next", () => void this.#turnTo([...cursors, next ?? ""]));
    back.disabled = cursors.length === 0;
    forth.disabled = next === undefined;
    const hasPages = !back.disabled || !forth.disabled;
    return [list(rows.map(drawRow), hasPages ? "Nothing on this page." : ifEmpty), hasPages && box("pager", back, detail(`Page ${cursors.length + 1}`), forth)];
  }

  /** A failure is shown in the panel, and never thrown. */
  async #turnTo(cursors: string[]): Promise<void> {
    const request = ++this.#lastRequest;
    this.#hasFailed = false;
    try {
      const page = await this.#load(cursors.at(-1));
      if (request !== this.#lastRequest) return;
      this.#page = page;
      this.#cursors = cursors;
    } catch (error) {
      if (request !== this.#lastRequest) return;
      this.#hasFailed = true;
      this.#context.noteFailedLoad(error as Error);
    }
    this.#context.redraw();
  }
}
