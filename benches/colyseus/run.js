// Measures one Colyseus room under a workload, and prints the result as a line of JSON.

import { WORKLOADS } from "./workloads.js";

const MIN_NODE_VERSION = 22;
const DEFAULT_SECONDS = 15;

function refuse(why) {
  console.error(why);
  process.exit(2);
}

const [name, secondsText = DEFAULT_SECONDS, ...rest] = process.argv.slice(2);
const seconds = Number(secondsText);
if (!Object.hasOwn(WORKLOADS, name) || !Number.isInteger(seconds) || seconds < 1 || rest.length > 0) {
  refuse(`usage: node run.js ${Object.keys(WORKLOADS).join("|")} [SECONDS]`);
}
if (Number.parseInt(process.versions.node) < MIN_NODE_VERSION) {
  refuse(`Colyseus needs Node ${MIN_NODE_VERSION} or later on PATH, and this is ${process.version}`);
}

// Imported only now, since Colyseus may not load on an older Node.
const { measure } = await import("./measure.js");
const result = await measure(name, seconds);

// The room ends when this process does.
process.stdout.write(`${JSON.stringify(result)}\n`, () => process.exit());
