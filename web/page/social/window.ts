// The tab bar of the social services and the lobby, and the one panel that is open.

import { type Client, type EntityId, type Lobby, RequestError, type Social } from "worldmesh";

import { readPath, slugOf, writePath } from "../address.js";
import type { Chat } from "../chat.js";
import { byId, make, scrollable } from "../dom.js";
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
import { badge, box, button, hint, present } from "./widgets.js";

const TICK_MS = 1000;
const RETRY_SECONDS = 2;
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
  readonly #tabs = Object.assign(make("nav", "tabs"), { ariaLabel: "Panels" });
  readonly #notice = box("notice");
  readonly #frame = box("panel", make("p", "outdated", "This may be out of date. It will catch up by itself."), this.#notice);
  #open: Panel | undefined;
  #secondsOpen = 0;
  /** The open panel's last failure to load, until it has loaded since. */
  #failure: Error | undefined;
  #isDrawDue = false;
  #isTabbing = false;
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
      noteFailedLoad: (error) => this.#noteFailedLoad(error, true),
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
    this.#followAddress();
    if (!this.#open && !client.hasBody && lobby.isOn) this.#show(lobbyPanel, "replaceState");
    screen.update();
  }

  draw(): void {
    const isComplete = !this.#isIncomplete();
    if (this.#signal.aborted || !(isComplete || this.#tabs.isConnected)) return;
    const panels = this.#panels.filter(({ service }) => (service === "lobby" ? this.#lobby.isOn : this.#social.has(service)));
    if (this.#open && !panels.includes(this.#open)) this.#open = undefined;
    if (panels.length === 0) return byId("social").replaceChildren();
    if (!this.#tabs.isConnected) byId("social").append(this.#tabs, this.#frame);
    patch(this.#tabs, panels.map((panel) => this.#drawTab(panel)));
    // A view may change without the player, as when they are put out of a room.
    if (isComplete) writePath(this.#path, "replaceState");
    this.#frame.hidden = !this.#open;
    this.#frame.classList.toggle("stale", this.#failure !== undefined);
    for (const [panel, body] of this.#bodies) body.hidden = panel !== this.#open;
    if (!this.#open) return;
    const body = this.#bodyOf(this.#open);
    if (isComplete || !body.hasChildNodes()) patch(body, [keyed("all", box("view", ...(isComplete ? this.#open.draw() : [hint("Loading…")])))]);
    patch(this.#notice, [this.#feedback.draw()]);
  }

  get #path(): string[] {
    return this.#open ? [slugOf(this.#open.title), ...(this.#open.path ?? [])] : [];
  }

  #followAddress(): void {
    const [slug, ...path] = readPath();
    const panel = this.#panels.find(({ title }) => slugOf(title) === slug);
    if (panel?.path) panel.path = path;
    this.#show(panel, "replaceState");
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
      if (key !== "Escape" || isComposing || (target as Element).closest("#say, dialog")) return;
      const tab = this.#tabs.querySelector<HTMLElement>("[aria-expanded=true]");
      const hadFocus = this.#frame.contains(document.activeElement);
      this.#show(undefined);
      // Someone who came by Tab goes on from the panel's tab, and a second Escape gives the keys back to the game.
      if (hadFocus && this.#isTabbing) tab?.focus();
      else (document.activeElement as HTMLElement | null)?.blur();
    };
    addEventListener("keydown", ({ key }) => (this.#isTabbing ||= key === "Tab"), { signal });
    addEventListener("pointerdown", () => (this.#isTabbing = false), { signal });
    addEventListener("popstate", () => this.#followAddress(), { signal });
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
      body = Object.assign(scrollable(make("section", "body")), { ariaLabel: panel.title });
      this.#bodies.set(panel, body);
      this.#notice.before(body);
    }
    return body;
  }

  #show(panel: Panel | undefined, how: "pushState" | "replaceState" = "pushState"): void {
    this.#open = panel;
    this.#failure = undefined;
    writePath(this.#path, how);
    this.#secondsOpen = 0;
    this.#feedback.clear();
    this.#refresh(true);
  }

  #tick(): void {
    const period = this.#failure ? RETRY_SECONDS : this.#open?.refreshSeconds;
    this.#secondsOpen++;
    if (period && this.#secondsOpen % period === 0 && !document.hidden) this.#refresh();
    this.#redraw();
  }

  /** One that the player has caused does not wait for the last, which may be for another view. */
  #refresh(isForPlayer = false): void {
    const panel = this.#open;
    if (!panel || (this.#refreshing.has(panel) && !isForPlayer)) return;
    const failureBefore = this.#failure;
    this.#refreshing.add(panel);
    void Promise.resolve(panel.refresh?.()).catch((error: Error) => panel === this.#open && this.#noteFailedLoad(error, isForPlayer)).finally(() => {
      if (this.#failure === failureBefore) this.#failure = undefined;
      this.#refreshing.delete(panel);
      this.#redraw();
    });
  }

  #noteFailedLoad(error: Error, showsRefusal: boolean): void {
    const isRefused = error instanceof RequestError && error.outcome === "refused" && error.code !== "too_frequent";
    if (!isRefused) this.#failure = error;
    else if (showsRefusal) this.#feedback.showProblem(error.message);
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
