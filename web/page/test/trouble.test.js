import assert from "node:assert/strict";
import { test } from "node:test";

import { load } from "./load.js";

const { TroubleDetector } = await load("trouble.ts");

const LOOK_MS = 200;

function watch() {
  const client = { tick: 1, me: { tick: 1 }, hasBody: true, pace: 1, world: { tickHz: 20 }, openRequests: [], on: (_, listener) => (client.answer = listener) };
  const detector = new TroubleDetector(client);
  /** Gives each trouble that is seen in so many looks. `change` comes before each. */
  const run = (looks, change) => [...new Set(Array.from({ length: looks }, (_, look) => (change(look), detector.look(LOOK_MS))))];
  const tick = () => void (client.me.tick = ++client.tick);
  return { client, detector, run, tick };
}

test("a silent gateway is not taken for a stopped node, nor the other way round", () => {
  const { client, run, tick } = watch();
  assert.deepEqual(run(10, () => undefined), [undefined, "connection"]);
  assert.deepEqual(run(10, tick), [undefined]);
  assert.deepEqual(run(10, () => client.tick++), [undefined, "node"]);
  client.hasBody = false;
  assert.deepEqual(run(10, () => client.tick++), [undefined]);
});

test("a node that has slowed to a tick a second has not stopped", () => {
  const { client, run, tick } = watch();
  client.pace = 0.05;
  assert.deepEqual(run(20, (look) => (look % 5 === 0 ? tick() : client.tick++)), ["pace"]);
});

test("the page's own pause is no trouble", () => {
  const { detector, run, tick } = watch();
  run(1, tick);
  assert.equal(detector.look(600_000), undefined);
});

test("a request that waits long or fails is trouble, and one that is refused is not", () => {
  const { client, run, tick } = watch();
  assert.deepEqual(run(20, (look) => (tick(), (client.openRequests = [look]))), [undefined]);
  client.openRequests = [99];
  assert.deepEqual(run(20, tick), [undefined, "records"]);
  client.openRequests = [];
  client.answer({ outcome: "refused" });
  assert.deepEqual(run(1, tick), [undefined]);
  client.answer({ outcome: "unavailable" });
  assert.deepEqual(run(20, tick), ["records"]);
});
