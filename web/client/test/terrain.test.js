// The map as a client knows it, and how its walls stop the prediction.

import assert from "node:assert/strict";
import { test } from "node:test";

import { dial, enter, latest, schema, write } from "./gateway.js";

const grains = ({ x, y }) => [x * 256, y * 256];

function walk(client, x, y, steps) {
  for (; steps > 0; steps--) client.step({ x, y });
  return grains(client.predicted);
}

test("floor is unknown until its chunk has come, and there is none outside the space", async (t) => {
  const [[client, gateway], areas] = [await enter(t), []];
  client.on("terrain", (area) => areas.push(area));
  gateway.chunk(-1, -1, (x, y) => x === -1 && y === -32);
  const points = [[-0.5, -31.5], [-1.5, -31.5], [-0.5, -0.5], [0, 0], [100, 0], [NaN, 0]];
  assert.deepEqual(points.map(([x, y]) => client.isFloor({ x, y })), [false, true, true, undefined, false, false]);
  assert.deepEqual(areas, [{ min: { x: -32, y: -32 }, max: { x: 0, y: 0 }, space: 0 }]);
});

test("a wall stops the part of a step that meets it, at the last grain before it", async (t) => {
  const [client, gateway] = await enter(t, { at: [-128, -128] });
  gateway.chunk(-1, -1, (x) => x === -2);
  gateway.chunk(0, -1, (x) => x === 0);
  assert.deepEqual(walk(client, -1, -1, 5), [-256, -128 - 5 * 72]);
  assert.deepEqual(walk(client, 1, 0, 5), [-1, -128 - 5 * 72]);
});

test("a step that is longer than a tile leaps no wall", async (t) => {
  const [client, gateway] = await enter(t, { at: [8, 8], speed: 200 }, 16);
  gateway.chunk(0, 0, (x) => x === 9);
  assert.deepEqual(walk(client, 1, 0, 1), [9 * 16 - 1, 8]);
});

test("no step slips between two walls that touch at a corner", async (t) => {
  const [client, gateway] = await enter(t, { at: [250, 250] });
  gateway.chunk(0, 0, (x, y) => x + y === 1);
  assert.deepEqual(walk(client, 1, 1, 3), [255, 255]);
});

test("the open world's walls do not stand in another space", async (t) => {
  const [client, gateway] = await enter(t, { at: [128, 128], space: 1 });
  gateway.chunk(0, 0, (x) => x === 1);
  assert.deepEqual([client.isFloor({ x: 1.5, y: 0.5 }), walk(client, 1, 0, 4)], [true, [128 + 4 * 102, 128]]);
});

test("an instance has tiles of its own size, and a chunk that comes again opens its door", async (t) => {
  const crypt = 1 + 256;
  const [client, gateway] = await enter(t, { at: [128, 128], space: crypt });
  const areas = [];
  client.on("terrain", (area) => areas.push(area));
  gateway.change(30, write().bytes(schema({ ground: [1, write().int(4, 512)] })));
  gateway.chunk(0, 0, (x) => x === 1, crypt);
  assert.deepEqual([client.space.tileSize, walk(client, 1, 0, 5)], [2, [511, 128]]);
  gateway.chunk(0, 0, () => false, crypt);
  assert.deepEqual(walk(client, 1, 0, 1), [511 + 102, 128]);
  assert.deepEqual(areas, Array(2).fill({ min: { x: 0, y: 0 }, max: { x: 64, y: 64 }, space: crypt }));
});

test("a world without a map is all floor, and terrain for it is ignored", async (t) => {
  const [client, gateway] = await enter(t, {}, 0);
  gateway.chunk(0, 0, () => true);
  assert.deepEqual([client.world.tileSize, client.isFloor({ x: 1, y: 1 }), client.isInWorld], [undefined, true, true]);
});

test("a welcome with tiles of an impossible size is refused", async (t) => {
  for (const side of [-256, 15, 2 ** 18 + 1]) {
    const connecting = dial(t);
    (await latest()).welcome(side);
    await assert.rejects(connecting, { reason: "protocol" });
  }
});

test("a step from far outside the space is not predicted", async (t) => {
  const [client, gateway] = await enter(t, { at: [2 ** 31 - 1, 0] }, 16);
  gateway.chunk(0, 0, () => false);
  assert.deepEqual(walk(client, 1, 0, 1), [2 ** 31 - 1, 0]);
});
