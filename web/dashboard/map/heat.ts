// The heat map: the nodes' boxes of load, spread over a coarse grid and blurred. The grid is fixed to the world, so
// that it does not shimmer as the map is dragged.

import type { HeatBox, Rect } from "../schema.js";
import { area, around, type Camera, canvasOf, grown, overlap, type Pen, penOf, stretch } from "./camera.js";

const MIN_CELL_PIXELS = 4;
/** Boxes say no more of where the load lies than this, however far the map is zoomed in. */
const MIN_CELL_UNITS = 2.5;
const BLUR_CELLS = 2;
/** Load that is spread evenly stays cool: colour starts at the mean, and the hottest takes at least this many times that. */
const HOT_OVER_MEAN = 12;
export const HEAT_COLOURS = ["#b3204d00", "#c2304a50", "#ee5a2c88", "#ff9f3ab0"];

let ramp: Uint32Array | undefined;

function makeRamp(): Uint32Array {
  const pen = penOf(canvasOf(new ImageData(256, 1)));
  const gradient = pen.createLinearGradient(0, 0, 256, 0);
  HEAT_COLOURS.forEach((colour, index) => gradient.addColorStop(index / (HEAT_COLOURS.length - 1), colour));
  pen.fillStyle = gradient;
  pen.fillRect(0, 0, 256, 1);
  return new Uint32Array(pen.getImageData(0, 0, 256, 1).data.buffer);
}

/** A running mean along each row. The result is transposed, so that a second call does the columns. */
function blurRows(cells: Float32Array, columns: number, rows: number): Float32Array {
  const blurred = new Float32Array(cells.length);
  for (let y = 0; y < rows; y++) {
    for (let x = -BLUR_CELLS, sum = 0; x < columns; x++) {
      if (x + BLUR_CELLS < columns) sum += cells[y * columns + x + BLUR_CELLS] ?? 0;
      if (x > BLUR_CELLS) sum -= cells[y * columns + x - BLUR_CELLS - 1] ?? 0;
      if (x >= 0) blurred[x * rows + y] = sum / (2 * BLUR_CELLS + 1);
    }
  }
  return blurred;
}

export function drawHeat(pen: Pen, camera: Camera, boxes: HeatBox[], bounds: Rect): void {
  const total = boxes.reduce((sum, { load }) => sum + load, 0);
  const side = Math.max(MIN_CELL_UNITS, 2 ** (Math.ceil(2 * Math.log2(MIN_CELL_PIXELS / camera.scale)) / 2));
  const seen = overlap(camera.view, bounds);
  if (!seen || total <= 0) return;
  const toCells = (rect: Rect) => rect.map((units) => Math.floor(units / side)) as Rect;
  const [left, top, right, bottom] = grown(toCells(seen), 2 * BLUR_CELLS);
  const [columns, rows] = [right - left + 1, bottom - top + 1];

  let cells: Float32Array = new Float32Array(columns * rows);
  for (const { rect, load } of boxes) {
    const [x0, y0, x1, y1] = toCells(rect);
    const share = load / ((x1 - x0 + 1) * (y1 - y0 + 1));
    for (let y = Math.max(y0, top); y <= Math.min(y1, bottom); y++) {
      for (let x = Math.max(x0, left); x <= Math.min(x1, right); x++) {
        const at = (y - top) * columns + x - left;
        cells[at] = (cells[at] ?? 0) + share;
      }
    }
  }
  for (let pass = 0; pass < 2; pass++) cells = blurRows(blurRows(cells, columns, rows), rows, columns);

  const mean = (total * side * side) / area(bounds);
  const hottest = cells.reduce((most, load) => Math.max(most, load), HOT_OVER_MEAN * mean);
  const image = new ImageData(columns, rows);
  const [pixels, colours] = [new Uint32Array(image.data.buffer), (ramp ??= makeRamp())];
  cells.forEach((load, at) => (pixels[at] = colours[Math.round(255 * (Math.max(0, load - mean) / (hottest - mean)) ** 0.6)] ?? 0));
  // Close up, the bodies tell more than the heat does.
  pen.globalAlpha = Math.min(1, Math.max(0.45, 2.5 / camera.scale));
  stretch(pen, camera, canvasOf(image), [left * side, top * side, (right + 1) * side, (bottom + 1) * side]);
  pen.globalAlpha = 1;
}

/** The ground around the densest load, from `radius` out to where it thins. Null if there is no load. */
export function hotSpot(boxes: HeatBox[], radius: number): Rect | null {
  const [MAX_TRIED, WIDENING, WORTH_WIDENING] = [200, 1.3, 1.1];
  const points = boxes.map(({ rect: [x0, y0, x1, y1], load }) => ({ x: (x0 + x1) / 2, y: (y0 + y1) / 2, load }));
  const gather = (at: { x: number; y: number }, reach: number) => {
    const near = points.filter(({ x, y }) => Math.hypot(x - at.x, y - at.y) <= reach);
    const load = near.reduce((sum, { load }) => sum + load, 0);
    const mean = (axis: "x" | "y") => near.reduce((sum, point) => sum + point[axis] * point.load, 0) / load;
    return { x: mean("x"), y: mean("y"), load, reach };
  };
  const tried = points.filter((_, index) => index % Math.ceil(points.length / MAX_TRIED) === 0);
  let best = tried.map((point) => gather(point, radius)).sort((a, b) => b.load - a.load)[0];
  if (!best || best.load <= 0) return null;
  for (;;) {
    const wider = gather(best, best.reach * WIDENING);
    if (!(wider.load > best.load * WORTH_WIDENING)) return around(wider.x, wider.y, best.reach * 1.1);
    best = wider;
  }
}
