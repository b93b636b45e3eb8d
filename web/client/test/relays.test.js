// Following a relay across gateways, and its limits. The vectors have the rest.

import assert from "node:assert/strict";
import { test } from "node:test";

import { SendError } from "../dist/index.js";
import { about } from "./clubs.js";
import { enter, latest, list, write } from "./gateway.js";

const RECORD = (1n << 62n) + 5n;
const [RELAY_MESSAGE, RELAY_NOTE] = [13, 32];
const INPUT = Uint8Array.of(1);

const sendFrames = (gateway, first, count) => gateway.change(RELAY_NOTE, about(RECORD, 1).uint(first).bytes(list(...Array(count).fill(write().uint(3)))));
const answerFollow = (gateway) => gateway.change(RELAY_NOTE, about(RECORD, 0));

/** The first frame of each Follow that has come since the last look. */
const followsAt = (gateway) => gateway.messages.splice(0).filter((from) => from.u8() === RELAY_MESSAGE && from.u64() === RECORD && from.u8() === 0).map((from) => from.uint());

async function following(t) {
  const [client, gateway] = await enter(t);
  const numbers = [];
  client.on("frame", ({ frame }) => numbers.push(frame.number));
  client.follow(RECORD);
  assert.deepEqual(followsAt(gateway), [0]);
  answerFollow(gateway);
  sendFrames(gateway, 0, 2);
  return { client, gateway, numbers };
}

async function takeOver() {
  const gateway = await latest();
  gateway.welcome();
  gateway.snapshot();
  return latest();
}

test("after a lost connection, frames go on from the next, each once", async (t) => {
  const { client, gateway, numbers } = await following(t);
  gateway.onclose({ code: 1006, reason: "" });
  assert.equal(client.sendInput(RECORD, INPUT), false);
  const next = await takeOver();
  assert.deepEqual(followsAt(next), [2]);
  sendFrames(next, 3, 1);
  sendFrames(next, 1, 3);
  assert.deepEqual([numbers, client.nextFrame(RECORD), client.sendInput(RECORD, INPUT)], [[0, 1, 2, 3], 4, true]);
});

test("a client leaves a draining gateway only once that has had every input", async (t) => {
  const { client, gateway, numbers } = await following(t);
  client.sendInput(RECORD, INPUT);
  gateway.drainTo("second:1");
  sendFrames(gateway, 2, 1);
  assert.deepEqual([followsAt(gateway), gateway.closedWith, client.sendInput(RECORD, INPUT)], [[2], undefined, false]);
  answerFollow(gateway);
  const next = await takeOver();
  assert.deepEqual([next.host, followsAt(next), numbers], ["second:1", [3], [0, 1, 2]]);
});

test("a Follow made during a resume is sent after it", async (t) => {
  const { client, gateway } = await following(t);
  gateway.onclose({ code: 1006, reason: "" });
  client.follow(RECORD, 40);
  assert.deepEqual(followsAt(await takeOver()), [40]);
});

test("what is outside the limits is not sent", async (t) => {
  const { client } = await following(t);
  for (const first of [-1, 0.5, 2 ** 32, NaN]) assert.throws(() => client.follow(1n, first), SendError);
  assert.throws(() => client.sendInput(RECORD, new Uint8Array(1001)), SendError);
  assert.deepEqual([client.sendInput(RECORD, new Uint8Array(1000)), client.sendInput(1n, INPUT)], [true, false]);
  for (const record of [1n, 2n, 3n, RECORD]) client.follow(record);
  assert.throws(() => client.follow(4n), /at most 4 relays/);
});

test("a note of more than 4,096 frames ends the login", async (t) => {
  const { client, gateway } = await following(t);
  const closed = new Promise((resolve) => client.on("closed", resolve));
  sendFrames(gateway, 2, 4097);
  assert.equal((await closed).reason, "protocol");
});
