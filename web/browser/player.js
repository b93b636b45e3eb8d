// A player who uses the page's own controls.
/* global client */

import assert from "node:assert/strict";

import { inWorld, screenshot, until } from "./cluster.js";

/** Three pages that paint at full size take most of a small machine. */
export const SCREEN = process.env.SCREENSHOTS ? {} : { deviceScaleFactor: 0.25 };

export const PHONE = { ...SCREEN, viewport: { width: 360, height: 700 }, isMobile: true, hasTouch: true };

/** Has the page paint about 12 frames a second, since painting without a GPU takes most of a test's time. */
export async function paintLess(page) {
  await page.evaluate(() => {
    const requestFrame = requestAnimationFrame.bind(window);
    window.requestAnimationFrame = (draw) => setTimeout(() => requestFrame(draw), 70);
  });
  return page;
}

/** One player's page. Whatever it looks for is in the open panel. */
export class Player {
  static async enter(cluster, name, account, isNew) {
    const page = await cluster.open({}, SCREEN);
    await page.getByLabel("Sign in to an account").fill(account);
    await page.getByLabel("Password").fill("correct horse");
    await page.getByRole("button", { name: isNew ? "Create account" : "Sign in" }).click();
    if (isNew) {
      await page.getByLabel("A new character").fill(name);
      await page.getByRole("button", { name: "Create", exact: true }).click();
    }
    await page.locator("#character-list").getByRole("button", { name: "Play" }).click();
    await inWorld(page);
    return new Player(page);
  }

  constructor(page) {
    this.page = page;
    this.panel = page.locator("#social > .panel");
  }

  tab(title) {
    return this.page.locator("#social .tabs button", { hasText: title });
  }

  async open(title, view) {
    if ((await this.tab(title).getAttribute("aria-expanded")) !== "true") await this.tab(title).click();
    await this.panel.getByRole("region", { name: title }).waitFor();
    if (view) await this.panel.locator(".views button:visible", { hasText: view }).click();
  }

  row(text) {
    return this.panel.locator("li:visible", { hasText: text });
  }

  field(label) {
    return this.panel.getByLabel(label, { exact: true }).locator("visible=true");
  }

  press(name, within = this.panel) {
    return within.getByRole("button", { name, exact: true }).click();
  }

  async submit(label, text) {
    await this.field(label).fill(text);
    await this.field(label).press("Enter");
  }

  sees(text) {
    return this.panel.getByText(text).locator("visible=true").first().waitFor();
  }

  hasBadge(title) {
    return this.tab(title).locator(".badge").waitFor();
  }

  async say(text) {
    await this.page.locator("#say").fill(text);
    await this.page.keyboard.press("Enter");
  }

  hears(kind, text) {
    return this.page.locator(`#lines .${kind}`, { hasText: text }).waitFor();
  }

  hasItems(count) {
    return until(this.page, (count) => client.record.items.length === count, count);
  }

  /** Nothing that a player has written has become an element. */
  async check(name) {
    assert.equal(await this.page.locator("#hud :is(img, script, i, u, bdi b), #lines b").count(), 0);
    await screenshot(this.page, `panel-${name}`);
  }
}
