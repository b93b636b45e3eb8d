// Draws a level's floor from above, coloured by height. What is over the player's head is cut away, and left as a faint outline.

import type { Client, FloorPolygon, Rect, Spot } from "worldmesh";

import { DOOR_COLOUR, fillSeamless, type HeightRange, meanHeight, rangeOf, shadeOf, trace, wallsOf } from "../dashboard/map/heights.js";

/** What is so many units above or below the player is on another floor. */
export const FLOOR_GAP = 2;
/** In square units: the most ground that a pocket covers. */
const MAX_POCKET_AREA = 64;
const VOID = "#0a0f17";
const WALL = "#8ea4c8";
const OVERHEAD_FILL = "#cfe3ff14";
const OVERHEAD_WALL = "#cfe3ff70";
const OVERHEAD_DOOR = `${DOOR_COLOUR}40`;

/** A polygon, with what it takes to draw it. */
interface Piece {
  readonly polygon: FloorPolygon;
  readonly area: Rect;
  readonly height: number;
  readonly walls: readonly (readonly [Spot, Spot])[];
  /** One for each triangle, made when it is first drawn. */
  shades?: (string | CanvasGradient)[];
}

function pieceOf(polygon: FloorPolygon): Piece {
  const xs = polygon.corners.map(({ x }) => x);
  const ys = polygon.corners.map(({ y }) => y);
  const area = { min: { x: Math.min(...xs), y: Math.min(...ys) }, max: { x: Math.max(...xs), y: Math.max(...ys) } };
  return { polygon, area, height: meanHeight(polygon.corners), walls: wallsOf(polygon.corners, polygon.neighbours) };
}

const overlap = (a: Rect, b: Rect): boolean => a.min.x <= b.max.x && b.min.x <= a.max.x && a.min.y <= b.max.y && b.min.y <= a.max.y;

/** A small floor that is joined to no other, as a bake leaves inside a ramp or a large box. */
interface Pocket {
  readonly area: Rect;
  readonly pieces: ReadonlySet<Piece>;
}

function pocketsOf(all: Piece[]): Pocket[] {
  const unseen = new Map(all.map((piece) => [piece.polygon.number, piece]));
  const pockets: Pocket[] = [];
  for (const first of unseen.values()) {
    const pieces = new Set([first]);
    let { min, max } = first.area;
    for (const { polygon, area } of pieces) {
      unseen.delete(polygon.number);
      min = { x: Math.min(min.x, area.min.x), y: Math.min(min.y, area.min.y) };
      max = { x: Math.max(max.x, area.max.x), y: Math.max(max.y, area.max.y) };
      for (const number of polygon.neighbours) {
        const beyond = number === undefined ? undefined : unseen.get(number);
        if (beyond) pieces.add(beyond);
      }
    }
    if ((max.x - min.x) * (max.y - min.y) <= MAX_POCKET_AREA) pockets.push({ area: { min, max }, pieces });
  }
  return pockets;
}

function isIn({ area, pieces }: Pocket, player: Spot): boolean {
  return overlap(area, { min: player, max: player }) && [...pieces].some(({ height }) => Math.abs(height - player.z) < FLOOR_GAP);
}

/** The part of a convex shape, or of a line, that is below or above that height. */
export function cutAt(corners: readonly Spot[], z: number, keep: "below" | "above"): Spot[] {
  const isKept = (corner: Spot): boolean => corner.z > z === (keep === "above");
  const kept: Spot[] = [];
  corners.forEach((from, index) => {
    const to = corners[(index + 1) % corners.length] ?? from;
    const share = (z - from.z) / (to.z - from.z);
    if (isKept(from)) kept.push(from);
    if (isKept(from) !== isKept(to)) kept.push({ x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share, z });
  });
  return kept;
}

/** Adds what `cutAt` has left of a line to a path. */
function traceLine(path: CanvasPath, ends: readonly Spot[]): void {
  const [from] = ends;
  const to = ends.find((end) => end.z !== from?.z) ?? ends[1];
  if (!from || !to) return;
  path.moveTo(from.x, from.y);
  path.lineTo(to.x, to.y);
}

export class Floors {
  readonly #client: Client;
  #polygons: readonly FloorPolygon[] = [];
  /** The lowest first. */
  #pieces: Piece[] = [];
  #pockets: Pocket[] = [];
  #range: HeightRange = { low: 0, high: 1 };
  /** The whole of the player's space, as far as it has come. */
  #overview: Path2D | undefined;

