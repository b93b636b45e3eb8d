// A gateway that drains, or is lost while the client enters.

import assert from "node:assert/strict";
import { test } from "node:test";

import { SendError } from "../dist/index.js";
import { dial, enter, FIRST_REQUEST, Gateway, latest, write } from "./gateway.js";

const [RESUME, STOPPING, FAILED, KICKED] = [16, 10, 16, 17];

function listen(client) {
  const heard = [];
  for (const name of ["interrupted", "resumed", "refused", "closed"]) client.on(name, () => heard.push(name));
  return heard;
}

/** Lets the client in at the gateway that it has moved to, and returns its Resume's number of the last input. */
async function takeOver() {
  const gateway = await latest();
  const [greeting] = gateway.messages;
  assert.deepEqual([gateway.host, greeting.u8(), [...greeting.take(5)], greeting.text(), greeting.uint()], ["second:1", RESUME, [2, 0, 2, 0, 0], "pass", 1]);
  const lastInput = greeting.uint();
  gateway.welcome();
  gateway.snapshot({ lastInput });
  await latest();
  return lastInput;
}

test("the client takes nothing new, and moves once its inputs are applied and its requests answered", async (t) => {
  const [client, gateway] = await enter(t);
  const [heard, request] = [listen(client), client.request("Drink")];
  gateway.chunk(0, 0, (x) => x === 1);
  client.step({ x: 1, y: 0 });
  client.command("Nova");
  gateway.drainTo("second:1");
  assert.equal(client.step({ x: 1, y: 0 }), false);
  assert.throws(() => client.command("Nova"), SendError);
  await assert.rejects(client.request("Drink"), SendError);

  gateway.snapshot({ lastInput: 2 });
  assert.equal(gateway.closedWith, undefined, "the request is still open");
  gateway.change(18, write().int(16, FIRST_REQUEST).u8(0).uint(0));
  await request;
  assert.ok(gateway.closedWith > 0, "it has left without logging out");
  assert.equal(await takeOver(), 2);
  assert.deepEqual([heard, client.isFloor({ x: 1.5, y: 0 }), client.command("Nova")], [["interrupted", "resumed"], false, 3]);
});

test("when the gateway will wait no longer, the client resumes, and reports what is in doubt", async (t) => {
  const [client, gateway] = await enter(t);
  const heard = listen(client);
  client.command("Nova");
  gateway.drainTo("second:1");
  assert.equal(gateway.closedWith, undefined, "the command is still pending");
  gateway.onclose({ code: 4000 + FAILED, reason: "" });
  assert.deepEqual([await takeOver(), heard], [0, ["interrupted", "refused", "resumed"]]);
});

test("a kick during the drain is final", async (t) => {
  const [client, gateway] = await enter(t);
  const heard = listen(client);
  client.step({ x: 1, y: 0 });
  gateway.drainTo("second:1");
  gateway.onclose({ code: 4000 + KICKED, reason: "" });
  assert.deepEqual([await latest(), heard], [gateway, ["closed"]]);
});

test("a client that is still entering goes on with its pass", async (t) => {
  const [connecting, gateway] = [dial(t), await latest()];
  gateway.welcome();
  gateway.drainTo("second:1");
  await takeOver();
  assert.ok((await connecting).isInWorld);
});

for (const [how, code, transports] of [
  ["is lost", 1006, ["websocket"]],
  ["is lost, and another transport is left", 1006, ["websocket", "websocket"]],
  ["fails", 4000 + FAILED, ["websocket"]],
  ["is closed by a gateway that stops", 4000 + STOPPING, ["websocket"]],
]) {
  test(`a client that has its Welcome resumes with its pass if the connection ${how}`, async (t) => {
    const [connecting, first] = [dial(t, { gateways: ["first:1", "second:1"] }, transports), await latest()];
    first.welcome();
    first.onclose({ code, reason: "" });
    const second = await latest();
    second.welcome();
    second.snapshot();
    assert.deepEqual([(await connecting).isInWorld, Gateway.dialled.length, second.messages[0].u8()], [true, 2, RESUME]);
  });
}

test("a kick after the Welcome is final", async (t) => {
  const [connecting, gateway] = [dial(t, { gateways: ["first:1", "second:1"] }), await latest()];
  gateway.welcome();
  gateway.onclose({ code: 4000 + KICKED, reason: "" });
  await assert.rejects(connecting, { reason: "kicked" });
  assert.equal(Gateway.dialled.length, 1);
});
