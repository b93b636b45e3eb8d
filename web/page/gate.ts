// Signing in, choosing a character, and the queue.

import { type Account, type Character, type Invitation, type Login, LoginError } from "worldmesh";

import { byId, make } from "./dom.js";

type Panel = "sign-in" | "characters" | "waiting";

/** Keeps strangers out of a guest on this browser. On one's own machine the name is enough. */
function guestSecret(): string {
  if (["localhost", "127.0.0.1", "[::1]"].includes(location.hostname)) return "";
  const secret = localStorage.getItem("guest-secret") ?? crypto.getRandomValues(new Uint32Array(4)).join();
  localStorage.setItem("guest-secret", secret);
  return secret;
}

const valueOf = (id: string): string => byId<HTMLInputElement>(id).value;
const resetForm = (id: string): void => byId<HTMLFormElement>(id).reset();

export class Gate {
  readonly #login: Login;
  readonly #play: (invitation: Invitation) => Promise<void>;
  #account: Account | undefined;

  constructor(login: Login, play: (invitation: Invitation) => Promise<void>) {
    [this.#login, this.#play] = [login, play];
    this.#onSubmit("guest-form", () => this.#asGuest(valueOf("guest-name")));
    this.#onSubmit("account-form", async (button) => {
      const way = button?.id === "register" ? "register" : "password";
      const account = await login[way](valueOf("account-name"), valueOf("account-password"));
      this.#forgetAccount();
      this.#account = account;
      await this.#list(account);
    });
    this.#onSubmit("character-form", async () => {
      await this.#account?.createCharacter(valueOf("character-name"));
      resetForm("character-form");
      await this.#list(this.#account);
    });
    byId("sign-out").onclick = () => this.#signOut();
    login.ways().then(({ guests, registration }) => {
      [byId("guest-form").hidden, byId("register").hidden] = [!guests, !registration];
    }, (error: Error) => this.open(error));
  }

  open(error?: Error): void {
    this.#show(this.#account ? "characters" : "sign-in");
    byId("problem").textContent = error ? `${error.message.charAt(0).toUpperCase()}${error.message.slice(1)}.` : "";
  }

  enterAsGuest(name: string): void {
    byId<HTMLInputElement>("guest-name").value = name;
    this.#try(() => this.#asGuest(name));
  }

  /** The page forgets the account at once, whatever the server answers. */
  #signOut(): void {
    const account = this.#account;
    this.#forgetAccount();
    this.open();
    account?.signOut().catch((error: Error) => {
      if (byId("sign-in").hidden) return;
      this.open(new Error(`you are signed out of this page, but the session could not be ended on the server: ${error.message}`));
    });
  }

  /** Leaves nothing for the next person at this browser. The list's buttons hold the account's token too. */
  #forgetAccount(): void {
    this.#account = undefined;
    for (const id of ["character-list", "place"]) byId(id).replaceChildren();
    for (const form of ["guest-form", "account-form", "character-form"]) resetForm(form);
    byId("leave-queue").onclick = null;
  }

  #show(panel: Panel | undefined): void {
    // A password that was refused stays only for as long as it can be corrected.
    if (panel !== "sign-in") resetForm("account-form");
    [byId("gate").hidden, byId("problem").textContent] = [!panel, ""];
    for (const id of ["sign-in", "characters", "waiting"]) byId(id).hidden = id !== panel;
  }

  #try(work: () => Promise<void>): void {
    const account = this.#account;
    work().catch((error: Error) => {
      const hasSignedOutSince = account !== undefined && account !== this.#account;
      if (hasSignedOutSince) return;
      if (error instanceof LoginError && error.code === "signed_out") this.#forgetAccount();
      this.open(error.name === "AbortError" ? undefined : error);
    });
  }

  #onSubmit(form: string, work: (button: HTMLElement | null) => Promise<void>): void {
    byId(form).onsubmit = (event) => {
      event.preventDefault();
      this.#try(() => work(event.submitter));
    };
  }

  async #asGuest(name: string): Promise<void> {
    const account = await this.#login.guest(name, guestSecret());
    for (const character of (await account.characters()).slice(0, 1)) await this.#enter(account, character);
  }

  async #list(account: Account | undefined): Promise<void> {
    if (!account) return;
    const row = (character: Character): HTMLElement => {
      const [enter, remove] = [make("button", "primary", "Play"), make("button", "", "Delete")];
      enter.onclick = () => this.#try(() => this.#enter(account, character));
      remove.onclick = () => {
        if (!confirm(`Delete ${character.name} for good?`)) return;
        this.#try(() => account.deleteCharacter(character.id).then(() => this.#list(account)));
      };
      return make("li", "", make("bdi", "", character.name), enter, remove);
    };
    const characters = await account.characters();
    if (account !== this.#account) return;
    byId("character-list").replaceChildren(...characters.map(row));
    this.#show("characters");
  }

  async #enter(account: Account, character: Character): Promise<void> {
    const [leaving, status] = [new AbortController(), byId("place")];
    status.textContent = "Entering the world…";
    byId("leave-queue").onclick = () => {
      leaving.abort();
      this.open();
    };
    this.#show("waiting");
    const invitation = await account.enter(character.id, {
      signal: leaving.signal,
      onQueue: ({ position, waitSeconds }) => {
        const wait = waitSeconds === undefined ? "" : `, with about ${Math.ceil(waitSeconds / 60)} min to wait`;
        status.textContent = `The world is full. You are number ${position} in the queue${wait}.`;
      },
    });
    leaving.signal.throwIfAborted();
    await this.#play(invitation);
    this.#show(undefined);
  }
}
