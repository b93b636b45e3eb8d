// The game's editions, the newest first, under what is coming, waiting or refused. A game writes these lines, so they stay text.

import { capitalized, counted, whole } from "../format.js";
import type { Edition } from "../schema.js";
import { editions } from "../state.js";
import { Prose } from "../widgets.js";

/** A longer list is folded. */
const MAX_UNFOLDED = 4;
const SHOWN_WHEN_FOLDED = 3;
const CAUSES = new Map([
  ["start", "The cluster started"],
  ["reload", "Reloaded"],
  ["build", "Every process has a new build"],
  ["return", "A process came with a build that lacks something"],
]);

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

function Lines({ of }: { of: string[] }) {
  const shown = of.length > MAX_UNFOLDED ? SHOWN_WHEN_FOLDED : of.length;
  const list = (lines: string[]) => <ul>{lines.map((line, index) => <li key={index}><Prose text={line} /></li>)}</ul>;
  return (
    <>
      {list(of.slice(0, shown))}
      {of.length > shown && (
        <details>
          <summary>{counted(of.length - shown, "more line")}</summary>
          {list(of.slice(shown))}
        </details>
      )}
    </>
  );
}

function Entry({ edition: { number, from_tick, began_ms, cause, changes } }: { edition: Edition }) {
  return (
    <li>
      <h3>
        <b>Edition {number}</b> {CAUSES.get(cause) ?? capitalized(cause)}
      </h3>
      <p class="faint"><time>{localTime.format(began_ms)}</time> · tick {whole(from_tick)}</p>
      <Lines of={changes} />
    </li>
  );
}

export function Editions() {
  if (!editions.value) return null;
  const { editions: all, coming, dormant, refusal } = editions.value;
  return (
    <section class="card editions" aria-label="Editions">
      <header>
        <h2>Editions</h2>
        <span class="faint">Each patch of the game makes one</span>
      </header>
      <div class="scroll" tabIndex={0}>
        {coming && (
          <div>
            <h3 class="good">A patch is under way</h3>
            <Lines of={coming} />
          </div>
        )}
        {dormant.length > 0 && (
          <div>
            <h3 class="warn">Dormant until every process has a build with it</h3>
            <Lines of={dormant} />
          </div>
        )}
        {refusal !== null && (
          <div>
            <h3 class="bad">The last patch was refused</h3>
            <p class="refusal"><Prose text={refusal} /></p>
          </div>
        )}
        <ol>{all.toReversed().map((edition) => <Entry key={edition.number} edition={edition} />)}</ol>
      </div>
    </section>
  );
}
