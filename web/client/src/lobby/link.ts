// One attempt to connect a guest and the host by a WebRTC data channel. Once it has given up, it stays on the relay.

import { fits, type Signal } from "./signals.js";

/** A channel that closes is given up only after this, since its other end has most often left, and the match soon says so. */
const CLOSING_MS = 1000;
/** With more waiting to leave, the channel takes no message. */
const MAX_BUFFERED_BYTES = 1 << 20;

export interface LinkOwner {
  /** How long the channel has to open. */
  readonly timeoutMs: number;
  configuration(): Promise<RTCConfiguration>;
  signal(signal: Signal): void;
  receive(data: Uint8Array): void;
  noteState(): void;
}

export class Link {
  /** It is `new` until the other end is known to have its number. */
  state: "new" | "opening" | "open" | "failed" = "new";
  readonly #owner: LinkOwner;
  #connection: RTCPeerConnection | undefined;
  #channel: RTCDataChannel | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  /** WebRTC takes a candidate only after the description, so each step waits for the one before. */
  #steps: Promise<void> = Promise.resolve();
  #isReleased = false;

  constructor(readonly number: number, owner: LinkOwner) {
    this.#owner = owner;
  }

  /** For the host. */
  offer(): void {
    this.#open();
    this.#then((connection) => this.#describe(connection, "offer"));
  }

  handle([type, , content]: Signal): void {
    if (type === "relay") {
      this.fail();
    } else if (type === "offer" && this.state === "new") {
      this.#open();
      this.#then((connection) => connection.setRemoteDescription({ type, sdp: content }));
      this.#then((connection) => this.#describe(connection, "answer"));
    } else if (type === "answer") {
      // A signal whose outcome was unknown may come twice.
      this.#then(async (connection) => connection.remoteDescription ?? connection.setRemoteDescription({ type, sdp: content }));
    } else if (type === "candidate") {
      // One that this browser cannot use leaves the others.
      this.#then((connection) => connection.addIceCandidate({ candidate: content, sdpMLineIndex: 0 }).catch(() => undefined));
    }
  }

  send(data: Uint8Array): boolean {
    if (this.#channel?.readyState !== "open" || this.#channel.bufferedAmount > MAX_BUFFERED_BYTES) return false;
    this.#channel.send(data as Uint8Array<ArrayBuffer>);
    return true;
  }

  /** Gives up the channel, as the other end has done. */
  fail(): void {
    if (this.#isReleased) return;
    this.release();
    this.#enter("failed");
  }

  release(): void {
    this.#isReleased = true;
    clearTimeout(this.#timer);
    this.#connection?.close();
  }

  #giveUp(): void {
    if (!this.#isReleased) this.#owner.signal(["relay", this.number, ""]);
    this.fail();
  }

  #enter(state: Link["state"], patienceMs?: number): void {
    clearTimeout(this.#timer);
    if (patienceMs !== undefined) this.#timer = setTimeout(() => this.#giveUp(), patienceMs);
    this.state = state;
    this.#owner.noteState();
  }

  /** Where there is no WebRTC, as in Node.js, this gives up at once. */
  #open(): void {
    this.#enter("opening", this.#owner.timeoutMs);
    const connect = (configuration: RTCConfiguration): void => {
      if (!this.#isReleased) this.#connect(new RTCPeerConnection(configuration));
    };
    this.#steps = this.#owner.configuration().then(connect).catch(() => this.#giveUp());
  }

  #connect(connection: RTCPeerConnection): void {
    this.#connection = connection;
    const channel = connection.createDataChannel("match", { negotiated: true, id: 0 });
    this.#channel = channel;
    channel.binaryType = "arraybuffer";
    channel.onopen = () => this.#isReleased || this.#enter("open");
    channel.onclose = () => this.#isReleased || this.#enter("opening", CLOSING_MS);
    channel.onmessage = ({ data }) => data instanceof ArrayBuffer && this.#owner.receive(new Uint8Array(data));
    connection.onconnectionstatechange = () => {
      if (connection.connectionState === "failed" || connection.connectionState === "disconnected") this.#giveUp();
    };
    connection.onicecandidate = ({ candidate }) => {
      if (candidate?.candidate) this.#owner.signal(["candidate", this.number, candidate.candidate]);
    };
  }

  /** The description is sent before it is set, and so before any candidate is found. Without candidates it fits one signal. */
  async #describe(connection: RTCPeerConnection, type: "offer" | "answer"): Promise<void> {
    const description = await (type === "offer" ? connection.createOffer() : connection.createAnswer());
    const signal: Signal = [type, this.number, description.sdp ?? ""];
    if (!fits([signal])) return this.#giveUp();
    this.#owner.signal(signal);
    await connection.setLocalDescription(description);
  }

  #then(step: (connection: RTCPeerConnection) => Promise<unknown>): void {
    const run = async (): Promise<void> => {
      if (this.#connection && !this.#isReleased) await step(this.#connection);
    };
    this.#steps = this.#steps.then(run).catch(() => this.#giveUp());
  }
}
