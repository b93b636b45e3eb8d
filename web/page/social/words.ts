// How amounts, items, places and times are put into words.

import type { Goods, Place } from "worldmesh";

import { skin } from "../game.js";

const UNITS: [string, number][] = [["day", 86_400], ["hour", 3600], ["minute", 60]];

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Makes a sentence of an error's message, which may end with a mark of its own. */
export function sentence(text: string): string {
  return capitalized(text) + (/\p{Sentence_Terminal}$/u.test(text) ? "" : ".");
}

export function moneyName(): string {
  return skin.social?.money ?? "coins";
}

export function moneyText(amount: number): string {
  return `${amount.toLocaleString("en")} ${moneyName()}`;
}

export function itemText(item: unknown): string {
  return skin.social?.labelOf?.(item) ?? "An item";
}

export function goodsText({ money, items }: Goods): string {
  const counts = new Map<string, number>();
  for (const label of items.map(itemText)) counts.set(label, (counts.get(label) ?? 0) + 1);
  const parts = Array.from(counts, ([label, count]) => (count > 1 ? `${count} × ${label}` : label));
  if (money > 0) parts.unshift(moneyText(money));
  return parts.join(", ");
}

export function placeText({ space, x, y }: Place): string {
  return `${x.toFixed(0)}, ${y.toFixed(0)} in the ${space}`;
}

export function whereaboutsText(isOnline: boolean, place: Place | undefined): string {
  if (place) return `At ${placeText(place)}`;
  return isOnline ? "Online, without a body" : "Offline";
}

export function durationText(seconds: number): string {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ["second", 1];
  return counted(Math.max(0, Math.round(seconds / size)), unit);
}

export function timeLeftText(endMs: number): string {
  return `${durationText((endMs - Date.now()) / 1000)} left`;
}

export function agoText(timeMs: number): string {
  const seconds = (Date.now() - timeMs) / 1000;
  return seconds < 60 ? "just now" : `${durationText(seconds)} ago`;
}
