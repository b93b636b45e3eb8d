// The game master's desk, in a real browser against real processes. The subtests share one cluster, and run in order.
/* global players */

import assert from "node:assert/strict";
import { test } from "node:test";

import { until, waitFor } from "./cluster.js";
import { Desk, enterPlayers, hire, PASSWORD, PHONE, smallCluster } from "./desk.js";

/** The last two have the 32 characters that a name may have. */
const NAMES = { ann: "Annika", bob: "<u>Bob</u> 100% `x`", wide: "龘".repeat(16) + "W".repeat(16), arabic: "عبدالرحمن".repeat(3) + "﷽".repeat(5) };
const GUILD = "<u>Owls</u> 🦉";
const MARKUP = "<img src=x onerror=alert(1)> & <u>more</u>";
const LONG_STAFF_NAME = "W".repeat(254);
const MAX_U64 = "18446744073709551615";

const goldOf = async (cluster, id) => (await cluster.admin(`records/${id}`)).fields.gold;

/** Annika sells Bob a potion, lists another, founds a guild and gets a letter. It gives the first potion's serial number. */
async function trade([guild, markup]) {
  const { ann, bob } = players;
  for (let count = 0; count < 23; count++) await ann.client.request("BuyPotion");
  while (ann.client.record.items.length < 2) await new Promise(requestAnimationFrame);
  const [sold, listed] = ann.client.record.items;
  await ann.social.guilds.found(guild);
  await ann.social.market.sell({ item: listed.serial, price: 20 });
  await bob.social.mail.send({ to: "Annika", subject: markup, text: "Thanks", money: 5 });
  const terms = { give: { gold: 0, items: [sold] }, want: { gold: 30, items: [] } };
  await ann.client.request({ Offer: { to: bob.id, terms } });
  await bob.client.request({ Accept: { from: ann.id, terms } });
  return String(sold.serial);
}

async function signIn({ desk }) {
  await desk.isAt("Sign in");
  await desk.signIn("Grace", "wrong password");
  await desk.main.getByText("The name or the password is wrong.").waitFor();
  await desk.check("sign-in");
  await desk.signIn("Grace");
  await desk.isAt("Find a player");
  await desk.page.getByRole("banner").getByText("game master").waitFor();
  assert.deepEqual(await desk.page.getByRole("banner").getByRole("link").allInnerTexts(), ["Cluster", "Players", "Reports", "Mail", "Broadcasts"]);
}

async function find({ cluster, desk, ids }) {
  const finds = async (text, card, names) => {
    await desk.main.getByRole("searchbox").fill(text);
    await desk.page.keyboard.press("Enter");
    await until(desk.page, (text) => location.hash === `#/find?q=${encodeURIComponent(text)}`, text);
    await waitFor(`${names} for ${text}`, async () => String(await desk.card(card).getByRole("link").allInnerTexts()) === String(names));
  };
  await finds("NNI", "Players", [NAMES.ann]);
  await finds("%", "Players", [NAMES.bob]);
  await finds(ids.ann, "Players", [NAMES.ann]);
  await finds("bob@example.com", "Accounts", [NAMES.bob]);
  await finds(String((await cluster.admin(`players/${ids.ann}`)).account.id), "Accounts", [NAMES.ann]);
  await desk.main.getByRole("searchbox").fill("_");
  await desk.main.getByText("No player, account or record matches.").waitFor();
  await finds("<u>", "Guilds and other records", [GUILD]);
  await desk.check("find");

  await desk.follow(GUILD);
  await desk.isAt(GUILD);
  await desk.card("Members").getByRole("link", { name: NAMES.ann }).waitFor();
  await desk.check("guild");
  await desk.page.goBack();
  await desk.card("Players").waitFor();
  assert.equal(await desk.main.getByRole("searchbox").inputValue(), "<u>");
}

