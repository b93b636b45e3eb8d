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

/** One cluster of a game that has several. */
export interface Realm {
  readonly name: string;
  /** Whether it takes players just now. */
  readonly isUp: boolean;
  readonly players: number;
  /** The accounts that wait to enter. */
  readonly queued: number;
  /** The account's own. They are not known while the realm does not answer. */
  readonly characters: readonly Character[];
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
  /** Enters with only the record, the chat and the services, as for a lobby or a companion app. */
  withoutBody?: boolean;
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

  /** Which ways in are open to this client. A realm whose accounts are held elsewhere has none, and gives that URL as `home`. */
  async ways(): Promise<{ guests: boolean; registration: boolean; jwt: boolean; minClientVersion: string; home: string | undefined }> {
    type Options = { guests: boolean; registration: boolean; jwt: boolean; min_client_version: string; home?: string | null };
    const { guests, registration, jwt, min_client_version, home } = await call<Options>(this.url, "GET", "options");
    return { guests, registration, jwt, minClientVersion: min_client_version, home: home ?? undefined };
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
  /** It is shared with those that `inRealm` makes, since a new password replaces the token for all. */
  #session: { token: string };
  #realm: string | undefined;

  constructor(login: Login, token: string) {
    this.#login = login;
    this.#session = { token };
  }

  get token(): string {
    return this.#session.token;
  }

  /** The login server's own realm comes first. A game with one cluster has only that. */
  async realms(): Promise<Realm[]> {
    type Described = { name: string; is_up: boolean; players: number; queued: number; characters: Listed[] };
    const realms = await this.#call<Described[]>("GET", "realms");
    return realms.map(({ name, is_up, players, queued, characters }) => ({ name, isUp: is_up, players, queued, characters: characters.map(character) }));
  }

  /** The same account, whose calls about characters, and whose `enter`, are for that realm. */
  inRealm(name: string): Account {
    const account = new Account(this.#login, this.token);
    account.#session = this.#session;
    account.#realm = name;
    return account;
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
    this.#session.token = (await this.#call<{ token: string }>("PUT", "password", { password, new_password: newPassword })).token;
  }

  /** Ends this session on the server, and no other of the account's. It also resolves if the session was over already. */
  async signOut(): Promise<void> {
    await this.#call("DELETE", "sessions").catch((error: LoginError) => {
      if (error.code !== "signed_out") throw error;
    });
  }

  /** Asks for a ticket for that character, and waits while the world is full. */
  async enter(id: EntityId, { onQueue, withoutBody, signal }: EnterOptions = {}): Promise<Invitation> {
    const body = { client_version: this.#login.options.clientVersion, without_body: withoutBody };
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
    const query = this.#realm !== undefined && route.startsWith("characters") ? `?realm=${encodeURIComponent(this.#realm)}` : "";
    return call(this.#login.url, method, route + query, body, this.token);
  }
}
