// A map's walls, as a picture that is made once.

import type { Rect, Terrain } from "../schema.js";
import { type Camera, canvasOf, type Pen, stretch } from "./camera.js";

/** A larger map has several tiles to a pixel. */
const MAX_SIDE = 4096;
const WALL = [132, 150, 180, 88];

export class Walls {
  readonly #picture: HTMLCanvasElement;
  readonly #rect: Rect;

  constructor({ tile_size, origin: [column, row], floor: { size: [columns, rows], rows: packed } }: Terrain) {
    const [bits, bytesPerRow] = [atob(packed), Math.ceil(columns / 64) * 8];
    const step = Math.ceil(Math.max(columns, rows) / MAX_SIDE);
    const image = new ImageData(Math.ceil(columns / step), Math.ceil(rows / step));
    for (let y = 0, at = 0; y < rows; y += step) {
      for (let x = 0; x < columns; x += step, at += 4) {
        const isFloor = (bits.charCodeAt(y * bytesPerRow + (x >> 3)) >> (x & 7)) & 1;
        if (!isFloor) image.data.set(WALL, at);
      }
    }
    this.#picture = canvasOf(image);
    this.#rect = [column, row, column + image.width * step, row + image.height * step].map((tiles) => tiles * tile_size) as Rect;
  }

  draw(pen: Pen, camera: Camera): void {
    pen.imageSmoothingEnabled = (this.#rect[2] - this.#rect[0]) * camera.scale < 2 * this.#picture.width;
    stretch(pen, camera, this.#picture, this.#rect);
    pen.imageSmoothingEnabled = true;
  }
}
