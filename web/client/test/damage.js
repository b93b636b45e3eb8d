// Damages a session, and checks what the client makes of it. The property tests and the fuzzer share this.

import assert from "node:assert/strict";

import { ProtocolError } from "../dist/bytes.js";
import { Interpolator, SendError } from "../dist/index.js";
import { CLUB_STEPS } from "./clubs.js";
import { enterLevel, LEVEL_CASES, stepsOf } from "./levels.js";
import { bytes, hex, Probe, vectors } from "./probe.js";

const EDGE_BYTES = [0x00, 0x01, 0x7f, 0x80, 0xff];
/** Huge numbers, MessagePack's huge counts, and a `f32` that is the largest or not a number. */
const EDGE_RUNS = ["ffffffffffffff0f", "ffffffff0f", "ffffff7f", "00000080", "ddffffffff", "dfffffffff", "dbffffffff", "ffff7f7f", "0000c07f"].map(bytes);

/** Returns a function that gives whole numbers below its argument. The generator is Mulberry32. */
function seeded(seed) {
  return (bound) => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), seed | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) % bound;
  };
}

function mutate(message, below) {
  const at = below(message.length + 1);
  const run = EDGE_RUNS[below(EDGE_RUNS.length)];
  const mutations = [
    () => message.toSpliced(at, 1, message[at] ^ (1 << below(8))),
    () => message.toSpliced(at, 1, below(256)),
    () => message.toSpliced(at, 1, EDGE_BYTES[below(EDGE_BYTES.length)]),
    () => message.toSpliced(at, run.length, ...run),
    () => message.toSpliced(at, 0, ...run),
    () => message.toSpliced(at, 1 + below(8)),
    () => message.slice(0, at),
  ];
  return mutations[below(mutations.length)]();
}

export const SESSION = [...vectors.session, ...CLUB_STEPS, ...vectors.relay];

const LEVEL_ENTRY = enterLevel();
export const LEVEL_SESSION = [...LEVEL_ENTRY, ...LEVEL_CASES.filter((_, index) => index % 8 === 0).flatMap(stepsOf)];
/** The place in that session of the step that brings the polygons. */
export const POLYGONS_STEP = LEVEL_ENTRY.length - 1;

/** The places of the steps that bring bytes. */
export const messageSteps = (steps) => steps.flatMap((step, index) => (step.call ? [] : [index]));

export const bytesOf = (step) => bytes(step.stream ?? step.datagram);

/** The steps, with other bytes in one of them. */
export const replaced = (steps, index, message) => steps.with(index, { [steps[index].stream === undefined ? "datagram" : "stream"]: hex(message) });

/** One of the sessions, with from one to three mutations. A quarter are in the level, and half of their mutations in its polygons. */
export function damagedSession(seed) {
  const below = seeded(seed);
  const isLevel = below(4) === 0;
  let steps = isLevel ? LEVEL_SESSION : SESSION;
  const places = messageSteps(steps);
  for (let left = 1 + below(3); left > 0; left--) {
    const index = isLevel && below(2) === 0 ? POLYGONS_STEP : places[below(places.length)];
    steps = replaced(steps, index, mutate([...bytesOf(steps[index])], below));
  }
  return steps;
}

/** What a game relies on in each frame, whatever the gateway has sent. */
export function checkView(session, interpolator) {
  interpolator.advance(session, 50);
  const { predicted, predictedZ, floorPolygons, me, entities, pendingInputs } = session;
  session.isFloor(predicted);
  assert.ok(pendingInputs <= 64, "too many inputs are pending");
  assert.ok(Number.isFinite(predicted.x + predicted.y + predictedZ + me.x + me.y + me.z + me.yaw + me.speed), "the player is nowhere");
  assert.ok(floorPolygons.every(({ corners }) => corners.every(({ x, y, z }) => Number.isFinite(x + y + z))), "a polygon is nowhere");
  for (const [id, body] of entities) {
    const { x, y, z, yaw, pitch } = interpolator.pose(body);
    assert.ok(id === body.id && Number.isFinite(x + y + z + yaw + pitch), "a body is nowhere");
  }
  for (const [id, record] of session.watched) {
    const rows = session.world.tables.flatMap(({ name }) => record.rows(name));
    assert.ok(id === record.id && rows.every((row) => row instanceof Object), "a row has no fields");
  }
}

/** Returns whether the session has played to the end. It throws unless the session did that or refused a message. */
export function playsOn(steps) {
  const probe = new Probe();
  const interpolator = new Interpolator();
  for (const step of steps) {
    // A game has no client to call until the player has entered.
    if (step.call && !probe.hasEntered) continue;
    try {
      probe.perform(step);
    } catch (error) {
      if (!step.call && error instanceof ProtocolError && error.message) return false;
      if (!(step.call && error instanceof SendError)) throw error;
    }
    if (probe.isInWorld) checkView(probe, interpolator);
  }
  return true;
}
