// The tab bar of the social services and the lobby, and the one panel that is open.

import type { Client, EntityId, Lobby, Social } from "worldmesh";

import type { Chat } from "../chat.js";
import { blurClickedButton, byId, make } from "../dom.js";
import { LobbyPanel } from "../lobby/panel.js";
import { MatchScreen } from "../lobby/screen.js";
import { Feedback } from "./feedback.js";
import { FriendsPanel } from "./friends.js";
import { GuildPanel } from "./guild.js";
import { LeaderboardsPanel } from "./leaderboards.js";
import { MailPanel } from "./mail.js";
import { MarketPanel } from "./market.js";
import type { Context, Panel } from "./panel.js";
import { PartyPanel } from "./party.js";
import { keyed, patch } from "./patch.js";
import { badge, box, button, present } from "./widgets.js";

const TICK_MS = 1000;
/** How long the panels wait, after a resume, for the records that were watched before it. */
const RESUME_PATIENCE_MS = 5000;
/** A refusal of a line that comes so soon after one was said in a panel is taken to be about that one. */
const SAY_PATIENCE_MS = 3000;

export class SocialWindow {
  readonly #client: Client;
  readonly #social: Social;
  readonly #lobby: Lobby;
  readonly #signal: AbortSignal;
  readonly #feedback: Feedback;
  readonly #panels: Panel[];
  /** A panel that has been open keeps its element, and so what has been typed into it. */
  readonly #bodies = new Map<Panel, HTMLElement>();
  readonly #refreshing = new Set<Panel>();
  readonly #tabs = make("nav", "tabs");
  readonly #notice = box("notice");
  readonly #frame = box("panel", this.#notice);
  #open: Panel | undefined;
  #secondsOpen = 0;
  #isDrawDue = false;
  #saidAt = -Infinity;
  #resume: { watched: EntityId[]; deadline: number } | undefined;

