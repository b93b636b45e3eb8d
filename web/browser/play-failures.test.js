// The playable page says what is wrong, and recovers without a reload.
/* global client */

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { assertAccessible } from "./axe.js";
import { inWorld, screenshot, until, up, waitFor } from "./cluster.js";
import { paintLess, Player, SCREEN } from "./player.js";

/** No process is declared dead while a test holds it still, and a body does not wait long for its player. */
const SETTINGS = ["--nodes=1", "--gateways=1", "--object-servers=1", "--masters=2", "game.npcs_per_player=0", "network.death_timeout_ms=20000", "gateway.linger_seconds=2"];
const TEN_MINUTES_MS = 600_000;
const LOCK = "import sqlite3, sys; store = sqlite3.connect(sys.argv[1], timeout=60); store.execute('BEGIN EXCLUSIVE'); print(flush=True); sys.stdin.read()";

const pidOf = async (cluster, role) => (await waitFor(role, async () => (await cluster.admin("processes")).find((it) => it.role === role && it.state === "up"))).pid;
const isGrey = (locator) => locator.evaluate((element) => getComputedStyle(element).filter.includes("grayscale"));
const says = (page, text) => page.locator("#trouble", { hasText: text }).waitFor();
const isWell = (page) => page.locator("#trouble:empty").waitFor({ state: "attached" });

async function walks(page) {
  const start = await page.evaluate(() => client.me.x);
  await page.keyboard.down("KeyD");
  await until(page, (start) => client.me.x > start + 0.5, start);
  await page.keyboard.up("KeyD");
}

/** Holds a process still while `work` runs, and then sends it that signal. */
async function whileStopped(pid, work, signal = "SIGCONT") {
  process.kill(pid, "SIGSTOP");
  try {
    await work();
  } finally {
    process.kill(pid, signal);
  }
}

async function whileStoreIsLocked({ dir }, work) {
  const store = join(dir, readdirSync(dir).find((name) => /\.(db|sqlite)$/.test(name)));
  const holder = spawn("python3", ["-c", LOCK, store], { stdio: ["pipe", "pipe", "inherit"] });
  try {
    await once(holder.stdout, "data");
    await work();
  } finally {
    holder.stdin.end();
  }
}

async function stopNode(cluster, { page }) {
  await whileStopped(await pidOf(cluster, "node"), async () => {
    await says(page, "has stopped answering");
    assert.ok(await isGrey(page.locator("#meters")));
    await screenshot(page, "node-stopped");
  });
  await isWell(page);
  assert.ok(!(await isGrey(page.locator("#meters"))));
  await walks(page);
}

/** A node makes good at most 10 ticks at once, so one that is held still for longer skips the rest. */
async function slowNode(cluster, { page }) {
  const pid = await pidOf(cluster, "node");
  await waitFor("the notice of a slowed node", async () => {
    await whileStopped(pid, () => until(page, () => client.tick > client.me.tick + 13));
    const stoppedAt = await page.evaluate(() => client.tick);
    await until(page, (tick) => client.me.tick > tick + 4, stoppedAt);
    return /^The world is slowed to \d+% here/.test(await page.locator("#trouble").innerText());
  });
  await isWell(page);
}

async function loseGateway(cluster, ann) {
  const { page } = ann;
  await ann.open("Friends");
  const meanwhile = async () => {
    await says(page, "The connection is lost");
    await ann.sees("This may be out of date");
    assert.ok(await isGrey(page.locator("#world")));
    await until(page, () => !client.isInWorld);
    await ann.open("Market");
    await assertAccessible(page);
    await screenshot(page, "gateway-lost");
  };
  await whileStopped(await pidOf(cluster, "gateway"), meanwhile, "SIGKILL");
  await ann.sees("Nothing like that is for sale");
  await ann.panel.getByText("This may be out of date").waitFor({ state: "hidden" });
  await isWell(page);
  await walks(page);
}

async function loseStore(cluster, ann) {
  const { page } = ann;
  await whileStoreIsLocked(cluster, async () => {
    await page.keyboard.press("KeyP");
    await says(page, "cannot save or load just now");
    await ann.sees("This may be out of date");
    await walks(page);
    await screenshot(page, "store-down");
  });
  await isWell(page);
  const items = await page.evaluate(async () => (await client.request("Count")).items);
  await page.keyboard.press("KeyP");
  await ann.hasItems(items + 1);
}

