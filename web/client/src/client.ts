// A session over a connection, which it replaces by itself when a gateway is lost or drains.

import { joined } from "./bytes.js";
import { Clock } from "./clock.js";
import type { Pong } from "./datagram.js";
import type { Invitation } from "./login.js";
import type { AnyGame, Game } from "./model.js";
import { Session } from "./session.js";
import { DIALLERS, type Line, type Security, type Transport } from "./transport.js";
import { hello, resume } from "./welcome.js";

/** By their codes, from 1. */
const REASONS = {
  malformed: "the client sent a malformed message",
  oversized: "the client sent an oversized message",
  too_frequent: "the client sent too many messages",
  wrong_version: "the game and the server are of different versions",
  bad_ticket: "the ticket was refused",
  forbidden: "the ticket does not allow that",
  too_slow: "the client did not keep up",
  replaced: "the player has logged in elsewhere",
  full: "the gateway is full",
  stopping: "the server is stopping",
  unavailable: "the server cannot hold the player now",
  despawned: "the game has removed the player",
  denied: "the game has refused the login",
  incompatible: "the player's save does not fit this version of the game",
  lapsed: "the login has ended, and cannot be resumed",
  failed: "the gateway has failed",
  kicked: "an operator has removed the player",
  banned: "the account is banned",
  unknown: "the gateway has closed the connection",
  network: "no connection to the gateway",
  protocol: "cannot read the gateway",
};

export type CloseReason = keyof typeof REASONS;

const LAST_CODE = 18;
const [LOGOUT, MOVING] = [0, 1];
const LOST: CloseReason[] = ["network", "failed"];
const PASSING_AT_ENTRY: CloseReason[] = ["network", "full", "stopping"];
const PASSING_AFTER_WELCOME: CloseReason[] = [...PASSING_AT_ENTRY, "failed"];
const PASSING_AT_RESUME: CloseReason[] = [...PASSING_AFTER_WELCOME, "unavailable", "too_slow"];
/** In milliseconds: for a connection to open, and for the body to be shown on it. */
const ENTRY_TIMEOUTS = [3000, 25_000] as const;
const RESUME_TIMEOUTS = [1000, 4000] as const;
const [RESUME_PATIENCE_MS, PAUSE_MS] = [30_000, 200];
/** Silence is counted in looks, so that a page which was paused does not blame its gateway. */
const [LOOK_MS, SILENT_LOOKS] = [250, 8];

/** Why a client is not, or no longer, in the world. */
export class ConnectionError extends Error {
  /** `detail` is text for people, from the gateway if it has closed the connection. The message includes it. */
  constructor(readonly reason: CloseReason, readonly detail: string = "") {
    super(REASONS[reason] + (detail && `: ${detail}`));
  }
}

export interface ConnectOptions {
  /** In the order in which they are tried. By default: WebTransport, and then WebSocket. */
  transports?: readonly Transport[];
}

/** A player in the world. */
export class Client<G extends Game = AnyGame> extends Session<G> {
  /** The one that works is moved to the front. */
  #transports: Transport[];
  readonly #security: Security;
  #line: Line | undefined;
  #hangUp: ((code: number) => void) | undefined;
  #clock = new Clock();
  /** When the last datagram was sent, by `performance.now`. */
  #sentAt = -Infinity;
  #resumes = 0;
  #isClosed = false;

  private constructor({ pins, websocket_scheme }: Security, transports: readonly Transport[]) {
    super();
    this.#security = { pins, websocket_scheme };
    this.#transports = [...transports];
  }

