// What the player must see whichever panel is open: the ready check, the match that they play or watch, and its result.

import type { Client, EntityId, Lobby, Match, Room, TeamPlayer } from "worldmesh";

import { byId, make, scrollable } from "../dom.js";
import { skin } from "../game.js";
import { Feedback } from "../social/feedback.js";
import { keyed, patch } from "../social/patch.js";
import { box, button, detail, hint, nameOf, type Part, present, tag } from "../social/widgets.js";
import { capitalized } from "../social/words.js";
import { changeText, clockText, teamName, verdictText } from "./words.js";

const TICK_MS = 500;

interface Shown {
  /** It stays once the watch has ended, so that the result does. */
  match: Match;
  readonly as: "player" | "spectator" | "replay";
  readonly over: AbortController;
}

export class MatchScreen {
  readonly #client: Client;
  readonly #lobby: Lobby;
  readonly #signal: AbortSignal;
  readonly #showLobby: (isShown: boolean) => void;
  readonly #feedback: Feedback;
  readonly #head = box("view");
  /** The game draws in this, so it is never patched. */
  readonly #stage = box("stage");
  readonly #foot = box("view");
  readonly #notice = box("notice");
  #shown: Shown | undefined;
  /** The match that the player has asked to watch, until it has come. */
  #wanted: EntityId | undefined;

  constructor(client: Client, lobby: Lobby, showLobby: (isShown: boolean) => void, signal: AbortSignal) {
    this.#client = client;
    this.#lobby = lobby;
    this.#signal = signal;
    this.#showLobby = showLobby;
    this.#feedback = new Feedback(lobby, () => this.#draw());
    byId("match").append(box("body", this.#head, this.#stage, this.#foot), this.#notice);
    for (const name of ["room", "match", "result", "ready"] as const) lobby.on(name, () => this.update());
    const timer = setInterval(() => this.#draw(), TICK_MS);
    signal.addEventListener("abort", () => {
      clearInterval(timer);
      this.#shown?.over.abort();
    });
  }

  async watch(match: EntityId): Promise<void> {
    this.#wanted = match;
    await this.#lobby.watch(match);
    this.update();
  }

  update(): void {
    const { playing, matches } = this.#lobby;
    const wanted = this.#wanted === undefined ? undefined : matches.get(this.#wanted);
    if (playing && playing.id !== this.#shown?.match.id) this.#show(playing, "player");
    else if (wanted && !playing) this.#show(wanted, wanted.verdict ? "replay" : "spectator");

    const shown = this.#shown;
    const latest = shown && matches.get(shown.match.id);
    if (shown && latest) shown.match = latest;
    else if (shown && !shown.match.verdict) this.#hide();
    this.#draw();
  }

  #show(match: Match, as: Shown["as"]): void {
    this.#hide(as === "player");
    const shown = { match, as, over: new AbortController() };
    this.#shown = shown;
    this.#wanted = undefined;
    this.#showLobby(false);
    skin.modes?.[match.mode]?.play?.({
      client: this.#client,
      lobby: this.#lobby,
      get match() { return shown.match; },
      as,
      element: this.#stage,
      signal: shown.over.signal,
    });
  }

  /** A new watch ends the last by itself. */
  #hide(stopsWatching = true): void {
    // If this fails, the watch costs little, and ends with the next.
    if (stopsWatching && this.#shown && this.#shown.as !== "player") this.#lobby.stopWatching().catch(() => undefined);
    this.#shown?.over.abort();
    this.#shown = undefined;
    this.#stage.replaceChildren();
    this.#feedback.clear();
  }

  #draw(): void {
    if (this.#signal.aborted) return;
    const { room } = this.#lobby;
    const check = room?.phase === "ReadyCheck" ? room : undefined;
    const shown = check ? undefined : this.#shown;
    byId("match").hidden = !check && !shown;
    this.#stage.hidden = !shown;
    patch(this.#head, present(check ? this.#drawCheck(check) : shown ? this.#drawHead(shown) : []) as Node[]);
    patch(this.#foot, present(shown ? this.#drawFoot(shown) : []) as Node[]);
    patch(this.#notice, [this.#feedback.draw()]);
  }

  #drawTeams<Player extends TeamPlayer>(teams: number, players: readonly Player[], markOf: (player: Player) => string | false): HTMLElement {
    const drawPlayer = (it: Player): HTMLElement => {
      const marks = [it.player === this.#client.me.id && "You", it.role, markOf(it)];
      return keyed(it.player, make("li", "", nameOf(it.player, it.name), ...marks.flatMap((mark) => (mark ? [tag(capitalized(mark))] : []))));
    };
    const drawTeam = (_: unknown, team: number): HTMLElement =>
      keyed(team, box("team", teams > 1 && make("h3", "", teamName(team)), make("ul", "", ...players.filter((it) => it.team === team).map(drawPlayer))));
    return scrollable(box("teams", ...Array.from({ length: teams }, drawTeam)));
  }

  #drawCheck({ mode, teams, members, deadlineMs }: Room): Part[] {
    const hasAccepted = members.some(({ player, isReady }) => player === this.#client.me.id && isReady);
    const accept = this.#feedback.button("Accept", () => this.#lobby.setReady(true), { className: "primary" });
    const decline = this.#feedback.button("Decline", () => this.#lobby.setReady(false));
    return [
      box("row spread", Object.assign(make("h2", "", `Match found: ${capitalized(mode)}`), { role: "alert" }), detail(`${clockText(deadlineMs - Date.now())} left`)),
      this.#drawTeams(teams, members, ({ isReady }) => isReady && "Accepted"),
      hasAccepted ? hint("Waiting for the others to accept…") : box("controls", accept, decline),
    ];
  }

  #drawHead({ match, as }: Shown): Part[] {
    const title = { player: "", spectator: "Watching: ", replay: "Replay: " }[as] + capitalized(match.mode);
    const about = skin.modes?.[match.mode]?.about;
    return [
      box("row spread", make("h2", "", title), !match.verdict && detail(`${clockText(match.endsMs - Date.now())} left`)),
      as === "player" && !match.verdict && about !== undefined && hint(about),
      this.#drawTeams(match.teams, match.players, ({ player, hasLeft }) => (hasLeft ? "Left" : player === match.host && "Host")),
    ];
  }

  #drawFoot({ match, as }: Shown): Part[] {
    if (as === "player" && !match.verdict) {
      return [box("controls", this.#feedback.carefulButton("Leave match", ["Leaving counts as a loss."], () => this.#lobby.leave()))];
    }
    const close = (showsLobby: boolean): void => {
      this.#hide();
      if (showsLobby) this.#showLobby(true);
    };
    const change = this.#lobby.results.find(({ id }) => id === match.id)?.ratingChange;
    const verdict = make("p", "verdict", verdictText(match, this.#client.me.id), change === undefined ? "" : tag(`Rating ${changeText(change)}`));
    return [
      match.verdict !== undefined && as !== "replay" && Object.assign(verdict, { role: "status" }),
      box("controls", button("Back to the lobby", () => close(true), match.verdict && as === "player" ? "primary" : ""), this.#client.hasBody && button("Close", () => close(false))),
    ];
  }
}
