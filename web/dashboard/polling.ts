// Keeps the state in step with the master. What it asks for is bounded, however many bodies there are.

import { batch, effect } from "@preact/signals";

import { address, isAtDesk } from "./address.js";
import { get, hasStatus, load, messageOf, nullIfAbsent } from "./api.js";
import { gatewayColours, nodeColours } from "./palette.js";
import { Poller } from "./poller.js";
import type { Author, Bodies, Cluster, ClusterEvent, Editions, Entity, HeatBox, Navmesh, NodeReport, Plan, Process, Region, Sample, Scripts, Space, Terrain } from "./schema.js";
import { askToSignIn, author, token } from "./session.js";
import * as state from "./state.js";
import { tell } from "./toasts.js";

export const INTERVAL_MS = 1000;
const MAX_BODIES = 4000;
const MAX_SAMPLES = 600;
/** The lists of events and editions are long, so they are read only this often unless something has changed. */
const EVENTS_INTERVAL_MS = 5000;
const AUTHOR_INTERVAL_MS = 2000;

let eventsRead = { at: 0, sign: "" };
/** The edition that the maps are of. */
let mapsEdition: number | undefined;
/** Whether the samples, events and maps may be another master's or another world's, as after a gap. */
let hasGap = true;

/** What only the dashboard shows. It returns a function that stores it, so that all figures change at once. */
async function readDetails(cluster: Cluster, processes: Process[]): Promise<() => void> {
  const known = hasGap ? [] : state.samples.value;
  const [regions, samples, scripts] = await Promise.all([
    get<Region[]>("regions"),
    get<Sample[]>(`history?after=${known.at(-1)?.tick ?? 0}`),
    get<Scripts>("scripts"),
  ]);
  const states = processes.map(({ id, state }) => [id, state]);
  const sign = JSON.stringify([cluster.layout_version, cluster.balancer_paused, states, scripts.edition, scripts.running]);
  const isDue = hasGap || sign !== eventsRead.sign || Date.now() - eventsRead.at > EVENTS_INTERVAL_MS;
  const [events, editions] = isDue
    ? await Promise.all([get<ClusterEvent[]>("events"), get<Editions>("editions")])
    : [state.events.value, state.editions.value];
  if (isDue) eventsRead = { at: Date.now(), sign };
  return () => {
    state.regions.value = regions;
    state.events.value = events;
    state.editions.value = editions;
    state.samples.value = [...known, ...samples].slice(-MAX_SAMPLES);
    if (hasGap || scripts.edition !== mapsEdition) state.maps.value = new Map();
    mapsEdition = scripts.edition;
    hasGap = false;
  };
}

async function readCluster(): Promise<void> {
  const cluster = await get<Cluster>("cluster");
  hasGap ||= !state.isLive.value || cluster.tick < (state.cluster.value?.tick ?? 0);
  const [processes, nodes, spaces] = await Promise.all([get<Process[]>("processes").then(living), get<NodeReport[]>("nodes").then(living), get<Space[]>("spaces")]);
  const storeDetails = isAtDesk.value ? undefined : await readDetails(cluster, processes);

  nodeColours.admit(nodes.map(({ id }) => id));
  gatewayColours.admit(processes.filter(({ role }) => role === "gateway").map(({ id }) => id));
  batch(() => {
    state.link.value = { state: "live" };
    state.answeredAt.value = Date.now();
    state.cluster.value = cluster;
    state.processes.value = processes;
    state.nodes.value = nodes;
    state.spaces.value = spaces;
    state.hasDetails.value = storeDetails !== undefined;
    storeDetails?.();
  });
}

const living = <T extends { state: string }>(all: T[]): T[] => all.filter(({ state }) => state !== "dead");

async function noteLoss(error: unknown): Promise<void> {
  if (hasStatus(error, 401)) await askToSignIn(false);
  else state.link.value = { state: hasStatus(error, "standby") ? "standby" : "lost", why: messageOf(error) };
}

