// Draws others a little in the past, between two places that they are known to have been.

import type { Aim, Body, EntityId, Pose } from "./model.js";

/** Two ticks ride out one lost snapshot. */
export const DELAY_TICKS = 2;
/** The drawn time runs up to this much faster or slower to keep its distance, and leaps if it is far off. */
const MAX_SKEW = 0.1;
const LEAP_TICKS = 10;
/** Updates kept for each body. */
const MAX_TRACK = 16;

/** A client is one. */
interface Source {
  readonly tick: number;
  readonly world: { readonly tickHz: number };
  readonly entities: ReadonlyMap<EntityId, Body>;
  setDrawnTick?(tick: number): void;
}

/** An update, with the tick at which it is drawn. */
type Key = Body & { at: number };

const clamp = (value: number, low: number, high: number): number => Math.max(low, Math.min(value, high));

/** Smooth positions for every body in view. Call `advance` once a frame. */
export class Interpolator {
  #tick = 0;
  /** A body that leaves and enters again is another object, and so starts a new track. */
  readonly #tracks = new WeakMap<Body, [Key, ...Key[]]>();

  /** The tick that is being drawn. */
  get tick(): number {
    return this.#tick;
  }

  /**
   * Takes in what the client has received, and moves on by the time since the last frame. It tells the client which
   * tick is drawn, for the game's lag compensation.
   */
  advance(client: Source, elapsedMs: number): void {
    const [before, ticks] = [this.#tick, (elapsedMs * client.world.tickHz) / 1000];
    const behind = client.tick - DELAY_TICKS - before - ticks;
    this.#tick += Math.abs(behind) > LEAP_TICKS ? ticks + behind : ticks * (1 + clamp(behind, -1, 1) * MAX_SKEW);
    client.setDrawnTick?.(this.#tick);
    for (const body of client.entities.values()) {
      const keys = this.#tracks.get(body) ?? [{ ...body, at: body.tick }];
      this.#tracks.set(body, keys);
      note(keys, body, Math.min(before, this.#tick));
      while (keys.length > MAX_TRACK || (keys[1] && keys[1].at <= this.#tick)) keys.shift();
    }
  }

  /** Where to draw that body. */
  pose(body: Body): Pose & Aim {
    const [from, to] = this.#tracks.get(body) ?? [];
    if (!from || !to || to.jumps !== from.jumps) return from ?? body;
    const share = clamp((this.#tick - from.at) / (to.at - from.at), 0, 1);
    const between = (part: "x" | "y" | "z" | "pitch"): number => from[part] + (to[part] - from[part]) * share;
    const turn = Math.atan2(Math.sin(to.yaw - from.yaw), Math.cos(to.yaw - from.yaw));
    return { x: between("x"), y: between("y"), z: between("z"), yaw: from.yaw + turn * share, pitch: between("pitch") };
  }
}

function note(keys: [Key, ...Key[]], body: Body, drawn: number): void {
  const last = keys.at(-1) ?? keys[0];
  if (body.tick <= last.tick && body.jumps === last.jumps) return;
  // One that stood still has only just set out. One that is seldom updated has been waiting at its last place,
  // and takes as long for the way as it really did.
  const start = Math.max(last.at, drawn, last.isMoving ? 0 : body.tick - 1);
  const span = last.isMoving ? clamp(body.tick - last.tick, 1, LEAP_TICKS * 3) : 1;
  if (start > last.at) keys.push({ ...last, at: start });
  keys.push({ ...body, at: Math.max(drawn + span, body.tick, start + span / 2) });
}
