// Reporting a player.

import assert from "node:assert/strict";
import { test } from "node:test";

import { SendError } from "../dist/index.js";
import { enter, FIRST_REQUEST, write } from "./gateway.js";

const [REPORT, ANSWER] = [14, 18];
const [COMMITTED, REFUSED, UNKNOWN] = [0, 1, 3];

const answer = (id, outcome) => write().int(16, id).u8(outcome);

function lastReport({ messages }) {
  const from = messages.at(-1);
  assert.equal(from.u8(), REPORT);
  return [from.u128(), from.u64(), from.text()];
}

test("a report takes the next request's id, and ends with its answer", async (t) => {
  const [client, gateway] = await enter(t);
  const first = client.report(9n, "spam 🐉");
  assert.deepEqual(lastReport(gateway), [FIRST_REQUEST, 9n, "spam 🐉"]);
  const second = client.report(7n, "myself");
  const outcomes = [];
  client.on("answered", ({ outcome }) => outcomes.push(outcome));
  assert.deepEqual(client.openRequests, [FIRST_REQUEST, FIRST_REQUEST + 1n]);
  gateway.change(ANSWER, answer(FIRST_REQUEST + 1n, REFUSED).text("invalid").text("that is no other player"));
  gateway.change(ANSWER, answer(FIRST_REQUEST, COMMITTED).uint(0));
  await assert.rejects(second, { outcome: "refused", code: "invalid" });
  assert.deepEqual([await first, outcomes, client.openRequests], [undefined, ["refused", "committed"], []]);
});

test("a report in doubt is sent again under its id, which uses up no other", async (t) => {
  const [client, gateway] = await enter(t);
  const first = client.report(9n, "spam").catch((error) => error);
  gateway.change(ANSWER, answer(FIRST_REQUEST, UNKNOWN));
  client.report(9n, "spam", (await first).id).catch(() => undefined);
  assert.deepEqual(lastReport(gateway), [FIRST_REQUEST, 9n, "spam"]);
  client.report(8n, "more").catch(() => undefined);
  assert.deepEqual(lastReport(gateway), [FIRST_REQUEST + 1n, 8n, "more"]);
});

test("a reason outside its limits is not sent", async (t) => {
  const [client, gateway] = await enter(t);
  const sent = gateway.messages.length;
  for (const reason of ["", "é".repeat(257)]) await assert.rejects(client.report(9n, reason), SendError);
  assert.equal(gateway.messages.length, sent);
});
