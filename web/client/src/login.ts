// A client of a login server.

import type { EntityId } from "./model.js";

/** A place in the queue outlasts a failure this long. */
const MAX_FAILURES_IN_QUEUE = 15;
const RETRY_MS = 1000;
const TIMEOUT_MS = 15_000;
const PASSING = ["network", "unavailable", "too_frequent"];

export interface Character {
  readonly id: EntityId;
  /** Any Unicode. Show it as text, and never as markup. */
  readonly name: string;
}

/** All that a client needs to enter. Its ticket lets one connection in. */
export interface Invitation {
  readonly ticket: string;
  readonly gateways: readonly string[];
  /** Hashes of the certificates to trust for WebTransport. Empty if the gateways have a real certificate. */
  readonly pins: readonly string[];
  /** What a WebSocket dials at the gateways. If it is absent, that is `wss` without pins and `ws` with them. */
  readonly websocket_scheme?: "ws" | "wss";
}

export interface QueuePlace {
  /** 1 is next. */
  readonly position: number;
  /** An estimate, once the queue has moved. */
  readonly waitSeconds: number | undefined;
}

export interface LoginOptions {
  /** The game's version, which the server holds against `login.min_client_version`. */
  clientVersion?: string;
}

export interface EnterOptions {
  /** Called each time that the server has been asked, while the world is full. */
  onQueue?: (place: QueuePlace) => void;
  /** Leaves the queue. */
  signal?: AbortSignal;
}

/** Its message is for the player. */
export class LoginError extends Error {
  /** `code` is `network`, or one of those in docs/protocol.md, such as `banned` or `outdated`. */
  constructor(readonly code: string, message: string) {
    super(message);
  }
}

interface Queued {
  position: number;
  wait_seconds: number | null;
  retry_ms: number;
}

type Listed = { id: number; name: string };

const character = ({ id, name }: Listed): Character => ({ id: BigInt(id), name });

async function call<T>(url: string, method: string, route: string, body?: object, token?: string): Promise<T> {
  const headers = token ? { authorization: `Bearer ${token}` } : undefined;
  const request = { method, headers, body: body && JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) };
  const response = await fetch(`${url.replace(/\/+$/, "")}/api/v1/${route}`, request).catch(() => undefined);
  const answer: unknown = await response?.json().catch(() => undefined);
  if (response?.ok && (answer !== undefined || response.status === 204)) return answer as T;
  const { code = "network", error = "no answer from the login server" } = (answer ?? {}) as Record<string, string>;
  throw new LoginError(code, error);
}

export class Login {
  /** `url` is the login server's, such as `https://login.example.com`. */
  constructor(readonly url: string, readonly options: LoginOptions = {}) {}

  /** Which ways in are open to this client. */
  async ways(): Promise<{ guests: boolean; registration: boolean; jwt: boolean; minClientVersion: string }> {
    type Options = { guests: boolean; registration: boolean; jwt: boolean; min_client_version: string };
    const { guests, registration, jwt, min_client_version } = await call<Options>(this.url, "GET", "options");
    return { guests, registration, jwt, minClientVersion: min_client_version };
  }

  /** Makes an account and signs in. A name that is taken fails as a wrong password does. */
  async register(name: string, password: string): Promise<Account> {
    await call(this.url, "POST", "accounts", { name, password });
    return this.password(name, password);
  }

  password(name: string, password: string): Promise<Account> {
    return this.#signIn({ name, password });
  }

  /** A guest has one character of that name. Whoever gives the same name and secret is the same guest. */
  guest(name: string, secret = ""): Promise<Account> {
    return this.#signIn({ guest: name, secret });
  }

  /** With a token from the studio's own accounts. */
  jwt(token: string): Promise<Account> {
    return this.#signIn({ jwt: token });
  }

  async #signIn(credentials: object): Promise<Account> {
    return new Account(this, (await call<{ token: string }>(this.url, "POST", "sessions", credentials)).token);
  }
}

/** An account that has signed in. Keep `token` to make it again later. */
export class Account {
  readonly #login: Login;
  #token: string;

  constructor(login: Login, token: string) {
    [this.#login, this.#token] = [login, token];
  }

  get token(): string {
    return this.#token;
  }

  /** The oldest first. */
  async characters(): Promise<Character[]> {
    return (await this.#call<Listed[]>("GET", "characters")).map(character);
  }

  async createCharacter(name: string): Promise<Character> {
    return character(await this.#call("POST", "characters", { name }));
  }

  /** It cannot be undone. */
  async deleteCharacter(id: EntityId): Promise<void> {
    await this.#call("DELETE", `characters/${id}`);
  }

  /** It signs the account out everywhere else. */
  async changePassword(password: string, newPassword: string): Promise<void> {
    this.#token = (await this.#call<{ token: string }>("PUT", "password", { password, new_password: newPassword })).token;
  }

  /** Ends this session on the server, and no other of the account's. It also resolves if the session was over already. */
  async signOut(): Promise<void> {
    await this.#call("DELETE", "sessions").catch((error: LoginError) => {
      if (error.code !== "signed_out") throw error;
    });
  }

  /** Asks for a ticket for that character, and waits while the world is full. */
  async enter(id: EntityId, { onQueue, signal }: EnterOptions = {}): Promise<Invitation> {
    const body = { client_version: this.#login.options.clientVersion };
    for (let failuresLeft = 0; ; ) {
      signal?.throwIfAborted();
      const answer = await this.#call<Invitation | Queued>("POST", `characters/${id}/enter`, body).catch((error: LoginError) => {
        if (failuresLeft-- <= 0 || !PASSING.includes(error.code)) throw error;
      });
      if (answer && "ticket" in answer) return answer;
      if (answer) {
        failuresLeft = MAX_FAILURES_IN_QUEUE;
        onQueue?.({ position: answer.position, waitSeconds: answer.wait_seconds ?? undefined });
      }
      await new Promise((wake) => setTimeout(wake, answer?.retry_ms ?? RETRY_MS));
    }
  }

  #call<T>(method: string, route: string, body?: object): Promise<T> {
    return call(this.#login.url, method, route, body, this.#token);
  }
}
