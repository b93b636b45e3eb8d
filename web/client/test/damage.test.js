// Damaged bytes from a gateway: the client either plays on, or closes with a reason.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ConnectionError, Interpolator, SendError } from "../dist/index.js";
import { bytesOf, checkView, damagedSession, LEVEL_SESSION, messageSteps, playsOn, POLYGONS_STEP, replaced, SESSION } from "./damage.js";
import { DATAGRAM, dial, enter, latest, STREAM, write } from "./gateway.js";
import { call } from "./probe.js";

test("each session plays to its end while it is whole", () => assert.ok(playsOn(SESSION) && playsOn(LEVEL_SESSION)));

test("a mutated session is played on or refused", () => {
  const outcomes = new Set();
  for (let seed = 0; seed < 500; seed++) assert.doesNotThrow(() => outcomes.add(playsOn(damagedSession(seed))), `seed ${seed}`);
  assert.equal(outcomes.size, 2, "the mutations lead to both");
});

test("so is a message that is cut at any byte, with its length to match if it is on the stream", () => {
  for (const [session, index] of [...messageSteps(SESSION).map((index) => [SESSION, index]), [LEVEL_SESSION, POLYGONS_STEP]]) {
    const steps = session.slice(0, index + 2);
    const message = bytesOf(steps[index]);
    const content = message.subarray(message[1] < 0x80 ? 2 : 3);
    const cut = (length) => (steps[index].stream ? write().u8(message[0]).bytes(content.subarray(0, length)).finish() : message.subarray(0, length));
    // The level's message is long, and much alike throughout.
    const gap = session === LEVEL_SESSION ? 17 : 1;
    for (let length = 0; length < message.length; length += gap) {
      assert.doesNotThrow(() => playsOn(replaced(steps, index, cut(length))), `step ${index}, cut to ${length} bytes`);
    }
  }
});

test("a whole client never throws at a mutated session, and tells the game why it has closed", async (t) => {
  let closed = 0;
  for (let seed = 1000; seed < 1100; seed++) {
    let client;
    let failure;
    dial(t).then((entered) => (client = entered).on("closed", (error) => (failure = error)), (error) => (failure = error));
    const gateway = await latest();
    const interpolator = new Interpolator();
    for (const step of damagedSession(seed)) {
      if (!step.call) gateway.deliver(step.stream === undefined ? DATAGRAM : STREAM, bytesOf(step));
      try {
        if (step.call && client) call(client, step.call)?.catch?.(() => undefined);
      } catch (error) {
        assert.ok(error instanceof SendError, `seed ${seed}: ${error}`);
      }
      if (client) checkView(client, interpolator);
      else await latest();
    }
    if (failure) {
      closed++;
      assert.ok(failure instanceof ConnectionError && failure.reason === "protocol" && failure.detail, `seed ${seed}: ${failure}`);
      assert.equal(gateway.closedWith, 0);
    }
    // One that is still waiting for the rest of a message ends here.
    gateway.onclose({ code: 4017, reason: "" });
  }
  assert.ok(closed > 0);
});

test("fragments of more than 1 MiB in all are refused", async (t) => {
  const [client, gateway] = await enter(t);
  const closed = new Promise((resolve) => client.on("closed", resolve));
  for (let count = 0; count < 17; count++) gateway.message(3, write().uint(1).bytes(new Uint8Array(1 << 16)));
  assert.match((await closed).message, /^cannot read the gateway: a message of \d+ bytes is over the limit/);
});
