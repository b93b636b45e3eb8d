// What the two kinds of tug share: the rope on the screen, the key that pulls it, and the report.

import { isForControl, make, write } from "../dom.js";
import type { Stage } from "../skin.js";
import { type Tug, WINNING_LEAD } from "./tug.js";

const REPORT_PAUSE_MS = 1000;

function styled<T extends HTMLElement>(element: T, style: string): T {
  // The page's security policy allows a skin no style sheet.
  element.style.cssText = style;
  return element;
}

export class Rope {
  readonly #stage: Stage;
  readonly #knot = styled(make("span", ""), "position: absolute; top: -8px; width: 22px; height: 22px; border-radius: 50%; background: #ffd166; translate: -50%; transition: left 0.1s");
  readonly #track = styled(make("div", "", this.#knot), "position: relative; height: 6px; margin: 14px 11px; background: linear-gradient(90deg, #5eead4 49.7%, #fff 0 50.3%, #f07178 0)");
  readonly #score = styled(make("p", ""), "text-align: center");
  readonly #note = make("p", "hint");
  readonly #button = make("button", "primary", make("kbd", "", "Space"), " Pull");
  #nextReportMs = 0;

  constructor(stage: Stage, pull: () => void) {
    this.#stage = stage;
    Object.assign(this.#track, { role: "meter", ariaLabel: "Lead of team 1", ariaValueMin: -WINNING_LEAD, ariaValueMax: WINNING_LEAD });
    this.#button.onclick = pull;
    const onKey = (event: KeyboardEvent): void => {
      if (event.code !== "Space" || !this.#isPlaying || isForControl(event)) return;
      // In the world, the same key strikes.
      event.stopPropagation();
      event.preventDefault();
      if (!event.repeat) this.#button.click();
    };
    addEventListener("keydown", onKey, { signal: stage.signal, capture: true });
    stage.element.append(this.#track, this.#score, this.#button, this.#note);
  }

  get #isPlaying(): boolean {
    return this.#stage.as === "player" && !this.#stage.match.verdict;
  }

  /** Also reports a tug that is decided, until the match has ended. */
  update({ lead, ranks }: Tug, note: string, canPull = true): void {
    const leader = `Team ${lead > 0 ? 1 : 2}`;
    this.#knot.style.left = `${50 - (50 * lead) / WINNING_LEAD}%`;
    this.#track.ariaValueNow = String(lead);
    write(this.#score, lead === 0 ? "The teams are level" : ranks ? `${leader} has pulled the rope over` : `${leader} leads by ${Math.abs(lead)} of ${WINNING_LEAD}`);
    write(this.#note, note);
    this.#note.hidden = !note;
    this.#button.hidden = !this.#isPlaying;
    this.#button.disabled = !canPull || ranks !== undefined;
    if (!ranks || !this.#isPlaying || performance.now() < this.#nextReportMs) return;
    this.#nextReportMs = Infinity;
    this.#stage.lobby.report(ranks).catch((error: { outcome?: string }) => {
      if (error.outcome !== "refused") this.#nextReportMs = performance.now() + REPORT_PAUSE_MS;
    });
  }
}

export function eachTick({ client, signal }: Stage, work: () => void): void {
  const timer = setInterval(work, 1000 / client.world.tickHz);
  signal.addEventListener("abort", () => clearInterval(timer));
  work();
}
