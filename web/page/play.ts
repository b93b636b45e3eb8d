// One stay in the world: the frame loop, and what joins the keys, the canvas and the panels to the client.

import { type AnyGame, type Client, type EntityId, Interpolator, type Point, SendError } from "worldmesh";

import { Chat } from "./chat.js";
import { Controls } from "./controls.js";
import { byId } from "./dom.js";
import { skin } from "./game.js";
import { clearHud, showActions, showMeters, showStatus } from "./hud.js";
import { Painter } from "./painter.js";
import type { Scene } from "./skin.js";
import { StepTimer } from "./steps.js";

/** How long a correction takes to fade, and how often the panels are filled. */
const [EASING_MS, HUD_MS] = [120, 200];

export function play(client: Client): void {
  const over = new AbortController();
  const [interpolator, painter, signal] = [new Interpolator(), new Painter(client), over.signal];
  const [controls, chat] = [new Controls(painter, signal), new Chat(client, signal)];
  const scene: Scene<AnyGame> = {
    client,
    get pointer() { return controls.pointer; },
    get tick() { return interpolator.tick; },
    nameOf: (id: EntityId) => chat.nameOf(id),
    log: (text) => chat.note(text),
    float: (at, text, colour) => painter.addEffect({ at, text, colour }),
    ring: (at, radius, colour) => painter.addEffect({ at, radius, colour }),
  };
  const attempt = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      if (!(error instanceof SendError)) throw error;
      chat.note(error.message);
    }
  };
  const actions = (skin.actions ?? []).map((action) => ({ ...action, run: () => attempt(() => action.run(scene)) }));
  const borders = byId<HTMLInputElement>("borders");
  controls.bind([...actions, { code: "KeyB", run: () => borders.click() }]);
  showActions(actions);
  borders.onchange = () => attempt(() => client.showBorders(borders.checked));
  client.showBorders(borders.checked);

  /** How far what is drawn trails the prediction: by a part of the last step, and by what is left of corrections. */
  let [lastStep, error] = [{ x: 0, y: 0 }, { x: 0, y: 0 }];
  client.on("corrected", ({ by, isTeleport }) => {
    error = isTeleport ? { x: 0, y: 0 } : { x: error.x + by.x, y: error.y + by.y };
    if (isTeleport) controls.forgetGoal();
  });
  client.on("game", (news) => skin.hear?.(scene, news));
  client.on("refused", ({ subject, why }) => (subject === "command" ? scene.float(client.predicted, why, "#94a3b8") : chat.note(why)));
  client.on("closed", () => {
    over.abort();
    clearHud();
  });
  addEventListener("pagehide", () => client.close(), { signal });

  const steps = new StepTimer(client);
  let [last, hudAt] = [performance.now(), 0];
  const frame = (now: number): void => {
    byId("hud").hidden = signal.aborted;
    if (signal.aborted) return;
    const elapsed = Math.max(0, now - last);
    last = now;
    for (let due = steps.advance(elapsed); due > 0; due--) {
      const [from, direction] = [client.predicted, controls.direction(client.predicted, client.me.speed / client.world.tickHz)];
      const isTaken = direction && !steps.isBackedUp && client.step(direction);
      lastStep = { x: client.predicted.x - from.x, y: client.predicted.y - from.y };
      if (isTaken && lastStep.x === 0 && lastStep.y === 0) controls.forgetGoal();
    }
    const [fade, unwalked] = [Math.exp(-elapsed / EASING_MS), 1 - steps.progress];
    error = { x: error.x * fade, y: error.y * fade };
    const drawn = (part: keyof Point): number => client.predicted[part] - lastStep[part] * unwalked - error[part];
    interpolator.advance(client, elapsed);
    painter.paint({ x: drawn("x"), y: drawn("y") }, interpolator, now);
    if (now >= hudAt) {
      hudAt = now + HUD_MS;
      showMeters(skin.meters?.(client) ?? []);
      showStatus(client, borders.checked);
    }
    requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
}
