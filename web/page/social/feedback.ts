// Carries out what the player asks in a panel, and tells them how it has gone.

import { RequestError, type Social } from "worldmesh";

import { make } from "../dom.js";
import { keyed } from "./patch.js";
import { box, button, type Part, present } from "./widgets.js";
import { sentence } from "./words.js";

const MAX_REPEATS = 3;

/** `done` is shown once it has succeeded. */
interface Options {
  done?: string;
  className?: string;
}

type Notice =
  | { kind: "done" | "problem"; text: string }
  | { kind: "question"; parts: Part[]; label: string; work(): Promise<unknown> };

const contentOf = (form: HTMLFormElement): string => JSON.stringify([...new FormData(form)]);

export class Feedback {
  readonly #services: Pick<Social, "repeat">;
  readonly #redraw: () => void;
  /** The controls whose requests are under way. A second press must not pay twice. */
  readonly #busy = new WeakSet<HTMLElement>();
  #notice: Notice | undefined;

  constructor(services: Pick<Social, "repeat">, redraw: () => void) {
    this.#services = services;
    this.#redraw = redraw;
  }

  clear(): void {
    this.#show(undefined);
  }

  showProblem(text: string): void {
    this.#show({ kind: "problem", text: sentence(text) });
  }

  button(label: string, work: () => Promise<unknown>, { done, className }: Options = {}): HTMLButtonElement {
    return button(label, (pressed) => void this.run(pressed, work, done), className);
  }

  /** For what cannot be undone: it asks first. */
  carefulButton(label: string, question: Part[], work: () => Promise<unknown>): HTMLButtonElement {
    return button(label, () => this.#show({ kind: "question", parts: question, label: `Yes, ${label.toLowerCase()}`, work }));
  }

  /** It is emptied once its work has succeeded, unless the player has typed on. */
  form(key: string, work: (data: FormData) => unknown, parts: Part[], { done, className = "" }: Options = {}): HTMLElement {
    const element = keyed(key, make("form", className, ...present(parts)));
    element.onsubmit = async (event) => {
      event.preventDefault();
      const form = event.currentTarget as HTMLFormElement;
      const sent = contentOf(form);
      let hasTypedOn = false;
      const noteTyping = (): void => void (hasTypedOn = contentOf(form) !== sent);
      form.addEventListener("input", noteTyping);
      const hasSucceeded = await this.run(form, () => work(new FormData(form)), done);
      form.removeEventListener("input", noteTyping);
      if (hasSucceeded && !hasTypedOn) form.reset();
    };
    return element;
  }

  /** Returns whether it has succeeded. */
  async run(control: HTMLElement, work: () => unknown, done?: string): Promise<boolean> {
    if (this.#busy.has(control)) return false;
    this.#busy.add(control);
    this.clear();
    try {
      await this.#untilKnown(work);
      if (done) this.#show({ kind: "done", text: done });
      return true;
    } catch (error) {
      this.showProblem((error as Error).message);
      return false;
    } finally {
      this.#busy.delete(control);
      this.#redraw();
    }
  }

  /** The element is always there, since a screen reader announces only what changes in one. */
  draw(): HTMLElement {
    const notice = this.#notice;
    const element = Object.assign(keyed("feedback", box(`feedback ${notice?.kind ?? ""}`)), { role: "status" });
    if (notice?.kind === "question") {
      const answers = box("controls", this.button(notice.label, notice.work, { className: "danger" }), button("No", () => this.clear()));
      element.append(make("p", "", ...present(notice.parts)), answers);
    } else if (notice) {
      element.append(notice.text);
    }
    return element;
  }

  /** A request whose outcome is unknown is repeated under its id, so it happens at most once. */
  async #untilKnown(work: () => unknown): Promise<void> {
    let attempt = work;
    for (let repeats = 0; ; repeats++) {
      try {
        await attempt();
        return;
      } catch (error) {
        if (!(error instanceof RequestError) || error.outcome !== "unknown" || repeats === MAX_REPEATS) throw error;
        attempt = () => this.#services.repeat(error);
      }
    }
  }

  #show(notice: Notice | undefined): void {
    this.#notice = notice;
    this.#redraw();
  }
}
