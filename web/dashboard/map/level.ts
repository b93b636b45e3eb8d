// A level's floor from above, as a picture that is made once.

import type { Navmesh, Rect } from "../schema.js";
import { type Camera, grown, type Pen, penOf, stretch } from "./camera.js";
import { DOOR_COLOUR, fillSeamless, type HeightRange, meanHeight, rangeOf, shadeOf, type Vertex, wallsOf } from "./heights.js";

const GRAINS = 256;
const MAX_SIDE_PIXELS = 4096;
const MAX_PIXELS_PER_UNIT = 24;
const WALL = "#c7d5ec";
/** Of a wall that a higher floor covers. */
const COVERED_ALPHA = 0.22;

export class Level {
  readonly range: HeightRange;
  readonly hasDoors: boolean;
  readonly #picture = document.createElement("canvas");
  readonly #rect: Rect;

  constructor(navmesh: Navmesh) {
    const polygons = navmesh.polygons.map((polygon) => {
      const vertices = polygon.vertices.map(([x, y, z]) => ({ x: x / GRAINS, y: y / GRAINS, z: z / GRAINS }));
      const corners = vertices.slice(0, polygon.neighbours.length);
      return { ...polygon, vertices, corners, height: meanHeight(corners), walls: wallsOf(corners, polygon.neighbours) };
    });
    const all = polygons.flatMap(({ corners }) => corners);
    this.range = rangeOf(all);
    this.hasDoors = polygons.some(({ door }) => door !== null);
    this.#rect = grown(boundsOf(all), 1);

    const [x0, y0, x1, y1] = this.#rect;
    const scale = Math.min(MAX_PIXELS_PER_UNIT, MAX_SIDE_PIXELS / Math.max(x1 - x0, y1 - y0));
    Object.assign(this.#picture, { width: Math.round((x1 - x0) * scale), height: Math.round((y1 - y0) * scale) });
    const pen = penOf(this.#picture);
    pen.setTransform(scale, 0, 0, scale, -x0 * scale, -y0 * scale);
    pen.lineJoin = "round";
    pen.lineWidth = 1.5 / scale;
    for (const { vertices, corners, triangles, walls, door } of polygons.sort((a, b) => a.height - b.height)) {
      for (const places of triangles) {
        const [a, b, c] = places.map((place) => vertices[place]);
        if (a && b && c) fillSeamless(pen, [a, b, c], shadeOf(pen, [a, b, c], this.range));
      }
      if (door !== null) fillSeamless(pen, corners, DOOR_COLOUR);
      strokeWalls(pen, walls);
    }
    pen.globalAlpha = COVERED_ALPHA;
    for (const { walls } of polygons) strokeWalls(pen, walls);
  }

  draw(pen: Pen, camera: Camera): void {
    pen.imageSmoothingQuality = "high";
    stretch(pen, camera, this.#picture, this.#rect);
    pen.imageSmoothingQuality = "low";
  }
}

function boundsOf(vertices: Vertex[]): Rect {
  const widen = ([x0, y0, x1, y1]: Rect, { x, y }: Vertex): Rect => [Math.min(x0, x), Math.min(y0, y), Math.max(x1, x), Math.max(y1, y)];
  return vertices.reduce(widen, [Infinity, Infinity, -Infinity, -Infinity]);
}

function strokeWalls(pen: Pen, walls: [Vertex, Vertex][]): void {
  pen.beginPath();
  for (const [from, to] of walls) {
    pen.moveTo(from.x, from.y);
    pen.lineTo(to.x, to.y);
  }
  pen.strokeStyle = WALL;
  pen.stroke();
}
