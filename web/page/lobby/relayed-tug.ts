// The tug in lockstep: every client applies the relay's frames, from the first on.

import type { RelayFrame } from "worldmesh";

import { make } from "../dom.js";
import type { Stage } from "../skin.js";
import { eachTick, Rope } from "./rope.js";
import { CHECKSUM_FRAMES, PULL, Tug } from "./tug.js";

export function playRelayedTug(stage: Stage): void {
  const { client, signal, match: { id } } = stage;
  const tug = new Tug();
  const rope = new Rope(stage, () => client.sendInput(id, PULL));
  const waiting: RelayFrame[] = [];
  /** A replay's frames come all at once, and are shown at the speed at which they were played. */
  let framesPerTick = stage.as === "replay" ? 1 : Infinity;
  let hasEnded = false;
  let problem = "";

  const skip = make("button", "", "Skip to the end");
  skip.onclick = () => (framesPerTick = Infinity);
  stage.element.append(skip);

  const stops = [
    client.on("frame", ({ record, frame }) => record === id && waiting.push(frame)),
    client.on("relayEnded", ({ record, frames }) => {
      if (record !== id) return;
      hasEnded = true;
      if (frames === undefined) problem = "This match is no longer kept.";
    }),
    () => client.unfollow(id),
  ];
  signal.addEventListener("abort", () => stops.forEach((stop) => stop()));
  client.follow(id, 0);

  eachTick(stage, () => {
    // One who catches up after a login sends only the latest checksum, and so keeps within the limit on messages.
    let due: { frame: number; checksum: number } | undefined;
    for (const { number, inputs, mismatch } of waiting.splice(0, framesPerTick)) {
      tug.apply(inputs, stage.match.players);
      if ((number + 1) % CHECKSUM_FRAMES === 0) due = { frame: number, checksum: tug.checksum };
      if (mismatch) problem = `The players' games have differed since frame ${mismatch.frame}.`;
    }
    if (due && stage.as === "player" && !stage.match.verdict) client.sendChecksum(id, due.frame, due.checksum);
    const isReplayOver = stage.as === "replay" && hasEnded && waiting.length === 0;
    skip.hidden = framesPerTick === Infinity || isReplayOver;
    rope.update(tug, problem || (isReplayOver ? "The replay has ended." : ""));
  });
}
