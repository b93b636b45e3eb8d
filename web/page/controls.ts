// The keys and the pointer.

import type { Aim, Point } from "worldmesh";

import { byId, isForControl } from "./dom.js";
import type { Painter } from "./painter.js";

const WAYS: Record<string, [number, number]> = {
  KeyW: [0, -1], KeyA: [-1, 0], KeyS: [0, 1], KeyD: [1, 0],
  ArrowUp: [0, -1], ArrowLeft: [-1, 0], ArrowDown: [0, 1], ArrowRight: [1, 0],
};

export class Controls {
  readonly #painter: Painter;
  readonly #held = new Set<string>();
  #bindings: { code: string; run(): void }[] = [];
  /** Unknown until the pointer has been over the page. */
  #cursor: Point | undefined;
  #isPressed = false;
  #goal: Point | undefined;

  constructor(painter: Painter, signal: AbortSignal) {
    this.#painter = painter;
    const follow = (event: PointerEvent): void => void (this.#cursor = { x: event.clientX, y: event.clientY });
    const press = (event: PointerEvent): void => {
      follow(event);
      [this.#isPressed, this.#goal] = [true, this.pointer];
    };
    byId("world").addEventListener("pointerdown", press, { signal });
    addEventListener("pointermove", follow, { signal });
    addEventListener("pointerup", () => (this.#isPressed = false), { signal });
    addEventListener("keydown", (event) => this.#press(event), { signal });
    addEventListener("keyup", (event) => this.#held.delete(event.code), { signal });
    addEventListener("blur", () => this.#held.clear(), { signal });
  }

  get pointer(): Point {
    return this.#painter.toWorld(this.#cursor ?? { x: innerWidth, y: innerHeight / 2 });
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
    this.#goal = ways.length > 0 ? undefined : this.#isPressed ? this.pointer : this.#goal;
    if (ways.length > 0) return ways.reduce(({ x, y }, way) => ({ x: x + way[0], y: y + way[1] }), { x: 0, y: 0 });
    const way = this.#goal && { x: (this.#goal.x - from.x) / stride, y: (this.#goal.y - from.y) / stride };
    if (way && stride > 0 && Math.hypot(way.x, way.y) > 1) return way;
    return (this.#goal = undefined);
  }

  #press(event: KeyboardEvent): void {
    if (isForControl(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    const binding = this.#bindings.find(({ code }) => code === event.code);
    if (binding || event.code in WAYS) event.preventDefault();
    this.#held.add(event.code);
    if (!event.repeat) binding?.run();
  }
}
