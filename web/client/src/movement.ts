// One step, rounded at every operation as the server rounds it, so that a prediction is exact.

import { GRAINS } from "./bytes.js";
import type { Point, Rect, Spot } from "./model.js";

export type Pair = readonly [number, number];
/** x, y and the height. */
export type Footing = readonly [number, number, number];

/** A map as far as it has come. */
interface Surface {
  /** Where a step towards `to` ends, in grains. */
  step(from: Footing, to: Pair): Footing;
}

/** Movement that the game has imposed on the player. Each of its ticks takes the place of one step. */
export interface Push {
  /** In grains. */
  readonly stride: Pair;
  readonly ticksLeft: number;
  /** Its ticks that have passed without a step. So many of the next steps move nothing. */
  readonly stepsOwed: number;
}

export const NO_PUSH: Push = { stride: [0, 0], ticksLeft: 0, stepsOwed: 0 };
/** The server keeps each part of a stride in an `i16`. */
export const MAX_STRIDE = 32_767;
/** In units. */
const FARTHEST = 2 ** 30 / GRAINS;

const f32 = Math.fround;
const times = ([x, y]: Pair, factor: number): Pair => [f32(x * factor), f32(y * factor)];
const over = ([x, y]: Pair, divisor: number): Pair => [f32(x / divisor), f32(y / divisor)];

function cut(vector: Pair, max: number): Pair {
  const squared = f32(f32(vector[0] * vector[0]) + f32(vector[1] * vector[1]));
  return squared > f32(max * max) ? times(over(vector, f32(Math.sqrt(squared))), max) : vector;
}

/** The direction's length is the share of full speed, and is cut to 1. */
export function stickFor({ x, y }: Point): Pair {
  const length = Math.max(1, Math.hypot(x, y));
  const round = (part: number): number => Math.sign(part) * Math.round((Math.abs(part) / length) * 127) || 0;
  return [round(x), round(y)];
}

/** In grains. */
export function stride(stick: Pair, speed: number, tickHz: number): Pair {
  const [x, y] = times(cut(times(cut(over(stick, 127), 1), speed), speed), f32(GRAINS / tickHz));
  const whole = (part: number): number => Math.max(-MAX_STRIDE - 1, Math.min(Math.trunc(part), MAX_STRIDE)) || 0;
  return [whole(x), whole(y)];
}

/** What is left of a push after one of the player's steps. */
export function takeStep(push: Push): Push {
  if (push.stepsOwed > 0) return { ...push, stepsOwed: push.stepsOwed - 1 };
  return push.ticksLeft > 0 ? { ...push, ticksLeft: push.ticksLeft - 1 } : push;
}

/** A wall, or the edge of the space, stops whatever part of the stride meets it. */
export function advance(from: Spot, [x, y]: Pair, { min, max }: Rect, surface: Surface | undefined): Spot {
  // No gateway puts a body outside its space, or that far out, but the way back could take millions of parts.
  const isInside = (part: number, low: number, high: number): boolean => part >= Math.max(low, -FARTHEST) && part < Math.min(high, FARTHEST);
  if (!isInside(from.x, min.x, max.x) || !isInside(from.y, min.y, max.y)) return from;
  const within = (part: number, low: number, high: number): number => Math.max(low * GRAINS, Math.min(part, high * GRAINS - 1));
  const start: Footing = [from.x * GRAINS, from.y * GRAINS, from.z * GRAINS];
  const to: Pair = [within(start[0] + x, min.x, max.x), within(start[1] + y, min.y, max.y)];
  if (to[0] === start[0] && to[1] === start[1]) return from;
  const end = surface?.step(start, to) ?? [...to, start[2]];
  return { x: end[0] / GRAINS, y: end[1] / GRAINS, z: end[2] / GRAINS };
}
