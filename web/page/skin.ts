// What a game's `game.js` tells the page. It exports one of these as `skin`.

import type { AnyGame, Client, Entity, EntityId, Events, Game, Lobby, Match, Me, Point } from "worldmesh";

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

/** A place on the map that the player should find, such as a lever. */
export interface Mark extends Point {
  /** In a level, it is faint while the player is on another floor. */
  z?: number;
  /** With this it is drawn as an area around the point. */
  size?: Point;
  colour: string;
  label: string;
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
  /** While this is false its button is hidden. Its key works all the same. */
  isShown?(client: Client<G>): boolean;
  run(scene: Scene<G>): void;
}

/** It is a bar if it has a `max`. */
export interface Meter {
  label: string;
  value: number;
  max?: number;
  colour?: string;
}

/** What the panels of the social services cannot know. The last three types are those that `Social` takes. */
export interface SocialSkin<G extends Game = AnyGame, Item = unknown, Choice = unknown, PartyFields = unknown> {
  /** What follows an amount, as in "20 gold". */
  money?: string;
  /** The items that the player could send, deposit or sell. Without this, only money can be moved. */
  items?(client: Client<G>): { choice: Choice; label: string }[];
  labelOf?(item: Item): string;
  /** The market's. Without them, the player types one. */
  categories?: string[];
  /** How long a seller may choose to list an item, the usual time first. */
  listingSeconds?: number[];
  /** What the game charges, so that the player knows beforehand. */
  prices?: { guild?: number; letter?: number };
  /** Where a party's leader can take it. The game is sent the `name`. */
  destinations?: { name: string; label: string }[];
  partyMeters?(fields: PartyFields): Meter[];
}

/** A match on the screen. The page shows its teams and its result. */
export interface Stage {
  readonly client: Client;
  readonly lobby: Lobby;
  /** As it is now. */
  readonly match: Match;
  readonly as: "player" | "spectator" | "replay";
  /** For the game to draw in. */
  readonly element: HTMLElement;
  /** It is aborted when the match is taken off the screen. */
  readonly signal: AbortSignal;
}

/** What the lobby's panel cannot know of a mode. */
export interface ModeSkin {
  /** A sentence that says how it is played. */
  about?: string;
  /** Runs a relayed or hosted match. It is also called for one that is watched or replayed, and after each login. */
  play?(stage: Stage): void;
}

export interface Skin<G extends Game = AnyGame, Item = unknown, Choice = unknown, PartyFields = unknown> {
  /** A body for which it gives nothing is drawn in its kind's colour, with its `name` or else its kind's. */
  look?(body: Entity<G> | Me<G>, client: Client<G>): Look | undefined;
  /** Those of the player's space. It is called in each frame. */
  marks?(client: Client<G>): readonly Mark[];
  /** The player has entered the world, or another space. */
  arrive?(scene: Scene<G>): void;
  actions?: Action<G>[];
  meters?(client: Client<G>): Meter[];
  hear?(scene: Scene<G>, news: Events<G>["game"]): void;
  social?: SocialSkin<G, Item, Choice, PartyFields>;
  /** By the names of the lobby's modes. */
  modes?: Record<string, ModeSkin>;
}
