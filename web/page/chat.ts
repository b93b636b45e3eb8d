// The chat panel.

import type { Channel, Client, Entity, EntityId, Me } from "worldmesh";

import { byId, make } from "./dom.js";
import { lookOf } from "./looks.js";
import { folded, hasNamesake, type Player, readWhisper } from "./whisper.js";

const [MAX_LINES, MAX_NAMES] = [100, 2000];
const HELP = "Say something to those nearby, or use /all TEXT or /w NAME TEXT.";
/** Any other entity's id is above this. */
const MAX_PLAYER_ID = 2n ** 53n - 1n;

export class Chat {
  readonly #client: Client;
  /** A line carries only its speaker's id, so the players who have been seen or heard are kept, the latest last. */
  readonly #players = new Map<EntityId, Omit<Player, "distance">>();
  #lastNumber = 0;

  constructor(client: Client, signal: AbortSignal) {
    this.#client = client;
    const input = byId<HTMLInputElement>("say");
    client.on("left", ({ entity }) => this.#remember(entity.id, this.#labelOf(entity)));
    client.on("chat", ({ from, channel, text }) => {
      this.#remember(from);
      this.#show(channel, from === 0n ? "Server" : this.nameOf(from), this.#markOf(from), text);
    });
    const onKey = (event: KeyboardEvent): void => {
      if (event.key === "Escape") input.blur();
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      if (document.activeElement !== input) return input.focus();
      // What was not sent stays, to be corrected.
      if (input.value.trim() && !this.#send(input.value.trim())) return;
      input.value = "";
      input.blur();
    };
    addEventListener("keydown", onKey, { signal });
  }

  nameOf(id: EntityId): string {
    const body = id === this.#client.me.id ? this.#client.me : this.#client.entities.get(id);
    return (body && this.#labelOf(body)) || this.#players.get(id)?.name || `Player ${id % 10_000n}`;
  }

  note(text: string): void {
    this.#add(make("li", "note", text));
  }

  /** Players who are labelled only with their kind could not be told apart. */
  #labelOf(body: Entity | Me): string | undefined {
    const { label } = lookOf(this.#client, body);
    return body.kind === this.#client.me.kind ? (label === body.kind ? undefined : label) : label || body.kind;
  }

  /** Does nothing unless it is another player. */
  #remember(id: EntityId, name = this.nameOf(id)): void {
    if (id === 0n || id > MAX_PLAYER_ID || id === this.#client.me.id) return;
    const before = this.#players.get(id);
    this.#players.delete(id);
    this.#players.set(id, before?.name === name ? before : { id, name, foldedName: folded(name), number: before?.number ?? ++this.#lastNumber });
    // Those in view are not counted, so that a crowd keeps its numbers.
    if (this.#players.size > MAX_NAMES + this.#client.entities.size) this.#players.delete(this.#players.keys().next().value ?? 0n);
  }

  /** The other players who are in view, or have been seen or heard. */
  #known(): Player[] {
    const { entities, predicted } = this.#client;
    for (const id of entities.keys()) this.#remember(id);
    return Array.from(this.#players.values(), (player) => {
      const body = entities.get(player.id);
      return { ...player, distance: body && Math.hypot(body.x - predicted.x, body.y - predicted.y) };
    });
  }

  /** A player's number, if their name alone does not tell who they are. */
  #markOf(id: EntityId): string {
    const known = this.#known();
    const player = known.find((it) => it.id === id);
    return player && hasNamesake(player, known) ? `#${player.number}` : "";
  }

  /** Returns whether it was sent. If not, the player has been told why. */
  #send(line: string): boolean {
    const [, command, rest = ""] = /^\/(\S*)\s*(.*)$/s.exec(line) ?? [];
    try {
      if (command === undefined) this.#client.say("nearby", line);
      else if (command.toLowerCase() === "all" && rest) this.#client.say("world", rest);
      else if (command.toLowerCase() === "w" && rest) this.#whisper(rest);
      else throw new Error(HELP);
      return true;
    } catch (error) {
      this.note((error as Error).message);
      return false;
    }
  }

  #whisper(typed: string): void {
    const { to, text } = readWhisper(typed, this.#known());
    this.#client.say({ whisper: to.id }, text);
    this.#show({ whisper: to.id }, `To ${to.name}`, this.#markOf(to.id), text);
  }

  #show(channel: Channel, speaker: string, mark: string, text: string): void {
    const marks = mark ? [make("small", "", mark)] : [];
    this.#add(make("li", typeof channel === "string" ? channel : "whisper", make("bdi", "", speaker), ...marks, " ", text));
  }

  #add(line: HTMLElement): void {
    const lines = byId("lines");
    lines.append(line);
    if (lines.children.length > MAX_LINES) lines.firstChild?.remove();
    lines.scrollTop = lines.scrollHeight;
  }
}
