// The admin token lasts as long as the tab, and never stays in the address, whence it could be copied or bookmarked.

import { signal } from "@preact/signals";

const KEY = "worldmesh.token";

export const token = signal(sessionStorage.getItem(KEY));

/** Whether the page has no token because the master has refused the last that was given. */
export const wasTokenRefused = signal(false);

/** The open request for the token. `answer` takes whether one was given. */
export const tokenRequest = signal<{ isOptional: boolean; answer(isGiven: boolean): void } | null>(null);

export function keepToken(value: string): void {
  sessionStorage.setItem(KEY, value);
  token.value = value;
  wasTokenRefused.value = false;
  tokenRequest.value?.answer(true);
}

export function dropRefusedToken(): void {
  sessionStorage.removeItem(KEY);
  token.value = null;
  wasTokenRefused.value = true;
}

/** After the master has answered 401. Resolves to whether there is a new token to try. */
export function askForToken(isOptional: boolean): Promise<boolean> {
  tokenRequest.value?.answer(false);
  return new Promise((resolve) => {
    const answer = (isGiven: boolean) => {
      tokenRequest.value = null;
      resolve(isGiven);
    };
    tokenRequest.value = { isOptional, answer };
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
