// Plays mutated sessions to the client's decoders: `npm run fuzz -- SECONDS [FIRST_SEED]`.
//
// A finding is an exception that is not a refusal, a view that a game could not draw, or a run that takes 200 ms
// of CPU time. The script runs with a small heap, so that a large allocation ends it too.

import { randomInt } from "node:crypto";

import { damagedSession, playsOn } from "./test/damage.js";

const MAX_RUN_MICROS = 200_000;

const [seconds = 60, firstSeed = randomInt(2 ** 31)] = process.argv.slice(2).map(Number);
if (!(seconds > 0) || !Number.isSafeInteger(firstSeed)) {
  console.error("usage: npm run fuzz -- SECONDS [FIRST_SEED]");
  process.exit(2);
}

console.log(`fuzzing for ${seconds} s from seed ${firstSeed}`);
const deadline = performance.now() + seconds * 1000;
let runs = 0;
let refused = 0;
for (; performance.now() < deadline; runs++) {
  const seed = firstSeed + runs;
  const start = process.cpuUsage();
  try {
    if (!playsOn(damagedSession(seed))) refused++;
    if (process.cpuUsage(start).user > MAX_RUN_MICROS) throw new Error("the run was too slow");
  } catch (error) {
    console.error(error, `\nTo see it again: npm run fuzz -- 1 ${seed}`);
    process.exit(1);
  }
  // The promises of a run's requests hold its memory until they are settled.
  await undefined;
}
console.log(`${runs} runs, and no finding: ${runs - refused} played on, and ${refused} were refused with a reason`);
