// Signing in, choosing a realm and a character, and the queue.

import { type Account, type Character, type Invitation, type Login, LoginError, type Realm } from "worldmesh";

import { byId, make } from "./dom.js";
import { counted } from "./social/words.js";

const PANELS = ["sign-in", "realms", "characters", "waiting"] as const;

type Panel = (typeof PANELS)[number];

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
  /** In the realm that has been chosen, if there are several. */
  #account: Account | undefined;
  /** The panel that the player comes back to, after a failure or a stay in the world. */
  #resting: Panel = "sign-in";

  constructor(login: Login, play: (invitation: Invitation) => Promise<void>) {
    [this.#login, this.#play] = [login, play];
    this.#onSubmit("guest-form", async () => {
      const account = await login.guest(valueOf("guest-name"), guestSecret());
      const realms = await account.realms();
      if (realms.length === 1) return this.#enterAtOnce(account, valueOf("guest-name"));
      this.#forgetAccount();
      this.#account = account;
      this.#listRealms(account, realms);
    });
    this.#onSubmit("account-form", async (button) => {
      const way = button?.id === "register" ? "register" : "password";
      const account = await login[way](valueOf("account-name"), valueOf("account-password"));
      this.#forgetAccount();
      this.#account = account;
      await this.#choose(account);
    });
    this.#onSubmit("character-form", async () => {
      await this.#account?.createCharacter(valueOf("character-name"));
      resetForm("character-form");
      await this.#list(this.#account);
    });
    for (const id of ["refresh-realms", "change-realm"]) byId(id).onclick = () => this.#try(() => this.#choose(this.#account));
    byId("sign-out").onclick = () => this.#signOut();
    login.ways().then(({ guests, registration }) => {
      [byId("guest-form").hidden, byId("register").hidden] = [!guests, !registration];
    }, (error: Error) => this.open(error));
  }

  open(error?: Error): void {
    this.#show(this.#resting);
    byId("problem").textContent = error ? `${error.message.charAt(0).toUpperCase()}${error.message.slice(1)}.` : "";
  }

  enterAsGuest(name: string, realm?: string): void {
    byId<HTMLInputElement>("guest-name").value = name;
    this.#try(async () => {
      const account = await this.#login.guest(name, guestSecret());
      await this.#enterAtOnce(realm === undefined ? account : account.inRealm(realm), name);
    });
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
    this.#resting = "sign-in";
    byId("chosen-realm").hidden = true;
    for (const id of ["realm-list", "character-list", "place"]) byId(id).replaceChildren();
    for (const form of ["guest-form", "account-form", "character-form"]) resetForm(form);
    byId("leave-queue").onclick = null;
  }

  #show(panel: Panel | undefined): void {
    // A password that was refused stays only for as long as it can be corrected.
    if (panel !== "sign-in") resetForm("account-form");
    [byId("gate").hidden, byId("problem").textContent] = [!panel, ""];
    for (const id of PANELS) byId(id).hidden = id !== panel;
    byId("body-choice").hidden = panel !== "sign-in" && panel !== "characters";
    byId("sign-out").hidden = panel !== "realms" && panel !== "characters";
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

  /** A guest has a character from the start only in the realm that holds the accounts. */
  async #enterAtOnce(account: Account, name: string): Promise<void> {
    const [character] = await account.characters();
    await this.#enter(account, character ?? (await account.createCharacter(name)));
  }

  /** Offers the realms, or the characters if there is only one realm. */
  async #choose(account: Account | undefined): Promise<void> {
    const realms = await account?.realms();
    if (!account || !realms || account !== this.#account) return;
    if (realms.length > 1) this.#listRealms(account, realms);
    else await this.#list(account);
  }

  #listRealms(account: Account, realms: Realm[]): void {
    const row = ({ name, isUp, players, queued, characters }: Realm): HTMLElement => {
      const choose = Object.assign(make("button", "primary", "Choose"), { disabled: !isUp });
      choose.onclick = () => {
        this.#account = account.inRealm(name);
        byId("realm-name").textContent = name;
        byId("chosen-realm").hidden = false;
        this.#try(() => this.#list(this.#account));
      };
      const crowd = `${counted(players, "player")} online${queued > 0 ? `, ${queued} in the queue` : ""}`;
      const about = make("div", "", make("b", "", name), isUp ? make("small", "", crowd) : make("small", "down", "Down"));
      const names = characters.flatMap((character) => [", ", make("bdi", "", character.name)]).slice(1);
      if (names.length > 0) about.append(make("small", "", "Your characters: ", ...names));
      else if (isUp) about.append(make("small", "", "You have no character here yet"));
      return make("li", "", about, choose);
    };
    byId("realm-list").replaceChildren(...realms.map(row));
    this.#resting = "realms";
    this.open();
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
    this.#resting = "characters";
    this.open();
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
      withoutBody: byId<HTMLInputElement>("without-body").checked,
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
