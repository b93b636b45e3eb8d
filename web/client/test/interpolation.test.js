import assert from "node:assert/strict";
import { test } from "node:test";

import { Interpolator } from "../dist/index.js";

/** The x that is drawn in each of three frames a tick, for a body whose update in each tick is given. */
function drawn(update) {
  const [interpolator, body] = [new Interpolator(), { id: 1n, y: 0, z: 0, yaw: 0, isMoving: true }];
  const frames = Array.from({ length: 300 }, (_, frame) => {
    const tick = 100 + Math.floor(frame / 3);
    Object.assign(body, update(tick));
    interpolator.advance({ tick, world: { tickHz: 20 }, entities: new Map([[1n, body]]) }, 50 / 3);
    return interpolator.pose(body).x;
  });
  return frames.slice(150);
}

test("a steady walk is drawn steady however seldom it is updated", () => {
  for (const every of [1, 2, 10]) {
    const track = drawn((tick) => ({ updated: tick - (tick % every), x: tick - (tick % every) }));
    assert.ok(track.slice(1).every((x, frame) => Math.abs(x - track[frame] - 1 / 3) < 0.08), String(track));
  }
});

test("a teleport is not drawn as a walk", () => {
  const track = drawn((tick) => ({ updated: tick, x: tick < 180 ? 0 : 50, hasTeleported: tick === 180 }));
  assert.deepEqual([...new Set(track)], [0, 50]);
});
