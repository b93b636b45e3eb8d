// How often the page steps.

import assert from "node:assert/strict";
import { test } from "node:test";

import { load } from "./load.js";

const { StepTimer } = await load("steps.ts");

const clientAt = (pace) => ({ pace, pendingInputs: 0, roundTrip: 0, world: { tickHz: 20 } });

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

test("inputs that queue at a slowed node hold steps back, and those on their way do not", () => {
  const isBackedUp = (pace, roundTrip) => new StepTimer({ ...clientAt(pace), pendingInputs: 7, roundTrip }).isBackedUp;
  assert.deepEqual([isBackedUp(0.4, 20), isBackedUp(0.4, 500), isBackedUp(1, 20)], [true, false, false]);
});
