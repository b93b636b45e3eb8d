// Choosing a mode, and waiting in its queue.

import type { Mode, Queue } from "worldmesh";

import { make } from "../dom.js";
import { skin } from "../game.js";
import type { Context } from "../social/panel.js";
import { keyed } from "../social/patch.js";
import { box, checkbox, detail, hint, list, type Part, submit, tag } from "../social/widgets.js";
import { capitalized, counted, durationText } from "../social/words.js";
import { clockText, sizeText } from "./words.js";

export function drawModes(context: Context, modes: Mode[], regions: string[]): Part[] {
  const isInParty = context.social.parties.current !== undefined;
  return [list(modes.map((mode) => drawMode(context, mode, regions)), "This game has no modes."), isInParty && hint("A party queues together, and its leader finds the match.")];
}

function drawMode({ client, lobby, feedback }: Context, mode: Mode, regions: string[]): HTMLElement {
  const enqueue = (data: FormData): Promise<void> => lobby.enqueue(mode.name, { roles: data.getAll("role").map(String), regions: data.getAll("region").map(String) });
  const needsBody = mode.kind === "Authoritative" && !client.hasBody;
  const about = skin.modes?.[mode.name]?.about;
  const choices = (label: string, name: string, all: readonly string[]): Part =>
    all.length > 0 && !needsBody && keyed(name, box("checks", detail(label), ...all.map((value) => checkbox(name, value, capitalized(value), true))));
  const parts = [
    box(
      "about",
      make("b", "", capitalized(mode.name)),
      tag(sizeText(mode)),
      about !== undefined && detail(about),
      choices("Play as", "role", mode.roles.map(({ name }) => name)),
      choices("Play in", "region", regions),
    ),
    needsBody ? detail("Needs a body") : submit("Find match"),
  ];
  return keyed(mode.name, make("li", "", feedback.form("queue", enqueue, parts, { className: "row spread" })));
}

/** `sinceMs` is when the ticket was taken, once that is known, and `checkedMs` when the player last had a ready check. */
export function drawWait({ lobby, feedback }: Context, { mode, waiting, waitMs, roleWaitMs }: Queue, sinceMs: number | undefined, checkedMs: number): Part[] {
  const waitText = (ms: number): string => `about ${durationText(Math.max(1, ms / 1000))}`;
  const byRole = Array.from(roleWaitMs, ([role, ms]) => `${role}: ${waitText(ms)}`).join(", ");
  return [
    box("row spread", make("h2", "", `Looking for a match: ${capitalized(mode)}`), sinceMs !== undefined && make("b", "", clockText(Date.now() - sinceMs))),
    sinceMs !== undefined && sinceMs < checkedMs && make("p", "card", "Not everyone has accepted the last match. You have kept your place in the queue."),
    hint(waiting > 1 ? `${counted(waiting, "player")} are in the queue.` : "You are the only one in the queue so far."),
    waitMs !== undefined && hint(`The latest have waited ${waitText(waitMs)}${byRole && ` (${byRole})`}.`),
    hint("You can close this panel meanwhile. You will be told when a match is found."),
    box("controls", feedback.button("Leave queue", () => lobby.leave())),
  ];
}
