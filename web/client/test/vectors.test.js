// docs/protocol-vectors.json.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

import { Clock } from "../dist/clock.js";
import { stride } from "../dist/movement.js";
import { Session } from "../dist/session.js";
import { hello, resume } from "../dist/welcome.js";

const vectors = JSON.parse(readFileSync(new URL("../../../docs/protocol-vectors.json", import.meta.url)));
const bytes = (hex) => Uint8Array.from(Buffer.from(hex, "hex"));
const hex = (bytes) => Buffer.from(bytes).toString("hex");
const place = ({ x, y }) => [x * 256, y * 256];
const turns = (yaw) => Math.round((yaw / Math.PI) * 32768);
/** Ids become text, as in the vectors. */
const plain = (value) => JSON.parse(JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part)));

const EVENTS = {
  entered: ({ id }) => ["entered", id],
  left: ({ entity, why }) => ["left", entity.id, why, place(entity)],
  changed: ({ id, fields }) => ["changed", id, fields],
  recordChanged: ({ fields }) => ["record changed", fields],
  game: ({ source, position, event }) => ["game", source, position && place(position), event],
  chat: ({ from, channel, text }) => ["chat", from, channel, text],
  membership: ({ channel, isMember }) => ["membership", channel, isMember],
  refused: ({ subject, number, why }) => ["refused", subject, number, why],
  missed: (count) => ["missed", count],
  pace: (pace) => ["pace", Math.round(pace * 100)],
  corrected: ({ by, isTeleport }) => ["corrected", place(by), isTeleport],
};

class Probe extends Session {
  outcome = {};

  constructor() {
    super();
    for (const [name, describe] of Object.entries(EVENTS)) this.on(name, (event) => this.note(describe(event)));
    this.handleStream(bytes(vectors.session[0].stream));
  }

  note(event) { (this.outcome.events ??= []).push(event); }
  write(message) { this.outcome.send_stream = hex(message); }
  sendControls(message) { this.outcome.send_datagram = hex(message); }

  perform({ stream, datagram, call: [name, first, second, third] = [] }) {
    const answer = (request) => request.then(() => this.note(["answered", null]), (why) => this.note(["answered", why.message]));
    const calls = {
      step: () => this.step({ x: first, y: second }, third),
      command: () => this.command(first),
      request: () => answer(this.request(first)),
      repeat: () => answer(this.request(second, BigInt(first))),
      say: () => this.say(first.whisper ? { whisper: BigInt(first.whisper) } : first, second),
      join: () => this.joinChannel(first),
      leave: () => this.leaveChannel(first),
      watch: () => this.watch(first, second && { min: { x: second[0], y: second[1] }, max: { x: second[2], y: second[3] } }),
      borders: () => this.showBorders(first),
    };
    if (name) calls[name]();
    else if (stream) this.handleStream(bytes(stream));
    else this.handleSnapshot(bytes(datagram));
    this.dispatch();
  }

  state() {
    const { me, borders } = this;
    this.hasEntered ||= this.isInWorld;
    const body = (it) => ({ at: place(it), z: it.z * 256, yaw: turns(it.yaw), fields: it.fields });
    const entities = [...this.entities.values()].sort((a, b) => Number(a.id - b.id));
    return plain({
      me: this.hasEntered && { ...body(me), tick: me.tick, space: me.space, carried: me.isCarried, concealed: me.isConcealed, last_input: me.lastInput },
      predicted: this.hasEntered && place(this.predicted),
      gold: this.record.gold,
      entities: entities.map((it) => ({ ...body(it), id: it.id, kind: it.kind, moving: it.isMoving, teleported: it.hasTeleported, updated: it.updated })),
      borders: borders && { node: borders.node, regions: borders.regions.map(({ rect, node }) => [place(rect.min), place(rect.max), node]) },
    });
  }
}

test("a session goes as the vectors say", async () => {
  const probe = new Probe();
  assert.deepEqual(probe.outcome, vectors.session[0].then ?? { send_stream: "01000b" }, "Show pace follows the Welcome");
  // An answer settles a promise, so it comes after the events of its message.
  const answersLast = (then) => then.events?.sort((a, b) => (a[0] === "answered") - (b[0] === "answered")) && then;
  for (const step of vectors.session.slice(1)) {
    const before = probe.state();
    probe.outcome = {};
    probe.perform(step);
    await setImmediate();
    const changes = Object.entries(probe.state()).filter(([key, value]) => !isDeepStrictEqual(before[key], value));
    assert.deepEqual({ ...plain(probe.outcome), ...Object.fromEntries(changes) }, answersLast(step.then) ?? step.then, step.about);
  }
});

test("each stride is the server's, to the grain", () => {
  for (const it of vectors.strides) assert.deepEqual(stride(it.stick, it.speed, it.tick_hz), it.stride);
});

test("greetings are as the vectors have them", () => {
  const [first, again] = vectors.greetings;
  assert.equal(hex(hello(first.ticket)), first.bytes);
  assert.equal(hex(resume(bytes(again.pass), again.tries, again.last_input)), again.bytes);
});

test("the clock follows the quickest ping", () => {
  const [clock, { token, ping, pong, cluster_time }] = [new Clock(), vectors.pings];
  const sent = token / 1000;
  assert.equal(hex(clock.pollPing(sent)), ping);
  for (const roundTrip of [90, 40, 200]) clock.handlePong(sent + roundTrip, bytes(pong));
  assert.deepEqual(clock.best, { roundTrip: 40, offset: cluster_time / 1000 - sent - 20 });
});

test("each malformed message is refused", () => {
  for (const step of vectors.malformed) {
    const probe = new Probe();
    assert.throws(() => probe.perform(step), step.about);
  }
});
