// Draws the map's walls. Their shapes are traced once for each square of tiles, and kept.

import type { Client, Rect } from "worldmesh";

/** Tiles to a square's side. The map comes in squares that are no smaller. */
const SQUARE = 32;
const MAX_SQUARES = 4096;
/** A space's low 8 bits are its template. */
const TEMPLATES = 256;
/** In tiles: how far a wall's corners are rounded, and how deep its front is drawn. */
const [ROUNDING, FRONT] = [0.35, 0.3];
const [TOP, SIDE, RIM, UNKNOWN] = ["#33435c", "#1f2b3e", "#5b7194", "#0a0f17"];
const OVERVIEW_PIXELS = 1024;

/** In tiles. The rim runs wherever wall meets floor. */
interface Shapes {
  whole: Path2D;
  fronts: Path2D;
  rim: Path2D;
}

function trace(isWall: (x: number, y: number) => boolean): Shapes {
  const [whole, fronts, rim] = [new Path2D(), new Path2D(), new Path2D()];
  for (let y = 0; y < SQUARE; y++) {
    for (let x = 0; x < SQUARE; x++) {
      if (!isWall(x, y)) continue;
      // Clockwise from the top. A corner comes before the side of its number.
      const open = [!isWall(x, y - 1), !isWall(x + 1, y), !isWall(x, y + 1), !isWall(x - 1, y)];
      if (!open.includes(true)) {
        whole.rect(x, y, 1, 1);
        continue;
      }
      const corners = [[0, 0], [1, 0], [1, 1], [0, 1]] as const;
      // Two walls that touch at a corner let no one through, and must not look as if they did.
      const radii = corners.map(([dx, dy], side) => (open[side] && open.at(side - 1) && !isWall(x + 2 * dx - 1, y + 2 * dy - 1) ? ROUNDING : 0));
      whole.roundRect(x, y, 1, 1, radii);
      if (open[2]) fronts.roundRect(x, y + 1 - FRONT, 1, FRONT, [0, 0, radii[2] ?? 0, radii[3] ?? 0]);
      corners.forEach(([dx, dy], side) => {
        const [[toX, toY] = [0, 0], before = 0, after = 0] = [corners[(side + 1) % 4], radii[side], radii[(side + 1) % 4]];
        const [wayX, wayY] = [toX - dx, toY - dy];
        if (!open[side]) return;
        rim.moveTo(x + dx + wayX * before, y + dy + wayY * before);
        rim.arcTo(x + toX, y + toY, x + toX - wayY, y + toY + wayX, after);
      });
    }
  }
  return { whole, fronts, rim };
}

function* squaresIn({ min, max }: Rect, tileSize: number): Generator<[number, number]> {
  const side = SQUARE * tileSize;
  for (let row = Math.floor(min.y / side); row * side <= max.y; row++) {
    for (let column = Math.floor(min.x / side); column * side <= max.x; column++) yield [column, row];
  }
}

export class Walls {
  readonly #client: Client;
  readonly #squares = new Map<string, Shapes>();
  /** The whole of the player's space, with the walls that have been on the screen. */
  readonly #overview = new OffscreenCanvas(OVERVIEW_PIXELS, OVERVIEW_PIXELS);
  /** The space that the shapes are of. */
  #space = 0;
  /** Its bounds and its size of tile, as text. */
  #grid: string;

