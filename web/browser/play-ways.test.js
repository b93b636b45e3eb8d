// The playable page by touch, by keyboard alone, in two tabs, by its addresses, and with long names. Its players also report each other.
/* global client */

import assert from "node:assert/strict";
import { test } from "node:test";

import { assertAccessible } from "./axe.js";
import { inWorld, screenshot, until, up, waitFor } from "./cluster.js";
import { beMuted, reportBody, reportByKeyboard, reportLine } from "./play-reports.js";
import { paintLess, PHONE, Player, SCREEN } from "./player.js";

/** Each has the 32 characters that a name may have: markup with the widest letters there are, one from right to left, and stacked accents. */
const [WIDE, ARABIC, STACKED] = [`<u>${"﷽".repeat(29)}`, "عبدالرحمن".repeat(4).slice(0, 32), `Z${"\u0351".repeat(15)}${"龘".repeat(16)}`];
const VIEWS = {
  Lobby: ["Play", "Rooms", "New room", "Watch", "Results"],
  Friends: [],
  Party: [],
  Guild: ["Members", "Chat", "Bank", "Log", "Ranks", "Manage"],
  Mail: ["Inbox", "Write"],
  Market: ["Browse", "Sell", "My listings", "My bids"],
  Scores: [],
};

const hashOf = (page) => new URL(page.url()).hash;
const placeOf = (page) => page.evaluate(() => ({ x: client.me.x, y: client.me.y }));

/** Whatever is shown lies within the screen's width, and nothing is cut off at the side of what holds it. */
async function assertFits(page) {
  const misfits = await page.locator("button:visible, input:visible, select:visible, .panel:visible, .body:visible, li:visible").evaluateAll((all) =>
    all
      .filter((element) => {
        const { left, right } = element.getBoundingClientRect();
        return left < 0 || right > document.documentElement.clientWidth || (!element.matches("input, select, button") && element.scrollWidth > element.clientWidth + 1);
      })
      .map((element) => element.outerHTML.slice(0, 200)),
  );
  assert.deepEqual(misfits, []);
}

