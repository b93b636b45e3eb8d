// Who is signed in. The token is the admin token or a member of staff's. It lasts as long as the tab, and the open tabs
// hand it to a new one, so that it is never written to disk for good and never stays in the address.

import { batch, computed, signal } from "@preact/signals";

import { takeFromAddress } from "./address.js";
import type { Author, StaffRole } from "./schema.js";

const KEY = "worldmesh.session";
const STAFF_PREFIX = "staff-";

export const ROLES: readonly StaffRole[] = ["viewer", "game_master", "operator"];

interface Session {
  token: string;
  /** In seconds since 1970. It is known only where the member has signed in. */
  expires?: number;
}

type TabMessage = { kind: "wanted" } | { kind: "begun"; session: Session } | { kind: "signed out"; token: string };

const otherTabs = new BroadcastChannel(KEY);
const tellOtherTabs = (message: TabMessage) => otherTabs.postMessage(message);

const session = signal<Session | null>(JSON.parse(sessionStorage.getItem(KEY) ?? "null"));
export const token = computed(() => session.value?.token ?? null);

/** Whose the token is, once the master has said. */
export const author = signal<Author | null>(null);

/** Why the page has no token any more, if the master has refused the last. */
export const refusal = signal<{ of: "staff" | "admin token"; why: string } | null>(null);

/** The open request to sign in. `answer` takes whether someone has. */
export const signInRequest = signal<{ isOptional: boolean; answer(isSignedIn: boolean): void } | null>(null);

export const hasRole = (needed: StaffRole): boolean => author.value !== null && ROLES.indexOf(author.value.role) >= ROLES.indexOf(needed);

/** One who has not signed in sees the cluster's controls, and is asked to sign in on using one. */
export const seesControls = computed(() => token.value === null || hasRole("operator"));

export const roleTitle = (role: StaffRole): string => role.replace("_", " ");

function keep(next: Session | null): void {
  if (next) sessionStorage.setItem(KEY, JSON.stringify(next));
  else sessionStorage.removeItem(KEY);
  batch(() => {
    if (next?.token !== token.value) author.value = null;
    session.value = next;
    refusal.value = null;
  });
  if (next) signInRequest.value?.answer(true);
}

export function beginSession(next: Session): void {
  keep(next);
  tellOtherTabs({ kind: "begun", session: next });
}

export function endSession(): void {
  if (token.value) tellOtherTabs({ kind: "signed out", token: token.value });
  keep(null);
}

/** After the master has answered 401 to the token. */
export function dropRefusedSession(): void {
  if (!session.value) return;
  const { token, expires = Infinity } = session.value;
  keep(null);
  if (!token.startsWith(STAFF_PREFIX)) {
    refusal.value = { of: "admin token", why: "The master has refused that token." };
    return;
  }
  const hasExpired = Date.now() >= expires * 1000;
  const why = hasExpired ? "Your session has expired. Sign in again." : "Your session has ended: you were removed from the staff, given a new password or signed out.";
  refusal.value = { of: "staff", why };
  if (!signInRequest.value) void askToSignIn(true);
}

/** Resolves to whether there is a new token to try. */
export function askToSignIn(isOptional: boolean): Promise<boolean> {
  signInRequest.value?.answer(false);
  return new Promise((resolve) => {
    const answer = (isSignedIn: boolean) => {
      signInRequest.value = null;
      resolve(isSignedIn);
    };
    signInRequest.value = { isOptional, answer };
  });
}

/** Takes a token from the address, or else from another tab. */
export function findSession(): void {
  takeFromAddress("token", (token) => {
    if (/^[!-~]+$/.test(token)) beginSession({ token });
  });
  otherTabs.onmessage = ({ data }: MessageEvent<TabMessage>) => {
    if (data.kind === "wanted" && session.value) tellOtherTabs({ kind: "begun", session: session.value });
    if (data.kind === "begun" && !session.value) keep(data.session);
    if (data.kind === "signed out" && data.token === token.value) keep(null);
  };
  if (!session.value) tellOtherTabs({ kind: "wanted" });
}
