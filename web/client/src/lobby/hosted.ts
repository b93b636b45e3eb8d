// Carries messages between the host of a hosted match and its other players, who are its guests.

import { joined, Reader, Writer } from "../bytes.js";
import { Listeners } from "../listeners.js";
import type { EntityId, RelayFrame } from "../model.js";
import { MAX_INPUT_BYTES } from "../relays.js";
import { SendError } from "../session.js";
import { Link } from "./link.js";
import type { Lobby } from "./lobby.js";
import type { Match } from "./model.js";
import { askPatiently, Outbox, readSignals, type Signal } from "./signals.js";

/** In the relay, a message follows its link's number. That says whom it is for, and that it is not from an earlier login. */
const NUMBER_BYTES = 4;
const MAX_MESSAGE_BYTES = MAX_INPUT_BYTES - NUMBER_BYTES;
const STUN_SERVERS = 2;
/** A call or a hello is lost if its receiver is not listening yet. It is repeated after pauses that double between these. */
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [1000, 8000];

/** How messages reach a peer: not yet, by a WebRTC data channel, or through the match's relay. */
export type Path = "connecting" | "direct" | "relay";

export interface HostedOptions {
  /** How long a data channel has to open, before the relay is used. By default: 5,000. */
  timeoutMs?: number;
}

export interface HostedEvents {
  /** From a peer, whose client may send anything. */
  message: { from: EntityId; data: Uint8Array };
  /** Messages that were under way to or from that peer may have been lost, so send it the game's state once it is connected. */
  path: { player: EntityId; path: Path };
  /** Another player is the host, and all connect anew. */
  host: EntityId;
  /** The match has ended, the player has left it, or `close` was called. */
  closed: undefined;
}

interface Peer {
  readonly player: EntityId;
  readonly outbox: Outbox;
  readonly dropped: AbortController;
  link?: Link;
  path: Path;
  reminder?: ReturnType<typeof setTimeout>;
}

/** A guest's one peer is the host, and the host's peers are all the guests. Messages keep their order on one path. */
export class HostedMatch {
  readonly #lobby: Lobby;
  readonly #timeoutMs: number;
  readonly #listeners = new Listeners<HostedEvents>();
  readonly #peers = new Map<EntityId, Peer>();
  readonly #closed = new AbortController();
  readonly #stops: (() => void)[];
  readonly #turnServers: Promise<RTCIceServer[] | undefined>;
  #match: Match;
  #hasAskedForRelay = false;
  #isFollowing = false;

