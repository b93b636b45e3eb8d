// The tug with a player as its host. The guests send their pulls, and the host sends the lead.

import { HostedMatch, type Path } from "worldmesh";

import type { Stage } from "../skin.js";
import { eachTick, Rope } from "./rope.js";
import { isPull, PULL, Tug, WINNING_LEAD } from "./tug.js";

/** The first byte of the other message. The lead follows, with `WINNING_LEAD` added. */
const LEAD = 2;
/** The host repeats the lead after so many ticks, for a guest who has missed it. */
const REPEAT_TICKS = 20;

function pathText(paths: Path[], isHost: boolean): string {
  const whom = isHost ? "the other players" : "the host";
  if (paths.includes("connecting")) return `Connecting to ${whom}…`;
  return paths.includes("relay") ? `Connected to ${whom} through the server's relay.` : `Connected to ${whom} directly.`;
}

export function playHostedTug(stage: Stage): void {
  const { client, lobby, signal } = stage;
  const hosted = new HostedMatch(lobby, stage.match);
  signal.addEventListener("abort", () => hosted.close());
  const tug = new Tug();
  const leadMessage = (): Uint8Array => Uint8Array.of(LEAD, tug.lead + WINNING_LEAD);
  const pulls = new Set<bigint>();
  const rope = new Rope(stage, () => (hosted.isHost ? pulls.add(client.me.id) : hosted.send(PULL)));
  /** A host who has logged in again has lost the lead, and takes it from the first guest to connect. */
  let knowsLead = false;
  let quietTicks = 0;

  hosted.on("path", ({ path }) => path !== "connecting" && !hosted.isHost && hosted.send(leadMessage()));
  hosted.on("message", ({ from, data }) => {
    const [type, lead = Infinity] = data;
    if (isPull(data) && hosted.isHost) pulls.add(from);
    if (type !== LEAD || lead > 2 * WINNING_LEAD || (hosted.isHost && knowsLead)) return;
    tug.lead = lead - WINNING_LEAD;
    knowsLead = true;
  });

  eachTick(stage, () => {
    const { players, verdict } = stage.match;
    const before = tug.lead;
    if (hosted.isHost && !verdict) {
      tug.apply(players.flatMap(({ player }, seat) => (pulls.has(player) ? [{ seat, data: PULL }] : [])), players);
      knowsLead ||= pulls.size > 0;
      quietTicks = tug.lead === before ? (quietTicks + 1) % REPEAT_TICKS : 0;
      if (knowsLead && quietTicks === 0) hosted.send(leadMessage());
    }
    pulls.clear();
    const paths = [...hosted.paths.values()];
    rope.update(tug, verdict ? "" : pathText(paths, hosted.isHost), paths.some((path) => path !== "connecting"));
  });
}
