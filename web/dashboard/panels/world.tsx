// The map's panel: the choice of space and layers, the map with what floats over it, and its key.

import { type Signal, useSignal } from "@preact/signals";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { linkWith, visit } from "../address.js";
import { capitalized, counted, whole } from "../format.js";
import { HEAT_COLOURS, hotSpot } from "../map/heat.js";
import { DOOR_COLOUR, HEIGHT_COLOURS } from "../map/heights.js";
import { Level } from "../map/level.js";
import { mapPicture } from "../map/scene.js";
import { Stage } from "../map/stage.js";
import * as state from "../state.js";
import { tell } from "../toasts.js";
import { Icon, IconButton } from "../widgets.js";
import { Inspector } from "./inspector.js";
import { PlanCard } from "./plan.js";

const LAYERS = [["bodies", "Bodies"], ["heat", "Heat"], ["zones", "Border zones"], ["terrain", "Terrain"]] as const;
const PAN_PIXELS = 60;

type Pointer = { x: number; y: number } | null;

function showAll(): void {
  if (state.space.value) state.goTo(state.space.value.id, state.space.value.bounds);
}

function showHotSpot(): void {
  const [space, cluster] = [state.space.value, state.cluster.value];
  const rect = cluster && hotSpot(state.heat.value, cluster.border_zone);
  if (space && rect) state.goTo(space.id, rect);
  else tell("done", "There is no load in this space");
}

function Toolbar() {
  const [layers, spaces] = [state.layers.value, state.spaces.value];
  const hasTerrain = state.mapHere.value !== null;
  const isRepeated = (name: string) => spaces.filter((space) => space.name === name).length > 1;
  return (
    <header>
      <select aria-label="Space" value={state.spaceId.value} onChange={(event) => visit(linkWith({ space: event.currentTarget.value }))}>
        {spaces.map(({ id, name, players }) => (
          <option key={id} value={id}>{`${capitalized(name)}${isRepeated(name) ? ` ${id}` : ""} · ${counted(players, "player")}`}</option>
        ))}
      </select>
      <span class="choice layers" role="group" aria-label="Layers">
        {LAYERS.filter(([layer]) => layer !== "terrain" || hasTerrain).map(([layer, name]) => (
          <button key={layer} aria-pressed={layers[layer]} onClick={() => (state.layers.value = { ...layers, [layer]: !layers[layer] })}>{name}</button>
        ))}
      </span>
      {state.cluster.value?.balancer_paused && <span class="badge warn">Balancer paused</span>}
      <button class="end" title="Zoom to where the load is densest" onClick={showHotSpot}><Icon name="target" /> Hot spot</button>
      <button title="Show the whole space" onClick={showAll}><Icon name="fit" /> Fit</button>
    </header>
  );
}

function LevelKey() {
  const level = mapPicture.value;
  if (!(level instanceof Level) || !state.layers.value.terrain) return null;
  return (
    <>
      <span>height {level.range.low} <i class="key-heat" style={{ background: `linear-gradient(90deg, ${HEIGHT_COLOURS.join()})` }} /> {level.range.high}</span>
      {level.hasDoors && <span title="Whether it is open or closed"><i class="key-door" style={{ background: DOOR_COLOUR }} /> door</span>}
    </>
  );
}

function Key() {
  const [{ total, bodies }, layers] = [state.bodies.value, state.layers.value];
  return (
    <footer>
      <span><i class="key-player" /> player</span>
      <span><i class="key-body" /> other body, in its node's colour</span>
      <span title="Where the nodes on both sides know every body"><i class="key-zone" /> border zone</span>
      <span><i class="key-heat" style={{ background: `linear-gradient(90deg, ${HEAT_COLOURS.join()})` }} /> load above the mean</span>
      <LevelKey />
      {layers.bodies && (
        <span class="end">{bodies.length < total ? `Showing ${whole(bodies.length)} of ${whole(total)} bodies: zoom in for more` : `${counted(total, "body", "bodies")} in view`}</span>
      )}
    </footer>
  );
}