  constructor(client: Client) {
    this.#client = client;
  }

  /** `screen` is the ground that the canvas shows, at `scale` pixels to a unit. */
  draw(pen: CanvasRenderingContext2D, screen: Rect, scale: number, player: Spot): void {
    this.#update();
    if (this.#client.space.ground !== "polygons") return;
    const shown = this.#pieces.filter(({ area }) => overlap(area, screen));
    const pocketed = new Set(this.#pockets.flatMap((pocket) => (overlap(pocket.area, screen) && !isIn(pocket, player) ? [...pocket.pieces] : [])));
    const ceiling = player.z + FLOOR_GAP;
    pen.save();
    pen.scale(scale, scale);
    pen.translate(-screen.min.x, -screen.min.y);
    pen.fillStyle = VOID;
    pen.fillRect(screen.min.x, screen.min.y, screen.max.x - screen.min.x, screen.max.y - screen.min.y);
    pen.lineJoin = "round";
    pen.lineWidth = 1.5 / scale;
    // What is overhead shows in full only where no floor lies beneath it. A pocket does not count, or it would hide its ramp.
    for (const piece of pocketed) this.#drawPart(pen, piece, ceiling, "below");
    for (const piece of shown.toReversed()) this.#drawPart(pen, piece, ceiling, "above");
    for (const piece of shown) {
      if (!pocketed.has(piece)) this.#drawPart(pen, piece, ceiling, "below");
    }
    pen.lineWidth = 1 / scale;
    pen.setLineDash([5 / scale, 4 / scale]);
    drawOverhead(pen, shown, ceiling);
    pen.restore();
  }

  /** From the corner of the space, at `scale` pixels to a unit. */
  drawOverview(pen: CanvasRenderingContext2D, scale: number): void {
    if (this.#pieces.length === 0) return;
    if (!this.#overview) {
      this.#overview = new Path2D();
      for (const { walls } of this.#pieces) {
        for (const wall of walls) traceLine(this.#overview, wall);
      }
    }
    const { min } = this.#client.space.bounds;
    pen.save();
    pen.scale(scale, scale);
    pen.translate(-min.x, -min.y);
    pen.strokeStyle = VOID;
    pen.lineWidth = 1 / scale;
    pen.stroke(this.#overview);
    pen.restore();
  }

  #update(): void {
    const polygons = this.#client.floorPolygons;
    if (polygons === this.#polygons) return;
    const range = rangeOf(polygons.flatMap(({ corners }) => corners));
    const isSameRange = range.low === this.#range.low && range.high === this.#range.high;
    const known = new Map(isSameRange ? this.#pieces.map((piece) => [piece.polygon, piece]) : []);
    this.#pieces = polygons.map((polygon) => known.get(polygon) ?? pieceOf(polygon)).sort((a, b) => a.height - b.height);
    this.#pockets = pocketsOf(this.#pieces);
    this.#polygons = polygons;
    this.#range = range;
    this.#overview = undefined;
  }

  #drawPart(pen: CanvasRenderingContext2D, piece: Piece, ceiling: number, keep: "below" | "above"): void {
    const { triangles, isClosed } = piece.polygon;
    const shades = (piece.shades ??= triangles.map((triangle) => (isClosed ? DOOR_COLOUR : shadeOf(pen, triangle, this.#range))));
    triangles.forEach((triangle, index) => {
      const part = cutAt(triangle, ceiling, keep);
      if (part.length > 0) fillSeamless(pen, part, shades[index] ?? VOID);
    });
    if (keep === "above") return;
    pen.beginPath();
    for (const wall of piece.walls) traceLine(pen, cutAt(wall, ceiling, keep));
    pen.strokeStyle = WALL;
    pen.stroke();
  }
}

function drawOverhead(pen: CanvasRenderingContext2D, pieces: Piece[], ceiling: number): void {
  const [floors, doors, walls] = [new Path2D(), new Path2D(), new Path2D()];
  for (const piece of pieces) {
    trace(piece.polygon.isClosed ? doors : floors, cutAt(piece.polygon.corners, ceiling, "above"));
    for (const wall of piece.walls) traceLine(walls, cutAt(wall, ceiling, "above"));
  }
  pen.fillStyle = OVERHEAD_FILL;
  pen.fill(floors);
  pen.fillStyle = OVERHEAD_DOOR;
  pen.fill(doors);
  pen.strokeStyle = OVERHEAD_WALL;
  pen.stroke(walls);
}
