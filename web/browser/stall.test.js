// The client library, without the page, while its node stalls.
/* global client, samples */

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { until, up, waitFor } from "./cluster.js";

const STALL_MS = 1500;
const FEW_INPUTS = 4;
/** Three seconds of steps. */
const STEADY_SAMPLES = 60;

/** Steps by the clock, since a timer that runs late would drain a lag by itself. */
async function enterAndWalk() {
  const { Client, Login } = await import("./worldmesh.js");
  const account = await new Login(location.origin).guest("Ann");
  const [ann] = await account.characters();
  window.client = await Client.connect(await account.enter(ann.id));
  window.samples = [];
  client.showBorders(true);
  let due = performance.now();
  setInterval(() => {
    for (; due <= performance.now(); due += 50) {
      client.step({ x: Math.cos(due / 300), y: Math.sin(due / 300) });
      samples.push({ at: Date.now(), pending: client.pendingInputs });
    }
  }, 5);
}

/** When the last `count` samples or more after the time `since` became low, if they are. */
function steadySince([since, few, count]) {
  const recent = samples.filter(({ at }) => at >= since);
  const low = recent.slice(recent.findLastIndex(({ pending }) => pending > few) + 1);
  return low.length >= count && low[0].at;
}

// With the default timeout, the master may declare the node dead. With the longer one, the node goes on.
for (const settings of [[], ["network.death_timeout_ms=5000"]]) {
  test(`a client that keeps stepping sheds the lag of a stalled node, with ${settings[0] ?? "the default death timeout"}`, async (t) => {
    const cluster = await up(t, "balance.enabled=false", "game.npcs_per_player=0", ...settings);
    const page = await cluster.open();
    await page.evaluate(enterAndWalk);
    const node = await until(page, () => client.borders?.node);
    await until(page, steadySince, [0, FEW_INPUTS, 20]);
    const { pid } = await waitFor("the player's node", async () => (await cluster.admin("processes")).find((it) => it.role === "node" && it.id === node));

    process.kill(pid, "SIGSTOP");
    await sleep(STALL_MS);
    process.kill(pid, "SIGCONT");
    const continued = Date.now();

    const steady = await until(page, steadySince, [continued, FEW_INPUTS, STEADY_SAMPLES]);
    const all = await page.evaluate(() => samples);
    const firstLow = all.find(({ at, pending }) => at >= continued && pending <= FEW_INPUTS).at;
    const most = Math.max(...all.map(({ pending }) => pending));
    t.diagnostic(`${most} inputs were pending, and at most ${FEW_INPUTS} first after ${firstLow - continued} ms, and steadily after ${steady - continued} ms`);
    assert.ok(most > 2 * FEW_INPUTS, "the stall has held up the steps");
    assert.deepEqual(cluster.errors, []);
  });
}
