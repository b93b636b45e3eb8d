// Works out whom a whisper is for. It never guesses, since a private line must not reach the wrong player.
//
//     /w Ann Lee hi        if exactly one known player's name fits the first words
//     /w "Ann Lee" hi      in quotes, a backslash keeps the next character as it is
//     /w "Ann"#2 hi        one of several players of that name
//
// Only if no known player fits may the server be asked, for the name in quotes or else for the first word.

import type { EntityId } from "worldmesh";

export interface Player {
  readonly id: EntityId;
  readonly name: string;
  /** The name as it is compared: see `folded`. */
  readonly foldedName: string;
  /** Tells players of one name apart. It means nothing outside this page. */
  readonly number: number;
  /** In units, if the player is in view. */
  readonly distance: number | undefined;
}

export interface Whisper {
  readonly to: Player;
  readonly text: string;
}

/** Phones type curly quotes. */
const OPENING_QUOTE = /^["“”„]/;
const QUOTED = /^["“”„]((?:\\.|[^\\"“”])*)["“”](?:#(\d+))?(?:\s+(.*))?$/s;
const FIRST_WORD = /^(\S+)\s*(.*)$/s;
const MAX_SUGGESTIONS = 5;
export const USAGE = 'Whisper like this: /w "Ann Lee" hello';

/** Names that differ only in case, width, spacing or invisible characters count as the same. */
export function folded(name: string): string {
  const visible = name.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  return visible.toUpperCase().toLowerCase().replace(/\s+/g, " ").trim();
}

export function hasNamesake(player: Player, known: readonly Player[]): boolean {
  return known.some((other) => other.id !== player.id && other.foldedName === player.foldedName);
}

/** Reads what follows `/w `. Unless it names one player and has a text, this throws an error that says what to type. */
export function readWhisper(typed: string, known: readonly Player[]): Whisper {
  const readings = OPENING_QUOTE.test(typed) ? quotedReadings(typed, known) : bareReadings(typed, known);
  const [first] = readings;
  if (!first) throw new Error(`Not sent: you have seen no player of that name.\n${USAGE}`);
  if (readings.length > 1) throw new Error(`Not sent: that fits ${readings.length} players. Start with:\n${suggestions(readings, known)}`);
  if (!first.text) throw new Error(`Not sent: add your message after ${commandFor(first.to, known)}`);
  return first;
}

/** The name to ask the server for, unless a known player fits or a number says that one is meant. */
export function readWhisperToStranger(typed: string, known: readonly Player[]): { name: string; text: string } | undefined {
  const isQuoted = OPENING_QUOTE.test(typed);
  if ((isQuoted ? quotedReadings(typed, known) : bareReadings(typed, known)).length > 0) return undefined;
  const parts = (isQuoted ? QUOTED : FIRST_WORD).exec(typed) ?? [];
  if (isQuoted && parts[2] !== undefined) return undefined;
  const written = parts[1] ?? "";
  const text = parts.at(-1);
  if (!text) throw new Error(`Not sent: add your message after the name.\n${USAGE}`);
  return { name: isQuoted ? unescaped(written) : written, text };
}

function unescaped(name: string): string {
  return name.replace(/\\(.)/gs, "$1");
}

function quotedReadings(typed: string, known: readonly Player[]): Whisper[] {
  const [, escaped, number, text = ""] = QUOTED.exec(typed) ?? [];
  if (escaped === undefined) throw new Error(`Not sent: end the name with a quote and a space.\n${USAGE}`);
  const name = folded(unescaped(escaped));
  const isMeant = (player: Player): boolean => player.foldedName === name && (number === undefined || player.number === Number(number));
  return known.filter(isMeant).map((to) => ({ to, text }));
}

/** The name may end after any word. */
function bareReadings(typed: string, known: readonly Player[]): Whisper[] {
  const textAfter = new Map<string, string>();
  for (const word of typed.matchAll(/\S+/g)) {
    const end = word.index + word[0].length;
    textAfter.set(folded(typed.slice(0, end)), typed.slice(end).trimStart());
  }
  return known.flatMap((to) => {
    const text = textAfter.get(to.foldedName);
    return text === undefined ? [] : [{ to, text }];
  });
}

export function commandFor(player: Player, known: readonly Player[]): string {
  const quoted = `"${player.name.replace(/[\\"“”]/g, "\\$&")}"`;
  return hasNamesake(player, known) ? `/w ${quoted}#${player.number}` : `/w ${quoted}`;
}

export function whereIs({ distance }: Player): string {
  return distance === undefined ? "out of view" : `${Math.round(distance)} units away`;
}

/** One a line, the nearest first. */
function suggestions(readings: Whisper[], known: readonly Player[]): string {
  const players = readings.map(({ to }) => to).sort((a, b) => (a.distance ?? Number.MAX_VALUE) - (b.distance ?? Number.MAX_VALUE));
  const lines = players.slice(0, MAX_SUGGESTIONS).map((player) => `${commandFor(player, known)} (${whereIs(player)})`);
  if (players.length > MAX_SUGGESTIONS) lines.push(`and ${players.length - MAX_SUGGESTIONS} more`);
  return lines.join("\n");
}
