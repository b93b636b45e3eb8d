// One player's side of the social services: it joins the six, and turns the client's events into theirs.

import type { Client } from "../client.js";
import { Listeners } from "../listeners.js";
import type { Events, Watched } from "../model.js";
import type { RequestError } from "../session.js";
import { type Contact, CONTACTS, Friends } from "./friends.js";
import { type ChatLine, type GroupInvitation, INVITATIONS, LINES } from "./groups.js";
import { APPLICATIONS, BANK_ITEMS, type BankItem, type Guild, type GuildApplication, type GuildMember, MEMBERS } from "./guild-model.js";
import { Guilds } from "./guilds.js";
import { Leaderboards } from "./leaderboards.js";
import { type Letter, LETTERS, Mail } from "./mail.js";
import { type Listing, LISTINGS, Market } from "./market.js";
import { Parties, type Party } from "./parties.js";
import { type ClientOfAnyGame, Requests, type Service, SERVICES } from "./requests.js";
import { GUILD_KIND, PARTY_KIND, readChange, type Table } from "./tables.js";
import type { Person, Who } from "./wire.js";

/** `before` is undefined for a new row, and `after` for one that is gone. */
export interface Change<Row> {
  readonly before: Row | undefined;
  readonly after: Row | undefined;
}

/** What `Social.on` can listen for. The getters already show each one's effect. */
export interface SocialEvents<Item = unknown> {
  /**
   * All the player's contacts, invitations, letters and listings have come, and none of those has an event of its own.
   * That is so after each login and resume, but not until the player has had one of them. The very first comes this way too.
   */
  ready: undefined;
  contact: Change<Contact>;
  invitation: Change<GroupInvitation>;
  letter: Change<Letter<Item>>;
  listing: Change<Listing<Item>>;
  /** The player's party has begun, changed or ended. A resume ends it, and then brings it again with its lines. */
  party: Party | undefined;
  /** A new line. It may be the player's own, or that of a player whom they have blocked. */
  partyLine: ChatLine;
  /** As for a party. A guild that begins brings its members, applications, bank and lines without events of their own. */
  guild: Guild | undefined;
  guildLine: ChatLine;
  member: Change<GuildMember>;
  application: Change<GuildApplication>;
  bankItem: Change<BankItem<Item>>;
}

const ROW_EVENTS: [keyof SocialEvents, Table<unknown>][] = [
  ["contact", CONTACTS],
  ["invitation", INVITATIONS],
  ["letter", LETTERS],
  ["listing", LISTINGS],
  ["member", MEMBERS],
  ["application", APPLICATIONS],
  ["bankItem", BANK_ITEMS],
];

/**
 * The type parameters are the game's `Inventory::Item`, `Inventory::Choice` and `SocialGame::PartyFields`. A call rejects
 * with a `RequestError` if the server has not carried it out, and with a `SendError` if it could not be sent.
 */
export class Social<Item = unknown, Choice = unknown, PartyFields = unknown> {
  readonly friends: Friends;
  readonly parties: Parties<PartyFields>;
  readonly guilds: Guilds<Item, Choice>;
  readonly mail: Mail<Item, Choice>;
  readonly market: Market<Item, Choice>;
  readonly leaderboards: Leaderboards;
  readonly #client: Client;
  readonly #requests: Requests;
  readonly #listeners = new Listeners<SocialEvents>();

  /** Make one for each client. It lasts as long as the client does. */
  constructor(gameClient: ClientOfAnyGame) {
    const client = gameClient as unknown as Client;
    this.#client = client;
    this.#requests = Requests.of(client);
    this.friends = new Friends(client, this.#requests);
    this.parties = new Parties(client, this.#requests);
    this.guilds = new Guilds(client, this.#requests);
    this.mail = new Mail(client, this.#requests);
    this.market = new Market(client, this.#requests);
    this.leaderboards = new Leaderboards(this.#requests);
    client.on("watchReady", (record) => (record.id === client.me.id ? this.#listeners.call("ready", undefined) : this.#noteGroup(record)));
    client.on("watchedField", ({ record }) => this.#noteGroup(record));
    client.on("watchEnded", (record) => this.#noteGroup(record));
    client.on("watchedRow", (change) => this.#noteRow(change));
  }

  /** Those that the game has on. */
  get services(): Service[] {
    return SERVICES.filter((service) => this.has(service));
  }

  has(service: Service): boolean {
    return this.#requests.recordOf(service) !== undefined;
  }

  /** Returns a function that stops listening. */
  on<E extends keyof SocialEvents>(name: E, listener: (event: SocialEvents<Item>[E]) => void): () => void {
    return this.#listeners.add(name, listener);
  }

  /** Whispers to any player, and resolves with who that is. A refusal of the line comes as the client's event `refused`. */
  async whisper(who: Who, text: string): Promise<Person> {
    const person = await this.friends.find(who);
    this.#client.say({ whisper: person.id }, text);
    return person;
  }

  /**
   * Sends a request again under its id, after it has failed with the outcome `unknown`. If it has committed, this does
   * nothing. It first waits for a resume that is under way. If it fails too, its own error can be repeated.
   */
  repeat(error: RequestError): Promise<void> {
    return this.#requests.repeat(error);
  }

  #noteGroup({ kind }: Watched): void {
    if (kind === PARTY_KIND) this.#listeners.call("party", this.parties.current);
    if (kind === GUILD_KIND) this.#listeners.call("guild", this.guilds.current);
  }

  #noteRow(change: Events["watchedRow"]): void {
    const { record, table, after } = change;
    if (table === LINES.name && after) this.#listeners.call(record.kind === PARTY_KIND ? "partyLine" : "guildLine", LINES.read(after as never));
    for (const [event, rows] of ROW_EVENTS) {
      if (rows.name === table) this.#listeners.call(event, readChange(rows, change) as never);
    }
  }
}
