// docs/protocol-vectors.json.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

import { joined, ProtocolError } from "../dist/bytes.js";
import { Clock } from "../dist/clock.js";
import { encodeControls, Receipts } from "../dist/controls.js";
import { stride } from "../dist/movement.js";
import { hello, resume } from "../dist/welcome.js";
import { enterLevel, LEVEL, LEVEL_CASES, stepsOf } from "./levels.js";
import { bytes, hex, place, Probe, vectors } from "./probe.js";

const turns = (radians) => Math.round((radians / Math.PI) * 32768);
/** Ids become text, as in the vectors. */
const plain = (value) => JSON.parse(JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part)));
const welcomed = () => new Probe().perform(vectors.session[0]);

function state({ me, borders, entities, predicted, record, isInWorld }) {
  const body = (it) => ({ at: place(it), z: it.z * 256, yaw: turns(it.yaw), tick: it.tick, fields: it.fields });
  const other = (it) => ({ ...body(it), id: it.id, kind: it.kind, pitch: turns(it.pitch), moving: it.isMoving, teleported: it.hasTeleported, updated: it.updated });
  return plain({
    me: isInWorld && { ...body(me), space: me.space, carried: me.isCarried, concealed: me.isConcealed, last_input: me.lastInput, waiting_steps: me.waitingSteps },
    predicted: isInWorld && place(predicted),
    gold: record.gold,
    entities: [...entities.values()].sort((a, b) => Number(a.id - b.id)).map(other),
    borders: borders && { node: borders.node, regions: borders.regions.map(({ rect, node }) => [place(rect.min), place(rect.max), node]) },
  });
}

/** An answer settles a promise, so it comes after the events of its message. */
function withAnswersLast(then) {
  const isAnswer = ([name]) => name === "answered" || name === "request failed";
  return then.events ? { ...then, events: then.events.toSorted((a, b) => isAnswer(a) - isAnswer(b)) } : then;
}

test("a session goes as the vectors say", async () => {
  const probe = welcomed();
  assert.deepEqual(probe.outcome, vectors.session[0].then);
  for (const step of vectors.session.slice(1)) {
    const before = state(probe);
    probe.outcome = {};
    probe.perform(step);
    await setImmediate();
    const changes = Object.entries(state(probe)).filter(([key, value]) => !isDeepStrictEqual(before[key], value));
    assert.deepEqual({ about: step.about, ...plain(probe.outcome), ...Object.fromEntries(changes) }, { about: step.about, ...withAnswersLast(step.then) });
  }
});

test("a relay goes as the vectors say", () => {
  const probe = welcomed();
  for (const step of vectors.session.slice(1)) {
    if (!probe.isInWorld) probe.perform(step);
  }
  for (const step of vectors.relay) {
    probe.outcome = {};
    assert.deepEqual(plain(probe.perform(step).outcome), step.then, step.about);
  }
});

test("the session ends the same if its stream comes a byte at a time", () => {
  const [whole, piecemeal] = [new Probe(), new Probe()];
  for (const step of vectors.session) {
    whole.perform(step);
    for (const piece of step.stream?.match(/../g).map((stream) => ({ stream })) ?? [step]) piecemeal.perform(piece);
    assert.deepEqual(state(piecemeal), state(whole));
  }
});

test("the schema has the vectors' types and messages", () => {
  const { types, messages: { hasScripts, ...messages } } = welcomed().world;
  const describe = ({ name, form, members, variants, ...rest }) => {
    const named = (members ?? variants)?.map((it) => [it.name, it.typeIndex ?? null]);
    return [name, form, ...(named ? [named] : Object.values(rest))];
  };
  assert.deepEqual({ types: types.map(describe), ...messages }, vectors.schema);
  assert.equal(hasScripts, false);
});

test("each stride is the server's, to the grain", () => {
  for (const it of vectors.strides) assert.deepEqual(stride(it.stick, it.speed, it.tick_hz), it.stride);
});

test("each step in a level ends where the vectors say", () => {
  const probe = new Probe();
  for (const step of enterLevel()) probe.perform(step);
  assert.equal(probe.floorPolygons.length, LEVEL.polygons);
  assert.ok(LEVEL_CASES.length > 100);
  for (const [index, it] of LEVEL_CASES.entries()) {
    for (const step of stepsOf(it, index)) probe.perform(step);
    assert.deepEqual([...place(probe.predicted), probe.predictedZ * 256], it.to, JSON.stringify(it));
  }
});

test("greetings are as the vectors have them", () => {
  const [first, again] = vectors.greetings;
  assert.equal(hex(hello(first.ticket)), first.bytes);
  assert.equal(hex(resume(bytes(again.pass), again.tries, again.last_input)), again.bytes);
});

test("the clock follows the quickest ping", () => {
  const { token, ping, pong, cluster_time } = vectors.pings;
  const clock = new Clock();
  const sent = token / 1000;
  assert.equal(hex(joined(encodeControls(new Receipts(), 1, []), clock.pollPing(sent))), ping);
  for (const roundTrip of [90, 40, 200]) clock.handlePong(sent + roundTrip, welcomed().perform({ datagram: pong }).pong);
  assert.deepEqual(clock.best, { roundTrip: 40, offset: cluster_time / 1000 - sent - 20 });
});

test("a session without a body needs only a Snapshot, and takes no steps", () => {
  const probe = new Probe().perform({ stream: vectors.bodiless.stream });
  assert.deepEqual([probe.hasBody, probe.isInWorld], [false, false]);
  probe.perform({ datagram: vectors.bodiless.datagram });
  assert.deepEqual([probe.isInWorld, probe.me.id, probe.step({ x: 1, y: 0 })], [true, 7n, false]);
});

test("each malformed message is refused", () => {
  for (const step of vectors.malformed) {
    const probe = welcomed();
    assert.throws(() => probe.perform(step), ProtocolError, step.about);
  }
});
