// What a view shows is read again every few seconds. So it follows what other staff do, says when it is out of date,
// and recovers by itself.

import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";

import { hasStatus, load, messageOf } from "../api.js";
import { now } from "../clock.js";
import { span } from "../format.js";
import { sentence } from "../panels/problem.js";
import { Poller } from "../poller.js";
import { isLive } from "../state.js";
import { Prose } from "../widgets.js";

const INTERVAL_MS = 3000;
const FRESH_MS = 3 * INTERVAL_MS;
/** A browser has six connections to a server. If reads that wait for the store took them all, the master would seem lost. */
const MAX_READS = 2;

export interface Resource<T> {
  /** The latest answer, and when it came. A problem leaves it. */
  answer?: { value: T; at: number };
  problem?: unknown;
}

const refreshes = signal(0);

/** So that what an action has done shows at once. */
export function refreshResources(): void {
  refreshes.value++;
}

let reads = 0;
const waitingReads: (() => void)[] = [];

/** Runs a read once fewer than `MAX_READS` others are under way. */
export async function inTurn<T>(read: () => Promise<T>): Promise<T> {
  if (reads < MAX_READS) reads++;
  else await new Promise<void>((resolve) => waitingReads.push(resolve));
  try {
    return await read();
  } finally {
    const next = waitingReads.shift();
    if (next) next();
    else reads--;
  }
}

/** `key` is the route to read, unless `read` is given. Then it only has to change whenever `read` would ask for something else. */
export function useResource<T>(key: string, read = () => load<T>(key)): Resource<T> {
  const [latest, setLatest] = useState<Resource<T> & { key: string }>({ key });
  useEffect(() => {
    let isWanted = true;
    let answer: Resource<T>["answer"];
    const readOnce = async () => {
      if (!isWanted) return;
      try {
        answer = { value: await read(), at: Date.now() };
        if (isWanted) setLatest({ key, answer });
      } catch (problem) {
        if (isWanted) setLatest({ key, answer, problem });
      }
    };
    const poller = new Poller(INTERVAL_MS, () => inTurn(readOnce));
    const unsubscribes = [refreshes, isLive].map((cause) => cause.subscribe(() => poller.hurry()));
    return () => {
      isWanted = false;
      poller.stop();
      for (const unsubscribe of unsubscribes) unsubscribe();
    };
  }, [key]);
  return latest.key === key ? latest : {};
}

/** Shows a resource, greyed and with its age if it is out of date. */
export function Loaded<T>({ resource: { answer, problem }, children }: { resource: Resource<T>; children(value: T): ComponentChildren }) {
  const why = problem !== undefined && <Prose text={sentence(messageOf(problem))} />;
  if (!answer && !why) return <p class="faint" aria-busy="true">Loading…</p>;
  if (!answer) return <p class="note">{why} {!hasStatus(problem, 404) && !hasStatus(problem, 400) && "Still trying."}</p>;
  const ageMs = now.value - answer.at;
  const isStale = why || ageMs > FRESH_MS || !isLive.value;
  return (
    <>
      {/* A lost master is told of once, above the view. */}
      {isStale && isLive.value && <p class="note">This is {span(ageMs / 1000)} old. {why || "Waiting for a newer answer."}</p>}
      <div class={isStale ? "loaded stale" : "loaded"}>{children(answer.value)}</div>
    </>
  );
}
