// What a client asks for, and the prediction of its own steps. It does no I/O.

import { GRAINS, type Reader, Writer } from "./bytes.js";
import { encodeControls, type Input, packAim, type Step } from "./controls.js";
import type { OwnState } from "./datagram.js";
import { DELAY_TICKS } from "./interpolation.js";
import { Level } from "./level.js";
import type { Aim, Channel, EntityId, Game, OwnBody, Point, RecordKinds, RecordRef, Rect, Reply, RequestTo } from "./model.js";
import { advance, type Footing, NO_PUSH, type Pair, type Push, stickFor, stride, takeStep } from "./movement.js";
import { Pacing } from "./pacing.js";
import { type Answer, Receiver } from "./receiver.js";
import { MAX_FOLLOWED, MAX_INPUT_BYTES, MAX_U32, readCount, readFrames, RelayNote, RelayRequest, relayRequest } from "./relays.js";
import { encodeValue } from "./values.js";

enum Message { Command = 2, Request, RepeatedRequest, Say, Join, Leave, Watch, Unwatch, ShowBorders, RequestTo, RepeatedRequestTo, Relay, Report }

const MAX_PENDING = 64;
const MAX_VALUE_BYTES = 1000;
const MAX_LINE_BYTES = 512;
const MAX_REASON_BYTES = 512;
const MAX_CHANNEL_BYTES = 64;
const MAX_RECTANGLES = 8;
const IDLE_STEP: Step = { stick: [0, 0], buttons: 0, aim: undefined };

/** Something was not sent: it is outside the protocol's limits, or too much is waiting for the server. */
export class SendError extends Error {}

/** A request to a record, or a report, was not carried out. */
export class RequestError extends Error {
  constructor(
    /** After `refused` and `unavailable` nothing has changed. After `unknown`, repeat it under its id. */
    readonly outcome: "refused" | "unavailable" | "unknown",
    readonly id: bigint,
    message: string,
    /** For a program to act on or translate: the game's own code, or one of those in docs/protocol.md. */
    readonly code: string = outcome,
  ) {
    super(message || (outcome === "unknown" ? "the server has failed, and the request may or may not have committed" : code));
  }
}

interface Prediction {
  readonly point: Point;
  readonly z: number;
  readonly push: Push;
}

interface OpenRequest {
  id: bigint;
  resolve(reply: unknown): void;
  reject(error: RequestError): void;
}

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

function checkedFrame(frame: number): number {
  if (!Number.isInteger(frame) || frame < 0 || frame > MAX_U32) throw new SendError(`a frame's number must be whole, and from 0 to ${MAX_U32}`);
  return frame;
}

/** One player's time in the world. */
export abstract class Session<G extends Game> extends Receiver<G> {
  /** The inputs after `me.lastInput`. */
  #pending: Input[] = [];
  #predicted: Prediction = { point: { x: 0, y: 0 }, z: 0, push: NO_PUSH };
  /** The body that the prediction starts from. */
  #confirmed: OwnBody | undefined;
  /** The last of the player's own that was sent. */
  #lastStep = IDLE_STEP;
  #pacing = new Pacing();
  /** By how many ticks the player's screen is behind the newest snapshot. */
  #drawnLagTicks = DELAY_TICKS;
  #silentTicks = 0;
  #requests: OpenRequest[] = [];
  readonly #rectangles = new Map<number, Rect>();
  #showsBorders = false;
  /** Each relay that is followed, with the number of its next frame. */
  readonly #followed = new Map<EntityId, number>();

  /** @internal */ protected abstract write(bytes: Uint8Array): void;
  /** @internal */ protected abstract sendControls(bytes: Uint8Array): void;
  /** @internal While this holds, receipts wait for a later Snapshot. */
  protected get hasJustSent(): boolean { return false; }

  /** Where the body will stand after the pending inputs. Draw the player here. */
  get predicted(): Point {
    return this.#predicted.point;
  }

  /** The body's height at `predicted`. Only in a level does a step change it. */
  get predictedZ(): number {
    return this.#predicted.z;
  }

