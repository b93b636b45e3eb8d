// A node that slows its time.

import assert from "node:assert/strict";
import { test } from "node:test";

import { enter, latest } from "./gateway.js";

test("the pace is told as it changes, and a step is as long as ever", async (t) => {
  const [[client, gateway], heard] = [await enter(t, { speed: 10 }), []];
  client.on("pace", (pace) => heard.push(pace));
  assert.equal(client.pace, 1);
  gateway.pace(40);
  client.step({ x: 1, y: 0 });
  assert.deepEqual([client.pace, client.predicted.x], [0.4, 0.5]);
  gateway.pace(100);
  assert.deepEqual(heard, [0.4, 1]);
});

test("a new connection starts at full pace", async (t) => {
  const [[client, first], heard] = [await enter(t), []];
  client.on("pace", (pace) => heard.push(pace));
  first.pace(40);
  first.onclose({ code: 1006, reason: "" });
  const second = await latest();
  second.welcome();
  second.snapshot();
  await latest();
  assert.notEqual(second, first);
  assert.deepEqual([client.pace, heard], [1, [0.4, 1]]);
});

test("a pace outside 1 to 100 is malformed", async (t) => {
  for (const percent of [0, 101]) {
    const [client, gateway] = await enter(t);
    const closed = new Promise((resolve) => client.on("closed", resolve));
    gateway.pace(percent);
    assert.equal((await closed).reason, "protocol");
  }
});
