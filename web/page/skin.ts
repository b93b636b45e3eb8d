// What a game's `game.js` tells the page. It exports one of these as `skin`.

import type { AnyGame, Client, Entity, EntityId, Events, Game, Me, Point } from "worldmesh";

export interface Look {
  /** The last two point where the body faces. */
  shape?: "circle" | "diamond" | "arrow" | "drop";
  colour?: string;
  /** In units. */
  radius?: number;
  label?: string;
  /** A faint label is smaller, and gives way to any that it would overlap. */
  isLabelFaint?: boolean;
  /** From 0 to 1, as a bar above it. */
  health?: number;
}

export interface Scene<G extends Game> {
  client: Client<G>;
  /** Where the pointer is in the world. */
  pointer: Point;
  /** The tick that is being drawn. */
  tick: number;
  nameOf(id: EntityId): string;
  log(text: string): void;
  /** Text that rises from a place, and a ring that spreads from one. */
  float(at: Point, text: string, colour: string): void;
  ring(at: Point, radius: number, colour: string): void;
}

export interface Action<G extends Game> {
  /** As in `KeyboardEvent.code`. */
  code: string;
  label: string;
  run(scene: Scene<G>): void;
}

export interface Skin<G extends Game = AnyGame> {
  /** A body for which it gives nothing is drawn in its kind's colour, with its `name` or else its kind's. */
  look?(body: Entity<G> | Me<G>): Look | undefined;
  actions?: Action<G>[];
  /** Each is a bar if it has a `max`. */
  meters?(client: Client<G>): { label: string; value: number; max?: number; colour?: string }[];
  hear?(scene: Scene<G>, news: Events<G>["game"]): void;
}
