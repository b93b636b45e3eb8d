// Three players use each social service through the page's own controls, and find it all again after a restart.
/* global client */

import assert from "node:assert/strict";
import { test } from "node:test";

import { up } from "./cluster.js";
import { Player } from "./player.js";

const ANN = "Ann";
const BOB = "<b>Bob</b> 🐉";
const CAT = "Cat";
const GUILD = "<i>Owls</i> 🦉";
const NOTICE = "<img src=x onerror=alert(1)> Raid at 8 🌙";
const SUBJECT = "<u>Potion</u> 🧪";
const TEXT = "<script>alert(1)</script> Enjoy! 🎉";

async function useFriends({ ann, bob, cat }) {
  await ann.open("Friends");
  await ann.submit("Player to add", "Nobody");
  await ann.sees("There is no such player.");
  await ann.submit("Player to add", BOB);
  await bob.hasBadge("Friends");
  await bob.open("Friends");

  // Keys that walk, strike and buy are typed while the list changes.
  await ann.field("Player to block").click();
  await ann.page.keyboard.type("wasd p");
  await bob.press("Accept");
  await ann.row(BOB).getByText(/Online at \d+, \d+ in the world/).waitFor();
  await ann.page.keyboard.type("q");
  assert.equal(await ann.field("Player to block").inputValue(), "wasd pq");
  assert.equal(await ann.page.evaluate(() => client.record.gold), 100);

  await ann.submit("Player to block", CAT);
  await ann.row(CAT).waitFor();
  await cat.say("/all spam");
  await bob.hears("world", "spam");
  await bob.say("/all ham");
  await ann.hears("world", "ham");
  assert.equal(await ann.page.getByText("spam").count(), 0);
  await ann.check("friends");
  await ann.press("Unblock");
}

async function useParty({ ann, bob, cat }) {
  await ann.press("Invite to party", ann.row(BOB));
  await bob.hasBadge("Party");
  await bob.open("Party");
  await bob.press("Join");
  await ann.open("Party");
  await ann.row(BOB).locator(".meter", { hasText: "100" }).waitFor();
  await bob.submit("Say to the party", "<i>ready</i> ⚔️");
  await ann.hears("party", `${BOB} <i>ready</i> ⚔️`);
  await ann.say("/p off we go");
  await bob.sees("Ann off we go");
  await ann.press("Travel to the crypt");
  await ann.row(BOB).getByText("in the crypt").waitFor();
  await ann.check("party");
  await cat.say("/p anyone?");
  await cat.hears("note", "you are in no party");
}

async function useGuild({ ann, bob, cat }) {
  await ann.open("Guild");
  await ann.submit("Name of the new guild", GUILD);
  await ann.submit("Player to invite", BOB);
  await bob.hasBadge("Guild");
  await bob.open("Guild");
  await bob.press("Join");
  await cat.open("Guild");
  await cat.submit("Start of a guild's name", "<I>ow");
  await cat.press("Apply", cat.row(GUILD));
  await cat.check("guild-search");
  await cat.submit("A few words about you", TEXT);
  await ann.sees(TEXT);
  await ann.check("guild-members");
  await ann.press("Accept");
  await ann.row(BOB).getByLabel("Rank").selectOption("Officer");
  await cat.row(BOB).getByText("Officer").waitFor();

  await ann.open("Guild", "Manage");
  await ann.field("Notice to the members").fill(NOTICE);
  await ann.press("Save notice");
  await cat.sees(NOTICE);
  await bob.say("/g <u>hoot</u> 🦉");
  await cat.hears("guild", `${BOB} <u>hoot</u> 🦉`);

  for (let bought = 1; bought <= 5; bought++) {
    await ann.page.getByRole("button", { name: "Buy potion" }).click();
    await ann.hasItems(bought);
  }
  await ann.open("Guild", "Bank");
  await ann.field("Your items").getByRole("checkbox").first().check();
  await ann.submit("Gold to deposit", "10");
  await cat.open("Guild", "Bank");
  await cat.sees("10 gold and 1 item");
  await cat.submit("Gold to withdraw", "4");
  await cat.sees("Your rank may withdraw 0 in money");
  await ann.check("guild-bank");
  await ann.open("Guild", "Ranks");
  await ann.field("Gold from the bank a day").last().fill("5");
  await ann.field("Rank 3").press("Enter");
  await cat.sees("may withdraw 5 gold");
  await ann.check("guild-ranks");
  await cat.submit("Gold to withdraw", "4");
  await ann.open("Guild", "Bank");
  await ann.sees("6 gold and 1 item");
  await ann.open("Guild", "Log");
  await ann.sees("Cat withdrew 4 gold");
  await ann.check("guild-log");

  await ann.open("Guild", "Manage");
  await ann.press("Disband");
  await ann.check("guild-manage");
  await ann.press("Yes, disband");
  await ann.sees("Empty the bank first.");
}

