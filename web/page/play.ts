// One stay in the world: the frame loop, and what joins the keys, the canvas and the panels to the client.

import { type AnyGame, type Client, type EntityId, Interpolator, Lobby, SendError, Social } from "worldmesh";

import { Chat } from "./chat.js";
import { Controls } from "./controls.js";
import { blurClicked, byId } from "./dom.js";
import { skin } from "./game.js";
import { clearHud, showActions, showMeters, showStatus } from "./hud.js";
import { Notice } from "./notice.js";
import { OwnPosition } from "./own-position.js";
import { Painter } from "./painter.js";
import { ReportDialog } from "./report.js";
import type { Scene } from "./skin.js";
import { SocialWindow } from "./social/window.js";
import { sentence } from "./social/words.js";
import { StepTimer } from "./steps.js";

/** How often the panels are filled. */
const HUD_MS = 200;

export function play(client: Client, isClusterUp: () => Promise<boolean>): void {
  const over = new AbortController();
  const [interpolator, painter, signal] = [new Interpolator(), new Painter(client), over.signal];
  const controls = new Controls(painter, () => client.me.yaw, signal);
  const social = new Social(client);
  const lobby = new Lobby(client);
  const chat = new Chat(client, social, lobby, signal);
  const notice = new Notice(client, isClusterUp, signal);
  const report = new ReportDialog(client, chat, signal);
  controls.onSecondaryClick = (at) => {
    const player = chat.playerAt(at);
    if (player !== undefined) report.open(player);
  };
  byId("hud").addEventListener("click", blurClicked, { signal });
  byId("hud").classList.toggle("bodiless", !client.hasBody);
  new SocialWindow(client, social, lobby, chat, signal).draw();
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
  const actions = ((client.hasBody && skin.actions) || []).map((action) => ({ ...action, run: () => attempt(() => action.run(scene)) }));
  const borders = byId<HTMLInputElement>("borders");
  controls.bind([...actions, { code: "KeyB", run: () => borders.click() }]);
  borders.onchange = () => attempt(() => client.showBorders(borders.checked));
  if (client.hasBody) client.showBorders(borders.checked);

  client.on("game", (news) => skin.hear?.(scene, news));
  client.on("refused", ({ subject, code, why }) => {
    if (subject === "command") scene.float(client.predicted, why, "#94a3b8");
    else if (code === "muted") chat.warn(sentence(`no one has heard that, since ${why}`));
    else chat.note(why);
  });
  client.on("closed", () => {
    over.abort();
    clearHud();
  });
  addEventListener("pagehide", () => client.close(), { signal });

  const steps = new StepTimer(client);
  const position = new OwnPosition(client);
  let sentYaw: number | undefined;
  /** Sends a step if the player walks, has turned, or is being pushed. */
  const step = (): void => {
    const { pendingInputs, isPushed } = client;
    const { aim } = controls;
    const direction = controls.direction(client.predicted, client.me.speed / client.world.tickHz);
    if (direction || isPushed || aim?.yaw !== sentYaw) client.step(direction ?? { x: 0, y: 0 }, 0, aim);
    // The client may have skipped the step, to shed a lag.
    const isSent = client.pendingInputs > pendingInputs;
    const hasMoved = position.noteStep();
    if (isSent) sentYaw = aim?.yaw;
    if (isSent && !isPushed && !hasMoved) controls.forgetGoal();
  };
  let [last, hudAt] = [performance.now(), -Infinity];
  const advanceWorld = (now: number): void => {
    const elapsed = Math.max(0, now - last);
    last = now;
    interpolator.advance(client, elapsed);
    const hasJumped = position.advance(elapsed);
    if (hasJumped) controls.forgetGoal();
    for (let due = steps.advance(elapsed); due > 0; due--) step();
    painter.paint({ ...position.at(steps.progress), z: client.predictedZ, yaw: controls.aim?.yaw ?? client.me.yaw }, interpolator, now);
  };
  let space: number | undefined;
  let shownCodes: string | undefined;
  const followPlayer = (): void => {
    if (space !== client.me.space) skin.arrive?.(scene);
    space = client.me.space;
    const shown = actions.filter((action) => action.isShown?.(client) ?? true);
    // A button that is replaced while it is pressed would lose the click.
    const codes = shown.map(({ code }) => code).join();
    if (codes !== shownCodes) showActions(shown);
    shownCodes = codes;
  };
  const frame = (now: number): void => {
    if (signal.aborted) return;
    byId("hud").hidden = false;
    if (client.hasBody) advanceWorld(now);
    if (now >= hudAt + HUD_MS) {
      const trouble = notice.update(now - hudAt);
      hudAt = now;
      if (client.hasBody) followPlayer();
      showMeters(skin.meters?.(client) ?? []);
      showStatus(client, borders.checked, trouble !== "connection");
    }
    requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
}