  /** Make one for the match that `lobby.playing` gives. It closes by itself when that is over for the player. */
  constructor(lobby: Lobby, match: Match, { timeoutMs = 5000 }: HostedOptions = {}) {
    if (match.kind !== "Hosted" || match.verdict) throw new SendError("that is not a running match that a player hosts");
    this.#lobby = lobby;
    this.#match = match;
    this.#timeoutMs = timeoutMs;
    this.#turnServers = askPatiently(() => lobby.iceServers(), this.#closed.signal);
    this.#stops = [
      lobby.on("match", ({ before, after }) => (after ?? before)?.id === match.id && this.#noteMatch(after)),
      lobby.on("signal", ({ from, text }) => this.#noteSignals(from, text)),
      lobby.client.on("frame", ({ record, frame }) => record === match.id && this.#noteFrame(frame)),
      lobby.client.on("closed", () => this.close()),
    ];
    this.#noteMatch(match);
  }

  get host(): EntityId | undefined {
    return this.#match.host;
  }

  get isHost(): boolean {
    return this.host === this.#lobby.client.me.id;
  }

  /** Each peer's. */
  get paths(): ReadonlyMap<EntityId, Path> {
    return new Map(Array.from(this.#peers, ([player, { path }]) => [player, path]));
  }

  /** Returns a function that stops listening. */
  on<E extends keyof HostedEvents>(name: E, listener: (event: HostedEvents[E]) => void): () => void {
    return this.#listeners.add(name, listener);
  }

  /**
   * Sends up to 996 bytes to that peer, or else to every peer. Returns false if it could not be sent to one of them, as while
   * that is connecting. The relay limits each player's bytes, and a refusal comes as the client's event `refused`.
   */
  send(data: Uint8Array, to?: EntityId): boolean {
    if (data.length > MAX_MESSAGE_BYTES) throw new SendError(`a message takes at most ${MAX_MESSAGE_BYTES} bytes`);
    const peers = to === undefined ? [...this.#peers.values()] : [this.#peers.get(to)];
    const outcomes = peers.map((peer) => peer !== undefined && this.#sendTo(peer, data));
    return !this.#closed.signal.aborted && !outcomes.includes(false);
  }

  /** The player stays in the match. `lobby.leave` leaves it. */
  close(): void {
    if (this.#closed.signal.aborted) return;
    this.#closed.abort();
    for (const stop of this.#stops) stop();
    for (const peer of this.#peers.values()) this.#drop(peer);
    if (this.#isFollowing) this.#lobby.client.unfollow(this.#match.id);
    this.#listeners.call("closed", undefined);
  }

  #sendTo({ link, path }: Peer, data: Uint8Array): boolean {
    if (!link || path === "connecting") return false;
    if (path === "direct") return link.send(data);
    return this.#lobby.client.sendInput(this.#match.id, joined(new Writer().int(NUMBER_BYTES, link.number).finish(), data));
  }

  #noteMatch(match: Match | undefined): void {
    const { client } = this.#lobby;
    const remaining = match?.players.filter(({ hasLeft }) => !hasLeft).map(({ player }) => player) ?? [];
    if (!match || match.verdict || !remaining.includes(client.me.id)) return this.close();
    const hasNewHost = match.host !== this.host;
    this.#match = match;
    const wanted = remaining.filter((player) => player !== client.me.id && (this.isHost || player === match.host));
    for (const peer of this.#peers.values()) {
      if (hasNewHost || !wanted.includes(peer.player)) this.#drop(peer);
    }
    for (const player of wanted) {
      if (!this.#peers.has(player)) this.#add(player);
    }
    if (match.isRelayOpen && !this.#isFollowing) {
      client.follow(match.id);
      this.#isFollowing = true;
    }
    if (hasNewHost && match.host !== undefined) this.#listeners.call("host", match.host);
    for (const peer of this.#peers.values()) this.#updatePath(peer);
  }

  #add(player: EntityId): void {
    const dropped = new AbortController();
    const peer: Peer = { player, dropped, outbox: new Outbox(this.#lobby, player, dropped.signal), path: "connecting" };
    this.#peers.set(player, peer);
    if (!this.isHost) this.#replaceLink(peer);
    this.#greet(peer);
  }

  #drop(peer: Peer): void {
    peer.dropped.abort();
    peer.link?.release();
    clearTimeout(peer.reminder);
    this.#peers.delete(peer.player);
  }

  /** Has the host call, or a guest say hello, until the other has answered. */
  #greet(peer: Peer, pauseMs = FIRST_PAUSE_MS): void {
    const { link, outbox } = peer;
    clearTimeout(peer.reminder);
    if (peer.dropped.signal.aborted || (link && link.state !== "new")) return;
    if (pauseMs === FIRST_PAUSE_MS || outbox.isIdle) outbox.send(link ? ["hello", link.number, ""] : ["call", 0, ""]);
    peer.reminder = setTimeout(() => this.#greet(peer, Math.min(2 * pauseMs, LONGEST_PAUSE_MS)), pauseMs);
  }

  #replaceLink(peer: Peer, number = Math.floor(Math.random() * 2 ** 32)): Link {
    peer.link?.release();
    const link = new Link(number, {
      timeoutMs: this.#timeoutMs,
      configuration: () => this.#configuration(),
      signal: (signal) => peer.outbox.send(signal),
      receive: (data) => this.#listeners.call("message", { from: peer.player, data }),
      noteState: () => this.#updatePath(peer),
    });
    peer.link = link;
    this.#updatePath(peer);
    return link;
  }

  /** Each gateway answers STUN on its clients' port. */
  async #configuration(): Promise<RTCConfiguration> {
    const stunServers = this.#lobby.client.gateways.slice(0, STUN_SERVERS).map((gateway) => ({ urls: `stun:${gateway}` }));
    return { iceServers: [...stunServers, ...((await this.#turnServers) ?? [])] };
  }

  #noteSignals(from: EntityId, text: string): void {
    for (const signal of readSignals(text)) {
      const peer = this.#peers.get(from);
      if (peer) this.#noteSignal(peer, signal);
    }
  }

  #noteSignal(peer: Peer, signal: Signal): void {
    const [type, number] = signal;
    if (type === "call" && !this.isHost) {
      // A host that calls after it has answered has logged in again.
      if (peer.link?.state !== "new") this.#replaceLink(peer);
      this.#greet(peer);
    } else if (type === "hello" && this.isHost) {
      if (peer.link?.number !== number) this.#replaceLink(peer, number).offer();
      else if (peer.link.state === "failed" && peer.outbox.isIdle) peer.outbox.send(["relay", number, ""]);
    } else if (peer.link?.number === number) {
      peer.link.handle(signal);
    }
  }

  #noteFrame({ inputs }: RelayFrame): void {
    for (const { seat, data } of inputs) {
      const from = this.#match.players[seat]?.player;
      const link = from === undefined ? undefined : this.#peers.get(from)?.link;
      if (from === undefined || !link || data.length < NUMBER_BYTES || new Reader(data).u32() !== link.number) continue;
      link.fail();
      this.#listeners.call("message", { from, data: data.subarray(NUMBER_BYTES) });
    }
  }

  #updatePath(peer: Peer): void {
    const state = peer.link?.state;
    if (state === "failed" && !this.#isFollowing && !this.#hasAskedForRelay) {
      this.#hasAskedForRelay = true;
      void askPatiently(() => this.#lobby.fallBack(), this.#closed.signal);
    }
    let path: Path = "connecting";
    if (state === "open") path = "direct";
    if (state === "failed" && this.#isFollowing) path = "relay";
    if (path === peer.path) return;
    peer.path = path;
    this.#listeners.call("path", { player: peer.player, path });
  }
}
