// Sorts a report's violations under the promises that they break. docs/reliability.md states those promises.

import type { Incident, Report } from "./run.js";

export interface Guarantee {
  name: string;
  /** What holds while it is kept. */
  meaning: string;
  /** The first words of the violations that break it. */
  labels: string[];
}

export interface Violation {
  /** What happened, and how often. */
  summary: string;
  /** The checker's own words about the first case. */
  detail: string | undefined;
  incident: Incident | undefined;
  /** Whether `incident` is the longest of its kind, and not the first. */
  isLongest: boolean;
}

export const PROMISES: Guarantee[] = [
  { name: "No seam", meaning: "No body flickers, jumps back or stalls, whichever node holds it.", labels: ["flickers", "jumps", "stalls"] },
  { name: "Once, in order", meaning: "Each input applies exactly once, in order.", labels: ["inputs lost", "inputs repeated"] },
  { name: "Nothing acknowledged is lost", meaning: "The store agrees with what the bots were told.", labels: ["audit errors"] },
  { name: "Views converge", meaning: "Once all stand still, each bot sees what it should.", labels: ["view errors"] },
  { name: "On the floor", meaning: "No body stands in a wall.", labels: ["bodies seen in walls"] },
  { name: "Everything is bounded", meaning: "No bot is sent more than its budget.", labels: ["seconds over a client's budget"] },
  {
    name: "Players get in and stay in",
    meaning: "No bot is refused, dropped or cut off from its gateway.",
    labels: ["bots that could not get in", "disconnects", "resumes", "bots that were not playing at the end"],
  },
  { name: "No process dies", meaning: "The master declares no death, unless faults are expected.", labels: ["deaths"] },
  { name: "No hook fails", meaning: "None of the game's hooks panics, hangs or gives up.", labels: ["failed hooks"] },
];

const OTHER: Guarantee = { name: "Another check", meaning: "", labels: [] };
const COUNTED = /^(?<summary>(?<label>[^:]+): \d+)(?: \(the first: (?<detail>.*)\))?$/s;
const LONGEST_STALL = /^a body stalled for/;

/** The promise that was broken first comes first, and those whose time is not known come last. */
export function brokenPromises({ violations, first_incidents: incidents }: Report): [Guarantee, Violation[]][] {
  const read = violations.map((text) => {
    const isLongest = LONGEST_STALL.test(text);
    const { summary = text, label = isLongest ? "stalls" : "", detail } = COUNTED.exec(text)?.groups ?? {};
    const promise = PROMISES.find(({ labels }) => labels.includes(label)) ?? OTHER;
    return { promise, violation: { summary, detail, incident: incidents[label], isLongest } };
  });
  const timeOf = ({ incident }: Violation): number => incident?.at_s ?? Number.MAX_VALUE;
  const broken = new Map<Guarantee, Violation[]>();
  for (const { promise, violation } of read.sort((a, b) => timeOf(a.violation) - timeOf(b.violation))) {
    broken.set(promise, [...(broken.get(promise) ?? []), violation]);
  }
  return [...broken];
}
