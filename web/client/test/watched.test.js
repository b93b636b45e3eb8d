// Watched records, and requests to records other than the player's.

import assert from "node:assert/strict";
import { test } from "node:test";

import { SendError } from "../dist/index.js";
import { decodeValue, encodeValue } from "../dist/values.js";
import { about, begun, changed, CLUB, clubSchema, ended, ready, REGISTRY, row, SCHEMA, WATCHED } from "./clubs.js";
import { enter, FIRST_REQUEST, latest, write } from "./gateway.js";

/** `tell` sends notes, and returns the events since it was last called. */
async function watch(t) {
  const [client, gateway] = await enter(t);
  const events = [];
  client.on("watchReady", ({ id }) => events.push(["ready", id]));
  client.on("watchedField", ({ record, field }) => events.push(["field", field, record.fields[field]]));
  client.on("watchedRow", ({ table, before, after }) => events.push(["row", table, before, after]));
  client.on("watchEnded", ({ id }) => events.push(["ended", id]));
  client.on("closed", (error) => events.push(["closed", error?.reason, error?.detail]));
  const tell = (...notes) => {
    for (const note of notes) gateway.change(WATCHED, note);
    return events.splice(0);
  };
  return { client, gateway, tell };
}

test("a record makes no events until it is ready, and then one for each change", async (t) => {
  const { client, tell } = await watch(t);
  assert.deepEqual(tell(begun(), changed("gold", 5), row([1], { given: 5 })), []);
  const club = client.watched.get(CLUB);
  assert.deepEqual([club.kind, club.isReady], ["club", false]);
  assert.deepEqual(tell(ready()), [["ready", CLUB]]);
  assert.deepEqual([club.isReady, club.fields, club.rows("member"), club.rows("other")], [true, { gold: 5 }, [{ given: 5 }], []]);

  assert.deepEqual(tell(changed("gold", 6), row([1], { given: 6 }), row([2], {}), row([1])), [
    ["field", "gold", 6],
    ["row", "member", { given: 5 }, { given: 6 }],
    ["row", "member", undefined, {}],
    ["row", "member", { given: 6 }, undefined],
  ]);
  assert.deepEqual(tell(row([2], {}), row([3])), [], "neither changes anything");
  assert.deepEqual(club.rows("member"), [{}]);
  assert.deepEqual([tell(ended()), client.watched.size], [[["ended", CLUB]], 0]);
});

test("rows are in the order of their keys' bytes", async (t) => {
  const { client, tell } = await watch(t);
  const keys = [[], [2], [2, 0], [10], [16], [255]];
  tell(begun(), ...keys.toReversed().map((key) => row(key, { key })));
  assert.deepEqual(client.watched.get(CLUB).rows("member"), keys.map((key) => ({ key })));
});

test("a record that begins again starts from nothing", async (t) => {
  const { client, tell } = await watch(t);
  tell(begun(), changed("gold", 5), row([1], { given: 5 }), ready());
  assert.deepEqual(tell(begun()), []);
  const club = client.watched.get(CLUB);
  assert.deepEqual([club.isReady, club.fields, club.rows("member")], [false, {}, []]);
});

test("a note about a record that has not begun, or with an unknown tag, is skipped", async (t) => {
  const { client, tell } = await watch(t);
  assert.deepEqual(tell(changed("gold", 5), row([1], {}), ready(), ended()), []);
  assert.equal(client.watched.size, 0);
  assert.deepEqual(tell(begun().u8(9), about(CLUB, 200).text("later"), ready().u8(9)), [["ready", CLUB]]);
});

test("a field named __proto__ is a field like any other", async (t) => {
  const { client, tell } = await watch(t);
  tell(begun(), changed("__proto__", { gold: 1 }));
  assert.deepEqual(Object.entries(client.watched.get(CLUB).fields), [["__proto__", { gold: 1 }]]);
});