async function followItem({ desk, ids, serial }) {
  await desk.go(`#/players/${ids.ann}`);
  await desk.card("Character").getByRole("link", { name: GUILD }).waitFor();
  await desk.card("Account").getByText("ann@example.com").waitFor();
  await desk.card("Letters").getByText(MARKUP).waitFor();
  await desk.card("Listings").getByText("Potion").first().waitFor();
  const sale = desk.entries("History").filter({ hasText: "Accept" });
  await sale.getByRole("link", { name: NAMES.bob }).first().waitFor();
  assert.match(await sale.innerText(), new RegExp(`gold\\s+\\+30 .*items\\s+lost serial ${serial} .*With`, "s"));
  await desk.check("player");

  await desk.follow(NAMES.bob, sale);
  await desk.isAt(NAMES.bob);
  assert.match(await desk.entries("History").first().innerText(), new RegExp(`^Accept.*gold\\s+−30 .*items\\s+gained serial ${serial} .*With`, "s"));
  await desk.page.goBack();
  await desk.follow("Older");
  await desk.card("History").getByText("(100 → 97)").waitFor();
  await desk.page.reload();
  await desk.card("History").getByText("(100 → 97)").waitFor();
  await desk.follow("Newest");
  await sale.waitFor();

  await desk.go(`#/records/${ids.ann}/social_letter`);
  await desk.main.getByRole("region", { name: /^\d rows?$/ }).getByText(MARKUP).waitFor();
  await desk.check("rows");
  await desk.go("#/players/987654");
  await desk.main.getByText("There is no player 987654.").waitFor();
}

async function visitMap({ desk, ids }) {
  await desk.go(`#/players/${ids.ann}`);
  await desk.follow("Show on the map");
  await until(desk.page, (id) => location.hash === `#/?entity=${id}&space=0`, ids.ann);
  await desk.card("Editions").waitFor();
  assert.equal(await desk.page.getByRole("button", { name: /^Drain|balancer/ }).count(), 0);
  await desk.check("map");
  await desk.follow("Player's page");
  await desk.isAt(NAMES.ann);
  await desk.page.goBack();
  await desk.card(`Player ${NAMES.ann}`).waitFor();
  await desk.page.goBack();
  await desk.isAt(NAMES.ann);
}

