// One convex polygon of a level's floor. Lengths are whole grains, and every product stays below 2^53, so it is exact.

import { GRAINS, ProtocolError, type Reader } from "./bytes.js";
import type { FloorPolygon, Rect, Spot } from "./model.js";
import type { Footing, Pair } from "./movement.js";

const IS_CLOSED = 1;
const MAX_VERTICES = 256;
const MIN_EDGES = 3;
const MAX_EDGES = 16;
const MAX_TRIANGLES = 512;
const MAX_NUMBER = 2 ** 32 - 1;
const MAX_COORDINATE = 2 ** 30;
/** From a polygon's first vertex to any other, along each axis. */
const MAX_SPAN = 2 ** 16;

type Place = Pair | Footing;
type Triangle = readonly [Footing, Footing, Footing];

export interface Edge {
  readonly from: Footing;
  readonly to: Footing;
  /** The number of the polygon beyond it. A wall has none. */
  readonly beyond: number | undefined;
}

/** It is positive if the point is on the inner side of an edge from `a` to `b`. */
export const side = (a: Place, b: Place, point: Place): number => (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0]);

export const distanceSquared = (a: Place, b: Place): number => (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]);

/** It is rounded down, and so may lie just beside the edge. */
export function nearestOn({ from, to }: Edge, point: Pair): Pair {
  const [x, y] = [to[0] - from[0], to[1] - from[1]];
  const whole = distanceSquared(from, to);
  const along = Math.max(0, Math.min(x * (point[0] - from[0]) + y * (point[1] - from[1]), whole));
  return [from[0] + Math.floor((x * along) / Math.max(whole, 1)), from[1] + Math.floor((y * along) / Math.max(whole, 1))];
}

/** Reads a polygon's number, or 1 more than one. */
export function readNumber(from: Reader): number {
  const number = from.uint();
  if (number > MAX_NUMBER) throw new ProtocolError("a polygon has too large a number");
  return number;
}

function readVertices(from: Reader): Footing[] {
  let last: Footing = [0, 0, 0];
  let first: Footing | undefined;
  return from.list(MAX_VERTICES, (item) => {
    last = [last[0] + item.sint(), last[1] + item.sint(), last[2] + item.sint()];
    first ??= last;
    for (const axis of [0, 1, 2] as const) {
      if (Math.abs(first[axis]) > MAX_COORDINATE) throw new ProtocolError("a polygon is too far out");
      if (Math.abs(last[axis] - first[axis]) > MAX_SPAN) throw new ProtocolError("a polygon is too large");
    }
    return last;
  });
}

const inUnits = ([x, y, z]: Footing): Spot => ({ x: x / GRAINS, y: y / GRAINS, z: z / GRAINS });

export class Polygon {
  readonly isClosed: boolean;
  readonly edges: readonly Edge[];
  /** The corners' least and greatest coordinates. */
  readonly min: Pair;
  readonly max: Pair;
  readonly #triangles: readonly Triangle[];
  readonly #firstHeight: number;
  #drawn: FloorPolygon | undefined;

  /** Throws a `ProtocolError` if it is malformed. */
  constructor(readonly number: number, from: Reader) {
    this.isClosed = (from.u8() & IS_CLOSED) !== 0;
    const vertices = readVertices(from);
    const vertex = (place: number): Footing => {
      const found = vertices[place];
      if (!found) throw new ProtocolError("a polygon names a vertex that it lacks");
      return found;
    };
    const neighbours = from.list(MAX_EDGES, readNumber);
    if (neighbours.length < MIN_EDGES) throw new ProtocolError(`a polygon has fewer than ${MIN_EDGES} edges`);
    this.edges = neighbours.map((neighbour, place) => ({
      from: vertex(place),
      to: vertex((place + 1) % neighbours.length),
      beyond: neighbour === 0 ? undefined : neighbour - 1,
    }));
    this.#triangles = from.list(MAX_TRIANGLES, (item) => [vertex(item.u8()), vertex(item.u8()), vertex(item.u8())]);
    this.#firstHeight = vertex(0)[2];
    const xs = this.edges.map((edge) => edge.from[0]);
    const ys = this.edges.map((edge) => edge.from[1]);
    this.min = [Math.min(...xs), Math.min(...ys)];
    this.max = [Math.max(...xs), Math.max(...ys)];
  }

  /** As a game gets it, in units. */
  get drawn(): FloorPolygon {
    return (this.#drawn ??= {
      number: this.number,
      corners: this.edges.map((edge) => inUnits(edge.from)),
      neighbours: this.edges.map((edge) => edge.beyond),
      triangles: this.#triangles.map(([a, b, c]) => [inUnits(a), inUnits(b), inUnits(c)]),
      isClosed: this.isClosed,
    });
  }

  /** Its edges count as inside. */
  holds(point: Pair): boolean {
    const [x, y] = point;
    if (x < this.min[0] || x > this.max[0] || y < this.min[1] || y > this.max[1]) return false;
    return this.edges.every(({ from, to }) => side(from, to, point) >= 0);
  }

  /** Rounding leaves slivers between the triangles and the edges. A point there goes by the triangle that it is least outside. */
  heightAt(point: Pair): number {
    let height = this.#firstHeight;
    let best = -Infinity;
    for (const [a, b, c] of this.#triangles) {
      const weights = [side(b, c, point), side(c, a, point), side(a, b, point)];
      const least = Math.min(0, ...weights);
      if (least <= best) continue;
      best = least;
      const [ofA = 0, ofB = 0, ofC = 0] = weights.map((weight) => Math.max(weight, 0));
      height = a[2] + Math.floor((ofB * (b[2] - a[2]) + ofC * (c[2] - a[2])) / Math.max(ofA + ofB + ofC, 1));
    }
    return height;
  }
}

/** The ground that they cover, in units. There must be at least one. */
export function areaOf(polygons: readonly Polygon[]): Rect {
  const least = (axis: 0 | 1): number => Math.min(...polygons.map(({ min }) => min[axis])) / GRAINS;
  const beyond = (axis: 0 | 1): number => (Math.max(...polygons.map(({ max }) => max[axis])) + 1) / GRAINS;
  return { min: { x: least(0), y: least(1) }, max: { x: beyond(0), y: beyond(1) } };
}
