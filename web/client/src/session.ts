// What a client asks for, and the prediction of its own steps. It does no I/O.

import { encodeValue, Writer } from "./bytes.js";
import type { Channel, Game, OwnBody, Point, Rect } from "./model.js";
import { advance, type Pair, stickFor, stride } from "./movement.js";
import { Receiver } from "./receiver.js";

const MAX_PENDING = 64;
const MAX_VALUE_BYTES = 1000;
const MAX_LINE_BYTES = 512;
const MAX_CHANNEL_BYTES = 64;
const MAX_RECTANGLES = 8;

/** Something was not sent: it is outside the protocol's limits, or too much is waiting for the server. */
export class SendError extends Error {}

/** A request to the record was not carried out. */
export class RequestError extends Error {
  constructor(
    /** After `refused` and `unavailable` nothing has changed. After `unknown`, repeat it under its id. */
    readonly outcome: "refused" | "unavailable" | "unknown",
    readonly id: bigint,
    message: string,
  ) {
    super(message || "the server has failed, and the request may or may not have committed");
  }
}

type Input = { stick: Pair; buttons: number } | "command";

function encoded(value: unknown): Uint8Array {
  const bytes = encodeValue(value);
  if (bytes.length > MAX_VALUE_BYTES) throw new SendError(`a command takes at most ${MAX_VALUE_BYTES} bytes`);
  return bytes;
}

function checked(what: string, text: string, max: number): string {
  const length = new TextEncoder().encode(text).length;
  if (length < 1 || length > max) throw new SendError(`${what} has from 1 to ${max} bytes`);
  return text;
}

/** One player's time in the world. */
export abstract class Session<G extends Game> extends Receiver<G> {
  /** The inputs after number `#applied`. */
  #pending: Input[] = [];
  #applied = 0;
  #predicted: Point = { x: 0, y: 0 };
  #silentTicks = 0;
  #requests: { id: bigint; resolve: () => void; reject: (error: RequestError) => void }[] = [];
  readonly #rectangles = new Map<number, Rect>();
  #showsBorders = false;

  /** @internal */ protected abstract write(bytes: Uint8Array): void;
  /** @internal */ protected abstract sendControls(bytes: Uint8Array): void;

  /** Where the body will stand after the pending inputs. Draw the player here. */
  get predicted(): Point {
    return this.#predicted;
  }

  /** How many inputs the body has yet to apply. */
  get pendingInputs(): number {
    return this.#pending.length;
  }

  /** @internal Whether the gateway is draining, and nothing would be lost by leaving it. */
  get isReadyToMove(): boolean {
    return this.connection.isDraining && this.#pending.length === 0 && this.#requests.length === 0;
  }

