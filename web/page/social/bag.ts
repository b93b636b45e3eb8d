// Lets the player choose among their own items.

import type { Client } from "worldmesh";

import { skin } from "../game.js";
import { box, checkbox, type Part } from "./widgets.js";

interface BagItem {
  /** Stands for its choice in a form. */
  value: string;
  choice: unknown;
  label: string;
}

export function bagOf(client: Client): BagItem[] {
  const valueOf = (choice: unknown): string => JSON.stringify(choice, (_, part: unknown) => (typeof part === "bigint" ? `${part}n` : part));
  return (skin.social?.items?.(client) ?? []).map(({ choice, label }) => ({ value: valueOf(choice), choice, label }));
}

/** A checkbox for each, or nothing if there are none. */
export function itemPicker(title: string, items: { value: string; label: string }[]): Part {
  if (items.length === 0) return undefined;
  const boxes = box("checks", ...items.map(({ value, label }) => checkbox("item", value, label)));
  return Object.assign(box("field", box("caption", title), boxes), { role: "group", ariaLabel: title });
}

/** The choices of the items that a form names. */
export function choicesIn(client: Client, data: FormData): unknown[] {
  const bag = bagOf(client);
  return data.getAll("item").map((value) => {
    const item = bag.find((it) => it.value === value);
    if (!item) throw new Error("you no longer have that item");
    return item.choice;
  });
}
