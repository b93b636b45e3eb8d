// Colours a level's floor by its height. The dashboard and the playable page share this. Lengths are in units.

export interface Vertex {
  readonly x: number;
  readonly y: number;
  readonly z: number;
}

export type Triangle = readonly [Vertex, Vertex, Vertex];

/** The heights that get the first and the last colour. */
export interface HeightRange {
  readonly low: number;
  readonly high: number;
}

/** From low to high. All are dark enough for bodies and labels to stand out. */
export const HEIGHT_COLOURS = ["#1d2c48", "#21506a", "#2f7468", "#66864e", "#a08f55"] as const;
export const DOOR_COLOUR = "#f59e0b";
/** A range is rounded outwards to this, so that a bump does not get every colour. */
const RANGE_STEP = 2;

export function rangeOf(vertices: readonly Vertex[]): HeightRange {
  const least = vertices.reduce((least, { z }) => Math.min(least, z), Infinity);
  const most = vertices.reduce((most, { z }) => Math.max(most, z), -Infinity);
  // A bake leaves a floor a little off its true height, which must not add a step.
  const low = Math.floor(Math.round(least) / RANGE_STEP) * RANGE_STEP;
  return { low, high: Math.max(low + RANGE_STEP, Math.ceil(Math.round(most) / RANGE_STEP) * RANGE_STEP) };
}

export const meanHeight = (vertices: readonly Vertex[]): number => vertices.reduce((sum, { z }) => sum + z, 0) / vertices.length;

function colourAt(z: number, { low, high }: HeightRange): string {
  const place = Math.max(0, Math.min((z - low) / (high - low), 1)) * (HEIGHT_COLOURS.length - 1);
  const channel = (index: number, at: number): number => parseInt((HEIGHT_COLOURS[index] ?? "").slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map((at) => channel(Math.floor(place), at) * (1 - (place % 1)) + channel(Math.ceil(place), at) * (place % 1));
  return `rgb(${mixed.map(Math.round).join()})`;
}

/** What to fill the triangle with, by a pen that draws in units, so that each point has the colour of its height. */
export function shadeOf(pen: CanvasRenderingContext2D, triangle: Triangle, range: HeightRange): string | CanvasGradient {
  const [a, b, c] = triangle;
  const area = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
  const slopeX = ((b.z - a.z) * (c.y - a.y) - (c.z - a.z) * (b.y - a.y)) / area;
  const slopeY = ((c.z - a.z) * (b.x - a.x) - (b.z - a.z) * (c.x - a.x)) / area;
  const steepness = slopeX * slopeX + slopeY * slopeY;
  if (!Number.isFinite(steepness) || steepness < 1e-4) return colourAt(meanHeight(triangle), range);
  const placeOf = (z: number): [number, number] => [a.x + (slopeX * (z - a.z)) / steepness, a.y + (slopeY * (z - a.z)) / steepness];
  const gradient = pen.createLinearGradient(...placeOf(range.low), ...placeOf(range.high));
  HEIGHT_COLOURS.forEach((colour, index) => gradient.addColorStop(index / (HEIGHT_COLOURS.length - 1), colour));
  return gradient;
}

/** Adds the outline to a path. */
export function trace(path: CanvasPath, corners: readonly Vertex[]): void {
  corners.forEach(({ x, y }, index) => (index === 0 ? path.moveTo(x, y) : path.lineTo(x, y)));
  path.closePath();
}

/** It strokes the outline too, or a seam would show between two shapes. The pen's line should be a pixel wide. */
export function fillSeamless(pen: CanvasRenderingContext2D, corners: readonly Vertex[], shade: string | CanvasGradient): void {
  pen.fillStyle = shade;
  pen.strokeStyle = shade;
  pen.beginPath();
  trace(pen, corners);
  pen.fill();
  pen.stroke();
}

/** The edges that have no polygon beyond them. */
export function wallsOf(corners: readonly Vertex[], neighbours: readonly (number | null | undefined)[]): [Vertex, Vertex][] {
  return corners.flatMap((from, index) => (typeof neighbours[index] === "number" ? [] : [[from, corners[(index + 1) % corners.length] ?? from]]));
}
