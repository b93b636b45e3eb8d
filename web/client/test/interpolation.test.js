import assert from "node:assert/strict";
import { test } from "node:test";

import { Interpolator } from "../dist/index.js";
import { enter, entering, packed, write } from "./gateway.js";

/** The x that is drawn in each of three frames a tick, for a body whose update in each tick is given. */
function drawn(update) {
  const [interpolator, body] = [new Interpolator(), { id: 1n, y: 0, z: 0, yaw: 0, pitch: 0, isMoving: true, jumps: 0 }];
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
    const track = drawn((tick) => ({ tick: tick - (tick % every), x: tick - (tick % every) }));
    assert.ok(track.slice(1).every((x, frame) => Math.abs(x - track[frame] - 1 / 3) < 0.08), String(track));
  }
});

test("a body whose node is late is drawn by the tick at which it stood there", () => {
  const track = drawn((tick) => ({ updated: tick, tick: tick - (tick % 2), x: tick - (tick % 2) }));
  assert.ok(track.slice(1).every((x, frame) => Math.abs(x - track[frame] - 1 / 3) < 0.08), String(track));
});

test("neither a jump nor a leave and an enter is drawn as a walk, even if no frame sees them", async (t) => {
  const jump = (gateway) => gateway.change(4, write().int(2, 0).int(4, packed([8000, 0])));
  const reenter = (gateway) => {
    gateway.change(3, write().int(2, 0).u8(1));
    gateway.change(0, entering(9, 0, 0, [8000, 0]));
  };
  for (const move of [jump, reenter]) {
    const [client, gateway] = await enter(t);
    const interpolator = new Interpolator();
    const track = new Set();
    gateway.change(0, entering(9, 0, 0, [0, 0]));
    for (let tick = 0; tick < 20; tick++) {
      if (tick === 10) move(gateway);
      gateway.snapshot({ parts: [[5, write().int(2, 1 << 14).int(4, packed([tick < 10 ? 0 : 8000, 0]))]] });
      for (let frame = 0; frame < 3; frame++) {
        interpolator.advance(client, 50 / 3);
        track.add(interpolator.pose(client.entities.get(9n)).x * 256);
      }
    }
    assert.deepEqual([...track], [8, 8008]);
  }
});
