// Writes the client's datagram: its receipts, and its pending inputs.

import { Writer } from "./bytes.js";
import type { Aim } from "./model.js";
import type { Pair } from "./movement.js";

enum Part { Receipts = 1, Inputs }
enum InputTag { Nothing, Step, AimedStep, Command }

const TURN = 65_536;

export interface Step {
  readonly stick: Pair;
  readonly buttons: number;
  /** The yaw and the pitch, with 65,536 to a turn. */
  readonly aim: Pair | undefined;
}

/** `seen` is the tick that the player was looking at. A command that must not be sent again becomes "nothing". */
export type Input =
  | { readonly type: "step"; readonly seen: number; readonly step: Step }
  | { readonly type: "command"; readonly seen: number }
  | { readonly type: "nothing" };

/** What the client has applied on one connection. */
export class Receipts {
  /** The number of the newest Snapshot. */
  newest = 0;
  /** Bit n stands for Snapshot `newest` − n. */
  recent = 0n;
  changesTick = 0;

  /** Returns false for a Snapshot that is not the newest so far. */
  accept(number: number): boolean {
    if (number <= this.newest) return false;
    this.recent = BigInt.asUintN(64, this.recent << BigInt(Math.min(64, number - this.newest))) | 1n;
    this.newest = number;
    return true;
  }
}

export function packAim({ yaw, pitch }: Aim): Pair {
  const scaled = (radians: number): number => Math.round((radians / (2 * Math.PI)) * TURN);
  return [scaled(yaw % (2 * Math.PI)) & (TURN - 1), Math.max(-TURN / 4, Math.min(scaled(pitch), TURN / 4))];
}

/** `first` is the number of the first input. */
export function encodeControls({ newest, recent, changesTick }: Receipts, first: number, inputs: readonly Input[]): Uint8Array {
  const datagram = new Writer().part(Part.Receipts, new Writer().uint(newest).int(8, recent).uint(changesTick));
  if (inputs.length === 0) return datagram.finish();
  const list = new Writer().uint(first);
  for (const input of inputs) writeInput(list, input);
  return datagram.part(Part.Inputs, list).finish();
}

function writeInput(to: Writer, input: Input): Writer {
  if (input.type === "nothing") return to.part(InputTag.Nothing);
  const content = new Writer().int(2, input.seen);
  if (input.type === "command") return to.part(InputTag.Command, content);
  const { stick, buttons, aim } = input.step;
  content.u8(stick[0]).u8(stick[1]).int(2, buttons);
  return aim ? to.part(InputTag.AimedStep, content.int(2, aim[0]).int(2, aim[1])) : to.part(InputTag.Step, content);
}