async function useMail({ ann, bob, cat }) {
  await ann.open("Mail", "Write");
  await ann.field("To").fill(BOB);
  await ann.field("Subject").fill(SUBJECT);
  await ann.field("Message").fill(TEXT);
  await ann.field("Items to send").getByRole("checkbox").first().check();
  await ann.field("Cash on delivery").fill("7");
  await ann.check("mail-write");
  await ann.press("Send");
  await bob.hasBadge("Mail");
  await bob.open("Mail");
  await bob.row(SUBJECT).getByRole("button").click();
  await bob.sees(TEXT);
  await bob.check("mail");
  await bob.press("Pay 7 gold and collect");
  await bob.hasItems(1);

  await cat.open("Mail", "Write");
  await cat.field("To").fill("ann");
  await cat.submit("Gold to send", "2");
  await ann.open("Mail", "Inbox");
  await ann.row("From Cat").getByRole("button").click();
  await ann.press("Return");
  await cat.open("Mail", "Inbox");
  await cat.sees("Not taken by Ann");
}

async function useMarket({ ann, bob, cat }) {
  await ann.open("Market", "Sell");
  for (const [price, bid, left] of [["10", "", 2], ["30", "5", 1], ["40", "", 0]]) {
    await ann.field("Item").selectOption({ index: 1 });
    await ann.field("Starting bid").fill(bid);
    if (left === 2) await ann.check("market-sell");
    await ann.submit("Price to buy at once", price);
    await Promise.all([ann.hasItems(left), ann.sees("Listed.")]);
  }
  await bob.open("Market");
  await bob.field("Category").selectOption("Potions");
  await bob.field("Max price").fill("35");
  await bob.submit("Item's name", "pot");
  await bob.row("Buy for 40 gold").waitFor({ state: "hidden" });
  await bob.sees("Bids from 5 gold");
  await bob.check("market");
  await bob.press("Buy for 10 gold");
  await bob.sees("Bought. It is in your mail.");
  await cat.open("Market");
  await cat.submit("Your bid", "6");
  await ann.open("Market", "My listings");
  await ann.sees("Highest bid 6 gold");
  await ann.press("Cancel listing", ann.row("Price 40 gold"));
  await ann.check("market-listings");
  await ann.press("Yes, cancel listing");
  await ann.row("Price 40 gold").waitFor({ state: "hidden" });
}

/** The season of the players' board may end at any time, but that of the guilds' never does. */
async function seeScore(player) {
  await player.open("Scores");
  await player.field("Board").selectOption("Shopping guilds");
  await player.row(GUILD).getByText("5", { exact: true }).waitFor();
  await player.check("scores");
}

async function findAllAgain({ ann, bob, cat }) {
  await ann.open("Friends");
  await ann.row(BOB).getByText("Online").waitFor();
  await bob.open("Party");
  await Promise.all([bob.row("Leader").waitFor(), bob.sees("Ann off we go")]);
  await cat.open("Guild", "Chat");
  await Promise.all([cat.sees(GUILD), cat.sees(NOTICE), cat.sees(`${BOB} <u>hoot</u> 🦉`)]);
  await cat.check("guild-chat");
  await cat.open("Guild", "Bank");
  await cat.sees("6 gold and 1 item");
  await ann.open("Mail");
  await Promise.all([`Payment from ${BOB}`, "Sold on the market", "Not sold on the market"].map((text) => ann.sees(text)));
  await ann.check("mail-inbox");
  await bob.open("Mail");
  await bob.row(SUBJECT).getByRole("button").click();
  await bob.sees(TEXT);
  await bob.press("Delete");
  await bob.row(SUBJECT).waitFor({ state: "hidden" });
  await cat.open("Market", "My bids");
  await cat.sees("Highest bid 6 gold");
  await seeScore(bob);
}

test("players use every social service, and find it all again after the cluster has been restarted", async (t) => {
  const cluster = await up(t, "balance.enabled=false", "game.npcs_per_player=0");
  const enterAll = async (isNew) => ({
    ann: await Player.enter(cluster, ANN, "ann@example.com", isNew),
    bob: await Player.enter(cluster, BOB, "bob@example.com", isNew),
    cat: await Player.enter(cluster, CAT, "cat@example.com", isNew),
  });
  const before = await enterAll(true);
  for (const use of [useFriends, useParty, useGuild, useMail, useMarket]) await use(before);
  await seeScore(before.cat);

  // Ann is in the crypt, so neither she nor this newcomer has ever seen the other.
  const dan = await Player.enter(cluster, "Dan Lee", "dan@example.com", true);
  await dan.say("/w Nobody psst");
  await dan.hears("note", "there is no player called Nobody");
  await dan.say("/w ann psst");
  await Promise.all([dan.hears("whisper", "To Ann psst"), before.ann.hears("whisper", "Dan Lee psst")]);

  await before.ann.page.evaluate(() => client.close());
  assert.equal(await before.ann.page.locator("#social").innerHTML(), "");
  for (const { page } of [dan, ...Object.values(before)]) await page.close();
  await cluster.restart();
  await findAllAgain(await enterAll(false));
  assert.deepEqual(cluster.errors, []);
});
