// The live map's canvases: zooming, picking, and drawing only the frames that differ.

import "d3-transition";

import { type ReadonlySignal, signal } from "@preact/signals";
import { select, type Selection } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";

import { INTERVAL_MS } from "../polling.js";
import type { Body, Rect, Region } from "../schema.js";
import * as state from "../state.js";
import { Dots } from "./bodies.js";
import { Camera, contains, grown, overlap } from "./camera.js";
import { drawFigures, drawGround, FIGURE_CAUSES, GROUND_CAUSES } from "./scene.js";

const MARGIN_PIXELS = 14;
const MAX_PIXELS_PER_UNIT = 40;
const FLIGHT_MS = matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 450;
/** Bodies are fetched a little beyond the view, so that none pops in at its edge. */
const SPARE_PIXELS = 30;

export class Stage {
  readonly camera = signal(new Camera(0, 0, 1, 0, 0));
  readonly #surface: Selection<HTMLElement, unknown, null, undefined>;
  readonly #zoom = zoom<HTMLElement, unknown>().clickDistance(4);
  readonly #dots = new Dots(INTERVAL_MS * 1.1);
  readonly #cleanups: (() => void)[] = [];
  #isGroundStale = true;
  #hasFrameComing = false;

  constructor(
    private readonly element: HTMLElement,
    private readonly ground: HTMLCanvasElement,
    private readonly figures: HTMLCanvasElement,
  ) {
    this.#zoom.on("zoom", ({ transform: { k, x, y } }: D3ZoomEvent<HTMLElement, unknown>) => {
      this.camera.value = new Camera(element.clientWidth, element.clientHeight, k, x, y);
    });
    this.#zoom.on("end", () => this.#publishView());
    this.#surface = select(element).call(this.#zoom);
    const observer = new ResizeObserver(() => this.#resize());
    observer.observe(element);
    this.#cleanups.push(() => observer.disconnect());

    this.#follow([state.bodies], () => this.#dots.update(state.bodies.value.bodies));
    this.#follow([state.spaceId, state.spaceBounds], () => this.#show(state.space.value?.bounds, 0));
    this.#follow([state.destination], () => this.#show(state.destination.value?.rect, FLIGHT_MS));
    this.#follow(FIGURE_CAUSES, () => this.#redraw());
    this.#follow([this.camera, ...GROUND_CAUSES], () => {
      this.#isGroundStale = true;
      this.#redraw();
    });
  }

  /** When its element leaves the page. */
  close(): void {
    for (const cleanup of this.#cleanups) cleanup();
    this.#surface.interrupt();
    state.destination.value = null;
  }

  zoomBy(factor: number): void {
    this.#surface.transition().duration(FLIGHT_MS / 2).call(this.#zoom.scaleBy, factor);
  }

  panBy(x: number, y: number): void {
    const { scale } = this.camera.value;
    this.#surface.call(this.#zoom.translateBy, -x / scale, -y / scale);
  }

  /** What lies under a pixel. */
  pick(x: number, y: number): { body?: Body; region?: Region } {
    const camera = this.camera.value;
    const body = state.layers.value.bodies ? this.#dots.pick(camera, x, y) : undefined;
    return { body, region: state.regionsHere.value.find(({ rect }) => contains(rect, ...camera.toWorld(x, y))) };
  }

  #follow(causes: ReadonlySignal<unknown>[], react: () => void): void {
    for (const cause of causes) this.#cleanups.push(cause.subscribe(react));
  }

  #fitting(rect: Rect): Camera {
    return Camera.fitting(rect, this.element.clientWidth, this.element.clientHeight, MARGIN_PIXELS);
  }

  #show(rect: Rect | undefined, flightMs: number): void {
    const bounds = state.space.value?.bounds;
    if (!rect || !bounds) return;
    const whole = this.#fitting(bounds);
    const [x0, y0, x1, y1] = grown(bounds, Math.max(bounds[2] - bounds[0], bounds[3] - bounds[1]) * 0.6);
    this.#zoom.scaleExtent([whole.scale * 0.6, Math.max(whole.scale, MAX_PIXELS_PER_UNIT)]).translateExtent([[x0, y0], [x1, y1]]);
    const { left, top, scale } = this.#fitting(rect);
    const transform = zoomIdentity.translate(left, top).scale(scale);
    if (flightMs > 0) this.#surface.transition().duration(flightMs).call(this.#zoom.transform, transform);
    else this.#surface.call(this.#zoom.transform, transform);
  }

  /** A map that showed its whole space goes on doing so. Any other keeps its middle and its scale. */
  #resize(): void {
    const [before, bounds] = [this.camera.value, state.space.value?.bounds];
    if (before.width === this.element.clientWidth && before.height === this.element.clientHeight) return;
    if (Math.min(this.element.clientWidth, this.element.clientHeight) <= 2 * MARGIN_PIXELS) return;
    if (!bounds || String(overlap(before.view, bounds)) === String(bounds)) return this.#show(bounds, 0);
    this.panBy((before.width - this.element.clientWidth) / 2, (before.height - this.element.clientHeight) / 2);
  }

  #publishView(): void {
    const [camera, bounds] = [this.camera.value, state.space.value?.bounds];
    const rect = bounds && overlap(grown(camera.view, SPARE_PIXELS / camera.scale), bounds);
    if (rect && String(rect) !== String(state.inView.value)) state.inView.value = rect;
  }

  #redraw(): void {
    if (this.#hasFrameComing) return;
    this.#hasFrameComing = true;
    requestAnimationFrame(() => {
      this.#hasFrameComing = false;
      const [camera, bounds] = [this.camera.value, state.space.value?.bounds];
      if (!bounds) return;
      if (this.#isGroundStale) drawGround(camera.penFor(this.ground), camera, bounds);
      this.#isGroundStale = false;
      if (drawFigures(camera.penFor(this.figures), camera, this.#dots)) this.#redraw();
    });
  }
}
