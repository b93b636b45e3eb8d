// The chat panel.

import type { Channel, Client, Entity, EntityId, Me } from "worldmesh";

import { byId, make } from "./dom.js";
import { lookOf } from "./looks.js";

const [MAX_LINES, MAX_NAMES] = [100, 2000];
const HELP = "Say something to those nearby, or use /all TEXT or /w NAME TEXT.";

export class Chat {
  readonly #client: Client;
  /** A line carries only its speaker's id, so the names of those who have been seen are kept. */
  readonly #names = new Map<EntityId, string>();

  constructor(client: Client, signal: AbortSignal) {
    this.#client = client;
    const input = byId<HTMLInputElement>("say");
    byId("lines").replaceChildren();
    client.on("left", ({ entity }) => {
      const name = this.#labelOf(entity);
      if (name && entity.kind === client.me.kind) this.#names.set(entity.id, name);
      if (this.#names.size > MAX_NAMES) this.#names.delete(this.#names.keys().next().value ?? 0n);
    });
    client.on("chat", ({ from, channel, text }) => this.#show(channel, from === 0n ? "Server" : this.nameOf(from), text));
    const onKey = (event: KeyboardEvent): void => {
      if (event.key === "Escape") input.blur();
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      if (document.activeElement !== input) return input.focus();
      if (input.value.trim()) this.#send(input.value.trim());
      input.value = "";
      input.blur();
    };
    addEventListener("keydown", onKey, { signal });
  }

  nameOf(id: EntityId): string {
    const body = id === this.#client.me.id ? this.#client.me : this.#client.entities.get(id);
    return (body && this.#labelOf(body)) || this.#names.get(id) || `Player ${id % 10_000n}`;
  }

  note(text: string): void {
    this.#add(make("li", "note", text));
  }

  /** Players who are labelled only with their kind could not be told apart. */
  #labelOf(body: Entity | Me): string | undefined {
    const { label } = lookOf(this.#client, body);
    return body.kind === this.#client.me.kind ? (label === body.kind ? undefined : label) : label || body.kind;
  }

  #send(line: string): void {
    const [, command, rest = ""] = /^\/(\S*)\s*(.*)$/.exec(line) ?? [];
    const known = [...this.#client.entities.keys(), ...this.#names.keys()];
    const to = command === "w" ? known.find((id) => rest.startsWith(`${this.nameOf(id)} `)) : undefined;
    try {
      if (command === undefined) this.#client.say("nearby", line);
      else if (command === "all") this.#client.say("world", rest);
      else if (to === undefined) this.note(command === "w" ? "You have seen no one of that name." : HELP);
      else {
        const text = rest.slice(this.nameOf(to).length + 1);
        this.#client.say({ whisper: to }, text);
        this.#show({ whisper: to }, `To ${this.nameOf(to)}`, text);
      }
    } catch (error) {
      this.note((error as Error).message);
    }
  }

  #show(channel: Channel, speaker: string, text: string): void {
    this.#add(make("li", typeof channel === "string" ? channel : "whisper", make("bdi", "", speaker), " ", text));
  }

  #add(line: HTMLElement): void {
    const lines = byId("lines");
    lines.append(line);
    if (lines.children.length > MAX_LINES) lines.firstChild?.remove();
    lines.scrollTop = lines.scrollHeight;
  }
}
