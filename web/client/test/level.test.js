// A level as a client knows it. The vectors test its steps to the grain.

import assert from "node:assert/strict";
import { test } from "node:test";

import { enter, list, schema, write, zigzag } from "./gateway.js";

const TOWER = 1 + 256;
const SIDE = 512;

/** A square of two units, in that place of a row along x. Its second edge is on its right, and its fourth on its left. */
function square(place, { left = 0, right = 0, heights = [0, 0], ...rest } = {}) {
  const [x0, x1] = [place * SIDE, (place + 1) * SIDE];
  const vertices = [[x0, 0, heights[0]], [x1, 0, heights[1]], [x1, SIDE, heights[1]], [x0, SIDE, heights[0]]];
  return { vertices, edges: [0, right, 0, left], triangles: [[0, 1, 2], [0, 2, 3]], flags: 0, ...rest };
}

function encode({ flags, vertices, edges, triangles }) {
  const difference = (vertex, index) => vertex.reduce((to, part, axis) => to.uint(zigzag(part - (vertices[index - 1]?.[axis] ?? 0))), write());
  const outline = write().u8(flags).bytes(list(...vertices.map(difference))).bytes(list(...edges.map((edge) => write().uint(edge))));
  return write().bytes(outline.bytes(list(...triangles.map(([a, b, c]) => write().u8(a).u8(b).u8(c)))).finish());
}

const send = (gateway, first, polygons, space = TOWER) => gateway.change(34, write().uint(space).uint(first).bytes(list(...polygons.map(encode))));

async function enterTower(t) {
  const [client, gateway] = await enter(t, { at: [256, 256], space: TOWER });
  gateway.change(30, write().bytes(schema({ ground: [2] })));
  return [client, gateway];
}

function walk(client, x, steps) {
  for (; steps > 0; steps--) client.step({ x, y: 0 });
  return [client.predicted.x * 256, client.predictedZ * 256];
}

test("polygons are told of, can be drawn, and are floor", async (t) => {
  const [client, gateway] = await enterTower(t);
  const areas = [];
  client.on("terrain", (area) => areas.push(area));
  assert.deepEqual([client.space.ground, client.floorPolygons], ["polygons", []]);
  send(gateway, 4, [square(0, { right: 6, heights: [0, 256] }), square(1, { flags: 1 })]);
  assert.deepEqual(areas, [{ min: { x: 0, y: 0 }, max: { x: 4 + 1 / 256, y: 2 + 1 / 256 }, space: TOWER }]);
  const [{ number, corners, neighbours, triangles }, door] = client.floorPolygons;
  assert.deepEqual([number, corners[2], neighbours, triangles.length, door.isClosed], [4, { x: 2, y: 2, z: 1 }, [undefined, 5, undefined, undefined], 2, true]);
  assert.deepEqual([1.001, 3, 5, 100].map((x) => client.isFloor({ x, y: 1 })), [true, false, undefined, false]);
  assert.equal(client.floorPolygons, client.floorPolygons);
});

test("a closed door stops a step until its polygon is replaced, and a slope gives the height", async (t) => {
  const [client, gateway] = await enterTower(t);
  const ramp = { left: 1, heights: [0, 256] };
  send(gateway, 0, [square(0, { right: 2 }), square(1, { ...ramp, flags: 1 })]);
  assert.deepEqual(walk(client, 1, 4), [SIDE, 0]);
  send(gateway, 1, [square(1, ramp)]);
  assert.deepEqual([walk(client, 1, 2), client.floorPolygons.length], [[SIDE + 204, 102], 2]);
});

test("a player walks only on the floor that has come", async (t) => {
  const [client, gateway] = await enterTower(t);
  assert.deepEqual([walk(client, 1, 2), client.pendingInputs], [[256, 0], 2]);
  send(gateway, 7, [square(0, { heights: [1024, 1024] })]);
  assert.deepEqual(walk(client, 1, 2), [256, 0]);
  send(gateway, 0, [square(0, { right: 2 })]);
  assert.deepEqual(walk(client, 1, 4), [256 + 2 * 102, 0]);
  send(gateway, 1, [square(1, { left: 1 })]);
  assert.deepEqual(walk(client, 1, 2), [256 + 4 * 102, 0]);
});

test("polygons are ignored for another ground, and forgotten when another space's come", async (t) => {
  const [client, gateway] = await enterTower(t);
  send(gateway, 0, [square(0)]);
  gateway.chunk(0, 0, () => false);
  send(gateway, 0, [square(0)], 0);
  assert.equal(client.floorPolygons.length, 1);
  send(gateway, 0, [square(0)], TOWER + 256);
  assert.equal(client.floorPolygons.length, 0);
});

test("each malformed polygon is refused", async (t) => {
  const { vertices } = square(0);
  const cases = [
    [[square(0, { edges: [0, 0] })], /fewer than 3 edges/],
    [[square(0, { edges: [0, 0, 0, 0, 0] })], /a vertex that it lacks/],
    [[square(0, { triangles: [[0, 1, 4]] })], /a vertex that it lacks/],
    [[square(2 ** 21 + 1)], /too far out/],
    [[square(0, { heights: [0, 2 ** 16 + 1] })], /too large/],
    [[square(0, { right: 2 ** 32 })], /too large a number/],
    [[square(0, { edges: Array(17).fill(0) })], /more than 16 items/],
    [[square(0, { vertices: Array(257).fill(vertices[0]) })], /more than 256 items/],
    [[square(0, { triangles: Array(513).fill([0, 1, 2]) })], /more than 512 items/],
    [Array(65).fill(square(0)), /more than 64 items/],
  ];
  for (const [polygons, why] of cases) {
    const [client, gateway] = await enterTower(t);
    const closed = new Promise((resolve) => client.on("closed", resolve));
    send(gateway, 0, polygons);
    assert.match((await closed).message, why);
  }
});
