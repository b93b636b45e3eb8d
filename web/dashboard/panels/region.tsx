// One region, and the controls that change the layout by hand.

import { useEffect, useState } from "preact/hooks";

import { merge, move, pin, split } from "../controls.js";
import { percent, whole } from "../format.js";
import type { Region } from "../schema.js";
import { seesControls } from "../session.js";
import * as state from "../state.js";
import { Choice, Facts } from "../widgets.js";
import { NodeLink, Sheet } from "./sheet.js";

interface FormProps {
  region: Region;
  onEnd(): void;
}

/** The nodes that could take ground from this region, the emptiest first. */
const takers = (region: Region) => state.nodes.value.filter(({ id, state }) => state === "up" && id !== region.node).sort((a, b) => a.load - b.load);

function Taker({ region, label, value, onChange }: { region: Region; label: string; value?: number; onChange(node: number): void }) {
  return (
    <label class="row">
      {label}
      <select class="end" value={value} onChange={(event) => onChange(Number(event.currentTarget.value))}>
        {takers(region).sort((a, b) => a.id - b.id).map(({ id, load }) => <option key={id} value={id}>{`Node ${id} · ${percent(load)}`}</option>)}
      </select>
    </label>
  );
}

function Submit({ label, run, onEnd }: { label: string; run(): Promise<boolean>; onEnd(): void }) {
  return (
    <p class="actions">
      <button class="primary" disabled={!state.isLive.value} onClick={async () => (await run()) && onEnd()}>{label}</button>
      <button onClick={onEnd}>Cancel</button>
    </p>
  );
}

function SplitForm({ region, onEnd }: FormProps) {
  const [x0, y0, x1, y1] = region.rect;
  const [axis, setAxis] = useState<state.Cut["axis"]>(x1 - x0 >= y1 - y0 ? "x" : "y");
  const [[share, setShare], [node, setNode]] = [useState(0.5), useState(takers(region)[0]?.id)];
  const at = Math.round(axis === "x" ? x0 + (x1 - x0) * share : y0 + (y1 - y0) * share);
  useEffect(() => {
    state.cut.value = { axis, at };
    return () => void (state.cut.value = null);
  }, [axis, at]);
  return (
    <div class="form">
      <Choice label="Line" options={[["x", "Left | right"], ["y", "Top | bottom"]]} value={axis} onChange={setAxis} />
      <label class="row">
        At {axis} = {at}
        <input class="end" type="range" min={0.02} max={0.98} step={0.005} value={share} onInput={(event) => setShare(event.currentTarget.valueAsNumber)} />
      </label>
      <Taker region={region} label="Share with" value={node} onChange={setNode} />
      <Submit label="Split region" run={() => split(region, { axis, at }, node)} onEnd={onEnd} />
    </div>
  );
}

function MoveForm({ region, onEnd }: FormProps) {
  const [node, setNode] = useState(takers(region)[0]?.id);
  if (node === undefined) return <p class="note">No other node is up.</p>;
  return (
    <div class="form">
      <Taker region={region} label="Move to" value={node} onChange={setNode} />
      <Submit label="Move region" run={() => move(region, node)} onEnd={onEnd} />
    </div>
  );
}

function MergeForm({ region, onEnd }: FormProps) {
  return (
    <div class="form">
      <p>Its ground and its bodies go to what lies beside it.</p>
      <Submit label="Merge region" run={() => merge(region)} onEnd={onEnd} />
    </div>
  );
}

const FORMS = { Split: SplitForm, Move: MoveForm, Merge: MergeForm };

function Controls({ region }: { region: Region }) {
  const [open, setOpen] = useState<keyof typeof FORMS | null>(null);
  const Form = open && FORMS[open];
  return (
    <>
      <p class="actions">
        {(["Split", "Move", "Merge"] as const).map((name) => (
          <button key={name} aria-pressed={open === name} onClick={() => setOpen(open === name ? null : name)}>{name}</button>
        ))}
        <button title="The balancer leaves a pinned region alone" disabled={!state.isLive.value} onClick={() => pin(region, !region.pinned)}>
          {region.pinned ? "Unpin" : "Pin"}
        </button>
      </p>
      {Form && <Form region={region} onEnd={() => setOpen(null)} />}
      {Form && !state.cluster.value?.balancer_paused && <p class="faint">The balancer may undo this, unless you pause it or pin the result.</p>}
    </>
  );
}

export function RegionSheet({ id }: { id: number }) {
  const region = state.selectedRegion.value;
  if (!region) return <Sheet title={`Region ${id}`}><p class="faint">It has been split or merged. Click the map to see what is there now.</p></Sheet>;
  const [x0, y0, x1, y1] = region.rect;
  return (
    <Sheet title={`Region ${id}`}>
      {seesControls.value && <Controls region={region} />}
      <Facts
        of={[
          ["Held by", <NodeLink id={region.node} />],
          ["Load", `${percent(region.load)} of a tick`],
          ["Bodies", whole(region.bodies)],
          ["Corner", `${Math.round(x0)}, ${Math.round(y0)}`],
          ["Size", `${Math.round(x1 - x0)} × ${Math.round(y1 - y0)}`],
          ["Pinned", region.pinned ? "yes" : "no"],
        ]}
      />
    </Sheet>
  );
}
