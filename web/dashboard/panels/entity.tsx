// One entity: where it is, who holds it, its fields and its latest handoffs.

import { capitalized, span } from "../format.js";
import { around } from "../map/camera.js";
import type { Entity } from "../schema.js";
import * as state from "../state.js";
import { askForToken, wasTokenRefused } from "../token.js";
import { Facts, Icon } from "../widgets.js";
import { LinkTo, NodeLink, Sheet } from "./sheet.js";

const SURROUNDINGS_UNITS = 60;

export function showOnMap({ position }: Entity): void {
  if (position) state.goTo(position.space, around(position.x, position.y, SURROUNDINGS_UNITS));
}

function valueText(value: unknown): string {
  if (typeof value === "string") return value || '""';
  return JSON.stringify(value, (_, part: unknown) => (typeof part === "number" && !Number.isInteger(part) ? Number(part.toPrecision(6)) : part), 1);
}

function Details({ entity }: { entity: Entity }) {
  const { id, node, object_server, position, epoch, incarnation, fields, handoffs } = entity;
  return (
    <>
      <Facts
        of={[
          ["Id", id],
          ["Held by", node === null ? "no node" : <NodeLink id={node} />],
          ["Record on", <LinkTo target={{ kind: "process", id: object_server }}>Object server {object_server}</LinkTo>],
          ["Space", position && (state.spaces.value.find(({ id }) => id === position.space)?.name ?? position.space)],
          ["Position", position && [position.x, position.y, ...(position.z ? [position.z] : [])].map((units) => units.toFixed(1)).join(", ")],
          ["Epoch", `${epoch.counter} in term ${epoch.term}`],
          ["Incarnation", incarnation],
        ]}
      />
      {position && <p class="actions"><button onClick={() => showOnMap(entity)}><Icon name="target" /> Show on the map</button></p>}
      <h3>Latest handoffs</h3>
      {handoffs.length === 0 && <p class="faint">None yet.</p>}
      {handoffs.toReversed().map(({ tick, from, to }) => (
        <p class="row" key={`${tick} ${to}`}>
          <NodeLink id={from} /> → <NodeLink id={to} /> <span class="faint end">{span(state.secondsSince(tick))} ago</span>
        </p>
      ))}
      {fields && <h3>Fields</h3>}
      {fields && <Facts of={Object.entries(fields).map(([name, value]) => [name, valueText(value)])} />}
    </>
  );
}

/** Without the token, only what the map shows of an entity is known. */
function SheetWithoutToken({ id }: { id: string }) {
  const body = state.bodies.value.bodies.find((body) => body.id === id);
  return (
    <Sheet title={capitalized(body?.kind ?? "entity")}>
      <Facts of={[["Id", id], ["Held by", body && <NodeLink id={body.node} />]]} />
      <p class="faint">Its fields and handoffs need the admin token.</p>
      {wasTokenRefused.value && <p class="note">The token that was given is wrong.</p>}
      <p class="actions"><button onClick={() => askForToken(true)}>Give the token</button></p>
    </Sheet>
  );
}

export function EntitySheet({ id }: { id: string }) {
  const { entity, problem, needsToken } = state.inspected.value ?? {};
  if (needsToken) return <SheetWithoutToken id={id} />;
  const name = entity?.fields?.name;
  return (
    <Sheet title={`${capitalized(entity?.kind ?? "entity")}${typeof name === "string" && name ? ` ${name}` : ""}`}>
      {problem && <p class="note">{capitalized(problem)}.{entity && " This is how it was last seen."}</p>}
      {entity ? <Details entity={entity} /> : !problem && <p class="faint">Asking about {id}…</p>}
    </Sheet>
  );
}