async function giveOnce({ cluster, desk, ids }) {
  const { page } = desk;
  await desk.go(`#/players/${ids.ann}`);
  const before = await goldOf(cluster, ids.ann);
  await desk.press("Send a gift");
  await desk.press("Straight to the record", desk.dialog);
  await desk.answer("Send", { Message: '{"gold": "lots"}' });
  await desk.dialog.getByText(/is not one that the game's records take/).waitFor();

  // The master gets the gift, and its answer is lost.
  await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await desk.answer("Send", { Message: '{"gold": 7, "items": []}' });
  await desk.dialog.getByText("Send it again: it arrives only once.").waitFor();
  await waitFor("the gift", async () => (await goldOf(cluster, ids.ann)) === before + 7);
  await desk.check("gift-unanswered");
  await page.reload();
  await desk.press("Send it again");
  await desk.answer("Send again");
  await desk.isTold(/The gift has reached .Annika., once/);

  await desk.press("Send a gift");
  await desk.dialog.getByLabel("Subject").fill("Sorry");
  await desk.dialog.getByLabel("Money").fill("50");
  await desk.dialog.getByLabel("Items").fill(`[{"serial": ${MAX_U64}, "ware": "Pelt"}]`);
  await desk.check("gift");
  await desk.dialog.getByRole("button", { name: "Send", exact: true }).evaluate((button) => [1, 2, 3].forEach(() => button.click()));
  await desk.isTold(/The gift is on its way|The gift has reached/);
  await desk.soonShows(desk.entries("Letters").filter({ hasText: "Sorry" }).getByText(MAX_U64));
  await waitFor("all mail to be read", async () => (await cluster.admin("mail?state=stored")).length === 0);
  const { rows } = await cluster.admin("tables/social_letter/query", { owner: ids.ann });
  assert.equal(rows.filter(({ fields }) => fields.subject === "Sorry").length, 1);
  assert.equal(await goldOf(cluster, ids.ann), before + 7);
}

async function workReports({ cluster, desk, play, hears }) {
  await play((line) => players.bob.client.say("world", line), MARKUP);
  await hears("ann", MARKUP);
  await play(async () => {
    for (const reason of ["<u>spam</u>", "again"]) await players.ann.client.report(players.bob.id, reason);
  });
  await desk.follow("Reports");
  const spam = desk.entries("Newest first").filter({ hasText: "<u>spam</u>" });
  await spam.locator(".reported").getByText(MARKUP).waitFor();
  await desk.check("reports");
  await desk.press(/^Close/, spam);
  await desk.answer("Close report", { Note: "<u>warned</u>" });
  await desk.isTold("Closed report");
  await spam.waitFor({ state: "detached" });

  await desk.press(/^Close/);
  const [{ id }] = await cluster.admin("reports?state=open");
  await cluster.admin(`reports/${id}/close`, {});
  await desk.answer("Close report");
  await desk.isTold("had been closed already");
  await desk.main.getByText("No report is open.").waitFor();
  await desk.follow("Closed");
  await spam.getByText(/by Grace, .*: <u>warned<\/u>/).waitFor();
  await desk.follow(NAMES.bob, spam);
  await desk.card("Reports about them").getByText("<u>spam</u>").waitFor();
}

async function sanction({ cluster, desk, ids, closing }) {
  const bob = () => cluster.admin(`players/${ids.bob}`);
  await desk.go(`#/players/${ids.bob}`);
  await desk.press("Mute");
  await desk.answer("Mute", { Reason: MARKUP, "For how long": "10 minutes" });
  await desk.isTold(NAMES.bob);
  await desk.main.getByText(/^Muted until .*\(in (9|10) min\)/).getByText(MARKUP).waitFor();

  await desk.press("Move");
  await desk.answer("Move", { x: "300", y: "300" });
  await desk.isTold("Moved");
  await waitFor("the move", async () => Math.abs((await bob()).body.position?.x - 300) < 50);

  await desk.press("Rename");
  await desk.answer("Rename", { "New name": "annika" });
  await desk.dialog.getByText(/Another character has that name/).waitFor();
  await desk.answer("Rename", { "New name": "Robert" });
  await desk.isTold("Renamed");
  await desk.isAt("Robert");
  await desk.card("Character").getByText(NAMES.bob).waitFor();

  await desk.press("Ban");
  await desk.press("Cancel", desk.dialog);
  assert.equal((await bob()).account.ban, null);
  await desk.press("Ban");
  assert.equal(await desk.dialog.getByLabel("For how long").inputValue(), "86400");
  await desk.check("ban");
  await desk.answer("Ban", { Reason: "Selling gold", "For how long": "For good" });
  await desk.isTold("Banned");
  assert.equal((await closing("bob")).detail, "Selling gold");
  await desk.main.getByText("Banned for good: Selling gold").waitFor();
  await desk.soonShows(desk.main.getByText("Not in the world"));
  await desk.check("banned");

  for (const action of ["Kick", "Move"]) {
    await desk.press(action);
    await desk.answer(action);
    await desk.isTold(/Robert. is not in the world, so/);
  }
  for (const action of ["Lift the ban", "Lift the mute"]) {
    await desk.press(action);
    await desk.answer(action);
    await desk.isTold("Lifted");
  }
  const { account, mute } = await bob();
  assert.deepEqual([account.ban, mute], [null, null]);
}

async function broadcast({ cluster, desk, hears }) {
  await desk.follow("Broadcasts");
  await desk.main.getByLabel("Text").fill("<u>Hello</u> all");
  await desk.press("Broadcast");
  await desk.answer("Broadcast");
  await desk.isTold("Said it to");
  await hears("ann", "<u>Hello</u> all");

  const tomorrow = `${new Date(Date.now() + 2 * 86_400_000).toISOString().slice(0, 10)}T12:30`;
  await desk.main.getByLabel("Text").fill(MARKUP);
  await desk.press("At a time");
  await desk.main.getByLabel("Time").fill(tomorrow);
  await desk.press("Schedule");
  await desk.answer("Schedule");
  await desk.isTold("It will be said at");
  await desk.card("Waiting").getByText(MARKUP).waitFor();
  assert.deepEqual((await cluster.admin("broadcasts")).map(({ at }) => at * 1000), [new Date(tomorrow).getTime()]);
  await desk.check("broadcasts");
  await desk.press(/^Take back/);
  await desk.answer("Take back");
  await desk.main.getByText("No broadcast waits.").waitFor();
}

async function mendMail({ cluster, desk, ids }) {
  const refused = () => cluster.admin("mail?state=refused");
  await desk.go(`#/players/${ids.ann}`);
  await desk.press("Send a gift");
  await desk.press("Straight to the record", desk.dialog);
  await desk.answer("Send", { Message: `{"gold": ${MAX_U64}, "items": []}` });
  await desk.isTold(/gift/);
  await desk.soonShows(desk.card("Mail that has not arrived").getByText("that is too much gold"));

  const hook = { hook: "tick", kind: "monster", entity: "9223372036854775809", whole_kind: true, why: MARKUP };
  await desk.page.route("**/hooks", (route) => route.fulfill({ json: [hook] }));
  await desk.follow("See why", desk.card("Notices"));
  await desk.entries("Messages").filter({ hasText: MAX_U64 }).getByText("that is too much gold").waitFor();
  await desk.card("Bodies and records whose hooks are set aside").getByText(MARKUP).waitFor();
  await desk.check("mail");

  await desk.press(/^Retry: /);
  await desk.answer("Retry");
  await desk.isTold("will be read again");
  await waitFor("the second refusal", async () => (await refused()).length === 1);
  await desk.press(/^Drop: /);
  await desk.answer("Drop");
  await desk.isTold("Dropped the message");
  await desk.card("Messages").getByText("No messages.").waitFor();
  assert.deepEqual(await refused(), []);
}

async function useKeyboard({ desk, closing }) {
  const { page } = desk;
  const focused = () => page.evaluate(() => document.activeElement.innerText);
  const tabTo = (text) => waitFor(`the focus on ${text}`, () => page.keyboard.press("Tab").then(async () => (await focused()) === text));
  await page.reload();
  await tabTo("Players");
  await page.keyboard.press("Enter");
  await desk.isAt("Find a player");
  await page.keyboard.type("龘W");
  await desk.card("Players").waitFor();
  await tabTo(NAMES.wide);
  await page.keyboard.press("Enter");
  await waitFor("the focus on the heading", async () => (await focused()) === NAMES.wide && (await desk.card("Character").isVisible()));
  await tabTo("Kick");
  await page.keyboard.press("Enter");
  await desk.dialog.waitFor();
  await page.keyboard.press("Escape");
  await desk.dialog.waitFor({ state: "detached" });
  assert.equal(await focused(), "Kick");
  await page.keyboard.press("Enter");
  await desk.dialog.waitFor();
  await page.keyboard.type("Take a break");
  await page.keyboard.press("Enter");
  await desk.isTold("Kicked");
  assert.equal((await closing("wide")).detail, "Take a break");
  assert.equal(await focused(), "Kick");
}

async function usePhone({ cluster, ids, play, hears }) {
  const line = "W".repeat(200);
  await play((line) => players.arabic.client.say("world", line), line);
  await hears("ann", line);
  await play((line) => players.ann.client.report(players.arabic.id, line), line);
  await hire(cluster, LONG_STAFF_NAME, "operator");
  // Through a proxy, as off loopback, nothing at all can be read without a token.
  const desk = await Desk.signedIn(cluster, LONG_STAFF_NAME, "#/reports", { ...PHONE, extraHTTPHeaders: { via: "1.1 proxy" } });
  await desk.check("phone-reports");
  await desk.follow(NAMES.arabic);
  await desk.press("Mute");
  await desk.check("phone-mute");
  await desk.answer("Mute", { Reason: line });
  await desk.main.getByText(/^Muted until/).waitFor();
  await desk.check("phone-player");
  await desk.isTold("Muted");
  for (const [view, title] of [["Staff", "Staff"], ["Log", "Action log"]]) {
    await desk.follow(view);
    await desk.isAt(title);
    await desk.check(`phone-${view.toLowerCase()}`);
  }
  await desk.go(`#/players/${ids.ann}`);
  await desk.card("Letters").waitFor();
  await desk.check("phone-history");
  // A card above the history comes after it, and is made tall with Annika's letters. Not every browser then scrolls by itself.
  let letRowsCome;
  const rowsMayCome = new Promise((resolve) => (letRowsCome = resolve));
  await desk.page.route(`**/records/${ids.bob}/rows?*`, async (route) => {
    await rowsMayCome;
    await route.fulfill({ json: await cluster.admin(`records/${ids.ann}/rows?limit=5`) });
  });
  await desk.page.evaluate(() => (document.documentElement.style.overflowAnchor = "none"));
  await desk.follow("Robert", desk.entries("History").filter({ hasText: "Accept" }));
  await desk.isAt("Robert");
  const isInSight = ({ y }) => y > 0 && y < PHONE.viewport.height;
  const seeTrade = () => waitFor("the trade to be in sight", async () => isInSight(await desk.entries("History").first().boundingBox()));
  await seeTrade();
  letRowsCome();
  await desk.card("Letters").waitFor();
  await seeTrade();
  await desk.page.goBack();
  await desk.follow("Show on the map");
  await desk.card(`Player ${NAMES.ann}`).waitFor();
  await desk.card("Editions").waitFor();
  await desk.check("phone-map");
  await desk.page.close();
}

async function openSecondTab({ desk, ids }) {
  const second = new Desk(await desk.page.context().newPage());
  const gifts = JSON.stringify({ [ids.ann]: { key: "planted", reader: ids.bob, message: "{}" } });
  await second.page.goto(new URL(`#/players/${ids.ann}?gifts=${encodeURIComponent(gifts)}`, desk.page.url()).href);
  await second.main.getByRole("button", { name: "Kick" }).waitFor();
  assert.equal(await second.main.getByText("A gift has had no answer").count(), 0, "a link has planted a gift");
  const token = await second.page.evaluate(() => JSON.parse(sessionStorage.getItem("worldmesh.session")).token);
  const ended = second.page.waitForResponse((response) => response.request().method() === "DELETE");
  await second.press("Sign out", second.page);
  await Promise.all([desk.isAt("Sign in"), second.isAt("Sign in"), ended]);
  assert.equal((await fetch(new URL("api/v1/session", desk.page.url()), { headers: { authorization: `Bearer ${token}` } })).status, 401);
  await second.page.close();
}

async function manageStaff({ cluster, desk, ids }) {
  const operator = await Desk.open(cluster, `#/staff?token=${cluster.admin_token}`);
  await operator.press("Add a member");
  assert.equal(operator.page.url(), `${cluster.dashboard}#/staff`);
  await operator.answer("Add", { Name: "Vic/<u>%</u>", Password: PASSWORD });
  await operator.isTold("Added");
  await operator.check("staff");
  const change = async (action, button, fields) => {
    await operator.press(`${action}: Vic/<u>%</u>`);
    await operator.answer(button, fields);
    await operator.isTold("Vic/<u>%</u>");
  };

  await desk.go("#/log");
  await desk.signIn("Vic/<u>%</u>");
  await desk.main.getByText("This needs the role operator, and yours is viewer.").waitFor();
  await desk.go(`#/players/${ids.ann}`);
  await desk.card("Account").waitFor();
  assert.equal(await desk.main.getByRole("button").count(), 0);
  await change("Change role", "Change role", { Role: "Game master" });
  await desk.soonShows(desk.main.getByRole("button", { name: "Kick" }));

  await change("New password", "Set password", { Password: "another password" });
  await desk.soonShows(desk.main.getByText(/^Your session has ended/));
  await desk.signIn("Vic/<u>%</u>", "another password");
  await desk.isAt(NAMES.ann);
  await change("Remove", "Remove");
  await desk.main.getByText(/you were removed from the staff/).waitFor();
  assert.equal(await desk.page.getByText(NAMES.ann).count(), 0);

  await operator.follow("Log");
  await operator.entries("Newest first").first().getByText("The admin token removed the member Vic/<u>%</u>").waitFor();
  await operator.entries("Newest first").filter({ hasText: `Grace kicked ${NAMES.wide}` }).getByText("Take a break").waitFor();
  await operator.check("log");
}

test("the staff look after players at the desk", async (t) => {
  const cluster = await smallCluster(t);
  await hire(cluster, "Grace", "game_master");
  const world = await enterPlayers(cluster, NAMES);
  const serial = await world.play(trade, [GUILD, MARKUP]);
  const scene = { cluster, ...world, serial, desk: await Desk.open(cluster, "#/find") };
  for (const [name, run] of [
    ["a game master signs in by name", signIn],
    ["players, accounts and guilds are found, and a search for % finds that character", find],
    ["a player's page shows what they own, and their history leads to who has their item", followItem],
    ["the page leads to the map and back, where a game master has no controls", visitMap],
    ["a gift arrives once, after a lost answer and after three presses", giveOnce],
    ["reports come with their chat, and are closed with a note", workReports],
    ["a player is muted, moved, renamed and banned, and an action on one who has left says so", sanction],
    ["a broadcast is said now, or waits and is taken back", broadcast],
    ["refused mail shows its reason, and is retried and dropped", mendMail],
    ["a player is found and kicked by keyboard alone", useKeyboard],
    ["the desk works by touch on a phone, with the longest names", usePhone],
    ["a second tab is signed in, and signing out there ends the session in both", openSecondTab],
    ["an operator changes the staff, each role sees its own actions, and a removed member is out", manageStaff],
  ]) {
    await t.test(name, () => run(scene));
  }
  assert.deepEqual(cluster.errors, []);
});