async function tabTo(page, locator) {
  await locator.waitFor();
  for (let presses = 0; presses < 80; presses++) {
    if (await locator.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`Tab does not reach ${locator}`);
}

async function playByKeyboard(page) {
  const press = async (name, key = "Enter") => {
    await tabTo(page, page.getByRole("button", { name }));
    await page.keyboard.press(key);
  };
  await tabTo(page, page.getByLabel("Play as a guest"));
  await assertAccessible(page);
  await page.keyboard.type(`${WIDE}\n`);
  await inWorld(page);
  const start = await placeOf(page);
  await page.keyboard.down("ArrowUp");
  await until(page, (y) => client.me.y < y - 0.5, start.y);
  await page.keyboard.up("ArrowUp");
  await page.keyboard.type("\nhello\n");
  await page.locator("#lines li", { hasText: "hello" }).waitFor();

  await press("Guild");
  await tabTo(page, page.getByLabel("Name of the new guild"));
  await page.keyboard.type("Owls\n");
  await press("Bank", "Space");
  await page.getByLabel("Gold to deposit").waitFor();
  await page.keyboard.press("Escape");
  await page.locator("#social .tabs [aria-expanded=false]:focus", { hasText: "Guild" }).waitFor();
  await press("Buy potion");
  await until(page, () => client.record.items.length === 1);
  await page.keyboard.press("Escape");
  assert.ok(await page.evaluate(() => document.activeElement === document.body), "the keys are the game's again");
}

async function playByTouch(phone, other) {
  const { page } = phone;
  const { width, height } = page.viewportSize();
  const start = await placeOf(page);
  await page.touchscreen.tap(width / 2 + 30, height / 2);
  await until(page, (x) => client.me.x > x + 1, start.x);

  // One finger steers while another presses a button.
  const screen = await page.context().newCDPSession(page);
  const touch = (type, ...touchPoints) => screen.send("Input.dispatchTouchEvent", { type, touchPoints });
  const button = await page.getByRole("button", { name: "Buy potion" }).boundingBox();
  const [thumb, finger] = [{ id: 0, x: width / 2, y: height / 2 + 12 }, { id: 1, x: button.x + 10, y: button.y + 10 }];
  await touch("touchStart", thumb);
  await touch("touchStart", thumb, finger);
  await touch("touchEnd", finger);
  await until(page, () => client.record.items.length === 1);
  await until(page, (y) => client.me.y > y + 4, (await placeOf(page)).y);
  await touch("touchEnd");

  await page.getByLabel("Chat").tap();
  await page.keyboard.type("/all مرحبا!\n");
  await other.hears("world", "مرحبا!");
  const longLine = "W".repeat(300);
  await other.say(`/all ${longLine}`);
  await phone.hears("world", longLine);
  await assertFits(page);
  await assertAccessible(page);
  await screenshot(page, "phone-world");
  assert.equal(await page.evaluate(() => client.record.items.length), 1);
}

async function tapThroughPanels(phone, other) {
  const { page, panel } = phone;
  for (const [title, label] of [["Friends", "Player to add"], ["Party", "Player to invite"], ["Guild", "Player to invite"]]) {
    await other.open(title, title === "Guild" && "Members");
    await other.submit(label, ARABIC);
    await phone.tab(title).tap();
    await panel.getByRole("button", { name: title === "Friends" ? "Accept" : "Join" }).tap();
  }
  await other.page.keyboard.press("Escape");
  for (const [title, views] of Object.entries(VIEWS)) {
    await phone.tab(title).tap();
    await panel.getByRole("region", { name: title }).waitFor();
    for (const view of views.length > 0 ? views : [undefined]) {
      if (view) {
        // A badge joins the name if something waits there, such as a prize from a board that has just been reset.
        const name = new RegExp(`^${view} ?\\d*$`);
        await panel.getByRole("button", { name }).tap();
        await panel.getByRole("button", { name, pressed: true }).waitFor();
      }
      await panel.getByText("Loading…").locator("visible=true").waitFor({ state: "hidden" });
      await assertFits(page);
      await assertAccessible(page);
      await screenshot(page, `phone-${title}-${view ?? "all"}`);
    }
  }
  await phone.tab("Scores").tap();
  await panel.waitFor({ state: "hidden" });
}

async function goBackAndForth(player) {
  const { page } = player;
  await player.open("Market", "My bids");
  await player.open("Mail");
  assert.equal(hashOf(page), "#mail/inbox");
  await page.goBack();
  await player.sees("You have the highest bid on nothing");
  assert.equal(hashOf(page), "#market/my-bids");
  await page.goBack();
  await player.field("Max price").waitFor();
  await page.goBack();
  await player.panel.waitFor({ state: "hidden" });
  await page.goForward();
  await player.field("Max price").waitFor();
  await page.evaluate(() => (location.hash = "#%E0%A4%A/nothing"));
  await player.panel.waitFor({ state: "hidden" });
}

async function shareRoom(cluster, owner) {
  await owner.open("Lobby", "New room");
  await owner.field("Mode").selectOption("tug");
  await owner.submit("Room's name", STACKED);
  const link = await owner.panel.locator(".link").innerText();
  assert.equal(link, `${new URL(cluster.play).origin}/#lobby/room/${await owner.panel.locator(".code").innerText()}`);
  assert.equal(hashOf(owner.page), new URL(link).hash);

  const page = await paintLess(await cluster.visit(link, PHONE));
  await page.getByLabel("Play as a guest").fill(STACKED);
  await page.getByRole("button", { name: "Play" }).tap();
  await page.getByRole("button", { name: "Join by code" }).tap();
  await page.getByRole("button", { name: "I am ready" }).tap();
  await assertFits(page);
  await assertAccessible(page);
  await screenshot(page, "phone-room");
  await owner.press("Start match");
  await page.getByRole("button", { name: "Pull" }).tap();
  await page.getByText(/leads by 1 of/).waitFor();
  await assertFits(page);
  await assertAccessible(page);
  await screenshot(page, "phone-match");
  await page.close();
}

async function useSecondTab({ page }) {
  const second = await page.context().newPage();
  await second.goto(page.url());
  await inWorld(second);
  await page.getByText("You have entered the world in another tab").waitFor();
  await screenshot(page, "second-tab");
  assert.ok(await second.evaluate(() => client.isInWorld));
  await page.getByRole("button", { name: "Play" }).tap();
  await inWorld(page);
  await waitFor("the second tab to give way", () => second.getByText("You have entered the world in another tab").isVisible());
  await second.close();
}

test("the page works as people use it", async (t) => {
  const cluster = await up(t, "--nodes=1", "--gateways=1", "--object-servers=1", "game.npcs_per_player=0", "game.avoidance=false", "gateway.chat_lines_per_minute=1200");
  const desktop = new Player(await paintLess(await cluster.open({}, SCREEN)));
  await t.test("by keyboard alone", () => playByKeyboard(desktop.page));
  await t.test("with Back and Forward", () => goBackAndForth(desktop));
  const phone = new Player(await paintLess(await cluster.open({ guest: ARABIC }, PHONE)));
  await inWorld(phone.page);
  await t.test("to report a line's author by touch, with the chat that was received", () => reportLine(cluster, phone, desktop));
  await t.test("to report a body by the mouse's other button", () => reportBody(cluster, desktop, phone));
  await t.test("to choose and report a player by keyboard alone", () => reportByKeyboard(cluster, desktop, phone));
  await t.test("by touch", () => playByTouch(phone, desktop));
  await t.test("with every view on a phone, and the longest names", () => tapThroughPanels(phone, desktop));
  await t.test("for a muted player, who is told for how long and why", () => beMuted(cluster, phone, desktop));
  await t.test("in a second tab", () => useSecondTab(phone));
  await phone.page.close();
  await t.test("by a room's link", () => shareRoom(cluster, desktop));
  assert.deepEqual(cluster.errors, []);
});
