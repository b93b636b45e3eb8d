// The admin token lasts as long as the tab, and never stays in the address, whence it could be copied or bookmarked.

import { signal } from "@preact/signals";

const KEY = "worldmesh.token";

export const token = signal(sessionStorage.getItem(KEY));

/** The open request for the token. `answer` takes whether one was given. */
export const tokenRequest = signal<{ wasRefused: boolean; isOptional: boolean; answer(isGiven: boolean): void } | null>(null);

export function keepToken(value: string): void {
  sessionStorage.setItem(KEY, value);
  token.value = value;
  tokenRequest.value?.answer(true);
}

/** After the master has answered 401. Resolves to whether there is a new token to try. */
export function askForToken(isOptional: boolean): Promise<boolean> {
  const wasRefused = token.value !== null;
  tokenRequest.value?.answer(false);
  sessionStorage.removeItem(KEY);
  token.value = null;
  return new Promise((resolve) => {
    const answer = (isGiven: boolean) => {
      tokenRequest.value = null;
      resolve(isGiven);
    };
    tokenRequest.value = { wasRefused, isOptional, answer };
  });
}

export function takeTokenFromAddress(): void {
  // Not `URLSearchParams` alone, which would read a token's `+` as a space.
  const offered = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (offered === null) return;
  history.replaceState(null, "", location.pathname + location.search);
  if (/^[!-~]+$/.test(offered)) keepToken(offered);
}

/** A standby redirects to the leader, which is another origin with another storage, so the token goes along. */
export function reloadWithToken(): void {
  if (token.value) history.replaceState(null, "", `#token=${encodeURIComponent(token.value)}`);
  location.reload();
}
