// Requests to the admin API. Every failure is an `ApiError` whose message is fit to show.

import { dropRefusedToken, token } from "./token.js";

const TIMEOUT_MS = 4000;

export class ApiError extends Error {
  constructor(
    readonly status: number | "unreachable" | "standby",
    message: string,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, status: ApiError["status"]): boolean => error instanceof ApiError && error.status === status;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

async function request<T>(route: string, options: RequestInit): Promise<T> {
  const headers = new Headers(options.headers);
  const offered = token.value;
  if (offered) headers.set("authorization", `Bearer ${offered}`);
  const unreachable = (): never => {
    throw new ApiError("unreachable", "the master does not answer");
  };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(`api/v1/${route}`, { ...options, headers, signal, redirect: "manual", cache: "no-store" }).catch(unreachable);
  if (response.type === "opaqueredirect") throw new ApiError("standby", "this master is a standby, and another leads");
  if (response.ok) return response.json().catch(unreachable);
  if (response.status === 401) {
    if (offered !== null && offered === token.value) dropRefusedToken();
    // Much can be read without a token, and another may have been given meanwhile.
    if (offered !== token.value) return request(route, options);
  }
  // A proxy's failure need not be JSON.
  const failure: { error?: string } | null = await response.json().catch(() => null);
  throw new ApiError(response.status, failure?.error ?? `the answer was HTTP ${response.status}`);
}

export const get = <T>(route: string): Promise<T> => request(route, {});

export const post = (route: string, body: object): Promise<unknown> =>
  request(route, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