  /** Enters by the first gateway that answers and has room, and resolves once the body stands in the world. */
  static async connect<G extends Game = AnyGame>(invitation: Invitation, options: ConnectOptions = {}): Promise<Client<G>> {
    const client = new Client<G>(invitation, options.transports ?? ["webtransport", "websocket"]);
    let failure: ConnectionError | undefined = new ConnectionError("network", "the invitation names none");
    // After a Welcome the ticket is spent, and only the pass lets the player in.
    const greeting = (): Uint8Array => (client.#hasPass ? client.#nextResume() : hello(invitation.ticket));
    for (const gateway of invitation.gateways) {
      failure = await client.#enter(gateway, greeting, ENTRY_TIMEOUTS);
      if (failure && client.#hasPass && (client.connection.isDraining || PASSING_AFTER_WELCOME.includes(failure.reason))) {
        failure = await client.#rejoin(failure);
      }
      if (!failure) return client;
      if (client.#hasPass || !PASSING_AT_ENTRY.includes(failure.reason)) break;
    }
    throw failure;
  }

  get transport(): Transport {
    return this.#transports[0] as Transport;
  }

  /** The tick that the cluster is at just now, with its fraction. It is known one round trip after entering. */
  get clusterTick(): number | undefined {
    const best = this.#clock.best;
    return best && ((performance.now() + best.offset) * this.world.tickHz) / 1000;
  }

  /** The quickest of the last few round trips to the gateway, in milliseconds. */
  get roundTrip(): number | undefined {
    return this.#clock.best?.roundTrip;
  }

  /** Logs out. */
  close(): void {
    this.#hangUp?.(LOGOUT);
    this.#end(undefined);
  }

  /** @internal */
  protected override write(bytes: Uint8Array): void {
    this.#line?.write(bytes);
  }

  /** @internal */
  protected override sendControls(bytes: Uint8Array): void {
    this.#sentAt = performance.now();
    const ping = this.#clock.pollPing(this.#sentAt);
    this.#line?.sendDatagram(ping ? joined(bytes, ping) : bytes);
  }

  /**
   * @internal After a pause, Snapshots come in a burst, and receipts for every two could exceed the gateway's limit on messages.
   * This goes by the clock, since each Snapshot comes in a task of its own, and a hidden page's timers are slow.
   */
  protected override get hasJustSent(): boolean {
    return performance.now() - this.#sentAt < 1000 / this.world.tickHz;
  }

  /** @internal */
  protected override notePong(pong: Pong): void {
    this.#clock.handlePong(performance.now(), pong);
  }

  get #hasPass(): boolean {
    return this.welcome !== undefined;
  }

  #nextResume(): Uint8Array {
    return resume(this.welcome.pass, ++this.#resumes, this.me.lastInput);
  }

  async #enter(gateway: string, greeting: () => Uint8Array, timeouts: readonly number[]): Promise<ConnectionError | undefined> {
    let failure: ConnectionError | undefined = new ConnectionError("network", "no transport is allowed");
    for (const transport of this.#transports) {
      if (failure?.reason !== "network" || this.#isClosed) break;
      failure = await new Promise((settle) => this.#dial(transport, gateway, greeting(), timeouts, settle));
      if (!failure) this.#transports = [...new Set([transport, ...this.#transports])];
    }
    return failure;
  }

  /** `settle` is called once: when the body is in the world, or with why it will not be. */
  #dial(
    transport: Transport,
    gateway: string,
    greeting: Uint8Array,
    [openMs = 0, showMs = 0]: readonly number[],
    settle: (failure?: ConnectionError) => void,
  ): void {
    let [state, looksLeft] = ["entering" as "entering" | "in" | "over", openMs / LOOK_MS];
    let close: ((code: number) => void) | undefined;
    const hangUp = (code: number): void => {
      state = "over";
      clearInterval(watch);
      close?.(code);
    };
    const fail = (reason: CloseReason, detail: string): void => {
      const [was, error] = [state, new ConnectionError(reason, detail)];
      if (was !== "over") hangUp(reason === "protocol" ? LOGOUT : MOVING);
      if (was === "entering") settle(error);
      else if (was === "in" && (this.connection.isDraining ? PASSING_AT_RESUME : LOST).includes(reason)) void this.#resume(error);
      else if (was === "in") this.#end(error);
    };
    const watch = setInterval(() => looksLeft-- <= 0 && fail("network", `${gateway} is silent`), LOOK_MS);
    const take = (apply: (bytes: Uint8Array) => void) => (bytes: Uint8Array): void => {
      if (state === "over") return;
      try {
        apply(bytes);
      } catch (error) {
        return fail("protocol", (error as Error).message);
      }
      if (state === "entering" && this.isInWorld) {
        state = "in";
        settle();
      }
      if (state === "in") looksLeft = SILENT_LOOKS;
      this.dispatch();
      if (this.isReadyToMove) fail("stopping", `${gateway} is draining`);
    };

    this.startAfresh();
    this.#hangUp = hangUp;
    try {
      close = DIALLERS[transport](gateway, this.#security, {
        open: (line) => {
          if (state === "over") return;
          [this.#line, looksLeft] = [line, showMs / LOOK_MS];
          line.write(greeting);
        },
        stream: take((bytes) => this.handleStream(bytes)),
        datagram: take((bytes) => this.handleDatagram(bytes)),
        closed: (code, detail) => {
          const reasons = Object.keys(REASONS) as CloseReason[];
          fail(code === undefined ? "network" : (code <= LAST_CODE && reasons[code - 1]) || "unknown", detail);
        },
      });
    } catch (error) {
      fail("network", `${transport} cannot be used here: ${(error as Error).message}`);
    }
  }

  async #resume(cause: ConnectionError): Promise<void> {
    this.emit("interrupted", undefined);
    const failure = await this.#rejoin(cause);
    if (failure || this.#isClosed) return this.#end(failure);
    this.#clock = new Clock();
    this.sendAgain();
    this.emit("resumed", undefined);
    this.dispatch();
  }

  /** Tries the gateways with the pass, and returns the last failure if none takes it. */
  async #rejoin(cause: ConnectionError): Promise<ConnectionError | undefined> {
    this.interrupt();
    const deadline = performance.now() + RESUME_PATIENCE_MS;
    this.dispatch();
    for (let tries = 0; performance.now() < deadline && PASSING_AT_RESUME.includes(cause.reason); tries++) {
      const gateway = this.welcome.gateways[tries % this.welcome.gateways.length];
      const failure = gateway === undefined ? cause : await this.#enter(gateway, () => this.#nextResume(), RESUME_TIMEOUTS);
      if (!failure || this.#isClosed) return failure;
      cause = failure;
      await new Promise((wake) => setTimeout(wake, PAUSE_MS));
    }
    return cause;
  }

  #end(error: ConnectionError | undefined): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.interrupt();
    this.emit("closed", error);
    this.dispatch();
  }
}
