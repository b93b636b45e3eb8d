// What a service's panel is, and what it is given.

import type { Client, EntityId, Lobby, Service, Social } from "worldmesh";

import type { Feedback } from "./feedback.js";
import type { Part } from "./widgets.js";

export interface Context {
  readonly client: Client;
  readonly social: Social;
  readonly lobby: Lobby;
  readonly feedback: Feedback;
  /** Has the panel drawn again before the next frame. */
  redraw(): void;
  /** For a panel that has turned to another view: it gets an address, and is refreshed and drawn, without the last feedback. */
  showView(): void;
  /** For what a panel could not load. Unless that was refused, the panel is marked as out of date, and refreshed until it loads. */
  noteFailedLoad(error: Error): void;
  /** Says a line to the party, the guild or the room, so that a refusal is shown in the panel. */
  say(group: "parties" | "guilds" | "room", text: string): void;
  startWhisper(player: EntityId, name: string): void;
  /** Puts a relayed match on the screen, as it runs or as a replay. */
  watch(match: EntityId): Promise<void>;
}

export interface Panel {
  readonly service: Service | "lobby";
  readonly title: string;
  /** What follows the panel's title in the page's address, if it has views. It may be set to anything that someone has typed there. */
  path?: string[];
  /** How many things wait for the player. */
  waiting?(): number;
  /** Makes all of it anew. It is called at each change, and once a second. */
  draw(): Part[];
  /** Asks for what the server does not send by itself. It is called when the panel opens. */
  refresh?(): Promise<unknown> | undefined;
  /** If present, `refresh` is also called so often while the panel is open. */
  readonly refreshSeconds?: number;
}
