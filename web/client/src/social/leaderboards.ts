// Leaderboards. Only the game gives scores.

import type { Requests } from "./requests.js";
import { type Integer, type Page, type Person, readPerson, type WirePerson } from "./wire.js";

export interface Board {
  readonly name: string;
  /** How a new score joins the one that is there. */
  readonly keep: "Best" | "Latest" | "Sum";
  readonly isLowestBest: boolean;
  /** Such a board has only the scopes `Top` and `AroundMe`. */
  readonly isForGuilds: boolean;
  /** When its seasons end, if they do. */
  readonly seasons: { readonly cron: string; readonly timeZone: string } | undefined;
  /** How many of the first places get a reward. */
  readonly rewarded: number;
}

/** Everyone's scores, the player's with five on either side, their friends', or their guild's members'. */
export type Scope = "Top" | "AroundMe" | "Friends" | "Guild";

export interface Standing {
  /** From 1: among all, or among the friends or the guild that were asked for. */
  readonly rank: number;
  readonly entrant: Person;
  /** It may use all 64 bits. */
  readonly score: bigint;
}

export interface Standings extends Page<Standing> {
  /** Seasons count from 1, so the last season is 0 until one has ended. */
  readonly season: number;
}

export interface StandingsOptions {
  scope?: Scope;
  lastSeason?: boolean;
  /** The `next` of the page before. */
  after?: string;
}

interface WireBoard {
  name: string;
  keep: Board["keep"];
  is_lowest_best: boolean;
  is_for_guilds: boolean;
  seasons: [string, string] | null;
  rewarded: Integer;
}

interface WireStandings {
  season: Integer;
  standings: { rank: Integer; entrant: WirePerson; score: Integer }[];
  next: string | null;
}

export class Leaderboards {
  readonly #requests: Requests;

  constructor(requests: Requests) {
    this.#requests = requests;
  }

  async boards(): Promise<Board[]> {
    const reply = await this.#requests.ask<{ Boards: WireBoard[] }>("leaderboards", "Boards");
    return reply.Boards.map((board) => ({
      name: board.name,
      keep: board.keep,
      isLowestBest: board.is_lowest_best,
      isForGuilds: board.is_for_guilds,
      seasons: board.seasons ? { cron: board.seasons[0], timeZone: board.seasons[1] } : undefined,
      rewarded: Number(board.rewarded),
    }));
  }

  async standings(board: string, { scope = "Top", lastSeason = false, after }: StandingsOptions = {}): Promise<Standings> {
    const request = { Standings: { board, scope, last_season: lastSeason, after: after ?? null } };
    const { season, standings, next } = (await this.#requests.ask<{ Standings: WireStandings }>("leaderboards", request)).Standings;
    const rows = standings.map(({ rank, entrant, score }) => ({ rank: Number(rank), entrant: readPerson(entrant), score: BigInt(score) }));
    return { season: Number(season), rows, next: next ?? undefined };
  }
}
