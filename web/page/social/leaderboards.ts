// The leaderboards' panel.

import type { Board, Scope, Standing, Standings } from "worldmesh";

import { slugOf } from "../address.js";
import { make } from "../dom.js";
import { Pager } from "./pager.js";
import type { Context, Panel } from "./panel.js";
import { keyed } from "./patch.js";
import { box, checkbox, detail, entry, hint, labelled, nameOf, type Part, searchForm, select, tag, textIn } from "./widgets.js";
import { capitalized } from "./words.js";

export class LeaderboardsPanel implements Panel {
  readonly service = "leaderboards";
  readonly title = "Scores";
  readonly refreshSeconds = 5;
  readonly #context: Context;
  readonly #standings: Pager<Standing, Standings>;
  #boards: Board[] | undefined;
  /** The board's name as an address has it. It may be known before the boards are. */
  #slug: string | undefined;
  #scope: Scope = "Top";
  #isLastSeason = false;
  /** The form is made anew when the address changes the board, since it would keep what the player had chosen. */
  #visits = 0;

  constructor(context: Context) {
    this.#context = context;
    this.#standings = new Pager(context, (after) => {
      const options = { scope: this.#scope, lastSeason: this.#isLastSeason, after };
      return context.social.leaderboards.standings(this.#board?.name ?? "", options);
    });
  }

  get #board(): Board | undefined {
    return this.#boards?.find(({ name }) => slugOf(name) === this.#slug) ?? this.#boards?.[0];
  }

  get path(): string[] {
    return this.#slug === undefined ? [] : [this.#slug];
  }

  set path([slug]: string[]) {
    if (slug === this.#slug) return;
    this.#slug = slug;
    this.#scope = "Top";
    this.#isLastSeason = false;
    this.#visits++;
    this.#standings.forget();
  }

  async refresh(): Promise<void> {
    this.#boards ??= await this.#context.social.leaderboards.boards();
    if (this.#board) await this.#standings.reload();
  }

  draw(): Part[] {
    const board = this.#board;
    if (!this.#boards || !board) return [hint(this.#boards ? "This game has no leaderboard." : "Loading…")];
    const boards = this.#boards.map(({ name }) => ({ value: name, label: capitalized(name) }));
    const season = this.#standings.page?.season ?? 0;
    const rewards = board.rewarded > 1 ? `The first ${board.rewarded} win a reward.` : "The first wins a reward.";
    const choices = searchForm(
      "",
      (data) => this.#choose(data),
      box("row", labelled("Board", select("board", boards, board.name)), labelled("Show", select("scope", this.#scopesOf(board), this.#scope))),
      board.seasons && box("row spread", checkbox("last", "yes", "Last season"), season > 0 && detail(`Season ${season}. `, board.rewarded > 0 && rewards)),
    );
    const ifEmpty = this.#isLastSeason ? "No scores in the last season." : "No scores yet.";
    const ownId = board.isForGuilds ? this.#context.social.guilds.current?.id : this.#context.client.me.id;
    const drawOne = ({ rank, entrant, score }: Standing): HTMLElement => {
      const about = [make("span", "place", String(rank)), nameOf(entrant.id, entrant.name), entrant.id === ownId && tag(board.isForGuilds ? "Yours" : "You")];
      return entry(entrant.id, about, make("b", "", score.toLocaleString("en")));
    };
    return [keyed(this.#visits, choices), ...this.#standings.draw(drawOne, ifEmpty)];
  }

  #scopesOf(board: Board): { value: Scope; label: string }[] {
    const { social } = this.#context;
    const scopes: { value: Scope; label: string }[] = [{ value: "Top", label: "The best" }];
    const hasGuild = social.guilds.current !== undefined;
    if (!board.isForGuilds || hasGuild) scopes.push({ value: "AroundMe", label: board.isForGuilds ? "Around my guild" : "Around me" });
    if (!board.isForGuilds && social.has("friends")) scopes.push({ value: "Friends", label: "My friends" });
    if (!board.isForGuilds && hasGuild) scopes.push({ value: "Guild", label: "My guild" });
    return scopes;
  }

  #choose(data: FormData): void {
    const board = this.#boards?.find(({ name }) => name === data.get("board"));
    if (!board) return;
    this.#slug = slugOf(board.name);
    this.#scope = this.#scopesOf(board).find(({ value }) => value === textIn(data, "scope"))?.value ?? "Top";
    this.#isLastSeason = board.seasons !== undefined && data.has("last");
    this.#standings.forget();
    this.#context.showView();
  }
}
