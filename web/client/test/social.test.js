// The social services: what is sent for each call, and how replies and rows are read.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { SendError, Social } from "../dist/index.js";
import { about } from "./clubs.js";
import { latest, write } from "./gateway.js";
import { addressOf, announce, ANSWER, commit, enterWith, lastRequest, SERVICES } from "./services.js";

const ME = 7n;
const PARTY = (1n << 62n) + 1n;
const GUILD = (1n << 62n) + 2n;
/** A letter's or a listing's id, which needs more than 32 bits. */
const LARGE = 2 ** 53 - 2;
const ANN = { id: 9, name: "Ann" };
const LINE = 21;
const REQUEST_TO = 11;
const REPEATED_REQUEST_TO = 12;

async function start(t, services = SERVICES) {
  const game = await enterWith(t, services);
  return { ...game, social: new Social(game.client) };
}

test("only the services that the game has on take requests", async (t) => {
  const { social } = await start(t, ["mail", "market"]);
  assert.deepEqual(social.services, ["mail", "market"]);
  await assert.rejects(social.friends.add("Ann"), SendError);
  assert.deepEqual([social.friends.contacts, social.parties.current, social.guilds.members, social.mail.letters], [[], undefined, [], []]);
});

test("each request without a reply is sent to its service as serde reads it", async (t) => {
  const { gateway, social } = await start(t);
  const large = BigInt(LARGE);
  const draft = { to: { Name: "Ann" }, subject: "", text: "", goods: { money: 0, items: [] }, cash_on_delivery: 0, lifetime_s: null };
  const calls = {
    friends: [
      ["add", ["Ann"], { Add: { Name: "Ann" } }],
      ["remove", [9n], { Remove: 9n }],
      ["block", [9n], { Block: { Id: 9n } }],
      ["unblock", [9n], { Unblock: 9n }],
    ],
    parties: [
      ["invite", ["Ann"], { Invite: { Name: "Ann" } }],
      ["accept", [PARTY], { Accept: PARTY }],
      ["decline", [PARTY], { Decline: PARTY }],
      ["leave", [], "Leave"],
      ["kick", [9n], { Kick: 9n }],
      ["handOver", [9n], { HandOver: 9n }],
      ["travel", ["crypt"], { Travel: "crypt" }],
    ],
    guilds: [
      ["found", ["Owls"], { Found: "Owls" }],
      ["apply", [GUILD], { Apply: { guild: GUILD, text: "" } }],
      ["review", [9n, true], { Review: { player: 9n, accept: true } }],
      ["invite", [9n], { Invite: { Id: 9n } }],
      ["accept", [GUILD], { Accept: GUILD }],
      ["decline", [GUILD], { Decline: GUILD }],
      ["leave", [], "Leave"],
      ["kick", [9n], { Kick: 9n }],
      ["setRank", [9n, 1], { SetRank: { player: 9n, rank: 1 } }],
      [
        "editRank",
        [3, { name: "New", rights: ["Chat"], dailyMoney: LARGE, dailyItems: 1 }],
        { EditRank: { place: 3, rank: { name: "New", rights: ["Chat"], daily_money: large, daily_items: 1 } } },
      ],
      ["removeRank", [], "RemoveRank"],
      ["setNotice", ["Hi"], { SetNotice: "Hi" }],
      ["handOver", [9n], { HandOver: 9n }],
      ["takeOver", [], "TakeOver"],
      ["disband", [], "Disband"],
      ["deposit", [{ items: ["sword"] }], { Deposit: { money: 0, items: ["sword"] } }],
      ["withdraw", [{ money: 2 ** 32, items: [LARGE] }], { Withdraw: { money: 1n << 32n, items: [large] } }],
    ],
    mail: [
      ["send", [{ to: "Ann" }], { Send: draft }],
      [
        "send",
        [{ to: "Ann", subject: "a", text: "b", items: [1], cashOnDelivery: 5, lifetimeSeconds: 60 }],
        { Send: { ...draft, subject: "a", text: "b", goods: { money: 0, items: [1] }, cash_on_delivery: 5, lifetime_s: 60 } },
      ],
      ["markRead", [LARGE], { Read: large }],
      ["collect", [LARGE], { Collect: large }],
      ["return", [LARGE], { Return: large }],
      ["delete", [LARGE], { Delete: large }],
      ["check", [], "Check"],
    ],
    market: [
      ["sell", [{ item: 1, startingBid: 4 }], { Sell: { item: 1, price: null, starting_bid: 4, lifetime_s: null } }],
      ["buy", [LARGE], { Buy: large }],
      ["bid", [LARGE, 5], { Bid: { listing: large, amount: 5 } }],
      ["cancel", [LARGE], { Cancel: large }],
    ],
  };
  for (const [service, all] of Object.entries(calls)) {
    for (const [method, words, expected] of all) {
      const answer = social[service][method](...words);
      const { tag, to, id, value } = lastRequest(gateway);
      assert.deepEqual([tag, to, value], [REQUEST_TO, addressOf(service), expected]);
      commit(gateway, id);
      assert.equal(await answer, undefined);
    }
  }
});

