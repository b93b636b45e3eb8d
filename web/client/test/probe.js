// A session without a connection, which plays the steps of docs/protocol-vectors.json and notes what it does.

import { readFileSync } from "node:fs";

import { Session } from "../dist/session.js";

export const vectors = JSON.parse(readFileSync(new URL("../../../docs/protocol-vectors.json", import.meta.url)));
export const bytes = (hex) => Uint8Array.from(Buffer.from(hex, "hex"));
export const hex = (bytes) => Buffer.from(bytes).toString("hex");
export const place = ({ x, y }) => [x * 256, y * 256];

const EVENTS = {
  entered: ({ id }) => ["entered", id],
  left: ({ entity, why }) => ["left", entity.id, why, place(entity)],
  changed: ({ id, fields }) => ["changed", id, fields],
  recordChanged: ({ fields }) => ["record changed", fields],
  watchReady: ({ id }) => ["watch ready", id],
  watchedField: ({ record, field }) => ["watched field", record.id, field],
  watchedRow: ({ record, table, before, after }) => ["watched row", record.id, table, before, after],
  watchEnded: ({ id }) => ["watch ended", id],
  game: ({ source, position, event }) => ["game", source, position && place(position), event],
  chat: ({ from, channel, text }) => ["chat", from, channel, text],
  membership: ({ channel, isMember }) => ["membership", channel, isMember],
  refused: ({ subject, number, code, why }) => ["refused", subject, ...(subject === "relay" ? [] : [number]), code, why],
  frame: ({ record, frame: { number, takenSeats, inputs, mismatch } }) => [
    "frame", record, number, takenSeats, inputs.map(({ seat, data }) => [seat, hex(data)]),
    mismatch && [mismatch.frame, mismatch.checksums.map(({ seat, checksum }) => [seat, checksum])],
  ],
  relayEnded: ({ record, frames }) => ["relay ended", record, frames],
  notification: ({ record, value }) => ["notification", record, value],
  missed: (count) => ["missed", count],
  pace: (pace) => ["pace", Math.round(pace * 100)],
  corrected: ({ by, isTeleport }) => ["corrected", place(by), isTeleport],
  schemaChanged: () => ["schema changed"],
  mapsChanged: () => ["maps changed"],
};

/** Makes one of the vectors' calls. For a request, it returns the promise. */
export function call(session, [name, first, second, third, fourth]) {
  switch (name) {
    case "step": return session.step({ x: first, y: second }, third, fourth && { yaw: fourth[0], pitch: fourth[1] });
    case "command": return session.command(first);
    case "request": return session.request(first);
    case "repeat": return session.request(second, BigInt(first));
    case "request to": return session.requestTo({ kind: "", id: BigInt(first) }, second);
    case "repeat to": return session.requestTo({ kind: "", id: BigInt(first) }, third, BigInt(second));
    case "say": return session.say(first.whisper ? { whisper: BigInt(first.whisper) } : first, second);
    case "join": return session.joinChannel(first);
    case "leave": return session.leaveChannel(first);
    case "watch": return session.watch(first, second && { min: { x: second[0], y: second[1] }, max: { x: second[2], y: second[3] } });
    case "borders": return session.showBorders(first);
    case "follow": return session.follow(BigInt(first), second);
    case "unfollow": return session.unfollow(BigInt(first));
    case "input": return session.sendInput(BigInt(first), bytes(second));
    case "checksum": return session.sendChecksum(BigInt(first), second, third);
    default: throw new Error(`the vectors have an unknown call ${name}`);
  }
}

export class Probe extends Session {
  /** In the form of a step's `then`. */
  outcome = {};

  constructor() {
    super();
    for (const [name, describe] of Object.entries(EVENTS)) this.on(name, (event) => this.#note(describe(event)));
  }

  #note(event) { (this.outcome.events ??= []).push(event); }
  write(message) { this.outcome.send_stream = hex(message); }
  sendControls(message) { this.outcome.send_datagram = hex(message); }
  notePong(pong) { this.pong = pong; }

  perform(step) {
    if (step.stream !== undefined) this.handleStream(bytes(step.stream));
    if (step.datagram !== undefined) this.handleDatagram(bytes(step.datagram));
    const result = step.call && call(this, step.call);
    if (result instanceof Promise) {
      result.then((reply) => this.#note(["answered", reply]), ({ code, message }) => this.#note(["request failed", code, message]));
    }
    this.dispatch();
    return this;
  }
}