  constructor(client: Client) {
    this.#client = client;
    this.#grid = this.#presentGrid;
    client.on("schemaChanged", () => this.#forget());
    client.on("mapsChanged", () => this.#forget());
    // A client that was away during a patch learns of it only by its new Welcome.
    client.on("resumed", () => this.#grid !== this.#presentGrid && this.#forget());
    // A square's rim depends on its neighbours.
    client.on("terrain", ({ min, max, space }) => {
      if (space !== this.#space) return;
      const tile = client.world.spaces[space % TEMPLATES]?.tileSize;
      if (tile === undefined) return;
      const around = { min: { x: min.x - tile, y: min.y - tile }, max };
      for (const place of squaresIn(around, tile)) this.#squares.delete(String(place));
    });
  }

  get #hasMap(): boolean {
    return this.#client.space.tileSize !== undefined;
  }

  get #presentGrid(): string {
    return JSON.stringify([this.#client.space.bounds, this.#client.space.tileSize]);
  }

  #forget(): void {
    this.#grid = this.#presentGrid;
    this.#space = this.#client.me.space;
    this.#squares.clear();
    this.#overview.getContext("2d")?.reset();
  }

  /** `screen` is the ground that the canvas shows, at `scale` pixels to a unit. */
  draw(pen: CanvasRenderingContext2D, screen: Rect, scale: number): void {
    if (this.#space !== this.#client.me.space) this.#forget();
    if (!this.#hasMap) return;
    const pixels = (this.#client.space.tileSize ?? 0) * scale;
    // Each square starts on a whole pixel of the device, or a seam would show between two.
    const edge = (squares: number, from: number): number => Math.round((squares * SQUARE * pixels - from * scale) * devicePixelRatio);
    pen.save();
    for (const [column, row] of squaresIn(screen, this.#client.space.tileSize ?? 1)) {
      const [left, top] = [edge(column, screen.min.x), edge(row, screen.min.y)];
      pen.setTransform((edge(column + 1, screen.min.x) - left) / SQUARE, 0, 0, (edge(row + 1, screen.min.y) - top) / SQUARE, left, top);
      const shapes = this.#shapesOf(column, row);
      pen.fillStyle = shapes ? TOP : UNKNOWN;
      if (!shapes) {
        pen.fillRect(0, 0, SQUARE, SQUARE);
        continue;
      }
      pen.fill(shapes.whole);
      [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [SIDE, RIM, 1 / pixels];
      pen.fill(shapes.fronts);
      pen.stroke(shapes.rim);
    }
    pen.restore();
  }

  /** From the corner of the space, at `scale` pixels to a unit. */
  drawOverview(pen: CanvasRenderingContext2D, scale: number): void {
    const side = longerSide(this.#client.space.bounds) * scale;
    if (this.#hasMap) pen.drawImage(this.#overview, 0, 0, side, side);
  }

  /** Nothing, while that part of the map has not come. */
  #shapesOf(column: number, row: number): Shapes | undefined {
    const [client, key] = [this.#client, String([column, row])];
    const known = this.#squares.get(key);
    if (known) return known;
    const [tile, { bounds }] = [client.space.tileSize ?? 1, client.space];
    const middle = (x: number, y: number): Rect["min"] => ({ x: (column * SQUARE + x + 0.5) * tile, y: (row * SQUARE + y + 0.5) * tile });
    const corners = [middle(0, 0), middle(SQUARE - 1, 0), middle(0, SQUARE - 1), middle(SQUARE - 1, SQUARE - 1)];
    if (corners.some((corner) => client.isFloor(corner) === undefined)) return undefined;

    const shapes = trace((x, y) => client.isFloor(middle(x, y)) !== true);
    if (this.#squares.size === MAX_SQUARES) this.#squares.clear();
    this.#squares.set(key, shapes);
    const [pen, scale] = [this.#overview.getContext("2d") as OffscreenCanvasRenderingContext2D, OVERVIEW_PIXELS / longerSide(bounds)];
    pen.setTransform(tile * scale, 0, 0, tile * scale, (column * SQUARE * tile - bounds.min.x) * scale, (row * SQUARE * tile - bounds.min.y) * scale);
    pen.clearRect(0, 0, SQUARE, SQUARE);
    pen.fillStyle = "#0a0f17b0";
    pen.fill(shapes.whole);
    return shapes;
  }
}

const longerSide = ({ min, max }: Rect): number => Math.max(max.x - min.x, max.y - min.y);
