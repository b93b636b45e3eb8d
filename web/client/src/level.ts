// The polygons of a level that have come, and how a step moves over them. Lengths are in grains.

import type { Reader } from "./bytes.js";
import type { FloorPolygon } from "./model.js";
import type { Footing, Pair } from "./movement.js";
import { distanceSquared, nearestOn, Polygon, readNumber, side } from "./polygon.js";

const MAX_POLYGONS_IN_NOTE = 64;
/** A step is taken in parts that are shorter than this along each axis. */
const PART_GRAINS = 128;
/** For each part. */
const MAX_VISITED = 32;
/** A polygon that is further above or below a body than this is another floor than the body's. */
const SAME_FLOOR_GRAINS = 64;
/** Polygons are listed by squares with a side of 32 units. */
const SQUARE_BITS = 13;

interface Standing {
  readonly polygon: Polygon;
  readonly point: Pair;
}

/** What a step has come across. */
interface Findings {
  /** An edge whose neighbour has yet to come. */
  hasGap: boolean;
}

export function readPolygons(from: Reader): Polygon[] {
  let number = readNumber(from);
  return from.list(MAX_POLYGONS_IN_NOTE, (item) => new Polygon(number++, item.sized()));
}

const squareKey = (column: number, row: number): number => row * 2 ** (32 - SQUARE_BITS) + column;

function* squaresOf({ min, max }: Polygon): Generator<number> {
  for (let row = min[1] >> SQUARE_BITS; row <= max[1] >> SQUARE_BITS; row++) {
    for (let column = min[0] >> SQUARE_BITS; column <= max[0] >> SQUARE_BITS; column++) yield squareKey(column, row);
  }
}

export class Level {
  readonly #polygons = new Map<number, Polygon>();
  readonly #squares = new Map<number, Set<Polygon>>();
  #drawn: readonly FloorPolygon[] | undefined;

  get drawn(): readonly FloorPolygon[] {
    return (this.#drawn ??= Array.from(this.#polygons.values(), (polygon) => polygon.drawn));
  }

  /** Each replaces an earlier one with its number. */
  add(polygons: readonly Polygon[]): void {
    this.#drawn = undefined;
    for (const polygon of polygons) {
      const earlier = this.#polygons.get(polygon.number);
      if (earlier) {
        for (const key of squaresOf(earlier)) this.#squares.get(key)?.delete(earlier);
      }
      this.#polygons.set(polygon.number, polygon);
      for (const key of squaresOf(polygon)) this.#squares.set(key, (this.#squares.get(key) ?? new Set<Polygon>()).add(polygon));
    }
  }

  /** At any height. Where no polygon is, one may be yet to come. */
  isFloor(at: Pair): boolean | undefined {
    const floors = this.#floorsAt([Math.floor(at[0]), Math.floor(at[1])]);
    return floors.length === 0 ? undefined : floors.some((polygon) => !polygon.isClosed);
  }

  /** Whether every polygon that the step depends on has come. */
  knowsStep(from: Footing, to: Pair): boolean {
    const point: Pair = [from[0], from[1]];
    const isOnFloor = this.#floorsAt(point).some((polygon) => Math.abs(polygon.heightAt(point) - from[2]) <= SAME_FLOOR_GRAINS);
    const findings = { hasGap: !isOnFloor };
    this.step(from, to, findings);
    return !findings.hasGap;
  }

  /** Where a step ends. Nothing stops one that begins on no polygon. */
  step(from: Footing, to: Pair, findings: Findings = { hasGap: false }): Footing {
    const polygon = this.#locate(from);
    if (!polygon) return [...to, from[2]];
    const stride: Pair = [to[0] - from[0], to[1] - from[1]];
    const parts = 1 + Math.floor(Math.max(...stride.map(Math.abs)) / PART_GRAINS);
    let at: Standing = { polygon, point: [from[0], from[1]] };
    for (let part = 0; part < parts; part++) {
      const share = (whole: number): number => Math.trunc((whole * (part + 1)) / parts) - Math.trunc((whole * part) / parts);
      at = this.#slide(at, [at.point[0] + share(stride[0]), at.point[1] + share(stride[1])], findings);
    }
    return [...at.point, at.polygon.heightAt(at.point)];
  }

  #floorsAt(point: Pair): Polygon[] {
    const listed = this.#squares.get(squareKey(point[0] >> SQUARE_BITS, point[1] >> SQUARE_BITS)) ?? [];
    return [...listed].filter((polygon) => polygon.holds(point));
  }

  /** The polygon that a body stands on. One who leans on a closed door is outside it. */
  #locate([x, y, z]: Footing): Polygon | undefined {
    const gap = (polygon: Polygon): number => Math.abs(polygon.heightAt([x, y]) - z);
    return this.#floorsAt([x, y]).sort((a, b) => gap(a) - gap(b) || Number(a.isClosed) - Number(b.isClosed) || a.number - b.number)[0];
  }

  /** Gives `to` if that can be reached, and otherwise the nearest point to it beside a wall that is no further away. */
  #slide(start: Standing, to: Pair, findings: Findings): Standing {
    const from = start.point;
    const reach = distanceSquared(from, to);
    const queue = [start.polygon];
    let best = start;
    for (const polygon of queue) {
      if (polygon.holds(to)) return { polygon, point: to };
      for (const edge of polygon.edges) {
        // The margin makes up for rounding.
        if (distanceSquared(nearestOn(edge, from), from) > 2 * reach + 8) continue;
        const next = edge.beyond === undefined ? undefined : this.#polygons.get(edge.beyond);
        if (edge.beyond !== undefined && !next) findings.hasGap = true;
        // One on whom a door has closed may walk out.
        if (next && (!next.isClosed || start.polygon.isClosed)) {
          if (queue.length < MAX_VISITED && !queue.includes(next)) queue.push(next);
        } else if (side(edge.from, edge.to, to) < 0) {
          for (const point of around(nearestOn(edge, to))) {
            const isBetter = distanceSquared(point, to) < distanceSquared(best.point, to);
            if (isBetter && distanceSquared(point, from) <= reach && polygon.holds(point)) best = { polygon, point };
          }
        }
      }
    }
    return best;
  }
}

/** A point and the eight around it, row by row. */
function* around([x, y]: Pair): Generator<Pair> {
  for (let dy = -1; dy <= 1; dy++) {
    for (let dx = -1; dx <= 1; dx++) yield [x + dx, y + dy];
  }
}
