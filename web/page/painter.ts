// Draws the world from above, with y growing downwards as in a map.

import type { Borders, Client, Interpolator, Point, Pose, Rect } from "worldmesh";

import { byId } from "./dom.js";
import { FLOOR_GAP, Floors } from "./floors.js";
import { skin } from "./game.js";
import { lookOf } from "./looks.js";
import type { Look, Mark } from "./skin.js";
import { Walls } from "./walls.js";

/** The share of the view's radius that the shorter side of the window shows. */
const ZOOM = 0.8;
const GRID_UNITS = 8;
const [EFFECT_MS, MAX_EFFECTS] = [900, 200];
/** Of a body or a mark on another floor. */
const FAINT_ALPHA = 0.4;
const MARK_RADIUS = 0.45;
const FONT = "system-ui, sans-serif";
const [MAP_PIXELS, MAX_LABEL_PIXELS] = [176, 220];
const MAX_SHORT_LABELS = 1000;

/** By the font and the whole label, since shortening one in every frame would be slow. */
const shortLabels = new Map<string, string>();

type Effect = { at: Point; colour: string } & ({ text: string } | { radius: number });

const hue = (index: number, count: number): number => 200 + (360 * index) / count;

export function nodeColour({ regions }: Borders, node: number, alpha: number): string {
  const nodes = [...new Set(regions.map((region) => region.node))].sort((a, b) => a - b);
  return `hsl(${hue(nodes.indexOf(node), nodes.length)} 75% 66% / ${alpha})`;
}

/** Sizes it to what is shown, and returns a context that draws in CSS pixels. */
function prepare(canvas: HTMLCanvasElement, width: number, height: number): CanvasRenderingContext2D {
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return pen;
}

/** The label, or as much of its start as fits with an ellipsis. */
function shortened(pen: CanvasRenderingContext2D, label: string): string {
  if (pen.measureText(label).width <= MAX_LABEL_PIXELS) return label;
  const known = shortLabels.get(pen.font + label);
  if (known) return known;
  const letters = Array.from(new Intl.Segmenter().segment(label), ({ segment }) => segment);
  while (letters.length > 1 && pen.measureText(`${letters.join("")}…`).width > MAX_LABEL_PIXELS) letters.pop();
  const short = `${letters.join("")}…`;
  if (shortLabels.size === MAX_SHORT_LABELS) shortLabels.clear();
  shortLabels.set(pen.font + label, short);
  return short;
}

export class Painter {
  readonly #client: Client;
  readonly #walls: Walls;
  readonly #floors: Floors;
  #effects: (Effect & { since: number })[] = [];
  #centre: Point = { x: 0, y: 0 };
  /** Pixels to a unit. */
  #scale = 1;

  constructor(client: Client) {
    this.#client = client;
    this.#walls = new Walls(client);
    this.#floors = new Floors(client);
  }