/** Headless Chromium hides no tab. So this tells the page that it is hidden, holds its frames back, and then moves its clock on. */
async function whileInBackground(page, work) {
  await page.evaluate((awayMs) => {
    const [frames, requestFrame, now] = [[], requestAnimationFrame.bind(window), performance.now.bind(performance)];
    const setHidden = (value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    };
    window.requestAnimationFrame = (draw) => frames.push(draw);
    setHidden(true);
    window.comeBack = () => {
      performance.now = () => now() + awayMs;
      window.requestAnimationFrame = (draw) => requestFrame((at) => draw(at + awayMs));
      for (const draw of frames) requestAnimationFrame(draw);
      setHidden(false);
    };
    window.before = client;
  }, TEN_MINUTES_MS);
  await work();
  await page.evaluate(() => window.comeBack());
}

async function stayConnected(cluster, ann) {
  const { page } = ann;
  await page.keyboard.down("KeyA");
  await whileInBackground(page, async () => {
    await cluster.admin("broadcasts", { text: "while you were away" });
    await ann.hears("world", "while you were away");
  });
  // A key that was held when the tab was left would now cancel the other one out.
  await walks(page);
  await page.keyboard.up("KeyA");
  await isWell(page);
  assert.ok(await page.evaluate(() => client === window.before));
}

async function fallAsleep(cluster, ann) {
  const { page } = ann;
  const id = await page.evaluate(() => String(client.me.id));
  await page.getByLabel("Chat").fill("half a thought");
  await page.getByLabel("Chat").blur();
  await whileInBackground(page, async () => {
    const tab = await page.context().newCDPSession(page);
    await tab.send("Debugger.enable");
    await Promise.all([once(tab, "Debugger.paused"), tab.send("Debugger.pause")]);
    try {
      // A phone takes the sockets of a page that it has put to sleep.
      process.kill(await pidOf(cluster, "gateway"), "SIGKILL");
      await waitFor("the login to end", async () => (await cluster.admin(`players/${id}`)).body?.node === null);
    } finally {
      await tab.detach();
    }
    await page.getByText("Bringing you back").waitFor();
  });
  await until(page, () => window.client && client !== window.before);
  await inWorld(page);
  assert.equal(await page.getByLabel("Chat").inputValue(), "half a thought");
  await ann.sees("Nothing like that is for sale");
  await walks(page);
}

async function changeMaster(cluster, { page }) {
  const newcomer = await paintLess(await cluster.open({}, SCREEN));
  await newcomer.getByLabel("Play as a guest").fill("Bob");
  const meanwhile = async () => {
    await newcomer.getByRole("button", { name: "Play" }).click();
    await walks(page);
    await newcomer.getByText(/^Cannot enter yet: .*master.*Trying again/).waitFor();
    await assertAccessible(newcomer);
    await screenshot(newcomer, "master-gone");
  };
  await whileStopped(await pidOf(cluster, "node-master"), meanwhile, "SIGKILL");
  await inWorld(newcomer);
  await until(page, () => [...client.entities.values()].some(({ fields }) => fields.name === "Bob"));
}

test("the page says what is wrong, and recovers without a reload", async (t) => {
  const cluster = await up(t, ...SETTINGS);
  const page = await paintLess(await cluster.open({ guest: "Ann", transport: "websocket" }, SCREEN));
  await inWorld(page);
  await page.evaluate(() => (window.isSameDocument = true));
  const ann = new Player(page);
  await t.test("when the player's node stops", () => stopNode(cluster, ann));
  await t.test("when it has slowed", () => slowNode(cluster, ann));
  await t.test("when the gateway goes", () => loseGateway(cluster, ann));
  await t.test("when the store is down", () => loseStore(cluster, ann));
  await t.test("after ten minutes in the background", () => stayConnected(cluster, ann));
  await t.test("when the login has ended while the page slept", () => fallAsleep(cluster, ann));
  await t.test("when the master changes", () => changeMaster(cluster, ann));
  assert.deepEqual([await page.evaluate(() => window.isSameDocument), cluster.errors], [true, []]);
});
