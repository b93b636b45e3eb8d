// The layout's changes and the cluster's other events, the newest first, each with its reason.

import { useState } from "preact/hooks";

import { capitalized, span, whole } from "../format.js";
import type { ClusterEvent } from "../schema.js";
import { events, secondsSince } from "../state.js";
import { Choice, Prose } from "../widgets.js";

const MAX_SHOWN = 100;
const REDRAWINGS = ["split", "slide", "move", "merge"];
const LAYOUT_KINDS = [...REDRAWINGS, "start", "pin", "unpin", "pause", "resume"];

export const isRedrawing = ({ kind }: ClusterEvent): boolean => REDRAWINGS.includes(kind);

function Entry({ event }: { event: ClusterEvent }) {
  // A change of layout reads "what: why".
  const [what = "", ...why] = isRedrawing(event) ? event.reason.split(": ") : [event.reason];
  return (
    <li>
      <span class={`badge ${event.kind}`}>{event.kind}</span>
      <Prose text={capitalized(what)} />
      <time class="faint" title={`Tick ${whole(event.tick)}`}>{span(secondsSince(event.tick))} ago</time>
      {why.length > 0 && <p class="faint">{capitalized(why.join(": "))}</p>}
    </li>
  );
}

export function Events() {
  const [showsAll, setShowsAll] = useState(true);
  const shown = events.value.filter(({ kind }) => showsAll || LAYOUT_KINDS.includes(kind)).slice(-MAX_SHOWN).reverse();
  return (
    <section class="card events" aria-label="Changes">
      <header>
        <h2>Changes</h2>
        <Choice label="Which changes" options={[[true, "All"], [false, "Layout"]]} value={showsAll} onChange={setShowsAll} />
      </header>
      <ol class="scroll" tabIndex={0}>
        {shown.map((event) => <Entry key={event.id} event={event} />)}
      </ol>
    </section>
  );
}
