// What the tests of the desk share: a small cluster, players who act through the client library, and staff at a page.
/* global players */

import assert from "node:assert/strict";

import { assertAccessible } from "./axe.js";
import { screenshot, up, waitFor } from "./cluster.js";

export const PASSWORD = "correct horse";
export const DESKTOP = { viewport: { width: 1280, height: 860 }, reducedMotion: "reduce" };
export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true, reducedMotion: "reduce" };

/** Its limit on sign-ins is raised, since the tests sign the same member in again and again. */
export const smallCluster = (t, ...settings) =>
  up(t, "--nodes=1", "--gateways=1", "--object-servers=1", "game.npcs_per_player=0", "login.attempts_per_account=100", ...settings);

export const hire = (cluster, name, role) => cluster.admin("staff", { name, password: PASSWORD, role });

async function enterInPage({ key, name, password }) {
  const { Client, Login, Social } = await import("./worldmesh.js");
  const login = new Login(location.origin);
  const account = await login.register(`${key}@example.com`, password);
  const character = (await account.characters())[0] ?? (await account.createCharacter(name));
  const client = await Client.connect(await account.enter(character.id), { transports: ["websocket"] });
  const player = { id: BigInt(character.id), client, social: new Social(client), heard: [], closed: null };
  client.on("chat", ({ text }) => player.heard.push(text));
  client.on("closed", ({ reason, detail }) => (player.closed = { reason, detail }));
  window.players = { ...window.players, [key]: player };
  return String(character.id);
}

/** Players in one page that draws nothing. `play` runs there, and finds each of them in the global `players`. */
export async function enterPlayers(cluster, names) {
  const page = await cluster.open();
  const ids = {};
  const enter = async (key) => (ids[key] = await page.evaluate(enterInPage, { key, name: names[key], password: PASSWORD }));
  for (const key of Object.keys(names)) await enter(key);
  const play = (script, argument) => page.evaluate(script, argument);
  const hears = (key, text) => waitFor(`${key} to hear ${text}`, () => play(([key, text]) => players[key].heard.includes(text), [key, text]));
  const closing = (key) => waitFor(`${key} to be put out`, () => play((key) => players[key].closed, key));
  return { ids, enter, play, hears, closing };
}

/** One tab of the desk. */
export class Desk {
  static async open(cluster, hash, options = DESKTOP) {
    return new Desk(await cluster.visit(cluster.dashboard + hash, options), options.hasTouch);
  }

  static async signedIn(cluster, name, hash, options) {
    const desk = await Desk.open(cluster, hash, options);
    await desk.signIn(name);
    await desk.page.getByRole("banner").getByText(name).waitFor({ state: "attached" });
    return desk;
  }

  constructor(page, hasTouch = false) {
    this.page = page;
    this.main = page.getByRole("main");
    this.dialog = page.getByRole("dialog");
    this.use = (locator) => (hasTouch ? locator.tap() : locator.click());
  }

  async signIn(name, password = PASSWORD) {
    await this.page.getByLabel("Name", { exact: true }).fill(name);
    await this.page.getByLabel("Password", { exact: true }).fill(password);
    await this.press("Sign in", this.page.locator("form"));
  }

  go(hash) {
    return this.page.evaluate((hash) => (location.hash = hash), hash);
  }

  /** The page reads again at once, as it does when its tab comes to the front, which spares a wait for its next turn. */
  hurry() {
    return this.page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  }

  /** Hurries the page until it shows that. */
  async soonShows(locator) {
    await waitFor(String(locator), async () => (await locator.isVisible()) || this.hurry().then(() => false));
  }

  card(name) {
    return this.page.getByRole("region", { name, exact: true });
  }

  entries(card) {
    return this.card(card).locator(".entries > li");
  }

  press(name, within = this.main) {
    return this.use(within.getByRole("button", { name, exact: typeof name === "string" }));
  }

  follow(name, within = this.page) {
    return this.use(within.getByRole("link", { name, exact: true }).first());
  }

  isAt(title) {
    return this.main.getByRole("heading", { name: title, exact: true, level: 2 }).waitFor();
  }

  /** Fills the open dialog's fields by their labels, and presses its button. */
  async answer(button, fields = {}) {
    for (const [label, value] of Object.entries(fields)) {
      const field = this.dialog.getByLabel(new RegExp(`^${label}`));
      if (await field.evaluate(({ tagName }) => tagName === "SELECT")) await field.selectOption({ label: value });
      else await field.fill(value);
    }
    await this.press(button, this.dialog);
  }

  /** Waits for a message in the corner, and puts it away. */
  async isTold(text) {
    const toast = this.page.locator(".toasts p").filter({ hasText: text });
    await toast.getByRole("button").dispatchEvent("click");
    await this.dialog.waitFor({ state: "detached" });
  }

  /** The view has loaded, fits the window's width, has made no markup of what was written, and passes axe-core. */
  async check(name) {
    await waitFor("the view to load", async () => (await this.page.locator('[aria-busy="true"]').count()) === 0);
    await screenshot(this.page, `desk-${name}`);
    assert.equal(await this.page.locator("body :is(img, script, u, marquee)").count(), 0);
    const width = this.page.viewportSize().width;
    const overflows = await this.page.evaluate((width) => {
      const boxes = [document.documentElement, ...document.querySelectorAll("dialog")];
      return boxes.some(({ scrollWidth, clientWidth }) => scrollWidth > Math.min(width, clientWidth));
    }, width);
    assert.ok(!overflows, `the view "${name}" is wider than the window`);
    await assertAccessible(this.page);
  }
}
