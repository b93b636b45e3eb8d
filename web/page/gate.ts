// Signing in, choosing a realm and a character, and the queue.

import { type Account, type Character, type Client, ConnectionError, type Invitation, type Login, LoginError, type QueuePlace, type Realm } from "worldmesh";

import { byId, make, write } from "./dom.js";
import { clearChat } from "./hud.js";
import { isPassing, retry } from "./retry.js";
import { counted, sentence } from "./social/words.js";

const PANELS = ["sign-in", "realms", "characters", "waiting"] as const;

const REPLACED = "you have entered the world in another tab, or on another device. Press Play to go on here instead";

type Panel = (typeof PANELS)[number];

interface Entrant {
  readonly account: Account;
  readonly character: Character;
}

/** What lies beyond the gate. */
export interface World {
  connect(invitation: Invitation): Promise<Client>;
  play(client: Client, isClusterUp: () => Promise<boolean>): void;
}

/** Keeps strangers out of a guest on this browser. On one's own machine the name is enough. */
function guestSecret(): string {
  if (["localhost", "127.0.0.1", "[::1]"].includes(location.hostname)) return "";
  const secret = localStorage.getItem("guest-secret") ?? crypto.getRandomValues(new Uint32Array(4)).join();
  localStorage.setItem("guest-secret", secret);
  return secret;
}

/** A guest has a character from the start only in the realm that holds the accounts. */
async function firstCharacter(account: Account, name: string): Promise<Entrant> {
  const [character] = await account.characters();
  return { account, character: character ?? (await account.createCharacter(name)) };
}

const valueOf = (id: string): string => byId<HTMLInputElement>(id).value;
const resetForm = (id: string): void => byId<HTMLFormElement>(id).reset();

export class Gate {
  readonly #login: Login;
  readonly #world: World;
  /** The one that has been chosen, if there are several. */
  #realm: string | undefined;
  /** In the realm that has been chosen, if there are several. */
  #account: Account | undefined;
  /** The panel that the player comes back to, after a failure or a stay in the world. */
  #resting: Panel = "sign-in";

  constructor(login: Login, world: World) {
    this.#login = login;
    this.#world = world;
    this.#onSubmit("guest-form", async () => {
      const account = await login.guest(valueOf("guest-name"), guestSecret());
      const realms = await account.realms();
      if (realms.length === 1) return this.#enter(() => firstCharacter(account, valueOf("guest-name")));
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
  }

  open(error?: Error): void {
    this.#show(this.#resting);
    clearChat();
    if (error) byId("problem").textContent = sentence(error.message) + (isPassing(error) ? " Try again in a moment." : "");
  }

  enterAsGuest(name: string, realm?: string): void {
    byId<HTMLInputElement>("guest-name").value = name;
    this.#realm = realm;
    const signIn = async (): Promise<Entrant> => {
      const account = await this.#login.guest(name, guestSecret());
      return firstCharacter(realm === undefined ? account : account.inRealm(realm), name);
    };
    this.#try(() => this.#enter(signIn));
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
    this.#realm = undefined;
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
    // The control that had the focus may be gone, and Tab then goes on from the top of the gate.
    const focused = document.activeElement;
    if (panel && (!byId("gate").contains(focused) || focused?.closest("[hidden]"))) byId("gate").focus();
  }

  #try(work: () => Promise<void>): void {
    const account = this.#account;
    work().catch((error: Error) => {
      const hasSignedOutSince = account !== undefined && account !== this.#account;
      if (hasSignedOutSince) return;
      if (error instanceof LoginError && error.code === "signed_out") this.#forgetAccount();
      // The player has cancelled, and may be entering anew by now.
      if (error.name !== "AbortError") this.open(error);
    });
  }

  #onSubmit(form: string, work: (button: HTMLElement | null) => Promise<void>): void {
    byId(form).onsubmit = (event) => {
      event.preventDefault();
      this.#try(() => work(event.submitter));
    };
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
        this.#realm = name;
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
      enter.onclick = () => this.#try(() => this.#enter(async () => ({ account, character })));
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

  /** `find` gives whom to enter as. `lost` is why the player's last stay has ended, if they are being brought back. */
  async #enter(find: () => Promise<Entrant>, lost?: Error): Promise<void> {
    const leaving = new AbortController();
    const { signal } = leaving;
    const withoutBody = byId<HTMLInputElement>("without-body").checked;
    const tell = (text: string): void => {
      if (!signal.aborted) write(byId("place"), text);
    };
    const onQueue = ({ position, waitSeconds }: QueuePlace): void => {
      const wait = waitSeconds === undefined ? "" : `, with about ${Math.ceil(waitSeconds / 60)} min to wait`;
      tell(`The world is full, or cannot take players just now. You are number ${position} in the queue${wait}.`);
    };
    byId("leave-queue").onclick = () => {
      leaving.abort();
      this.open();
    };
    this.#show("waiting");
    tell(lost ? `${sentence(lost.message)} Bringing you back…` : "Entering the world…");

    let found: Entrant | undefined;
    const connect = async (): Promise<[Entrant, Client]> => {
      found ??= await find();
      const invitation = await found.account.enter(found.character.id, { withoutBody, signal, onQueue });
      signal.throwIfAborted();
      return [found, await this.#world.connect(invitation)];
    };
    const [entrant, client] = await retry(connect, ({ message }) => tell(`Cannot enter yet: ${message}. Trying again…`), signal);
    if (signal.aborted) return client.close();
    this.#world.play(client, () => this.#isUp(entrant.account));
    client.on("closed", (error) => {
      if (isPassing(error)) this.#try(() => this.#enter(async () => entrant, error));
      else this.open(error instanceof ConnectionError && error.reason === "replaced" ? new Error(REPLACED) : error);
    });
    this.#show(undefined);
  }

  async #isUp(account: Account): Promise<boolean> {
    try {
      const realms = await account.realms();
      return (realms.find(({ name }) => name === this.#realm) ?? realms[0])?.isUp ?? false;
    } catch (error) {
      // A session that has ended cannot ask, and the store has answered to say so.
      return !isPassing(error);
    }
  }
}
