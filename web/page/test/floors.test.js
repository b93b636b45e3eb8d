// How the page cuts away what is over the player's head.

import assert from "node:assert/strict";
import { test } from "node:test";

import { load } from "./load.js";

const { cutAt } = await load("floors.ts");

const spots = (...all) => all.map(([x, y, z]) => ({ x, y, z }));

test("a slope is cut where it reaches the height", () => {
  const ramp = spots([0, 0, 0], [8, 0, 4], [8, 2, 4], [0, 2, 0]);
  assert.deepEqual(cutAt(ramp, 1, "below"), spots([0, 0, 0], [2, 0, 1], [2, 2, 1], [0, 2, 0]));
  assert.deepEqual(cutAt(ramp, 1, "above"), spots([2, 0, 1], [8, 0, 4], [8, 2, 4], [2, 2, 1]));
});

test("a flat floor is wholly on one side, even at that very height", () => {
  const deck = spots([0, 0, 4], [8, 0, 4], [8, 2, 4]);
  assert.deepEqual([cutAt(deck, 4, "below"), cutAt(deck, 4, "above"), cutAt(deck, 3, "below")], [deck, [], []]);
});
