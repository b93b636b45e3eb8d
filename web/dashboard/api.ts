// Requests to the admin API. Every failure is an `ApiError` whose message is fit to show.

import { type Json, parseExactly, stringifyExactly } from "./json.js";
import { dropRefusedSession, token } from "./session.js";

/** The master answers for the cluster's state from its memory. */
const STATE_TIMEOUT_MS = 4000;
/** Anything else may wait for the store, which gives up after 10 s. */
const STORE_TIMEOUT_MS = 15_000;

type Method = "GET" | "POST" | "PATCH" | "DELETE";
/** A member that is undefined is left out. */
export type Body = Record<string, Json | undefined>;

export class ApiError extends Error {
  constructor(
    readonly status: number | "unreachable" | "standby",
    message: string,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, status: ApiError["status"]): boolean => error instanceof ApiError && error.status === status;

/** Whether a change that has failed so may have been made all the same. */
export const leavesDoubt = (error: unknown): boolean => error instanceof ApiError && error.status !== "standby" && (error.status === "unreachable" || error.status >= 500);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export function nullIfAbsent(error: unknown): null {
  if (hasStatus(error, 404)) return null;
  throw error;
}

function unreachable(): never {
  throw new ApiError("unreachable", "the master does not answer");
}

async function request<T>(method: Method, route: string, body: Body | undefined, timeoutMs: number): Promise<T> {
  const offered = token.value;
  const headers = new Headers();
  if (offered) headers.set("authorization", `Bearer ${offered}`);
  if (body) headers.set("content-type", "application/json");
  const members = Object.entries(body ?? {}).filter((member): member is [string, Json] => member[1] !== undefined);
  const options = { method, headers, body: body && stringifyExactly(Object.fromEntries(members)), signal: AbortSignal.timeout(timeoutMs) };
  const response = await fetch(`api/v1/${route}`, { ...options, redirect: "manual", cache: "no-store" }).catch(unreachable);
  if (response.type === "opaqueredirect") throw new ApiError("standby", "this master is a standby, and another leads");
  if (response.ok) return (await response.text().then(parseExactly).catch(unreachable)) as T;
  if (response.status === 401) {
    if (offered !== null && offered === token.value) dropRefusedSession();
    // Much can be read without a token, and another may have been given meanwhile.
    if (offered !== token.value && method === "GET") return request(method, route, body, timeoutMs);
  }
  // A proxy's failure need not be JSON.
  const failure: { error?: string } | null = await response.json().catch(() => null);
  throw new ApiError(response.status, failure?.error ?? `the answer was HTTP ${response.status}`);
}

/** For the cluster's state. */
export const get = <T>(route: string): Promise<T> => request("GET", route, undefined, STATE_TIMEOUT_MS);

/** For what is in the store. */
export const load = <T>(route: string): Promise<T> => request("GET", route, undefined, STORE_TIMEOUT_MS);

export const send = <T>(method: Exclude<Method, "GET">, route: string, body?: Body): Promise<T> => request(method, route, body, STORE_TIMEOUT_MS);
