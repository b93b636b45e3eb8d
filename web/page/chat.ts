// The chat panel.

import { type ChatLine, type Client, type Entity, type EntityId, type Events, type Lobby, type Me, type Point, type RemovalReason, RequestError, type Social } from "worldmesh";

import { byId, isForControl, make } from "./dom.js";
import { lookOf } from "./looks.js";
import { commandFor, folded, hasNamesake, type Player, readWhisper, readWhisperToStranger, USAGE, whereIs } from "./whisper.js";

const [MAX_LINES, MAX_NAMES] = [100, 2000];
const MAX_OFFERED_PLAYERS = 100;
/** How near to a body a click must be, in units. */
const CLICK_REACH = 2;
/** Any other entity's id is above this. */
const MAX_PLAYER_ID = 2n ** 53n - 1n;

/** It is also the class of the line's element. */
type LineKind = "nearby" | "world" | "whisper" | "party" | "guild" | "room";

const REMOVALS: Record<RemovalReason, string> = {
  kicked: "The owner has removed you from the room.",
  declined: "You are out of the queue, since you or your party did not accept the match.",
  cancelled: "One of your party has taken it out of the queue.",
  party_changed: "You are out of the queue, since your party has changed.",
  away: "You are out of your room or queue, since you or one of your party had left the game.",
  expired: "You are out of the queue, since no match was found in time.",
  queue_full: "You are out of the queue, since it is full.",
  closed: "Your room has closed, since its match could not be played.",
};

/** Stands in for a name that is not known. */
export const unnamed = (id: EntityId): string => `Player ${id % 10_000n}`;

/** The name of an `author` can be clicked to report them. The keyboard has the Report button for that, and not a stop at each line. */
function drawLine(kind: LineKind, speaker: string, mark: string, text: string, author?: EntityId): HTMLElement {
  const name = make("bdi", "name", speaker);
  if (author !== undefined) {
    name.dataset.player = String(author);
    name.title = "Report this player";
  }
  const marks = mark ? [make("small", "", mark)] : [];
  return make("li", kind, name, ...marks, " ", Object.assign(make("span", "", text), { dir: "auto" }));
}

export class Chat {
  readonly #client: Client;
  readonly #social: Social;
  readonly #lobby: Lobby;
  readonly #signal: AbortSignal;
  /** A line carries only its speaker's id, so the players who have been seen or heard are kept, the latest last. */
  readonly #players = new Map<EntityId, Omit<Player, "distance">>();
  #lastNumber = 0;

