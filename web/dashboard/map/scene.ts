// What the live map shows, in two layers: the ground, which changes once a second, and the figures that move over it.

import { computed } from "@preact/signals";

import { counted, percent } from "../format.js";
import { INK, nodeColours } from "../palette.js";
import type { Rect } from "../schema.js";
import * as state from "../state.js";
import type { Dots } from "./bodies.js";
import { type Camera, grown, type Pen } from "./camera.js";
import { drawHeat } from "./heat.js";
import { Level } from "./level.js";
import { borderZones, dashedOutline, hatch, label, outline, outlineRegions, tintRegions } from "./regions.js";
import { Walls } from "./terrain.js";

export const mapPicture = computed(() => {
  const map = state.mapHere.value;
  if (!map) return null;
  return "polygons" in map ? new Level(map) : new Walls(map);
});

const zoneWidth = computed(() => state.cluster.value?.border_zone ?? 0);
const zones = computed(() => borderZones(state.regionsHere.value, zoneWidth.value));

/** The plan's regions that differ from today's. */
const planned = computed(() => {
  const today = new Set(state.regionsHere.value.map(({ rect, node }) => `${rect} ${node}`));
  const all = state.isPreviewing.value ? (state.plan.value?.regions ?? []) : [];
  return all.filter(({ space, rect, node }) => space === state.spaceId.value && !today.has(`${rect} ${node}`));
});

const highlighted = computed(() => {
  const chosen = state.selection.value;
  return state.regionsHere.value.filter(({ id, node }) => chosen?.id === (chosen?.kind === "process" ? node : id));
});

export const GROUND_CAUSES = [state.space, state.regionsHere, state.layers, state.heat, mapPicture, planned, highlighted];
export const FIGURE_CAUSES = [state.bodies, state.inspected, state.cut];

export function drawGround(pen: Pen, camera: Camera, bounds: Rect): void {
  const [layers, regions] = [state.layers.value, state.regionsHere.value];
  pen.beginPath();
  pen.rect(...camera.box(bounds));
  pen.clip();
  pen.fillStyle = INK.ground;
  pen.fill();
  if (layers.terrain) mapPicture.value?.draw(pen, camera);
  tintRegions(pen, camera, regions, 0.11);
  tintRegions(pen, camera, highlighted.value, 0.1);
  if (layers.zones) hatch(pen, camera, zones.value);
  if (layers.heat) drawHeat(pen, camera, state.heat.value, bounds);
  outlineRegions(pen, camera, regions);
  for (const { rect, node } of highlighted.value) {
    outline(pen, camera, rect, nodeColours.of(node), 3);
    if (layers.zones) dashedOutline(pen, camera, grown(rect, zoneWidth.value), nodeColours.of(node), 1);
  }
}

/** Returns whether the next frame will differ. */
export function drawFigures(pen: Pen, camera: Camera, dots: Dots): boolean {
  const isMoving = state.layers.value.bodies && dots.draw(pen, camera);
  for (const { rect } of planned.value) dashedOutline(pen, camera, rect, INK.plan, 2);
  for (const { rect, node, bodies, load, pinned } of state.regionsHere.value) {
    const title = `Node ${node}${pinned ? " · pinned" : ""}`;
    label(pen, camera, rect, nodeColours.of(node), title, `${percent(load)} · ${counted(bodies, "body", "bodies")}`);
  }
  for (const { rect, node } of planned.value) label(pen, camera, rect, INK.plan, `→ Node ${node}`, "", true);
  drawCut(pen, camera);
  drawSelectedEntity(pen, camera, dots);
  return isMoving;
}

function drawCut(pen: Pen, camera: Camera): void {
  const [cut, region] = [state.cut.value, state.selectedRegion.value];
  if (!cut || !region || region.space !== state.spaceId.value) return;
  const [x0, y0, x1, y1] = region.rect;
  dashedOutline(pen, camera, cut.axis === "x" ? [cut.at, y0, cut.at, y1] : [x0, cut.at, x1, cut.at], INK.text, 2);
}

function drawSelectedEntity(pen: Pen, camera: Camera, dots: Dots): void {
  const entity = state.inspected.value?.entity;
  if (!entity?.position || entity.position.space !== state.spaceId.value) return;
  const { x, y } = (state.layers.value.bodies && dots.placeOf(entity.id)) || entity.position;
  pen.beginPath();
  pen.arc(camera.x(x), camera.y(y), 13, 0, 2 * Math.PI);
  for (const [colour, width] of [[INK.page, 6], [INK.text, 2.5]] as const) {
    [pen.strokeStyle, pen.lineWidth] = [colour, width];
    pen.stroke();
  }
}
