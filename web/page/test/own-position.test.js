// Where the page draws the player.

import assert from "node:assert/strict";
import { test } from "node:test";

import { load } from "./load.js";

const { OwnPosition } = await load("own-position.ts");

function start() {
  const client = { predicted: { x: 0, y: 0 }, me: { teleports: 0 } };
  return [client, new OwnPosition(client)];
}

test("a step is drawn over its tick", () => {
  const [client, position] = start();
  client.predicted = { x: 1, y: 0 };
  position.noteStep();
  assert.deepEqual([0, 0.5, 1].map((progress) => position.at(progress).x), [0, 0.5, 1]);
});

test("a correction eases", () => {
  const [client, position] = start();
  client.predicted = { x: 2, y: 0 };
  position.advance(16);
  assert.ok(position.at(0).x > 0 && position.at(0).x < 0.5);
  position.advance(1000);
  assert.ok(position.at(0).x > 1.99);
});

test("a jump snaps, even in the middle of a step", () => {
  const [client, position] = start();
  client.predicted = { x: 1, y: 0 };
  position.noteStep();
  Object.assign(client, { predicted: { x: 50, y: 0 }, me: { teleports: 1 } });
  assert.deepEqual([position.advance(16), position.at(0.5)], [true, { x: 50, y: 0 }]);
});
