// A gateway that drains.

import assert from "node:assert/strict";
import { test } from "node:test";

import { SendError } from "../dist/index.js";
import { dial, enter, FIRST_REQUEST, latest, write } from "./gateway.js";

const [RESUME, FAILED, KICKED] = [16, 16, 17];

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