test("replies have ids as bigints, amounts as numbers, and undefined for what is absent", async (t) => {
  const { gateway, social } = await start(t);
  const ann = { id: 9n, name: "Ann" };
  const here = { player: 9, is_online: true, place: { space: "world", position: [1.5, 2] }, fields: null };
  const present = { player: 9n, isOnline: true, place: { space: "world", x: 1.5, y: 2 }, fields: undefined };
  const lots = { Lots: { lots: [{ id: BigInt(LARGE), seller: ANN, item: 1n << 63n, category: "a", name: "b", price: null, bid: 4, next_bid: 5, expires_ms: 1n << 40n }], next: "n" } };
  const page = { rows: [{ id: LARGE, seller: ann, item: 1n << 63n, category: "a", name: "b", price: undefined, bid: 4, nextBid: 5, expiresMs: 2 ** 40 }], next: "n" };
  const cases = [
    [() => social.friends.find("ann"), { Find: { Name: "ann" } }, { Found: ANN }, ann],
    [() => social.friends.presence(), { Presence: { after: null } }, { Presence: { playing: [here], next: null } }, [present]],
    [() => social.guilds.appliedTo(), "Applications", { Applications: [5] }, [5n]],
    [() => social.parties.status(), "Status", { Status: [{ ...here, fields: { health: 3 } }] }, [{ ...present, fields: { health: 3 } }]],
    [() => social.guilds.roster("a"), { Roster: { after: "a" } }, { Roster: { playing: [here], next: null } }, { rows: [present], next: undefined }],
    [
      () => social.guilds.search("O"),
      { Search: { name: "O", after: null } },
      { Guilds: { guilds: [{ id: GUILD, name: "Owls", members: 2 }], next: null } },
      { rows: [{ id: GUILD, name: "Owls", members: 2 }], next: undefined },
    ],
    [
      () => social.guilds.log(),
      { Log: { after: null } },
      { Log: { entries: [{ by: ANN, is_deposit: true, goods: { money: 3, items: [] }, time_ms: 1n << 40n }], next: null } },
      { rows: [{ by: ann, isDeposit: true, goods: { money: 3, items: [] }, timeMs: 2 ** 40 }], next: undefined },
    ],
    [() => social.market.search({ name: "b", maxPrice: 9 }), { Search: { category: null, name: "b", min_price: null, max_price: 9, after: null } }, lots, page],
    [() => social.market.bids(), { Bids: { after: null } }, lots, page],
    [
      () => social.leaderboards.boards(),
      "Boards",
      { Boards: [{ name: "a", keep: "Sum", is_lowest_best: false, is_for_guilds: true, seasons: ["0 4 * * MON", "UTC"], rewarded: 3 }] },
      [{ name: "a", keep: "Sum", isLowestBest: false, isForGuilds: true, seasons: { cron: "0 4 * * MON", timeZone: "UTC" }, rewarded: 3 }],
    ],
    [
      () => social.leaderboards.standings("a", { lastSeason: true }),
      { Standings: { board: "a", scope: "Top", last_season: true, after: null } },
      { Standings: { season: 2, standings: [{ rank: 1, entrant: ANN, score: -4 }], next: null } },
      { season: 2, rows: [{ rank: 1, entrant: ann, score: -4n }], next: undefined },
    ],
  ];
  for (const [call, request, reply, expected] of cases) {
    const answer = call();
    const { id, value } = lastRequest(gateway);
    assert.deepEqual(value, request);
    commit(gateway, id, reply);
    assert.deepEqual(await answer, expected);
  }
});

test("an amount that is not a whole number from 0 is never sent", async (t) => {
  const { gateway, social } = await start(t);
  for (const amount of [-1, 1.5, NaN, 2 ** 53]) await assert.rejects(social.market.bid(1, amount), SendError);
  assert.deepEqual(gateway.messages, []);
});

test("the player's own rows are in the getters, and each change is an event", async (t) => {
  const { social, watch, putRow } = await start(t);
  const events = [];
  for (const name of ["ready", "contact", "invitation", "letter", "listing"]) social.on(name, (event) => events.push([name, event]));
  watch(ME, "record");
  putRow(ME, "social_contact", { player: 9, name: "Ann", relation: "Blocked", is_online: false });
  putRow(ME, "social_invitation", { group: GUILD, to: { Guild: "Owls" }, from: ANN, expires_ms: 5 });
  const goods = { money: 2, items: [] };
  putRow(ME, "social_letter", { id: BigInt(LARGE), origin: { Player: ANN }, subject: "a", text: "b", goods, cash_on_delivery: 0, sent_ms: 1, expires_ms: null, is_read: false });
  putRow(ME, "social_listing", { id: 1, deposit: 2, lot: { id: 1, seller: ANN, item: 0, category: "", name: "", price: 9, bid: null, next_bid: null, expires_ms: 1 } });

  const from = { id: 9n, name: "Ann" };
  const contact = { player: 9n, name: "Ann", relation: "Blocked", isOnline: false };
  const invitation = { group: GUILD, to: "guild", guildName: "Owls", from, expiresMs: 5 };
  const letter = { id: LARGE, origin: { kind: "Player", player: from }, subject: "a", text: "b", goods, cashOnDelivery: 0, sentMs: 1, expiresMs: undefined, isRead: false };
  const [listing] = social.market.listings;
  assert.deepEqual([social.friends.contacts, social.guilds.invitations, social.parties.invitations, social.mail.letters], [[contact], [invitation], [], [letter]]);
  assert.deepEqual([listing.price, listing.deposit, social.friends.hasBlocked(9n)], [9, 2, true]);
  const added = Object.entries({ contact, invitation, letter, listing }).map(([name, after]) => [name, { before: undefined, after }]);
  assert.deepEqual(events.splice(0), [["ready", undefined], ...added]);

  putRow(ME, "social_contact");
  assert.deepEqual([events, social.friends.hasBlocked(9n)], [[["contact", { before: contact, after: undefined }]], false]);
});

