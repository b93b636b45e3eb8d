// Draws a layout: each region in its node's colour, the border zones, and labels.

import { faded, FONT, INK, nodeColours } from "../palette.js";
import type { Claim, Rect } from "../schema.js";
import { type Camera, grown, overlap, type Pen } from "./camera.js";

export function tintRegions(pen: Pen, camera: Camera, claims: Claim[], alpha: number): void {
  for (const { rect, node } of claims) {
    pen.fillStyle = faded(nodeColours.of(node), alpha);
    pen.fillRect(...camera.box(rect));
  }
}

export function outlineRegions(pen: Pen, camera: Camera, claims: Claim[]): void {
  for (const { rect, node } of claims) outline(pen, camera, rect, faded(nodeColours.of(node), 0.85), 1);
}

/** Inside the rectangle, so that both sides of a border show. */
export function outline(pen: Pen, camera: Camera, rect: Rect, colour: string, width: number): void {
  [pen.strokeStyle, pen.lineWidth] = [colour, width];
  pen.strokeRect(...camera.box(rect, width / 2));
}

/** The dashes are fixed to the canvas, so that two on the same edge do not fill each other's gaps. */
export function dashedOutline(pen: Pen, camera: Camera, rect: Rect, colour: string, width: number): void {
  const [left, top, across, down] = camera.box(rect);
  pen.save();
  [pen.strokeStyle, pen.lineWidth] = [colour, width];
  pen.setLineDash([4 * width, 3 * width]);
  for (const [x, y, dx, dy] of [[left, top, across, 0], [left, top + down, across, 0], [left, top, 0, down], [left + across, top, 0, down]] as const) {
    pen.lineDashOffset = dx > 0 ? x : y;
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(x + dx, y + dy);
    pen.stroke();
  }
  pen.restore();
}

/** The ground within `width` of each border between two nodes. */
export function borderZones(claims: Claim[], width: number): Rect[] {
  const borders = claims.flatMap((one, index) => claims.slice(0, index).map((other) => one.node !== other.node && overlap(one.rect, other.rect)));
  return borders.flatMap((border) => (border ? [grown(border, width)] : []));
}

export function hatch(pen: Pen, camera: Camera, zones: Rect[]): void {
  pen.save();
  pen.beginPath();
  for (const zone of zones) pen.rect(...camera.box(zone));
  pen.clip();
  pen.beginPath();
  for (let x = -camera.height; x < camera.width; x += 9) {
    pen.moveTo(x, camera.height);
    pen.lineTo(x + camera.height, 0);
  }
  [pen.strokeStyle, pen.lineWidth] = ["#ffffff1c", 1];
  pen.stroke();
  pen.restore();
}

/** In as much of the rectangle as is in view: by default away from the middle of the canvas, where the action is. */
export function label(pen: Pen, camera: Camera, rect: Rect, colour: string, title: string, detail = "", isCentred = false): void {
  const [GAP, PADDING, HEIGHT] = [6, 7, 21];
  const seen = overlap(rect, camera.view);
  if (!seen) return;
  const [left, top, width, height] = camera.box(seen, GAP);
  if (height < HEIGHT || width < 30) return;
  const fonts = [`600 11.5px ${FONT}`, `11.5px ${FONT}`] as const;
  pen.font = fonts[0];
  const short = pen.measureText(title).width + 2 * PADDING;
  pen.font = fonts[1];
  const long = short + pen.measureText(detail).width + PADDING;
  if (short > width) return;
  const hasDetail = detail !== "" && long <= width;
  const isLow = top > camera.height / 4 && top + height > camera.height * 0.9;
  const [x, y] = isCentred ? [left + (width - short) / 2, top + (height - HEIGHT) / 2] : [left, isLow ? top + height - HEIGHT : top];

  pen.fillStyle = faded(INK.page, 0.88);
  pen.beginPath();
  pen.roundRect(x, y, hasDetail ? long : short, HEIGHT, 5);
  pen.fill();
  pen.fillStyle = faded(INK.text, 0.8);
  if (hasDetail) pen.fillText(detail, x + short, y + 15);
  [pen.font, pen.fillStyle] = [fonts[0], colour];
  pen.fillText(title, x + PADDING, y + 15);
}
