// Finds an entity: any by its whole id, or by its kind or the start of its id among those that the page knows of.

import { useState } from "preact/hooks";

import { get, hasStatus, messageOf } from "../api.js";
import type { Entity, EntitySummary } from "../schema.js";
import * as state from "../state.js";
import { tell } from "../toasts.js";
import { Icon } from "../widgets.js";

const MAX_LISTED = 2000;
const MAX_MATCHES = 8;

type Match = Pick<EntitySummary, "id"> & Partial<EntitySummary>;

function matchesFor(text: string, known: EntitySummary[]): Match[] {
  const wanted = text.trim().toLowerCase();
  if (!wanted) return [];
  const found = new Map<string, Match>(/^\d+$/.test(wanted) ? [[wanted, { id: wanted }]] : []);
  for (const entity of known) {
    const isMatch = entity.id.startsWith(wanted) || entity.kind.toLowerCase().startsWith(wanted);
    if (isMatch && (found.size < MAX_MATCHES || found.has(entity.id))) found.set(entity.id, entity);
  }
  return [...found.values()];
}

async function inspect(id: string): Promise<void> {
  try {
    const entity = await get<Entity>(`entities/${id}`);
    state.inspection.value = { id, entity };
    state.select({ kind: "entity", id });
    state.showOnMap(entity);
  } catch (error) {
    if (!hasStatus(error, 401)) return tell("error", `Could not inspect ${id}: ${messageOf(error)}`);
    state.inspection.value = { id, needsToken: true };
    state.select({ kind: "entity", id });
  }
}

export function Search() {
  const [[text, setText], [active, setActive]] = [useState(""), useState(0)];
  // Null while the box has no focus. The list holds still meanwhile, so that no match moves from under the pointer.
  const [known, setKnown] = useState<EntitySummary[] | null>(null);
  const matches = matchesFor(text, known ?? []);
  const isOpen = known !== null && text.trim() !== "";

  const open = async () => {
    setKnown(state.bodies.value.bodies);
    // Without the list, ids and the bodies on the map are still found.
    const listed = await get<EntitySummary[]>(`entities?limit=${MAX_LISTED}`).catch(() => []);
    setKnown((known) => known && [...listed, ...known]);
  };
  const choose = (match?: Match) => {
    if (!match) return;
    setText("");
    void inspect(match.id);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && matches.length > 0) {
      event.preventDefault();
      setActive((active + step + matches.length) % matches.length);
    }
    if (event.key === "Enter") choose(matches[active]);
  };
  const onInput = (text: string) => {
    setText(text);
    setActive(0);
  };

  return (
    <div class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label="Find an entity"
        aria-controls="matches"
        aria-autocomplete="list"
        aria-activedescendant={isOpen && matches.length > 0 ? `match-${active}` : undefined}
        placeholder="Find an entity by id or kind"
        autocomplete="off"
        value={text}
        onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={onKeyDown}
        onFocus={open}
        onBlur={() => setKnown(null)}
      />
      <ul id="matches" class="card" role="listbox" aria-label="Matches" hidden={!isOpen} onMouseDown={(event) => event.preventDefault()}>
        {matches.map((match, index) => (
          <li key={match.id} id={`match-${index}`} role="option" aria-selected={index === active} onClick={() => choose(match)}>
            <b>{match.kind ?? "entity"}</b> <span class="faint">{match.id}</span>
          </li>
        ))}
        {matches.length === 0 && <li class="faint" role="option" aria-disabled="true">Nothing of that kind. A whole id finds any entity.</li>}
      </ul>
    </div>
  );
}
