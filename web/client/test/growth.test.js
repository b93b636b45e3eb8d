// A gateway of a later release.

import assert from "node:assert/strict";
import { test } from "node:test";

import { dial, enter, entering, fields, Gateway, latest, packed, schema, write } from "./gateway.js";

const TAIL = 3;
const view = (client) => [...client.entities.values()].map(({ id, kind, x, y, fields }) => [id, kind, x * 256, y * 256, fields]);

test("the client plays on past an unknown message, change, kind, field and longer tail", async (t) => {
  const [client, gateway] = await enter(t);
  const heard = [];
  for (const name of ["entered", "left", "changed", "corrected", "interrupted", "closed"]) client.on(name, () => heard.push(name));
  gateway.message(99, write().text("a message"));
  gateway.change(9, write().text("a change"));
  gateway.change(200, write().text("a note"));
  gateway.change(0, entering(20, 77, 0, [0, 0], { 0: "Of an unknown kind" }));
  gateway.change(0, entering(21, 0, 1, [160, 160], { 9: "unknown", 0: "Ann" }).int(TAIL, -1));
  gateway.change(1, write().int(2, 1).bytes(fields({ 9: "unknown" })));
  gateway.change(1, write().int(2, 0).bytes(fields({ 0: "Still unknown" })));
  client.step({ x: 1, y: 0 });
  const updates = write().int(2, 0).int(4, packed([48, 48])).int(2, 1).int(4, packed([320, -160]));
  gateway.snapshot({ at: [102, 0], lastInput: 1, tail: TAIL, parts: [[5, updates], [88, write().text("a part")]] });
  gateway.change(3, write().int(2, 0).u8(2));

  assert.deepEqual(view(client), [[21n, "player", 328, -152, { name: "Ann" }]]);
  assert.deepEqual([heard, client.pendingInputs, client.step({ x: 1, y: 0 }), client.predicted.x * 256], [["entered"], 0, true, 204]);
});

test("a new schema applies to the bodies that are in view", async (t) => {
  const [client, gateway] = await enter(t);
  const kinds = [];
  client.on("schemaChanged", () => kinds.push(client.world.kinds.map(({ name }) => name)));
  gateway.change(0, entering(21, 0, 1, [0, 0], { 0: "Ann" }));
  gateway.change(30, write().bytes(schema({ kinds: { player: ["title", "level"], wolf: [] } })));
  gateway.change(1, write().int(2, 1).bytes(fields({ 1: 3 })));
  gateway.change(0, entering(22, 1, 2, [0, 0]));
  assert.deepEqual([kinds, view(client)], [[["player", "wolf"]], [[21n, "player", 8, 8, { level: 3 }], [22n, "wolf", 8, 8, {}]]]);
});

test("an unknown close code is final", async (t) => {
  const [client, gateway] = await enter(t);
  const closed = new Promise((resolve) => client.on("closed", resolve));
  gateway.onclose({ code: 4077, reason: "the season is over" });
  const { reason, detail } = await closed;
  assert.deepEqual([reason, detail, await latest()], ["unknown", "the season is over", gateway]);
});

test("a gateway that shares no version says why, and no other is tried", async (t) => {
  const connecting = dial(t, { gateways: ["first:1", "second:1"] });
  (await latest()).onclose({ code: 4004, reason: "please update the game" });
  await assert.rejects(connecting, { reason: "wrong_version", detail: "please update the game", message: /: please update the game$/ });
  assert.equal(Gateway.dialled.length, 1);
});
