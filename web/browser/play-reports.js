// Reporting a player from the playable page, and being muted. play-ways.test.js runs these with its two players.
/* global client */

import assert from "node:assert/strict";

import { assertAccessible } from "./axe.js";
import { screenshot, until, waitFor } from "./cluster.js";

const nameOf = ({ page }) => page.evaluate(() => client.me.fields.name);
const dialogOf = (page) => page.getByRole("dialog", { name: "Report to the staff" });
const filed = (cluster, reason) => waitFor(`the report "${reason}"`, async () => (await cluster.admin("reports")).find((it) => it.reason === reason));

export async function reportLine(cluster, ann, bob) {
  const dialog = dialogOf(ann.page);
  const send = () => dialog.getByRole("button", { name: "Send report" }).tap();
  await bob.say("/all buy <i>gold</i>");
  await ann.page.locator("#lines li", { hasText: "buy <i>gold</i>" }).getByText(await nameOf(bob)).tap();
  await dialog.getByLabel("What happened").fill("é".repeat(300));
  await send();
  await dialog.getByText("That is too long").waitFor();
  await assertAccessible(ann.page);
  await screenshot(ann.page, "phone-report");
  await dialog.getByLabel("What happened").fill("sells <u>gold</u>");
  await send();
  await ann.hears("note", "Your report has been sent");
  const { reporter, reported, chat } = await filed(cluster, "sells <u>gold</u>");
  assert.deepEqual([reporter.name, reported.name, chat.map(({ text }) => text)], [await nameOf(ann), await nameOf(bob), ["buy <i>gold</i>"]]);
  assert.ok(await dialog.isHidden());
}

export async function reportBody(cluster, { page }, other) {
  const { x, y } = await until(page, () => {
    const body = [...client.entities.values()].find(({ kind }) => kind === "player");
    // The shorter side of the window shows 0.8 of the view's radius.
    const scale = innerHeight / (0.8 * client.world.viewRadius);
    return body && { x: innerWidth / 2 + (body.x - client.me.x) * scale, y: innerHeight / 2 + (body.y - client.me.y) * scale };
  });
  await page.mouse.click(x, y, { button: "right" });
  await dialogOf(page).waitFor();
  await screenshot(page, "report-player");
  await page.keyboard.type("stands in my way");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  assert.equal((await filed(cluster, "stands in my way")).reported.name, await nameOf(other));
  await dialogOf(page).waitFor({ state: "hidden" });
}

export async function reportByKeyboard(cluster, { page }, other) {
  for (const key of ["Enter", "Tab", "Enter"]) await page.keyboard.press(key);
  await dialogOf(page).waitFor();
  for (const key of ["ArrowDown", "Tab"]) await page.keyboard.press(key);
  await page.keyboard.type("still there");
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  assert.equal((await filed(cluster, "still there")).reported.name, await nameOf(other));
  await dialogOf(page).waitFor({ state: "hidden" });
}

export async function beMuted(cluster, ann, bob) {
  await cluster.admin(`players/${await bob.page.evaluate(() => String(client.me.id))}/mute`, { reason: "<b>Selling gold</b>", seconds: 600 });
  // The mute reaches the player's login a moment after the answer.
  await waitFor("the mute", async () => {
    await bob.say("psst");
    await bob.page.evaluate(() => client.request("Count"));
    return (await bob.page.locator("#lines .warning").count()) > 0;
  });
  assert.match(await bob.page.locator("#lines .warning").first().innerText(), /^No one has heard that, since you are muted for \d+ more minutes: <b>Selling gold<\/b>\.$/);
  await bob.check("muted");
  await ann.check("reported");
}
