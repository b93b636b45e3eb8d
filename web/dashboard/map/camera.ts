// Between the world's units and a canvas's CSS pixels. In both, y grows downwards.

import type { Rect } from "../schema.js";

export type Pen = CanvasRenderingContext2D;

export const grown = ([x0, y0, x1, y1]: Rect, by: number): Rect => [x0 - by, y0 - by, x1 + by, y1 + by];

export const around = (x: number, y: number, radius: number): Rect => grown([x, y, x, y], radius);

export const area = ([x0, y0, x1, y1]: Rect): number => (x1 - x0) * (y1 - y0);

export const contains = ([x0, y0, x1, y1]: Rect, x: number, y: number): boolean => x >= x0 && x < x1 && y >= y0 && y < y1;

/** An edge that they share counts. */
export function overlap(a: Rect, b: Rect): Rect | null {
  const both: Rect = [Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])];
  return both[0] <= both[2] && both[1] <= both[3] ? both : null;
}

export class Camera {
  constructor(
    readonly width: number,
    readonly height: number,
    /** Pixels to a unit. */
    readonly scale: number,
    /** Where the world's origin falls. */
    readonly left: number,
    readonly top: number,
  ) {}

  static fitting([x0, y0, x1, y1]: Rect, width: number, height: number, margin = 0): Camera {
    const scale = Math.min(Math.max(1, width - 2 * margin) / (x1 - x0), Math.max(1, height - 2 * margin) / (y1 - y0));
    return new Camera(width, height, scale, (width - (x0 + x1) * scale) / 2, (height - (y0 + y1) * scale) / 2);
  }

  x(units: number): number {
    return this.left + units * this.scale;
  }

  y(units: number): number {
    return this.top + units * this.scale;
  }

  toWorld(x: number, y: number): [number, number] {
    return [(x - this.left) / this.scale, (y - this.top) / this.scale];
  }

  get view(): Rect {
    return [...this.toWorld(0, 0), ...this.toWorld(this.width, this.height)];
  }

  /** As a pen takes it: left, top, width and height, in whole pixels, and cut off a little outside the canvas. */
  box([x0, y0, x1, y1]: Rect, inset = 0): [number, number, number, number] {
    const near = (at: number, size: number) => Math.round(Math.min(Math.max(at, -20), size + 20));
    const [left, top] = [near(this.x(x0), this.width) + inset, near(this.y(y0), this.height) + inset];
    return [left, top, Math.max(0, near(this.x(x1), this.width) - inset - left), Math.max(0, near(this.y(y1), this.height) - inset - top)];
  }

  /** Empties the canvas, and gives it as many pixels as the screen has there. */
  penFor(canvas: HTMLCanvasElement): Pen {
    const [width, height] = [Math.round(this.width * devicePixelRatio), Math.round(this.height * devicePixelRatio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = penOf(canvas);
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    return pen;
  }
}

export function penOf(canvas: HTMLCanvasElement): Pen {
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser cannot draw on a canvas");
  return pen;
}

export function canvasOf(image: ImageData): HTMLCanvasElement {
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
  penOf(canvas).putImageData(image, 0, 0);
  return canvas;
}

export function stretch(pen: Pen, camera: Camera, picture: HTMLCanvasElement, [x0, y0, x1, y1]: Rect): void {
  pen.drawImage(picture, camera.x(x0), camera.y(y0), (x1 - x0) * camera.scale, (y1 - y0) * camera.scale);
}