  /**
   * Whether a knockback, a dash or a root will take the place of the next step. Keep stepping meanwhile, even with
   * no direction: `predicted` then follows the push at your own rhythm, and not only as snapshots arrive.
   */
  get isPushed(): boolean {
    return this.#predicted.push.ticksLeft > 0 || this.#predicted.push.stepsOwed > 0;
  }

  /** How many inputs the body has yet to apply. */
  get pendingInputs(): number {
    return this.#pending.length;
  }

  /** The ids of the requests and reports that wait for their answers, the oldest first. */
  get openRequests(): bigint[] {
    return this.#requests.map(({ id }) => id);
  }

  /** @internal Whether the gateway is draining, and nothing would be lost by leaving it. */
  get isReadyToMove(): boolean {
    const { isDraining, openFollows } = this.connection;
    return isDraining && openFollows === 0 && this.#pending.length === 0 && this.#requests.length === 0;
  }

  /**
   * Asks for one step. Call it `world.tickHz × pace` times a second while the player moves or turns. The direction
   * is along the world's axes, and its length is the share of full speed. Without an aim, the body faces where it
   * walks. Returns false if the body is too far behind, or the client is not in the world or has no body.
   *
   * While the body has more steps than it can make good, as after a stall, the session skips steps. That returns
   * true, and leaves `pendingInputs` as it was. A step that changes the buttons is never skipped.
   *
   * In a level, a step walks only where the floor has come. Until then it carries just its buttons and its aim.
   */
  step(direction: Point, buttons = 0, aim?: Aim): boolean {
    if (!Number.isFinite(direction.x + direction.y)) throw new SendError("a direction must be finite");
    if (aim && !Number.isFinite(aim.yaw + aim.pitch)) throw new SendError("an aim must have a finite yaw and pitch");
    if (!this.isInWorld || !this.hasBody) return false;
    const stick = stickFor(direction);
    const step = { stick: this.#lacksFloorFor(stick) ? IDLE_STEP.stick : stick, buttons: buttons & 0xffff, aim: aim && packAim(aim) };
    if (step.buttons === this.#lastStep.buttons && this.#pacing.skips(this.own.lastInput, this.#pending.length)) return true;
    if (this.#pending.length === MAX_PENDING) return false;
    this.#lastStep = step;
    this.#addStep(step);
    this.#sendDatagram();
    return true;
  }

  /**
   * Says which tick the player is looking at. Each input carries that, for the game's lag compensation.
   * `Interpolator.advance` calls this. Until it is called, the tick is two before the newest snapshot's.
   */
  setDrawnTick(tick: number): void {
    if (Number.isFinite(tick)) this.#drawnLagTicks = Math.max(0, this.tick - Math.round(tick));
  }

  /** Sends a command to the body, and returns its input's number. Only a refusal is answered. */
  command(command: G["command"]): number {
    if (!this.hasBody) throw new SendError("the session has no body");
    if (this.#pending.length === MAX_PENDING) throw new SendError("too much is waiting for the server");
    this.#ask(Message.Command, new Writer().bytes(encoded(command)));
    this.#pending.push({ type: "command", seen: this.#seenTick });
    this.#sendDatagram();
    return this.own.lastInput + this.#pending.length;
  }

  /**
   * Sends a command to the record. Once that is committed, it resolves with the game's reply, or with undefined if
   * there is none. It rejects with a `RequestError`. If `repeats` is the id of one that has committed, it does
   * nothing, and resolves with the same reply.
   */
  async request(request: G["request"], repeats?: bigint): Promise<Reply<G>> {
    return new Promise((resolve, reject) => this.#request(this.own.id, request, repeats, { resolve, reject }));
  }

  /**
   * The same for a record of another kind, such as a guild or a market. `record` is one of `watched`, the result of
   * `publicRecord`, or a kind with an id that the game has told, as in `{ kind: "club", id }`.
   */
  async requestTo<K extends keyof RecordKinds<G>>(record: RecordRef<K>, request: RequestTo<G, K>, repeats?: bigint): Promise<Reply<RecordKinds<G>[K]>> {
    return new Promise((resolve, reject) => this.#request(BigInt(record.id), request, repeats, { resolve, reject }));
  }

  /**
   * Asks the staff to look at another player, for a reason of 1 to 512 bytes. The gateway attaches the chat that it has
   * lately sent to this client. It resolves once the report is filed, and rejects with a `RequestError`. If that has the
   * outcome `unknown`, give its id as `repeats`, and the report is filed once.
   */
  async report(player: EntityId, reason: string, repeats?: bigint): Promise<void> {
    checked("a report's reason", reason, MAX_REASON_BYTES);
    const send = (id: bigint): void => this.#ask(Message.Report, new Writer().int(16, id).int(8, player).text(reason));
    await new Promise((resolve, reject) => this.#open(send, repeats, { resolve, reject }));
  }

  say(channel: Channel, text: string): void {
    if (typeof channel === "object" && "named" in channel) checked("a channel's name", channel.named, MAX_CHANNEL_BYTES);
    this.#ask(Message.Say, new Writer().channel(channel).text(checked("a line", text, MAX_LINE_BYTES)));
  }

  joinChannel(name: string): void {
    this.#ask(Message.Join, new Writer().text(checked("a channel's name", name, MAX_CHANNEL_BYTES)));
  }

  leaveChannel(name: string): void {
    this.#ask(Message.Leave, new Writer().text(checked("a channel's name", name, MAX_CHANNEL_BYTES)));
  }

  /** Also sees the bodies in a rectangle, if the game allows it. `number`, from 0 to 7, names the rectangle. */
  watch(number: number, rect: Rect | undefined): void {
    if (!(number >= 0 && number < MAX_RECTANGLES)) throw new SendError(`rectangles are numbered below ${MAX_RECTANGLES}`);
    if (rect) {
      this.#ask(Message.Watch, new Writer().u8(number).point(rect.min).point(rect.max));
      this.#rectangles.set(number, rect);
    } else {
      this.#ask(Message.Unwatch, new Writer().u8(number));
      this.#rectangles.delete(number);
    }
  }

  /** Asks for `borders`. By default a gateway tells only clients on its own machine. */
  showBorders(shows: boolean): void {
    this.#ask(Message.ShowBorders, new Writer().u8(Number(shows)));
    this.#showsBorders = shows;
    if (!shows) this.knownBorders = undefined;
  }

  /**
   * Asks for the frames of that record's relay, from the one with the number `first` on. They come as the event `frame`,
   * in order and each once, for as long as the client watches the record, and also across a resume.
   */
  follow(record: EntityId, first = 0): void {
    if (this.#followed.size === MAX_FOLLOWED && !this.#followed.has(record)) throw new SendError(`a client follows at most ${MAX_FOLLOWED} relays`);
    this.#followed.set(record, checkedFrame(first));
    // A resume asks again for all that are followed.
    if (this.isInWorld) this.#sendFollow(record, first);
  }

  /** Ends that. A relay's end does so too. */
  unfollow(record: EntityId): void {
    if (this.#followed.delete(record) && this.hasEntered) this.write(relayRequest(record, RelayRequest.Unfollow).framed(Message.Relay));
  }

  /** The number of the next frame to arrive, if that relay is followed. */
  nextFrame(record: EntityId): number | undefined {
    return this.#followed.get(record);
  }

  /**
   * Sends up to 1,000 bytes to a relay, for its next frame. Only a refusal is answered. Returns false if the relay is not
   * followed, as after its end, or the client is not in the world.
   */
  sendInput(record: EntityId, input: Uint8Array): boolean {
    if (input.length > MAX_INPUT_BYTES) throw new SendError(`an input takes at most ${MAX_INPUT_BYTES} bytes`);
    return this.#contribute(record, relayRequest(record, RelayRequest.Input).bytes(input));
  }

  /** The same for a 32-bit checksum of the game's state after that frame. If the members' differ, a later frame says so. */
  sendChecksum(record: EntityId, frame: number, checksum: number): boolean {
    return this.#contribute(record, relayRequest(record, RelayRequest.Checksum).uint(checkedFrame(frame)).int(4, checksum >>> 0));
  }

  #contribute(record: EntityId, message: Writer): boolean {
    if (!this.isInWorld || !this.#followed.has(record)) return false;
    this.#ask(Message.Relay, message);
    return true;
  }

  #sendFollow(record: EntityId, first: number): void {
    this.#ask(Message.Relay, relayRequest(record, RelayRequest.Follow).uint(first));
    this.connection.openFollows++;
  }

  #followAgain(): void {
    for (const [record, next] of this.#followed) this.#sendFollow(record, next);
  }

  #endRelay(record: EntityId, frames: number | undefined): void {
    this.unfollow(record);
    this.emit("relayEnded", { record, frames });
  }

  get #seenTick(): number {
    return this.tick - this.#drawnLagTicks;
  }

  #ask(tag: Message, content: Writer): void {
    if (!this.isInWorld) throw new SendError("the client is not in the world");
    this.write(content.framed(tag));
  }

  #request(record: EntityId, request: unknown, repeats: bigint | undefined, settle: Omit<OpenRequest, "id">): void {
    const isNew = repeats === undefined;
    const value = encoded(request);
    const send = (id: bigint): void => {
      if (record === this.own.id) this.#ask(isNew ? Message.Request : Message.RepeatedRequest, new Writer().int(16, id).bytes(value));
      else this.#ask(isNew ? Message.RequestTo : Message.RepeatedRequestTo, new Writer().int(8, record).int(16, id).bytes(value));
    };
    this.#open(send, repeats, settle);
  }

  /** Sends a request or a report under the next id, or the one that it repeats, and keeps it until its Answer. */
  #open(send: (id: bigint) => void, repeats: bigint | undefined, settle: Omit<OpenRequest, "id">): void {
    if (this.#requests.length === MAX_PENDING) throw new SendError("too much is waiting for the server");
    const id = repeats ?? this.welcome.nextRequest;
    send(id);
    if (repeats === undefined) this.welcome.nextRequest = BigInt.asUintN(128, id + 1n);
    this.#requests.push({ id, ...settle });
  }

  #addStep(step: Step): void {
    this.#predicted = this.#predict(this.#predicted, step);
    this.#pending.push({ type: "step", seen: this.#seenTick, step });
  }

  #lacksFloorFor(stick: Pair): boolean {
    if (this.space.ground !== "polygons" || this.own.isCarried) return false;
    const level = this.knownMap;
    const from: Footing = [this.predicted.x * GRAINS, this.predicted.y * GRAINS, this.predictedZ * GRAINS];
    const [x, y] = stride(stick, Math.min(this.own.speed, this.world.topSpeed), this.world.tickHz);
    return !(level instanceof Level && level.knowsStep(from, [from[0] + x, from[1] + y]));
  }

  #predict({ point, z, push }: Prediction, { stick }: Step): Prediction {
    const { bounds, ground } = this.space;
    const isHeld = push.stepsOwed > 0 || this.own.isCarried || ground === "unknown";
    if (isHeld) return { point, z, push: takeStep(push) };
    const speed = Math.min(this.own.speed, this.world.topSpeed);
    const moved = push.ticksLeft > 0 ? push.stride : stride(stick, speed, this.world.tickHz);
    const end = advance({ ...point, z }, moved, bounds, this.knownMap);
    return { point: { x: end.x, y: end.y }, z: end.z, push: takeStep(push) };
  }

  /** Sends the receipts, and once in the world every input that has not been seen applied. */
  #sendDatagram(): void {
    this.#silentTicks = 0;
    this.sendControls(encodeControls(this.connection.receipts, this.own.lastInput + 1, this.hasEntered ? this.#pending : []));
  }

  /** @internal */
  protected override noteWelcome(): void {
    this.#pacing = new Pacing();
  }

  /** @internal The answers to these Follows show that the gateway has had every input. */
  protected override noteMove(): void {
    if (this.isInWorld) this.#followAgain();
  }

  /** @internal */
  protected override readRelayNote(record: EntityId, from: Reader): void {
    const tag = from.u8();
    const next = this.#followed.get(record);
    if (tag === RelayNote.Following) this.connection.openFollows = Math.max(0, this.connection.openFollows - 1);
    if (next === undefined) return;
    switch (tag) {
      case RelayNote.Frames:
        for (const frame of readFrames(from, next)) {
          this.#followed.set(record, frame.number + 1);
          this.emit("frame", { record, frame });
        }
        return;
      case RelayNote.Ended: {
        const frames = readCount(from);
        if (next >= frames) this.#endRelay(record, frames);
        return;
      }
      case RelayNote.Expired: return this.#endRelay(record, undefined);
    }
  }

  /** @internal */
  protected override noteSnapshot(own: OwnState | undefined, isNewTick: boolean): void {
    if (isNewTick) this.#silentTicks++;
    const hasAddedSteps = own !== undefined && this.#reconcile(own);
    if (hasAddedSteps || (this.#silentTicks >= 2 && !this.hasJustSent)) this.#sendDatagram();
  }

  /** Plays the pending steps again from where the body stands. Returns whether it has added steps. */
  #reconcile({ body, push, surplus }: OwnState): boolean {
    const before = this.#confirmed;
    this.#confirmed = body;
    this.#pacing.noteSurplus(surplus, body.lastInput);
    this.#pending.splice(0, Math.max(0, body.lastInput - (before?.lastInput ?? 0)));
    let now: Prediction = { point: { x: body.x, y: body.y }, z: body.z, push };
    for (const input of this.#pending) {
      if (input.type === "step") now = this.#predict(now, input.step);
    }

    // A player who stands still sends no steps, so the session sends those that a push is owed.
    const owed = this.connection.isDraining ? 0 : Math.min(now.push.stepsOwed, MAX_PENDING - this.#pending.length);
    const idle = { ...IDLE_STEP, aim: this.#lastStep.aim };
    for (let added = 0; added < owed; added++) {
      this.#addStep(idle);
      now = this.#predict(now, idle);
    }

    const by = { x: now.point.x - this.predicted.x, y: now.point.y - this.predicted.y };
    this.#predicted = now;
    if (before && (by.x !== 0 || by.y !== 0 || before.space !== body.space)) {
      const isTeleport = before.teleports !== body.teleports;
      if (isTeleport || this.space.ground !== "unknown") this.emit("corrected", { by, isTeleport });
    }
    return owed > 0;
  }

  /** @internal */
  protected override noteAnswer(id: bigint, answer: Answer): void {
    const place = this.#requests.findIndex((request) => request.id === id);
    const [request] = place < 0 ? [] : this.#requests.splice(place, 1);
    if (request) this.emit("answered", { id, outcome: answer.outcome });
    if (answer.outcome === "committed") request?.resolve(answer.reply);
    else if (answer.outcome === "unknown") request?.reject(new RequestError("unknown", id, ""));
    else request?.reject(new RequestError(answer.outcome, id, answer.why, answer.code));
  }

  /**
   * @internal Gives up the commands and requests that were on their way, since no one can tell how far they got.
   * The steps stay pending, and the body skips those that it has had.
   */
  interrupt(): void {
    for (const [place, input] of this.#pending.entries()) {
      if (input.type !== "command") continue;
      this.#pending[place] = { type: "nothing" };
      const why = "the connection was lost, and it may or may not have been applied";
      this.emit("refused", { subject: "command", number: this.own.lastInput + 1 + place, code: "unknown", why });
    }
    for (const { id, reject } of this.#requests.splice(0)) reject(new RequestError("unknown", id, ""));
    this.startAfresh();
  }

  /** @internal Tells a new gateway what the last one knew: the pending inputs, the relays, the rectangles and the borders. */
  protected sendAgain(): void {
    if (!this.isInWorld) return;
    if (this.#pending.length > 0) this.#sendDatagram();
    this.#followAgain();
    for (const [number, rect] of this.#rectangles) this.watch(number, rect);
    if (this.#showsBorders) this.showBorders(true);
  }
}
