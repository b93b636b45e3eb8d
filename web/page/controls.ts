// The keys and the pointer.

import type { Aim, Point } from "worldmesh";

import { byId, isForControl } from "./dom.js";
import type { Painter } from "./painter.js";

const WAYS: Record<string, [number, number]> = {
  KeyW: [0, -1], KeyA: [-1, 0], KeyS: [0, 1], KeyD: [1, 0],
  ArrowUp: [0, -1], ArrowLeft: [-1, 0], ArrowDown: [0, 1], ArrowRight: [1, 0],
};

/** How far ahead of the player the pointer is taken to be, until there has been one. */
const AHEAD_PIXELS = 200;

export class Controls {
  /** It is given the place in the world that the mouse's other button has clicked. */
  onSecondaryClick: ((at: Point) => void) | undefined;
  readonly #painter: Painter;
  readonly #ownYaw: () => number;
  readonly #held = new Set<string>();
  #bindings: { code: string; run(): void }[] = [];
  /** Unknown until the pointer has been over the page. */
  #cursor: Point | undefined;
  /** The id of the finger or mouse that is held down on the world. Other fingers are free for the buttons. */
  #steering: number | undefined;
  #goal: Point | undefined;

  constructor(painter: Painter, ownYaw: () => number, signal: AbortSignal) {
    this.#painter = painter;
    this.#ownYaw = ownYaw;
    const follow = ({ pointerType, pointerId, clientX, clientY }: PointerEvent): void => {
      if (pointerType !== "touch" || pointerId === this.#steering) this.#cursor = { x: clientX, y: clientY };
    };
    const press = (event: PointerEvent): void => {
      if (event.button !== 0) return;
      this.#steering = event.pointerId;
      follow(event);
      this.#goal = this.pointer;
    };
    const release = ({ pointerId }: PointerEvent): void => {
      if (pointerId === this.#steering) this.#steering = undefined;
    };
    const openMenu = (event: MouseEvent): void => {
      event.preventDefault();
      // A finger that is held down to steer asks for a menu too.
      if (this.#steering === undefined) this.onSecondaryClick?.(painter.toWorld({ x: event.clientX, y: event.clientY }));
    };
    byId("world").addEventListener("contextmenu", openMenu, { signal });
    byId("world").addEventListener("pointerdown", press, { signal });
    addEventListener("pointermove", follow, { signal });
    addEventListener("pointerup", release, { signal });
    addEventListener("pointercancel", release, { signal });
    addEventListener("keydown", (event) => this.#press(event), { signal });
    addEventListener("keyup", (event) => this.#held.delete(event.code), { signal });
    addEventListener("blur", () => this.#letGo(), { signal });
    document.addEventListener("visibilitychange", () => this.#letGo(), { signal });
  }

  get pointer(): Point {
    const yaw = this.#ownYaw();
    const ahead = { x: innerWidth / 2 + AHEAD_PIXELS * Math.cos(yaw), y: innerHeight / 2 + AHEAD_PIXELS * Math.sin(yaw) };
    return this.#painter.toWorld(this.#cursor ?? ahead);
  }

  /** From the player, who is in the middle of the window, to the pointer. */
  get aim(): Aim | undefined {
    return this.#cursor && { yaw: Math.atan2(this.#cursor.y - innerHeight / 2, this.#cursor.x - innerWidth / 2), pitch: 0 };
  }

  bind(bindings: { code: string; run(): void }[]): void {
    this.#bindings = bindings;
  }

  forgetGoal(): void {
    this.#goal = undefined;
  }

  /** Where the next step should go, if anywhere. `stride` is a full step's length. */
  direction(from: Point, stride: number): Point | undefined {
    const ways = [...this.#held].flatMap((code) => (WAYS[code] ? [WAYS[code]] : []));
    this.#goal = ways.length > 0 ? undefined : this.#steering !== undefined ? this.pointer : this.#goal;
    if (ways.length > 0) return ways.reduce(({ x, y }, way) => ({ x: x + way[0], y: y + way[1] }), { x: 0, y: 0 });
    const way = this.#goal && { x: (this.#goal.x - from.x) / stride, y: (this.#goal.y - from.y) / stride };
    if (way && stride > 0 && Math.hypot(way.x, way.y) > 1) return way;
    return (this.#goal = undefined);
  }

  /** A key or a finger that is lifted while the page is away makes no event. */
  #letGo(): void {
    this.#held.clear();
    this.#steering = undefined;
  }

  #press(event: KeyboardEvent): void {
    if (isForControl(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    const binding = this.#bindings.find(({ code }) => code === event.code);
    if (binding || event.code in WAYS) event.preventDefault();
    this.#held.add(event.code);
    if (!event.repeat) binding?.run();
  }
}
