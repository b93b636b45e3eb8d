// The tug's rules, which must be those of the simulator's bots.

import assert from "node:assert/strict";
import { test } from "node:test";

import { load } from "./load.js";

const { PULL, Tug } = await load("lobby/tug.ts");
const PLAYERS = [{ team: 0 }, { team: 1 }];
const pull = (seat) => ({ seat, data: PULL });

test("a player pulls once in a frame, and other inputs do nothing", () => {
  const tug = new Tug();
  tug.apply([pull(0), pull(0), pull(5), { seat: 1, data: Uint8Array.of(1, 1) }], PLAYERS);
  assert.deepEqual([tug.lead, tug.ranks], [1, undefined]);
});

test("the checksum wraps as a u32 does, and a decided tug moves no more", () => {
  const tug = new Tug();
  let expected = 0n;
  for (let frame = 1; frame <= 40; frame++) {
    tug.apply(frame <= 12 ? [pull(1)] : [pull(0)], PLAYERS);
    expected = BigInt.asUintN(32, expected * 31n - BigInt(Math.min(frame, 12)));
  }
  assert.deepEqual([tug.checksum, tug.ranks], [Number(expected), [1, 0]]);
});