  toWorld({ x, y }: Point): Point {
    return { x: this.#centre.x + (x - innerWidth / 2) / this.#scale, y: this.#centre.y + (y - innerHeight / 2) / this.#scale };
  }

  addEffect(effect: Effect): void {
    this.#effects = [...this.#effects.slice(-MAX_EFFECTS), { ...effect, since: performance.now() }];
  }

  paint(own: Pose, interpolator: Interpolator, now: number): void {
    const [client, pen] = [this.#client, prepare(byId("world"), innerWidth, innerHeight)];
    [this.#centre, this.#scale] = [own, Math.min(innerWidth, innerHeight) / (client.world.viewRadius * ZOOM)];
    pen.textAlign = "center";
    this.#ground(pen);
    const screen = { min: this.toWorld({ x: 0, y: 0 }), max: this.toWorld({ x: innerWidth, y: innerHeight }) };
    this.#walls.draw(pen, screen, this.#scale);
    this.#floors.draw(pen, screen, this.#scale, own);
    if (client.borders) this.#borders(pen, client.borders);

    const isLevel = client.space.ground === "polygons";
    const alphaAt = (z = own.z): number => (isLevel && Math.abs(z - own.z) > FLOOR_GAP ? FAINT_ALPHA : 1);
    for (const mark of skin.marks?.(client) ?? []) {
      pen.globalAlpha = alphaAt(mark.z);
      this.#mark(pen, mark);
    }

    const figures: { pose: Pose; look: Look }[] = [...client.entities.values()].map((body) => ({ pose: interpolator.pose(body), look: lookOf(client, body) }));
    figures.sort((a, b) => (b.look.radius ?? 1) - (a.look.radius ?? 1));
    figures.push({ pose: own, look: { shape: "drop", label: "You", ...skin.look?.(client.me, client), colour: "#ffffff" } });
    for (const { pose, look } of figures) {
      pen.globalAlpha = alphaAt(pose.z);
      this.#body(pen, pose, look);
    }
    const labelled: Rect[] = [];
    figures.sort((a, b) => Number(a.look.isLabelFaint ?? false) - Number(b.look.isLabelFaint ?? false));
    for (const { pose, look } of figures) {
      pen.globalAlpha = alphaAt(pose.z);
      this.#caption(pen, pose, look, labelled);
    }
    pen.globalAlpha = 1;

    this.#effects = this.#effects.filter(({ since }) => now - since < EFFECT_MS);
    for (const effect of this.#effects) this.#effect(pen, effect, Math.max(0, now - effect.since) / EFFECT_MS);
    this.#map();
  }

  #toScreen({ x, y }: Point): [number, number] {
    return [innerWidth / 2 + (x - this.#centre.x) * this.#scale, innerHeight / 2 + (y - this.#centre.y) * this.#scale];
  }

  /** The part of it that is on the screen, or just beyond. */
  #box({ min, max }: Rect): [number, number, number, number] {
    const [[left, top], [right, bottom]] = [this.#toScreen(min), this.#toScreen(max)];
    const [x, y] = [Math.max(left, -8), Math.max(top, -8)];
    return [x, y, Math.max(0, Math.min(right, innerWidth + 8) - x), Math.max(0, Math.min(bottom, innerHeight + 8) - y)];
  }

  #ground(pen: CanvasRenderingContext2D): void {
    const [x, y, width, height] = this.#box(this.#client.space.bounds);
    const [[originX, originY], gap] = [this.#toScreen({ x: 0, y: 0 }), Math.max(24, GRID_UNITS * this.#scale)];
    pen.fillStyle = "#111a26";
    pen.fillRect(x, y, width, height);
    pen.fillStyle = "#ffffff0c";
    for (let at = originX + Math.ceil((x - originX) / gap) * gap; at < x + width; at += gap) pen.fillRect(at, y, 1, height);
    for (let at = originY + Math.ceil((y - originY) / gap) * gap; at < y + height; at += gap) pen.fillRect(x, at, width, 1);
  }

  #borders(pen: CanvasRenderingContext2D, borders: Borders): void {
    [pen.lineWidth, pen.font] = [2, `600 15px ${FONT}`];
    for (const { rect, node } of borders.regions) {
      const [x, y, width, height] = this.#box(rect);
      if (width < 4 || height < 4) continue;
      [pen.fillStyle, pen.strokeStyle] = [nodeColour(borders, node, node === borders.node ? 0.1 : 0.05), nodeColour(borders, node, 0.7)];
      pen.fillRect(x, y, width, height);
      pen.strokeRect(x + 1, y + 1, width - 2, height - 2);
      pen.fillStyle = nodeColour(borders, node, 0.8);
      if (width > 90 && height > 50) pen.fillText(`node ${node}`, x + width / 2, y + (y < 0 && height < innerHeight / 2 ? height - 14 : Math.min(height / 2, 28)));
    }
  }

  #mark(pen: CanvasRenderingContext2D, mark: Mark): void {
    const [x, y] = this.#toScreen(mark);
    pen.save();
    pen.beginPath();
    if (mark.size) {
      const [width, height] = [mark.size.x * this.#scale, mark.size.y * this.#scale];
      pen.rect(x - width / 2, y - height / 2, width, height);
    } else {
      pen.arc(x, y, MARK_RADIUS * this.#scale, 0, 2 * Math.PI);
    }
    pen.strokeStyle = mark.colour;
    pen.fillStyle = mark.colour;
    pen.lineWidth = 2;
    pen.stroke();
    pen.globalAlpha *= mark.size ? 0.15 : 0.5;
    pen.fill();
    pen.restore();
    const { size, colour, label } = mark;
    this.#caption(pen, mark, { radius: size ? size.y / 2 : MARK_RADIUS, colour, label, isLabelFaint: true }, []);
  }

  #body(pen: CanvasRenderingContext2D, pose: Pose, { shape = "circle", colour = "#94a3b8", radius = 0.8 }: Look): void {
    const [[x, y], size] = [this.#toScreen(pose), radius * this.#scale];
    const corners = { circle: [], drop: [0], diamond: [0, 0.5, 1, 1.5], arrow: [0, 0.78, 1.22] }[shape];
    pen.beginPath();
    if (shape === "circle") pen.arc(x, y, size, 0, 2 * Math.PI);
    if (shape === "drop") pen.arc(x, y, size, pose.yaw + 0.9, pose.yaw - 0.9);
    for (const corner of corners) {
      const [angle, reach] = [corner * Math.PI + (shape === "diamond" ? 0 : pose.yaw), size * (shape === "drop" ? 1.6 : 1.2)];
      pen.lineTo(x + reach * Math.cos(angle), y + reach * Math.sin(angle));
    }
    pen.closePath();
    [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [colour, "#0a0f17", 1.5];
    pen.fill();
    pen.stroke();
  }

  /** `labelled` holds the parts of the screen that have a label so far. */
  #caption(pen: CanvasRenderingContext2D, pose: Point, look: Look, labelled: Rect[]): void {
    const { radius = 0.8, colour = "#94a3b8", label, isLabelFaint, health = 1 } = look;
    const [x, y] = this.#toScreen({ x: pose.x, y: pose.y - radius });
    if (x < -MAX_LABEL_PIXELS || x > innerWidth + MAX_LABEL_PIXELS || y < 0 || y > innerHeight + 32) return;
    if (health < 1) {
      pen.fillStyle = "#000000aa";
      pen.fillRect(x - 13, y - 8, 26, 4);
      pen.fillStyle = "#86efac";
      pen.fillRect(x - 13, y - 8, 26 * Math.max(0, health), 4);
    }
    if (!label) return;
    [pen.font, pen.fillStyle] = isLabelFaint ? [`11px ${FONT}`, colour] : [`600 13px ${FONT}`, "#f1f5f9"];
    const text = shortened(pen, label);
    const [half, base] = [Math.min(pen.measureText(text).width, MAX_LABEL_PIXELS) / 2, y - (health < 1 ? 13 : 7)];
    const [min, max] = [{ x: x - half, y: base - 11 }, { x: x + half, y: base + 2 }];
    if (isLabelFaint && labelled.some((it) => it.min.x < max.x && min.x < it.max.x && it.min.y < max.y && min.y < it.max.y)) return;
    labelled.push({ min, max });
    [pen.strokeStyle, pen.lineWidth, pen.lineJoin] = ["#0a0f17", 3, "round"];
    pen.strokeText(text, x, base, MAX_LABEL_PIXELS);
    pen.fillText(text, x, base, MAX_LABEL_PIXELS);
  }

  #effect(pen: CanvasRenderingContext2D, effect: Effect, age: number): void {
    const [x, y] = this.#toScreen(effect.at);
    [pen.globalAlpha, pen.fillStyle, pen.strokeStyle] = [1 - age * age, effect.colour, effect.colour];
    [pen.font, pen.lineWidth] = [`700 14px ${FONT}`, 3];
    pen.beginPath();
    if ("text" in effect) pen.fillText(effect.text, x, y - 36 - 24 * age);
    else pen.arc(x, y, effect.radius * this.#scale * Math.min(1, 3 * age), 0, 2 * Math.PI);
    pen.stroke();
    pen.globalAlpha = 1;
  }

  /** The whole space, with its regions, the walls that are known, and the player. */
  #map(): void {
    const [{ borders, space }, canvas] = [this.#client, byId<HTMLCanvasElement>("map")];
    canvas.hidden = !borders;
    if (!borders) return;
    const { min, max } = space.bounds;
    const scale = MAP_PIXELS / Math.max(max.x - min.x, max.y - min.y);
    const pen = prepare(canvas, MAP_PIXELS, Math.ceil((max.y - min.y) * scale));
    for (const { rect, node } of borders.regions) {
      pen.fillStyle = nodeColour(borders, node, node === borders.node ? 0.6 : 0.3);
      const [width, height] = [(rect.max.x - rect.min.x) * scale, (rect.max.y - rect.min.y) * scale];
      pen.fillRect((rect.min.x - min.x) * scale, (rect.min.y - min.y) * scale, width - 1, height - 1);
    }
    this.#walls.drawOverview(pen, scale);
    this.#floors.drawOverview(pen, scale);
    pen.fillStyle = "#ffffff";
    pen.beginPath();
    pen.arc((this.#centre.x - min.x) * scale, (this.#centre.y - min.y) * scale, 3, 0, 2 * Math.PI);
    pen.fill();
  }
}