  constructor(client: Client, social: Social, lobby: Lobby, chat: Chat, signal: AbortSignal) {
    this.#client = client;
    this.#social = social;
    this.#lobby = lobby;
    this.#signal = signal;
    this.#feedback = new Feedback(social, () => this.#redraw());
    const screen = new MatchScreen(client, lobby, (isShown) => this.#show(isShown ? lobbyPanel : undefined), signal);
    const context: Context = {
      client,
      social,
      lobby,
      feedback: this.#feedback,
      redraw: () => this.#redraw(),
      showView: () => this.#show(this.#open),
      say: (group, text) => {
        (group === "room" ? lobby : social[group]).say(text);
        this.#saidAt = performance.now();
      },
      startWhisper: (player, name) => {
        // On a small screen the panel covers the chat.
        this.#show(undefined);
        chat.startWhisper(player, name);
      },
      watch: (match) => screen.watch(match),
    };
    const lobbyPanel = new LobbyPanel(context);
    this.#panels = [lobbyPanel, ...[FriendsPanel, PartyPanel, GuildPanel, MailPanel, MarketPanel, LeaderboardsPanel].map((Kind) => new Kind(context))];
    this.#listenToClient();
    this.#listenToPlayer();
    const timer = setInterval(() => this.#tick(), TICK_MS);
    signal.addEventListener("abort", () => clearInterval(timer));
    if (!client.hasBody && lobby.isOn) this.#show(lobbyPanel);
    screen.update();
  }

  draw(): void {
    if (this.#signal.aborted || this.#isIncomplete()) return;
    const panels = this.#panels.filter(({ service }) => (service === "lobby" ? this.#lobby.isOn : this.#social.has(service)));
    if (this.#open && !panels.includes(this.#open)) this.#open = undefined;
    if (panels.length === 0) return byId("social").replaceChildren();
    if (!this.#tabs.isConnected) byId("social").append(this.#tabs, this.#frame);
    patch(this.#tabs, panels.map((panel) => this.#drawTab(panel)));
    this.#frame.hidden = !this.#open;
    for (const [panel, body] of this.#bodies) body.hidden = panel !== this.#open;
    if (!this.#open) return;
    patch(this.#bodyOf(this.#open), [keyed("all", box("view", ...this.#open.draw()))]);
    patch(this.#notice, [this.#feedback.draw()]);
  }

  #listenToClient(): void {
    const client = this.#client;
    for (const name of ["watchReady", "watchedField", "watchedRow", "watchEnded", "recordChanged", "schemaChanged"] as const) {
      client.on(name, () => this.#redraw());
    }
    // Joining or leaving a group changes what its panel must ask for.
    const refreshGroup = ({ id }: { id: EntityId }): void => {
      if (id !== client.me.id) this.#refresh();
    };
    client.on("watchReady", refreshGroup);
    client.on("watchEnded", refreshGroup);
    this.#social.on("member", ({ before }) => {
      if (!before) this.#refresh();
    });
    client.on("refused", ({ subject, why }) => {
      if (subject === "chat" && performance.now() < this.#saidAt + SAY_PATIENCE_MS) this.#feedback.showProblem(why);
    });
    client.on("interrupted", () => (this.#resume = { watched: [...client.watched.keys()], deadline: Infinity }));
    client.on("resumed", () => {
      if (this.#resume) this.#resume.deadline = performance.now() + RESUME_PATIENCE_MS;
    });
  }

  #listenToPlayer(): void {
    const signal = this.#signal;
    const onKey = ({ key, target, isComposing }: KeyboardEvent): void => {
      if (key === "Escape" && !isComposing && target !== byId("say")) this.#show(undefined);
    };
    byId("social").addEventListener("click", blurClickedButton, { signal });
    addEventListener("keydown", onKey, { signal });
  }

  /** While a record is being sent anew, a redraw would remove its forms, and what has been typed into them. */
  #isIncomplete(): boolean {
    const { watched } = this.#client;
    const resume = this.#resume;
    if (resume) {
      const isBack = resume.deadline < Infinity && resume.watched.every((id) => watched.has(id));
      if (!isBack && performance.now() < resume.deadline) return true;
      this.#resume = undefined;
    }
    return [...watched.values()].some(({ isReady }) => !isReady);
  }

  #drawTab(panel: Panel): HTMLElement {
    const tab = button(panel.title, () => this.#show(panel === this.#open ? undefined : panel));
    tab.append(...present([badge(panel.waiting?.() ?? 0)]));
    tab.ariaExpanded = String(panel === this.#open);
    return tab;
  }

  #bodyOf(panel: Panel): HTMLElement {
    let body = this.#bodies.get(panel);
    if (!body) {
      body = Object.assign(make("section", "body"), { ariaLabel: panel.title });
      this.#bodies.set(panel, body);
      this.#notice.before(body);
    }
    return body;
  }

  #show(panel: Panel | undefined): void {
    this.#open = panel;
    this.#secondsOpen = 0;
    // The player can close the panel even while it cannot be drawn.
    if (!panel) this.#frame.hidden = true;
    this.#feedback.clear();
    this.#refresh(true);
  }

  #tick(): void {
    const period = this.#open?.refreshSeconds;
    this.#secondsOpen++;
    if (period && this.#secondsOpen % period === 0 && !document.hidden) this.#refresh();
    this.#redraw();
  }

  /** One that the player has caused does not wait for the last, which may be for another view. */
  #refresh(isForPlayer = false): void {
    const panel = this.#open;
    if (!panel || !this.#client.isInWorld || (this.#refreshing.has(panel) && !isForPlayer)) return;
    const report = (error: Error): void => {
      if (isForPlayer) this.#feedback.showProblem(error.message);
    };
    this.#refreshing.add(panel);
    void Promise.resolve(panel.refresh?.()).catch(report).finally(() => {
      this.#refreshing.delete(panel);
      this.#redraw();
    });
  }

  #redraw(): void {
    if (this.#isDrawDue) return;
    this.#isDrawDue = true;
    requestAnimationFrame(() => {
      this.#isDrawDue = false;
      this.draw();
    });
  }
}
