// What the client's datagrams say of its inputs.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Interpolator, SendError } from "../dist/index.js";
import { enter, latest } from "./gateway.js";

const [NOTHING, STEP, AIMED_STEP] = [0, 1, 2];
const EAST = { x: 1, y: 0 };

test("an aim wraps its yaw and cuts its pitch, and must be finite", async (t) => {
  const [client, gateway] = await enter(t);
  client.step(EAST, 0, { yaw: -2.5 * Math.PI, pitch: -3 });
  assert.deepEqual(gateway.inputs[0].content.slice(6), [0x00, 0xc0, 0x00, 0xc0]);
  for (const aim of [{ yaw: NaN, pitch: 0 }, { yaw: 0, pitch: Infinity }]) assert.throws(() => client.step(EAST, 0, aim), SendError);
});

test("an input carries the tick that is drawn, and keeps it when it is sent again", async (t) => {
  const [client, gateway] = await enter(t);
  const interpolator = new Interpolator();
  interpolator.advance(client, 0);
  client.step(EAST);
  for (let count = 0; count < 5; count++) gateway.snapshot();
  interpolator.advance(client, 50);
  client.command("Nova");
  assert.deepEqual([client.tick, Math.round(interpolator.tick), gateway.inputs.map(({ content }) => content[0])], [106, 100, [99, 100]]);
});

test("a skipped step returns true, and is neither sent nor predicted", async (t) => {
  const [client, gateway] = await enter(t);
  for (let count = 0; count < 5; count++) client.step(EAST);
  gateway.snapshot({ surplus: 2 });
  assert.deepEqual([client.step(EAST), client.step(EAST), client.step(EAST), client.pendingInputs, client.predicted.x * 256], [true, true, true, 5, 510]);
  gateway.snapshot({ at: [204, 0], lastInput: 2, surplus: 2 });
  client.step(EAST);
  assert.deepEqual(gateway.inputs.map(({ number }) => number), [3, 4, 5, 6]);
});

test("a push on a player who sends nothing is paid with idle steps, and costs one correction", async (t) => {
  const [client, gateway] = await enter(t);
  let corrections = 0;
  client.on("corrected", () => corrections++);
  client.step({ x: 0, y: 0 }, 0, { yaw: Math.PI, pitch: 0 });
  for (let tick = 1; tick <= 4; tick++) {
    assert.equal(client.isPushed, tick > 1);
    gateway.snapshot({ at: [-200 * tick, 0], lastInput: 1, push: { stride: [-200, 0], ticksLeft: 4 - tick, stepsOwed: tick } });
  }
  assert.deepEqual(gateway.inputs.map(({ tag, content }) => [tag, ...content.slice(2)]), new Array(4).fill([AIMED_STEP, 0, 0, 0, 0, 0, 0x80, 0, 0]));
  assert.deepEqual([corrections, client.predicted.x * 256, client.isPushed], [1, -800, false]);
});

test("after a resume, the steps that the body lacks are sent again, and a command is not", async (t) => {
  const [client, first] = await enter(t);
  const heard = [];
  client.on("refused", ({ number, code }) => heard.push([number, code]));
  client.on("corrected", () => heard.push("corrected"));
  client.step(EAST);
  client.command("Nova");
  client.step(EAST);
  const request = assert.rejects(client.request("Count"), { outcome: "unknown", code: "unknown" });
  first.onclose({ code: 1006, reason: "" });
  const second = await latest();
  second.welcome();
  second.snapshot({ at: [102, 0], lastInput: 1 });
  await Promise.all([latest(), request]);
  assert.deepEqual(second.inputs, [{ number: 2, tag: NOTHING, content: [] }, { number: 3, tag: STEP, content: first.inputs[2].content }]);
  assert.deepEqual([heard, client.predicted.x * 256], [[[2, "unknown"]], 204]);
});

test("a backlog of snapshots gets one datagram of receipts, and later snapshots get one for every two", async (t) => {
  let now = 0;
  t.mock.method(performance, "now", () => now);
  const [, gateway] = await enter(t);
  now += 60_000;
  for (let count = 0; count < 1200; count++) gateway.snapshot();
  assert.equal(gateway.datagrams, 1);
  const counts = Array.from({ length: 5 }, () => {
    now += 50;
    gateway.snapshot();
    return gateway.datagrams;
  });
  assert.deepEqual(counts, [2, 2, 3, 3, 4]);
});