  /**
   * Asks for one step. Call it `world.tickHz × pace` times a second while the player moves. The direction's length
   * is the share of full speed. Returns false if the body is too far behind, or the client is not in the world.
   */
  step(direction: Point, buttons = 0): boolean {
    if (!Number.isFinite(direction.x + direction.y)) throw new SendError("a direction must be finite");
    if (!this.isInWorld || this.#pending.length === MAX_PENDING) return false;
    this.#push({ stick: stickFor(direction), buttons });
    return true;
  }

  /** Sends a command to the body, and returns its input's number. Only a refusal is answered. */
  command(command: G["command"]): number {
    if (this.#pending.length === MAX_PENDING) throw new SendError("too much is waiting for the server");
    this.#ask(new Writer(2).bytes(encoded(command)));
    return this.#push("command");
  }

  /**
   * Sends a command to the record, and resolves once it is committed. It rejects with a `RequestError`.
   * If `repeats` is the id of one that has committed, it resolves and does nothing.
   */
  async request(request: G["request"], repeats?: bigint): Promise<void> {
    if (this.#requests.length === MAX_PENDING) throw new SendError("too much is waiting for the server");
    const id = repeats ?? this.welcome.nextRequest;
    this.#ask(new Writer(repeats === undefined ? 3 : 4).int(16, id).bytes(encoded(request)));
    if (repeats === undefined) this.welcome.nextRequest++;
    return new Promise((resolve, reject) => this.#requests.push({ id, resolve, reject }));
  }

  say(channel: Channel, text: string): void {
    if (typeof channel === "object" && "named" in channel) checked("a channel's name", channel.named, MAX_CHANNEL_BYTES);
    this.#ask(new Writer(5).channel(channel).text(checked("a line", text, MAX_LINE_BYTES)));
  }

  joinChannel(name: string): void {
    this.#ask(new Writer(6).text(checked("a channel's name", name, MAX_CHANNEL_BYTES)));
  }

  leaveChannel(name: string): void {
    this.#ask(new Writer(7).text(checked("a channel's name", name, MAX_CHANNEL_BYTES)));
  }

  /** Also sees the bodies in a rectangle, if the game allows it. `number`, from 0 to 7, names the rectangle. */
  watch(number: number, rect: Rect | undefined): void {
    if (!(number >= 0 && number < MAX_RECTANGLES)) throw new SendError(`rectangles are numbered below ${MAX_RECTANGLES}`);
    const ask = new Writer(rect ? 8 : 9).int(1, number);
    this.#ask(rect ? ask.point(rect.min).point(rect.max) : ask);
    if (rect) this.#rectangles.set(number, rect);
    else this.#rectangles.delete(number);
  }

  /** Asks for `borders`. By default a gateway tells only clients on its own machine. */
  showBorders(shows: boolean): void {
    this.#ask(new Writer(10).int(1, Number(shows)));
    [this.#showsBorders, this.knownBorders] = [shows, shows ? this.knownBorders : undefined];
  }

  #ask(message: Writer): void {
    if (!this.isInWorld) throw new SendError("the client is not in the world");
    this.write(message.framed());
  }

  #push(input: Input): number {
    this.#predicted = this.#predict(this.#predicted, input);
    this.#pending.push(input);
    this.#confirm();
    return this.#applied + this.#pending.length;
  }

  #predict(from: Point, input: Input): Point {
    if (input === "command" || this.own.isCarried) return from;
    return advance(from, stride(input.stick, this.own.speed, this.world.tickHz), this.space.bounds, this.terrain);
  }

  /** Sends the receipts, and every input that has not been seen applied. */
  #confirm(): void {
    const { newest, recent, changesTick } = this.connection;
    const controls = new Writer(1).int(4, newest).int(8, recent).int(5, changesTick).int(4, this.#applied + 1);
    for (const input of this.#pending) {
      if (input === "command") controls.int(1, 2);
      else controls.int(1, 0).int(1, input.stick[0]).int(1, input.stick[1]).int(2, input.buttons);
    }
    this.#silentTicks = 0;
    this.sendControls(controls.datagram());
  }

  /** @internal A gateway tells the pace only on a connection that has asked for it. */
  protected override noteWelcome(): void {
    this.write(new Writer(11).framed());
  }

  /** @internal */
  protected override noteSnapshot(before: OwnBody | undefined, isNewTick: boolean): void {
    const { x, y, lastInput, teleports } = this.own;
    this.#pending.splice(0, Math.max(0, lastInput - this.#applied));
    this.#applied = lastInput;
    const [was, now] = [this.#predicted, this.#pending.reduce((from, input) => this.#predict(from, input), { x, y })];
    this.#predicted = now;
    if (before && (was.x !== now.x || was.y !== now.y)) {
      this.emit("corrected", { by: { x: now.x - was.x, y: now.y - was.y }, isTeleport: before.teleports !== teleports });
    }
    if (isNewTick && ++this.#silentTicks >= 2) this.#confirm();
  }

  /** @internal */
  protected override noteAnswer(id: bigint, outcome: number, why: string): void {
    const place = this.#requests.findIndex((request) => request.id === id);
    const [request] = place < 0 ? [] : this.#requests.splice(place, 1);
    const failure = (["refused", "unavailable", "unknown"] as const)[outcome - 1];
    if (failure) request?.reject(new RequestError(failure, id, why));
    else request?.resolve();
  }

  /** @internal Gives up all that was on its way, and returns the number of the last input. */
  abandon(): number {
    for (const input of this.#pending.splice(0)) {
      const [number, why] = [++this.#applied, "the connection was lost, and it may or may not have been applied"];
      if (input === "command") this.emit("refused", { subject: "command", number, why });
    }
    for (const { id, reject } of this.#requests.splice(0)) reject(new RequestError("unknown", id, ""));
    this.startAfresh();
    return this.#applied;
  }

  /** @internal */
  protected askAgain(): void {
    if (!this.isInWorld) return;
    for (const [number, rect] of this.#rectangles) this.watch(number, rect);
    if (this.#showsBorders) this.showBorders(true);
  }
}
