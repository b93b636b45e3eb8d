// How often the page steps.

import assert from "node:assert/strict";
import { test } from "node:test";

import { load } from "./load.js";

const { StepTimer } = await load("steps.ts");

const clientAt = (pace) => ({ pace, world: { tickHz: 20 } });

test("steps come at the tick rate times the pace", () => {
  for (const [pace, expected] of [[1, 200], [0.4, 80], [0.01, 2]]) {
    const timer = new StepTimer(clientAt(pace));
    let steps = 0;
    for (let ms = 0; ms <= 10_000; ms += 16) steps += timer.advance(16);
    assert.equal(steps, expected);
  }
});

test("a change of pace does not move what is drawn", () => {
  const client = clientAt(1);
  const timer = new StepTimer(client);
  timer.advance(25);
  client.pace = 0.4;
  assert.deepEqual([timer.advance(0), timer.progress], [0, 0.5]);
});

test("a long frame is made good only in part", () => {
  assert.equal(new StepTimer(clientAt(1)).advance(60_000), 5);
});
