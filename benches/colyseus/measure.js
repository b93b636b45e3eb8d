// Starts the room as a child process, fills it with clients from this one, and measures both ends.

import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

import { Client } from "./client.js";
import { INPUT_HZ, WORKLOADS } from "./workloads.js";

const JOINING_AT_ONCE = 25;
const WARM_UP_MS = 3000;

/** Clients take turns to send in this many groups, since real ones do not all send at one instant. */
const INPUT_GROUPS = 10;

export async function measure(name, seconds) {
  // Whatever the room prints goes to stderr, so that stdout holds only the result.
  const room = fork(new URL("room.js", import.meta.url), [name], {
    stdio: ["ignore", 2, 2, "ipc"],
    env: { ...process.env, NODE_ENV: "production" },
  });
  room.on("exit", (code, signal) => {
    throw new Error(`the room ended early, with ${signal ?? code}`);
  });
  process.on("exit", () => room.kill("SIGKILL"));
  const [port] = await once(room, "message");

  const workload = WORKLOADS[name];
  const clients = Array.from({ length: workload.players }, () => new Client(workload));
  // The first joins alone, so that there is one room for the rest to find.
  await clients[0].join(port);
  for (let first = 1; first < clients.length; first += JOINING_AT_ONCE) {
    await Promise.all(clients.slice(first, first + JOINING_AT_ONCE).map((client) => client.join(port)));
  }
  keepSteering(clients);
  await sleep(WARM_UP_MS);

  const readings = [await read(room, clients)];
  while (readings.at(-1).seconds - readings[0].seconds < seconds) {
    await sleep(1000);
    readings.push(await read(room, clients));
  }
  return summarize(readings);
}

function keepSteering(clients) {
  const [start, turnMs] = [performance.now(), 1000 / INPUT_HZ / INPUT_GROUPS];
  let turn = 0;
  setInterval(() => {
    const now = performance.now();
    // A timer that fires late makes up its turns, so that the room gets the full rate.
    for (; turn * turnMs < now - start; turn++) {
      for (let index = turn % INPUT_GROUPS; index < clients.length; index += INPUT_GROUPS) clients[index].steer(now);
    }
  }, turnMs);
}

async function read(room, clients) {
  room.send("read");
  const [reading] = await once(room, "message");
  return { ...reading, patches: mean(clients, "patches"), bytes: mean(clients, "bytes") };
}

function summarize(readings) {
  const [first, last] = [readings[0], readings.at(-1)];
  const rate = (key) => (last[key] - first[key]) / (last.seconds - first.seconds);
  return {
    players: last.players,
    cpu_cores: Number(rate("cpuSeconds").toFixed(3)),
    snapshot_hz: Number(rate("patches").toFixed(1)),
    visible_mean: Number(mean(readings, "othersInView").toFixed(1)),
    bytes_per_client_second: Math.round(rate("bytes")),
  };
}

function mean(items, key) {
  return items.reduce((sum, item) => sum + item[key], 0) / items.length;
}
