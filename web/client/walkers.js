// For the benchmark: TypeScript clients that wander over WebSockets, as the bots of `worldmesh sim wander` do.
// `node walkers.js CLUSTER_JSON PLAYERS WARM_UP SECONDS` prints a line of JSON. It needs Node 22.

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { Client } from "./dist/index.js";

const WANDER_RANGE = 60;
const JOINING_AT_ONCE = 20;
/** Clients tick in this many groups, since real ones do not all send at one instant. */
const PHASES = 10;

class Walker {
  constructor(client) {
    this.client = client;
    this.home = client.predicted;
    this.goal = this.home;
    client.on("closed", (error) => {
      if (error) throw error;
    });
  }

  step() {
    const { predicted, world } = this.client;
    const { min, max } = world.spaces[0].bounds;
    while (Math.hypot(this.goal.x - predicted.x, this.goal.y - predicted.y) < 1) {
      const angle = Math.random() * 2 * Math.PI;
      const length = Math.sqrt(Math.random()) * WANDER_RANGE;
      const goal = { x: this.home.x + Math.cos(angle) * length, y: this.home.y + Math.sin(angle) * length };
      if (goal.x > min.x && goal.x < max.x && goal.y > min.y && goal.y < max.y) this.goal = goal;
    }
    this.client.step({ x: this.goal.x - predicted.x, y: this.goal.y - predicted.y });
  }
}

/** Counts the snapshots that come on every WebSocket, and all bytes. */
const received = { snapshots: 0, bytes: 0 };
globalThis.WebSocket = class extends WebSocket {
  constructor(url) {
    super(url);
    this.addEventListener("message", ({ data }) => {
      const [channel, part] = new Uint8Array(data);
      received.snapshots += Number(channel === 1 && part === 1);
      received.bytes += data.byteLength - 1;
    });
  }
};

/** A player without a name starts anywhere, as a bot does. */
async function join(cluster, player) {
  const headers = { Authorization: `Bearer ${cluster.admin_token}`, "Content-Type": "application/json" };
  const response = await fetch(`${cluster.admin}/api/v1/tickets`, { method: "POST", headers, body: JSON.stringify({ player }) });
  const answer = await response.json();
  if (response.ok) return new Walker(await Client.connect(answer, { transports: ["websocket"] }));
  if (answer.retry_ms === undefined) throw new Error(answer.error);
  await sleep(answer.retry_ms);
  return join(cluster, player);
}

const [file, ...numbers] = process.argv.slice(2);
const cluster = JSON.parse(readFileSync(file));
const [players, warmUp, seconds] = numbers.map(Number);
const walkers = [];
while (walkers.length < players) {
  const count = Math.min(JOINING_AT_ONCE, players - walkers.length);
  walkers.push(...(await Promise.all(Array.from({ length: count }, (_, more) => join(cluster, 1 + walkers.length + more)))));
}

const start = performance.now();
const turnMs = 1000 / walkers[0].client.world.tickHz / PHASES;
let turn = 0;
const timer = setInterval(() => {
  // A timer that fires late makes up its turns, so that the server gets the full rate.
  for (; turn * turnMs < performance.now() - start; turn++) {
    for (let index = turn % PHASES; index < players; index += PHASES) walkers[index].step();
  }
}, turnMs);

await sleep(warmUp * 1000);
const before = { ...received, at: performance.now() };
await sleep(seconds * 1000);
const rate = (key) => ((received[key] - before[key]) / players / (performance.now() - before.at)) * 1000;
const visible = walkers.reduce((sum, { client }) => sum + client.entities.size, 0) / players;
const report = { snapshot_hz: Number(rate("snapshots").toFixed(2)), visible_mean: visible, bytes_per_client_second: Math.round(rate("bytes")) };
console.log(JSON.stringify(report));
clearInterval(timer);
for (const { client } of walkers) client.close();
