// A card that floats over the map, and the links that lead from one to another.

import type { ComponentChildren } from "preact";

import { nodeColours } from "../palette.js";
import { select, type Selection } from "../state.js";
import { IconButton, Swatch } from "../widgets.js";

const deselect = () => select(null);

export function Sheet({ title, onClose = deselect, children }: { title: string; onClose?(): void; children: ComponentChildren }) {
  return (
    <section class="card sheet" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <IconButton icon="close" label="Close" onClick={onClose} />
      </header>
      <div class="scroll" tabIndex={0}>{children}</div>
    </section>
  );
}

export function LinkTo({ target, children }: { target: Selection; children: ComponentChildren }) {
  return <button class="link" onClick={() => select(target)}>{children}</button>;
}

export function NodeLink({ id }: { id: number }) {
  return (
    <LinkTo target={{ kind: "process", id }}>
      <Swatch colour={nodeColours.of(id)} /> Node {id}
    </LinkTo>
  );
}
