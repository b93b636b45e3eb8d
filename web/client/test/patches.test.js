// A game that is patched while the client plays.

import assert from "node:assert/strict";
import { test } from "node:test";

import { enter, list, schema, write } from "./gateway.js";
import { enterLevel } from "./levels.js";
import { Probe, vectors } from "./probe.js";

const HAS_NEW_MAPS = 1;
const UNKNOWN_FLAGS = 0xfe;
const CRYPT = 1 + 256;
const WALL = { x: 1.5, y: 0.5 };

function note(probe, tag, content) {
  const head = write().uint(probe.tick).int(8, 0).uint(0).finish();
  probe.handleStream(write().part(2, write().bytes(head).part(tag, content)).finish());
}

test("a new top speed limits the prediction, and flags that are unknown leave the maps", async (t) => {
  const [client, gateway] = await enter(t);
  let changes = 0;
  client.on("mapsChanged", () => changes++);
  gateway.chunk(0, 0, (x) => x === 1);
  gateway.patched(5, UNKNOWN_FLAGS);
  client.step({ x: 1, y: 0 });
  assert.deepEqual([client.world.topSpeed, client.predicted.x * 256, client.isFloor(WALL), changes], [5, 64, false, 0]);
});

test("with new maps, the tiles of every space are forgotten", async (t) => {
  const [client, gateway] = await enter(t);
  const heard = [];
  client.on("mapsChanged", () => heard.push(client.isFloor(WALL)));
  gateway.change(30, write().bytes(schema({ ground: [1, write().int(4, 256)] })));
  for (const space of [0, CRYPT]) gateway.chunk(0, 0, (x) => x === 1, space);
  gateway.patched(200, HAS_NEW_MAPS | UNKNOWN_FLAGS);
  gateway.snapshot({ space: CRYPT });
  assert.deepEqual([heard, client.isFloor(WALL)], [[undefined], undefined]);
  gateway.chunk(0, 0, (x) => x === 2, CRYPT);
  for (let count = 0; count < 8; count++) client.step({ x: 1, y: 0 });
  assert.equal(client.predicted.x * 256, 511);
});

test("with new maps, a level's polygons are forgotten", () => {
  const probe = new Probe();
  for (const step of enterLevel()) probe.perform(step);
  assert.ok(probe.floorPolygons.length > 0);
  note(probe, 35, write().int(4, 0x41000000).u8(HAS_NEW_MAPS));
  assert.deepEqual(probe.floorPolygons, []);
});

test("a level that was replaced while the client resumed leaves no polygon behind", () => {
  const probe = new Probe();
  for (const step of enterLevel()) probe.perform(step);
  const kept = probe.floorPolygons.length;
  probe.interrupt();
  probe.perform(vectors.session[0]);
  note(probe, 30, write().bytes(schema({ worldGround: [2] })));
  assert.equal(probe.floorPolygons.length, kept);
  const vertices = list(write().int(3, 0), write().u8(100).int(2, 0), write().u8(0).u8(100).u8(0));
  const triangle = write().u8(0).bytes(vertices).bytes(list(...Array(3).fill(write().u8(0)))).bytes(list());
  note(probe, 34, write().uint(0).uint(0).bytes(list(write().bytes(triangle.finish()))));
  assert.equal(probe.floorPolygons.length, 1);
});

test("a top speed that is not finite and above 0 is malformed", async (t) => {
  for (const speed of [0, -1, Infinity, NaN]) {
    const [client, gateway] = await enter(t);
    let reason;
    client.on("closed", (error) => (reason = error?.reason));
    gateway.patched(speed, 0);
    assert.equal(reason, "protocol", String(speed));
  }
});