test("every watch ends with a resume, and the next gateway begins it again", async (t) => {
  const { client, gateway, tell } = await watch(t);
  tell(begun(), ready());
  gateway.drainTo("second:1");
  const next = await latest();
  next.welcome();
  assert.deepEqual([tell(), client.watched.size], [[["ended", CLUB]], 0]);
  next.snapshot();
  for (const note of [begun(), ready()]) next.change(WATCHED, note);
  assert.deepEqual(tell(), [["ready", CLUB]]);
});

test("a record beyond 512 is refused", async (t) => {
  const { tell } = await watch(t);
  assert.deepEqual(tell(...Array.from({ length: 512 }, (_, id) => begun(id)), begun(0)), []);
  assert.deepEqual(tell(begun(512)), [["closed", "protocol", "more than 512 records are watched"]]);
});

test("a row that is not a map is refused", async (t) => {
  for (const fields of [null, 7, "text", [1], Uint8Array.of(1)]) {
    const { tell } = await watch(t);
    assert.deepEqual(tell(begun(), row([1], fields)), [["closed", "protocol", "a row is not a map"]]);
  }
});

test("the schema gives the kinds of record, their public records and the tables", async (t) => {
  const { client, gateway } = await watch(t);
  gateway.change(SCHEMA, clubSchema());
  const field = (name) => ({ number: 0, isPrivate: false, name, typeIndex: 0, type: "u64" });
  assert.deepEqual(client.world.recordKinds, [
    { name: "registry", fields: [], request: 0, reply: 0, public: [{ name: "clubs", id: REGISTRY }] },
    { name: "club", fields: [field("gold")], request: 0, reply: 0, public: [] },
  ]);
  assert.deepEqual(client.world.tables, [{ name: "member", fields: [field("given")] }]);
  assert.deepEqual(client.publicRecord("registry", "clubs"), { kind: "registry", id: REGISTRY });
  assert.deepEqual([client.publicRecord("club", "clubs"), client.publicRecord("guild", "clubs")], [undefined, undefined]);
});

test("those parts are refused if they name a missing type, or too many public records", async (t) => {
  for (const fault of [{ fieldType: 1 }, { request: 1 }, { reply: 1 }, { rowType: 1 }, { publicCount: 257 }]) {
    const { gateway, tell } = await watch(t);
    gateway.change(SCHEMA, clubSchema(fault));
    assert.equal(tell()[0]?.[1], "protocol", JSON.stringify(fault));
  }
});

test("a request to a record and its repeat carry its id, and are numbered with the player's own", async (t) => {
  const [client, gateway] = await enter(t);
  const club = { kind: "club", id: CLUB };
  const replies = [client.requestTo(club, { Give: 3 }), client.requestTo(club, "Join", 1n), client.requestTo({ kind: "record", id: 7n }, "Count")];
  const read = (from) => {
    const tag = from.u8();
    return [tag, tag >= 11 ? from.u64() : undefined, from.u128(), decodeValue(from.bytes())];
  };
  const sent = gateway.messages.slice(1).map(read);
  assert.deepEqual(sent, [[11, CLUB, FIRST_REQUEST, { Give: 3 }], [12, CLUB, 1n, "Join"], [3, undefined, FIRST_REQUEST + 1n, "Count"]]);
  sent.forEach(([, , id], place) => gateway.change(18, write().int(16, id).u8(0).bytes(encodeValue(place))));
  assert.deepEqual(await Promise.all(replies), [0, 1, 2]);
});

test("a request to a record takes a value of up to 1,000 bytes", async (t) => {
  const [client, gateway] = await enter(t);
  const club = { kind: "club", id: CLUB };
  await assert.rejects(client.requestTo(club, "a".repeat(998)), SendError);
  client.requestTo(club, "a".repeat(997)).catch(() => undefined);
  assert.deepEqual(gateway.messages.slice(1).map((message) => message.bytesLeft), [1027]);
});
