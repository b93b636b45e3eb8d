// The chunks of a map of tiles that have come, and how their walls stop a step. Lengths are in grains.

import { GRAINS, type Reader } from "./bytes.js";
import type { Rect } from "./model.js";
import type { Footing, Pair } from "./movement.js";

/** A chunk has 2^5 tiles to a side. */
const CHUNK_BITS = 5;
const CHUNK_TILES = 1 << CHUNK_BITS;

export class Terrain {
  /** A bit for each tile that is floor, by the chunk's row and then its column. */
  readonly #chunks = new Map<number, Map<number, readonly number[]>>();

  constructor(readonly side: number) {}

  /** Returns the ground that it covers, in units. */
  readChunk(from: Reader): Rect {
    const [x, y] = [from.i32(), from.i32()];
    const rows = Array.from({ length: CHUNK_TILES }, () => from.u32());
    this.#chunks.set(y, (this.#chunks.get(y) ?? new Map<number, number[]>()).set(x, rows));
    const side = (CHUNK_TILES * this.side) / GRAINS;
    return { min: { x: x * side, y: y * side }, max: { x: (x + 1) * side, y: (y + 1) * side } };
  }

  isFloor(at: Pair): boolean | undefined {
    const [x, y] = [Math.floor(at[0] / this.side), Math.floor(at[1] / this.side)];
    const row = this.#chunks.get(y >> CHUNK_BITS)?.get(x >> CHUNK_BITS)?.[y & (CHUNK_TILES - 1)];
    return row === undefined ? undefined : ((row >>> (x & (CHUNK_TILES - 1))) & 1) === 1;
  }

  /** Where a step ends. What has not come counts as floor. */
  step(from: Footing, to: Pair): Footing {
    const [at, step]: [[number, number], Pair] = [[from[0], from[1]], [to[0] - from[0], to[1] - from[1]]];
    const parts = 1 + Math.floor(Math.max(...step.map(Math.abs)) / this.side);
    for (let part = 0; part < parts; part++) {
      for (const axis of [0, 1] as const) {
        const low = Math.floor(at[axis] / this.side) * this.side;
        at[axis] += Math.trunc((step[axis] * (part + 1)) / parts) - Math.trunc((step[axis] * part) / parts);
        if (this.isFloor(at) === false) at[axis] = Math.max(low, Math.min(at[axis], low + this.side - 1));
      }
    }
    return [...at, from[2]];
  }
}
