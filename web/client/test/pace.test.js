// A node that slows its time.

import assert from "node:assert/strict";
import { test } from "node:test";

import { dial, enter, latest } from "./gateway.js";

const SHOW_PACE = 11;

/** Takes the messages that have followed the greeting since the last call. */
const afterGreeting = (gateway) => gateway.messages.splice(1).map((message) => [...message.rest()]);

test("the client asks for the pace once, right after the Welcome", async (t) => {
  const [connecting, gateway] = [dial(t), await latest()];
  assert.deepEqual(afterGreeting(gateway), []);
  gateway.welcome();
  assert.deepEqual(afterGreeting(gateway), [[SHOW_PACE]]);
  gateway.pace(25);
  gateway.snapshot();
  assert.deepEqual([(await connecting).pace, afterGreeting(gateway)], [0.25, []]);
});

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

test("a new connection starts at full pace, and is asked again", async (t) => {
  const [[client, first], heard] = [await enter(t), []];
  client.on("pace", (pace) => heard.push(pace));
  first.pace(40);
  first.onclose({ code: 1006, reason: "" });
  const second = await latest();
  second.welcome();
  second.snapshot();
  await latest();
  assert.notEqual(second, first);
  assert.deepEqual([client.pace, heard, afterGreeting(second)], [1, [0.4, 1], [[SHOW_PACE]]]);
});

test("a pace outside 1 to 100 is malformed", async (t) => {
  for (const percent of [0, 101]) {
    const [client, gateway] = await enter(t);
    const closed = new Promise((resolve) => client.on("closed", resolve));
    gateway.pace(percent);
    assert.equal((await closed).reason, "protocol");
  }
});
