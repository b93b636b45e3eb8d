// The sample of bodies. Each glides from where it was drawn to where the latest answer has it.

import { INK, nodeColours } from "../palette.js";
import type { Body } from "../schema.js";
import type { Camera, Pen } from "./camera.js";

/** A longer step is a teleport, and is not smoothed. */
const MAX_GLIDE_UNITS = 50;
/** Gliding redraws every frame, which is not worth it for a step of fewer pixels. */
const MIN_GLIDE_PIXELS = 3;
const PICK_PIXELS = 4;
const calm = matchMedia("(prefers-reduced-motion: reduce)");

interface Dot {
  body: Body;
  isPlayer: boolean;
  /** Its latest step, and where it was last drawn. */
  dx: number;
  dy: number;
  x: number;
  y: number;
}

const radiusAt = (camera: Camera): number => Math.min(5, Math.max(0.8, 0.8 * camera.scale ** 0.6));

export class Dots {
  #byId = new Map<string, Dot>();
  #byNode = new Map<number, Dot[]>();
  #since = 0;
  #meanStep = 0;

  constructor(private readonly glideMs: number) {}

  update(bodies: Body[]): void {
    const before = this.#byId;
    [this.#byId, this.#byNode, this.#since, this.#meanStep] = [new Map(), new Map(), performance.now(), 0];
    for (const body of bodies) {
      const last = before.get(body.id);
      const from = last && Math.hypot(body.x - last.x, body.y - last.y) < MAX_GLIDE_UNITS ? last : body;
      const dot = { body, isPlayer: Number.isSafeInteger(Number(body.id)), dx: body.x - from.x, dy: body.y - from.y, x: from.x, y: from.y };
      this.#meanStep += Math.hypot(dot.dx, dot.dy) / bodies.length;
      this.#byId.set(body.id, dot);
      if (!this.#byNode.get(body.node)?.push(dot)) this.#byNode.set(body.node, [dot]);
    }
  }

  /** Returns whether they are still gliding. */
  draw(pen: Pen, camera: Camera): boolean {
    const glides = !calm.matches && this.#meanStep * camera.scale >= MIN_GLIDE_PIXELS;
    const ahead = glides ? Math.max(0, 1 - (performance.now() - this.#since) / this.glideMs) : 0;
    const radius = radiusAt(camera);
    for (const [node, dots] of this.#byNode) {
      pen.fillStyle = nodeColours.of(node);
      for (const dot of dots) {
        [dot.x, dot.y] = [dot.body.x - dot.dx * ahead, dot.body.y - dot.dy * ahead];
        if (!dot.isPlayer) spot(pen, camera.x(dot.x), camera.y(dot.y), radius);
      }
    }
    for (const [node, dots] of this.#byNode) {
      const players = dots.filter((dot) => dot.isPlayer);
      pen.fillStyle = nodeColours.of(node);
      for (const { x, y } of players) spot(pen, camera.x(x), camera.y(y), radius * 1.8);
      pen.fillStyle = INK.text;
      if (radius > 1) for (const { x, y } of players) spot(pen, camera.x(x), camera.y(y), radius * 1.05);
    }
    return ahead > 0;
  }

  placeOf(id: string): { x: number; y: number } | undefined {
    return this.#byId.get(id);
  }

  /** The body under a pixel. */
  pick(camera: Camera, x: number, y: number): Body | undefined {
    let [nearest, reach]: [Body | undefined, number] = [undefined, radiusAt(camera) + PICK_PIXELS];
    for (const dot of this.#byId.values()) {
      const distance = Math.hypot(camera.x(dot.x) - x, camera.y(dot.y) - y);
      if (distance < reach) [nearest, reach] = [dot.body, distance];
    }
    return nearest;
  }
}

/** A small one is a square, which looks the same and is quicker. */
export function spot(pen: Pen, x: number, y: number, radius: number): void {
  if (radius < 1.5) return pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}
