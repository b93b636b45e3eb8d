// Gifts that have been sent, and to which no answer has come. Each is kept with its key, also across a reload or a change
// of master, because a record reads a key only once: sending the same gift again can never double it.

import { signal } from "@preact/signals";

import { address, takeFromAddress } from "../address.js";
import { author, hasRole, token } from "../session.js";

const KEY = "worldmesh.gifts";

export interface Gift {
  key: string;
  /** The record that reads the message: the receiver, or the mail service. */
  reader: string;
  /** As JSON. */
  message: string;
}

/** By their receivers' ids. */
type Gifts = Record<string, Gift>;

/** It throws if the message is not JSON. */
function isWhole({ key, reader, message }: Gift): boolean {
  return [key, reader, message].every((part) => typeof part === "string") && JSON.parse(message) !== undefined;
}

/** What comes in the address may be anything. */
function read(json: string | null): Gifts {
  try {
    const entries = Object.entries(JSON.parse(json ?? "{}") as Gifts);
    return Object.fromEntries(entries.filter(([, gift]) => isWhole(gift)));
  } catch {
    return {};
  }
}

export const unanswered = signal(read(sessionStorage.getItem(KEY)));
unanswered.subscribe((gifts) => sessionStorage.setItem(KEY, JSON.stringify(gifts)));

// Gifts in the address count only once the master has accepted the token that came with them, and that token may
// send gifts itself. So neither a stranger's link nor a viewer's can plant one.
let carried: { gifts: Gifts; token: string | undefined } | undefined;
takeFromAddress("gifts", (json) => (carried = { gifts: read(json), token: address.value.params.token }));
author.subscribe((who) => {
  if (!who || !carried || carried.token !== token.value) return;
  if (hasRole("game_master")) unanswered.value = { ...carried.gifts, ...unanswered.value };
  carried = undefined;
});

export function keepGift(to: string, gift: Gift): void {
  unanswered.value = { ...unanswered.value, [to]: gift };
}

export function forgetGift(to: string): void {
  unanswered.value = Object.fromEntries(Object.entries(unanswered.value).filter(([receiver]) => receiver !== to));
}

export const giftsToCarry = (): string | undefined => (Object.keys(unanswered.value).length > 0 ? JSON.stringify(unanswered.value) : undefined);
