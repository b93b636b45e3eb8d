// One entity: where it is, who holds it, its fields and its latest handoffs.

import { isPlayerId, linkToPage } from "../desk/names.js";
import { Fields } from "../desk/value.js";
import { capitalized, span } from "../format.js";
import type { Entity } from "../schema.js";
import { askToSignIn, refusal } from "../session.js";
import * as state from "../state.js";
import { Facts, Icon } from "../widgets.js";
import { Problem } from "./problem.js";
import { LinkTo, NodeLink, Sheet } from "./sheet.js";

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
      <p class="actions">
        {position && <button onClick={() => state.showOnMap(entity)}><Icon name="target" /> Show on map</button>}
        {isPlayerId(id) && <a class="button" href={linkToPage(id)}>Player's page</a>}
      </p>
      <h3>Latest handoffs</h3>
      {handoffs.length === 0 && <p class="faint">None yet.</p>}
      {handoffs.toReversed().map(({ tick, from, to }) => (
        <p class="row" key={`${tick} ${to}`}>
          <NodeLink id={from} /> → <NodeLink id={to} /> <span class="faint end">{span(state.secondsSince(tick))} ago</span>
        </p>
      ))}
      {fields && <h3>Fields</h3>}
      {fields && <Fields of={fields} />}
    </>
  );
}

/** Without a token, only what the map shows of an entity is known. */
function SheetWithoutToken({ id }: { id: string }) {
  const body = state.bodies.value.bodies.find((body) => body.id === id);
  return (
    <Sheet title={capitalized(body?.kind ?? "entity")}>
      <Facts of={[["Id", id], ["Held by", body && <NodeLink id={body.node} />]]} />
      <p class="faint">Sign in to see its fields and handoffs.</p>
      <Problem text={refusal.value?.why} />
      <p class="actions"><button onClick={() => askToSignIn(true)}>Sign in</button></p>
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