  constructor(client: Client, social: Social, lobby: Lobby, signal: AbortSignal) {
    this.#client = client;
    this.#social = social;
    this.#lobby = lobby;
    this.#signal = signal;
    const input = byId<HTMLInputElement>("say");
    client.on("left", ({ entity }) => this.#remember(entity.id, this.#labelOf(entity)));
    client.on("chat", (line) => this.#hear(line));
    social.on("partyLine", (line) => this.#hearGroup("party", line));
    social.on("guildLine", (line) => this.#hearGroup("guild", line));
    lobby.on("line", (line) => this.#hearGroup("room", line));
    lobby.on("removed", (reason) => this.note(REMOVALS[reason] ?? "You are out of your room or queue."));
    const onKey = (event: KeyboardEvent): void => {
      if (event.key === "Escape") input.blur();
      if (event.key !== "Enter" || isForControl(event)) return;
      event.preventDefault();
      input.focus();
    };
    const onSubmit = (event: Event): void => {
      event.preventDefault();
      // What was not sent stays, to be corrected.
      if (input.value.trim() && !this.#send(input.value.trim())) return;
      input.value = "";
      input.blur();
    };
    addEventListener("keydown", onKey, { signal });
    byId("say-form").addEventListener("submit", onSubmit, { signal });
  }

  nameOf(id: EntityId): string {
    const body = id === this.#client.me.id ? this.#client.me : this.#client.entities.get(id);
    return (body && this.#labelOf(body)) || this.#players.get(id)?.name || unnamed(id);
  }

  note(text: string): void {
    this.#add(make("li", "note", text));
  }

  warn(text: string): void {
    this.#add(make("li", "note warning", text));
  }

  /** Makes sure that a player is known, whose line may be older than this stay. */
  meet(id: EntityId, name: string): EntityId {
    if (!this.#players.has(id)) this.#remember(id, name);
    return id;
  }

  /** The other player whose body is at that place, if any is. */
  playerAt({ x, y }: Point): EntityId | undefined {
    const distance = (body: Entity): number => Math.hypot(body.x - x, body.y - y);
    const near = [...this.#client.entities.values()].filter((body) => this.#isOtherPlayer(body.id) && distance(body) <= CLICK_REACH);
    return near.sort((a, b) => distance(a) - distance(b))[0]?.id;
  }

  /** The known players, for choosing one: `first`, then those whose lines are shown, the latest first, and then the nearest. */
  describePlayers(first?: EntityId): { id: EntityId; text: string }[] {
    const known = this.#known();
    const speakers = Array.from(byId("lines").querySelectorAll<HTMLElement>("[data-player]"), ({ dataset }) => BigInt(dataset.player ?? 0));
    const urgency = ({ id }: Player): number => (id === first ? MAX_LINES : speakers.lastIndexOf(id));
    const distance = (player: Player): number => player.distance ?? Number.MAX_VALUE;
    const offered = known.toSorted((a, b) => urgency(b) - urgency(a) || distance(a) - distance(b)).slice(0, MAX_OFFERED_PLAYERS);
    // An option holds no markup, so two characters isolate the name's direction.
    return offered.map((player) => ({ id: player.id, text: `\u2068${player.name}\u2069${hasNamesake(player, known) ? ` #${player.number}` : ""} (${whereIs(player)})` }));
  }

  /** Puts the start of a whisper into the input. It is for that very player, even if another has their name. */
  startWhisper(id: EntityId, name: string): void {
    this.#remember(id, name || this.nameOf(id));
    const known = this.#known();
    const player = known.find((it) => it.id === id);
    if (!player) return;
    const input = byId<HTMLInputElement>("say");
    input.value = `${commandFor(player, known)} `;
    input.focus();
  }

  #hear({ from, channel, text }: Events["chat"]): void {
    const kind = typeof channel === "string" ? channel : "whisper";
    if (from === 0n) return void this.#show(kind, "Server", "", text);
    if (from === this.#social.mail.announcer) return void this.#show(kind, "Mail", "", text);
    if (this.#social.friends.hasBlocked(from)) return;
    this.#remember(from);
    const line = this.#show(kind, this.nameOf(from), this.#markOf(from), text, from);
    const isWhisper = typeof channel === "object" && "whisper" in channel;
    if (!isWhisper || this.nameOf(from) !== unnamed(from) || !this.#social.has("friends")) return;
    const rename = ({ name }: { name: string }): void => {
      if (!name) return;
      this.#remember(from, name);
      line.replaceWith(drawLine(kind, name, this.#markOf(from), text, from));
    };
    // If the name cannot be had, the line keeps its stand-in.
    this.#social.friends.find(from).then(rename, () => undefined);
  }

  #hearGroup(kind: LineKind, { from, text }: Pick<ChatLine, "from" | "text">): void {
    if (this.#social.friends.hasBlocked(from.id)) return;
    const name = from.name || this.nameOf(from.id);
    this.#remember(from.id, name);
    this.#show(kind, name, this.#markOf(from.id), text, from.id);
  }

  /** Players who are labelled only with their kind could not be told apart. */
  #labelOf(body: Entity | Me): string | undefined {
    const { label } = lookOf(this.#client, body);
    return body.kind === this.#client.me.kind ? (label === body.kind ? undefined : label) : label || body.kind;
  }

  #isOtherPlayer(id: EntityId): boolean {
    return id !== 0n && id <= MAX_PLAYER_ID && id !== this.#client.me.id;
  }

  /** Does nothing unless it is another player. */
  #remember(id: EntityId, name = this.nameOf(id)): void {
    if (!this.#isOtherPlayer(id)) return;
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
      if (!this.#client.isInWorld) throw new Error("Not sent: the connection is lost. Send it again in a moment.");
      if (command === undefined && !this.#client.hasBody) throw new Error(this.#help());
      if (command === undefined) this.#client.say("nearby", line);
      else if (command.toLowerCase() === "all" && rest) this.#client.say("world", rest);
      else if (command.toLowerCase() === "w" && rest) this.#whisper(rest);
      else if (command.toLowerCase() === "p" && rest && this.#social.has("parties")) this.#social.parties.say(rest);
      else if (command.toLowerCase() === "g" && rest && this.#social.has("guilds")) this.#social.guilds.say(rest);
      else if (command.toLowerCase() === "r" && rest && this.#lobby.isOn) this.#lobby.say(rest);
      else throw new Error(this.#help());
      return true;
    } catch (error) {
      this.note((error as Error).message);
      return false;
    }
  }

  #help(): string {
    const lines = [`${this.#client.hasBody ? "Say something to those nearby, or" : "Without a body no one is nearby, so"} use /all TEXT or /w NAME TEXT.`];
    if (this.#social.has("parties")) lines.push("/p TEXT goes to your party.");
    if (this.#social.has("guilds")) lines.push("/g TEXT goes to your guild.");
    if (this.#lobby.isOn) lines.push("/r TEXT goes to your room.");
    return lines.join("\n");
  }

  #whisper(typed: string): void {
    const known = this.#known();
    const stranger = this.#social.has("friends") ? readWhisperToStranger(typed, known) : undefined;
    if (stranger) return void this.#whisperToStranger(stranger.name, stranger.text, typed);
    const { to, text } = readWhisper(typed, known);
    this.#client.say({ whisper: to.id }, text);
    this.#show("whisper", `To ${to.name}`, this.#markOf(to.id), text);
  }

  async #whisperToStranger(name: string, text: string, typed: string): Promise<void> {
    try {
      const to = await this.#social.whisper(name, text);
      this.#remember(to.id, to.name || name);
      this.#show("whisper", `To ${to.name || name}`, this.#markOf(to.id), text);
    } catch (error) {
      if (this.#signal.aborted) return;
      const isUnknown = error instanceof RequestError && error.code === "unknown_player";
      this.note(isUnknown ? `Not sent: there is no player called ${name}.\n${USAGE}` : `Not sent: ${(error as Error).message}.`);
      // It comes back to be corrected, unless the player has begun another line.
      byId<HTMLInputElement>("say").value ||= `/w ${typed}`;
    }
  }

  #show(kind: LineKind, speaker: string, mark: string, text: string, from = 0n): HTMLElement {
    const line = drawLine(kind, speaker, mark, text, this.#isOtherPlayer(from) ? from : undefined);
    this.#add(line);
    return line;
  }

  #add(line: HTMLElement): void {
    // An answer may come after the stay has ended.
    if (this.#signal.aborted) return;
    const lines = byId("lines");
    lines.append(line);
    if (lines.children.length > MAX_LINES) lines.firstChild?.remove();
    lines.scrollTop = lines.scrollHeight;
  }
}
