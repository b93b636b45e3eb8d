// All that the page knows, and what its user has chosen. `polling.ts` fills it, and the panels read it.

import { computed, signal } from "@preact/signals";

import { address, amend, linkTo, visit } from "./address.js";
import { now } from "./clock.js";
import { around } from "./map/camera.js";
import type { Bodies, Cluster, ClusterEvent, Editions, Entity, HeatBox, Navmesh, NodeReport, Plan, Process, Rect, Region, Sample, Space, Terrain } from "./schema.js";

export const OPEN_WORLD = 0;
/** Figures that are older than this look stale. */
const FRESH_SECONDS = 5;
const SURROUNDINGS_UNITS = 60;

export type Link = { state: "connecting" | "live" } | { state: "lost" | "standby"; why: string };
export type Selection = { kind: "region" | "process"; id: number } | { kind: "entity"; id: string };

export interface Cut {
  axis: "x" | "y";
  at: number;
}

export const link = signal<Link>({ state: "connecting" });
/** When the master last answered, in milliseconds since 1970. */
export const answeredAt = signal(Date.now());
/** Whether the regions, events and samples are as new as that. They are not read while the desk is shown. */
export const hasDetails = signal(false);
export const cluster = signal<Cluster | null>(null);
/** These two leave out the dead. */
export const processes = signal<Process[]>([]);
export const nodes = signal<NodeReport[]>([]);
export const regions = signal<Region[]>([]);
export const spaces = signal<Space[]>([]);
export const events = signal<ClusterEvent[]>([]);
export const editions = signal<Editions | null>(null);
export const samples = signal<Sample[]>([]);
/** The maps that have been read, by their spaces' names. A space without one has null. */
export const maps = signal<ReadonlyMap<string, Terrain | Navmesh | null>>(new Map());
export const heat = signal<HeatBox[]>([]);
export const bodies = signal<Bodies>({ total: 0, bodies: [] });
export const plan = signal<Plan | null>(null);
/** The latest answer about the selected entity. A problem leaves what was found before. */
export const inspection = signal<{ id: string; entity?: Entity; problem?: string; needsToken?: boolean } | null>(null);

/** These two are in the address. */
const chosenSpace = computed(() => Number(address.value.params.space ?? OPEN_WORLD));
export const selection = computed((): Selection | null => {
  const { entity, region, process } = address.value.params;
  if (entity) return { kind: "entity", id: entity };
  if (region) return { kind: "region", id: Number(region) };
  return process ? { kind: "process", id: Number(process) } : null;
});
export const layers = signal({ bodies: true, heat: true, zones: true, terrain: true });
export const isPreviewing = signal(false);
/** Where the selected region would be split. */
export const cut = signal<Cut | null>(null);
/** The ground that the map shows, and where it has been asked to go. */
export const inView = signal<Rect | null>(null);
export const destination = signal<{ rect: Rect } | null>(null);

/** The open world again, once the chosen space has closed. */
export const space = computed(() => spaces.value.find(({ id }) => id === chosenSpace.value) ?? spaces.value[0]);
export const spaceId = computed(() => space.value?.id);
/** After a patch, two open spaces of one name may have different templates, and so different maps. */
export const template = computed(() => space.value && String(space.value.id % 256));
/** As text, so that it changes only when the bounds do. */
export const spaceBounds = computed(() => space.value?.bounds.join());
export const mapHere = computed(() => maps.value.get(template.value ?? "") ?? null);
export const regionsHere = computed(() => regions.value.filter((region) => region.space === spaceId.value));
export const isLive = computed(() => link.value.state === "live");
export const ageSeconds = computed(() => (now.value - answeredAt.value) / 1000);
export const isFresh = computed(() => isLive.value && ageSeconds.value < FRESH_SECONDS);

export const selectedRegion = computed(() => {
  const chosen = selection.value;
  return chosen?.kind === "region" ? regions.value.find(({ id }) => id === chosen.id) : undefined;
});

export const inspected = computed(() => (selection.value?.kind === "entity" && inspection.value?.id === selection.value.id ? inspection.value : null));

export const secondsSince = (tick: number): number => (cluster.value ? (cluster.value.tick - tick) / cluster.value.tick_hz : 0);

export function select(target: Selection | null): void {
  visit(linkTo([], { space: chosenSpace.value, ...(target && { [target.kind]: target.id }) }));
}

/** It names no space, so the map goes to wherever the entity is. */
export const linkToEntity = (id: string | number): string => linkTo([], { entity: id });

export function showOnMap({ position }: Entity): void {
  if (position) goTo(position.space, around(position.x, position.y, SURROUNDINGS_UNITS));
}

export function goTo(space: number, rect: Rect): void {
  amend({ space });
  destination.value = { rect };
}
