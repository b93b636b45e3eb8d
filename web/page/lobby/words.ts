// How modes and results are put into words.

import type { EntityId, Match, MatchResult, Mode } from "worldmesh";

import { capitalized, counted } from "../social/words.js";

export const teamName = (team: number): string => `Team ${team + 1}`;

export function clockText(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

export function sizeText({ teams, teamSize }: Pick<Mode, "teams" | "teamSize">): string {
  if (teams === 2) return `${teamSize} against ${teamSize}`;
  return teams === 1 || teamSize === 1 ? counted(teams * teamSize, "player") : `${teams} teams of ${teamSize}`;
}

export function modeOption({ name }: Mode): { value: string; label: string } {
  return { value: name, label: capitalized(name) };
}

export function changeText(ratingChange: number): string {
  return `${ratingChange < 0 ? "−" : "+"}${Math.abs(ratingChange).toFixed(0)}`;
}

export function resultText({ rank, hasWon, hasDeserted }: MatchResult): string {
  if (hasDeserted) return "Left early";
  if (rank === undefined) return "No result";
  if (hasWon) return "Won";
  return rank === 0 ? "Drawn" : "Lost";
}

/** As that player, who may be a spectator, is to read it. It is empty while the match runs. */
export function verdictText({ verdict, players }: Match, reader: EntityId): string {
  if (verdict === undefined) return "";
  if (verdict === "Disputed") return "No result: the players' reports differ";
  if (verdict === "Abandoned") return "No result: everyone has left";
  if (verdict === "TimedOut") return "No result: the time has run out";
  const best = Math.min(...verdict.ranks);
  const winners = verdict.ranks.flatMap((rank, team) => (rank === best ? [team] : []));
  const own = players.find(({ player }) => player === reader);
  if (own && !winners.includes(own.team)) return "You have lost";
  if (winners.length > 1) return "A draw";
  return own ? "You have won" : `${teamName(winners[0] ?? 0)} has won`;
}