function Ruler({ stage }: { stage: Stage }) {
  const { scale } = stage.camera.value;
  const power = 10 ** Math.floor(Math.log10(120 / scale));
  const units = power * ([5, 2].find((step) => step * power * scale <= 120) ?? 1);
  return <span class="ruler" style={{ width: `${units * scale}px` }}>{counted(units, "unit")}</span>;
}

function Hover({ stage, pointer }: { stage: Stage; pointer: Signal<Pointer> }) {
  if (!pointer.value) return null;
  const { x, y } = pointer.value;
  const { body, region } = stage.pick(x, y);
  if (!region) return null;
  const camera = stage.camera.value;
  return (
    <div class="tip" style={{ left: `${x}px`, top: `${y}px`, translate: `${x > camera.width - 220 ? "calc(-100% - 12px)" : "14px"} ${y > camera.height - 60 ? "-120%" : "14px"}` }}>
      <p>
        {body ? `${capitalized(body.kind)} on node ${body.node}` : `Region ${region.id}`}
        <span class="faint">{camera.toWorld(x, y).map(Math.round).join(", ")}</span>
      </p>
    </div>
  );
}

function steer(stage: Stage, event: KeyboardEvent): void {
  const pan = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] as [number, number] | undefined;
  const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (pan) stage.panBy(pan[0] * PAN_PIXELS, pan[1] * PAN_PIXELS);
  if (factor) stage.zoomBy(factor);
  if (event.key === "Enter") selectAt(stage, { offsetX: stage.camera.value.width / 2, offsetY: stage.camera.value.height / 2 });
  if (pan || factor) event.preventDefault();
}

function selectAt(stage: Stage, { offsetX, offsetY }: { offsetX: number; offsetY: number }): void {
  const { body, region } = stage.pick(offsetX, offsetY);
  if (body) state.select({ kind: "entity", id: body.id });
  else state.select(region ? { kind: "region", id: region.id } : null);
}

export function World() {
  const [surface, ground, figures] = [useRef<HTMLDivElement>(null), useRef<HTMLCanvasElement>(null), useRef<HTMLCanvasElement>(null)];
  const [[stage, setStage], pointer] = [useState<Stage>(), useSignal<Pointer>(null)];
  useLayoutEffect(() => {
    if (!surface.current || !ground.current || !figures.current) return;
    const stage = new Stage(surface.current, ground.current, figures.current);
    setStage(stage);
    return () => stage.close();
  }, []);
  // In a narrow window, what selects something may be far from the map, over which its sheet opens.
  const chosen = state.selection.value;
  useLayoutEffect(() => {
    if (chosen) surface.current?.scrollIntoView({ block: "nearest" });
  }, [chosen?.kind, chosen?.id]);
  return (
    <section class="card world" aria-label="World">
      <Toolbar />
      <div class="stage">
        <div
          class="surface"
          ref={surface}
          role="application"
          aria-label="Map"
          aria-description="The arrow keys move it, plus and minus zoom, and Enter inspects what is in the middle"
          tabIndex={0}
          onClick={(event) => stage && selectAt(stage, event)}
          onKeyDown={(event) => stage && steer(stage, event)}
          onPointerMove={({ offsetX: x, offsetY: y, buttons }) => (pointer.value = buttons ? null : { x, y })}
          onPointerLeave={() => (pointer.value = null)}
        >
          <canvas ref={ground} />
          <canvas ref={figures} />
        </div>
        {stage && <Hover stage={stage} pointer={pointer} />}
        <div class="zoom">
          {stage && <Ruler stage={stage} />}
          <IconButton icon="minus" label="Zoom out" onClick={() => stage?.zoomBy(0.5)} />
          <IconButton icon="plus" label="Zoom in" onClick={() => stage?.zoomBy(2)} />
        </div>
        <div class="sheets">
          <PlanCard />
          <Inspector />
        </div>
      </div>
      <Key />
    </section>
  );
}
