// Follows the lead from one master to another. Each master is an origin with a storage of its own, so the page takes
// its view, its token and its unanswered gifts along in the address.

import { effect } from "@preact/signals";

import { linkWith } from "./address.js";
import { giftsToCarry } from "./desk/unanswered.js";
import { openDialogs } from "./panels/dialog.js";
import { token } from "./session.js";
import { link } from "./state.js";

/** A page that has only just loaded does not move on by itself, so that two masters cannot pass it back and forth. */
const SETTLING_MS = 3000;

const luggage = (): string => linkWith({ token: token.value ?? undefined, gifts: giftsToCarry() });

/** A standby redirects to the leader, and the browser keeps what follows the `#`. */
export function goToLeader(): void {
  history.replaceState(null, "", luggage());
  location.reload();
}

const isLoopback = (host: string): boolean => /^(localhost|127\.[\d.]+|\[::1\])$/.test(host);

/** From another machine, a master's loopback address would lead the token to some program of the user's own. */
export const isWithinReach = (url: string): boolean => !isLoopback(new URL(url).hostname) || isLoopback(location.hostname);

export function goToMaster(url: string): void {
  location.replace(new URL(luggage(), url));
}

/** It waits while a dialog is open, since what has been typed there would be lost. */
export function followLeader(): void {
  const stop = effect(() => {
    if (link.value.state !== "standby" || openDialogs.value > 0 || performance.now() < SETTLING_MS) return;
    stop();
    goToLeader();
  });
}