/** Asking again and again shows a new role, or a removal, even to one who only watches. */
async function readAuthor(): Promise<void> {
  const asked = token.value;
  if (asked === null) return;
  // A refused token is dropped, and any other failure shows in what else is read.
  const answer = await load<Author>("session").catch(() => null);
  if (answer && asked === token.value) author.value = answer;
}

async function readBodies(): Promise<void> {
  const [space, rect] = [state.spaceId.value, state.inView.value];
  if (!rect || !state.layers.value.bodies) return;
  const bodies = await get<Bodies>(`bodies?space=${space}&rect=${rect.join(",")}&limit=${MAX_BODIES}`);
  if (space === state.spaceId.value) state.bodies.value = bodies;
}

async function readHeat(): Promise<void> {
  const space = state.spaceId.value;
  const heat = await get<HeatBox[]>(`heat?space=${space}`);
  if (space === state.spaceId.value) state.heat.value = heat;
}

/** Only a patch changes a map, so each is read once in an edition. */
async function readMap(): Promise<void> {
  const [template, known] = [state.template.value, state.maps.value];
  if (template === undefined || known.has(template)) return;
  const query = `space=${template}`;
  const map = (await get<Terrain>(`terrain?${query}`).catch(nullIfAbsent)) ?? (await get<Navmesh>(`navmesh?${query}`).catch(nullIfAbsent));
  if (known === state.maps.value) state.maps.value = new Map(known).set(template, map);
}

async function readPlan(): Promise<void> {
  const plan = state.isPreviewing.value ? await get<Plan>("plan") : null;
  state.plan.value = state.isPreviewing.value ? plan : null;
}

async function readEntity(): Promise<void> {
  if (state.selection.value?.kind !== "entity") return;
  const { id } = state.selection.value;
  const before = state.inspected.value;
  if (before?.needsToken && token.value === null) return;
  state.inspection.value = await get<Entity>(`entities/${encodeURIComponent(id)}`).then(
    (entity) => ({ id, entity }),
    (error: unknown) => (hasStatus(error, 401) ? { id, needsToken: true } : { id, entity: before?.entity, problem: messageOf(error) }),
  );
  const found = state.inspected.value?.entity;
  if (found && !isAtDesk.value && address.value.params.space === undefined) state.showOnMap(found);
}

/** A lost master, a missing token and a space that has just closed are each told in their own way. */
function whileLive(what: string, read: () => Promise<void>): Poller {
  return new Poller(INTERVAL_MS, async () => {
    if (!state.isLive.value || isAtDesk.value) return;
    await read().catch((error: unknown) => {
      const isToldElsewhere = (["unreachable", "standby", 401, 404] as const).some((status) => hasStatus(error, status));
      if (!isToldElsewhere) tell("error", `Could not read ${what}: ${messageOf(error)}`);
    });
  });
}

const clusterPoller = new Poller(INTERVAL_MS, () => readCluster().catch(noteLoss));

/** So that what a control has done shows at once. */
export function refresh(): void {
  eventsRead.at = 0;
  clusterPoller.hurry();
}

export function startPolling(): void {
  effect(() => {
    void state.spaceId.value;
    state.bodies.value = { total: 0, bodies: [] };
    state.heat.value = [];
  });
  for (const [poller, causes] of [
    [whileLive("the bodies", readBodies), [state.spaceId, state.inView, state.layers]],
    [whileLive("the heat map", readHeat), [state.spaceId]],
    [whileLive("the map", readMap), [state.template, state.maps]],
    [whileLive("the plan", readPlan), [state.isPreviewing]],
    [whileLive("the entity", readEntity), [state.selection, token]],
  ] as const) {
    for (const cause of [state.isLive, isAtDesk, ...causes]) cause.subscribe(() => poller.hurry());
  }
  const authorPoller = new Poller(AUTHOR_INTERVAL_MS, readAuthor);
  token.subscribe(() => authorPoller.hurry());
  isAtDesk.subscribe(refresh);
}