test("a party and a guild begin, speak and end apart from each other", async (t) => {
  const { social, tell, watch, putRow } = await start(t);
  const events = [];
  social.on("party", (party) => events.push(`party of ${party?.members.length}`));
  social.on("guild", (guild) => events.push(`guild ${guild?.name}`));
  for (const name of ["partyLine", "guildLine"]) social.on(name, ({ text }) => events.push(`${name} ${text}`));
  for (const name of ["member", "application", "bankItem"]) social.on(name, () => events.push(name));
  const rank = { name: "Any", rights: ["Chat"], daily_money: 0, daily_items: 0 };
  watch(PARTY, "social_party", { leader: 9, members: [ANN] });
  watch(GUILD, "social_guild", { name: "Owls", notice: "", leader: 9, ranks: [rank, rank], money: 1n << 40n });
  putRow(PARTY, "social_line", { number: 0, from: ANN, text: "a", time_ms: 1 });
  putRow(GUILD, "social_line", { number: 0, from: ANN, text: "b", time_ms: 1 });
  putRow(GUILD, "social_guild_member", { player: 7, name: "Me", rank: 1, joined_ms: 1 });
  putRow(GUILD, "social_guild_application", { player: 8, name: "Bob", text: "", expires_ms: 1 });
  putRow(GUILD, "social_bank_item", { id: BigInt(LARGE), item: "sword" });

  assert.deepEqual(social.parties.current, { id: PARTY, leader: 9n, members: [{ id: 9n, name: "Ann" }] });
  assert.deepEqual([social.guilds.current.money, social.guilds.bankItems, social.guilds.applications[0].player], [2 ** 40, [{ id: LARGE, item: "sword" }], 8n]);
  assert.deepEqual([social.guilds.hasRight("Chat"), social.guilds.hasRight("Kick"), social.guilds.lines.length], [true, false, 1]);
  putRow(PARTY, "social_line");
  tell(about(PARTY, 4));
  assert.deepEqual(events, ["party of 1", "guild Owls", "partyLine a", "guildLine b", "member", "application", "bankItem", "party of undefined"]);
});

test("a whisper goes to the player whom the server has found", async (t) => {
  const { gateway, social } = await start(t);
  const whispering = social.whisper("ann", "psst");
  commit(gateway, lastRequest(gateway).id, { Found: ANN });
  assert.deepEqual(await whispering, { id: 9n, name: "Ann" });
  const from = gateway.messages.pop();
  assert.deepEqual([from.u8(), from.channel(), from.text()], [5, { whisper: 9n }, "psst"]);
});

test("letters to all are checked for once, within five seconds of their announcement", async (t) => {
  const { gateway } = await start(t);
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const say = (from) => gateway.change(LINE, write().int(8, from).channel("world").text("A gift"));
  say(9n);
  t.mock.timers.tick(5000);
  say(addressOf("mail"));
  say(addressOf("mail"));
  assert.equal(gateway.messages.length, 0);
  t.mock.timers.tick(5000);
  const { to, value } = lastRequest(gateway);
  assert.deepEqual([to, value, gateway.messages.length], [addressOf("mail"), "Check", 0]);
});

test("a request whose outcome is unknown is repeated under its id once the client has resumed", async (t) => {
  const { gateway, social } = await start(t);
  const buying = social.market.buy(3);
  const first = lastRequest(gateway);
  gateway.onclose({ code: 1006, reason: "" });
  const error = await buying.catch((error) => error);
  assert.equal(error.outcome, "unknown");
  const repeating = social.repeat(error);

  const next = await latest();
  next.welcome();
  announce(next, SERVICES);
  next.snapshot();
  await setImmediate();
  assert.deepEqual(lastRequest(next), { ...first, tag: REPEATED_REQUEST_TO });
  commit(next, first.id);
  await repeating;
});

test("a refusal has its code, and cannot be repeated", async (t) => {
  const { gateway, social } = await start(t);
  const bidding = social.market.bid(3, 1);
  gateway.change(ANSWER, write().int(16, lastRequest(gateway).id).u8(1).text("bid_too_low").text("too low"));
  const error = await bidding.catch((error) => error);
  assert.equal(error.code, "bid_too_low");
  await assert.rejects(social.repeat(error), SendError);
});
