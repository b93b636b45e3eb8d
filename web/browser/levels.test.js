// The example game's tower and vault, on the page and on the dashboard.
/* global client, corrections */

import assert from "node:assert/strict";
import { test } from "node:test";

import { inWorld, screenshot, until, up, waitFor } from "./cluster.js";

/** Runs in the page. Steps through the points, and resolves once the server has applied every step. */
async function walkThrough(points) {
  const tick = () => new Promise((wake) => setTimeout(wake, 1000 / client.world.tickHz));
  const stride = client.me.speed / client.world.tickHz;
  for (const [x, y] of points) {
    for (let steps = 0; Math.hypot(x - client.predicted.x, y - client.predicted.y) > 0.05; steps++) {
      if (steps === 400) throw new Error(`the way to ${x}, ${y} is blocked`);
      client.step({ x: (x - client.predicted.x) / stride, y: (y - client.predicted.y) / stride });
      await tick();
    }
  }
  while (client.pendingInputs > 0) await tick();
}

/** Runs in the page. The colour that is drawn at that point of the world, while the player stands still. */
function colourAt([x, y]) {
  const scale = Math.min(innerWidth, innerHeight) / (client.world.viewRadius * 0.8);
  const pixel = [innerWidth / 2 + (x - client.predicted.x) * scale, innerHeight / 2 + (y - client.predicted.y) * scale];
  return document.getElementById("world").getContext("2d").getImageData(...pixel, 1, 1).data.join();
}

test("a player walks up the tower's ramp with no correction, and opens the vault's gate", async (t) => {
  const cluster = await up(t, "balance.enabled=false", "game.avoidance=false", "game.npcs_per_player=0");
  const page = await cluster.open({ guest: "Ann" });
  await inWorld(page);
  await page.getByRole("button", { name: "Tower" }).click();
  await until(page, () => client.space.name === "tower" && client.isFloor({ x: 18, y: 10.5 }) && client.isFloor(client.predicted));
  await page.evaluate(() => {
    window.corrections = [];
    client.on("corrected", ({ by, isTeleport }) => isTeleport || corrections.push(by));
  });
  await page.evaluate(walkThrough, [[2.5, 14], [2.5, 10.5]]);
  await screenshot(page, "tower-yard");
  await page.evaluate(walkThrough, [[18, 10.5]]);
  const [height, predictedHeight] = await page.evaluate(() => [client.me.z, client.predictedZ]);
  assert.ok(Math.abs(height - 4) < 0.3, `the deck is 4 units up, and the player ${height}`);
  assert.equal(predictedHeight, height);
  assert.ok(await page.evaluate(() => client.floorPolygons.some(({ isClosed }) => isClosed)), "the portcullis is closed");
  assert.notEqual(await page.evaluate(colourAt, [22, 17]), await page.evaluate(colourAt, [22, 23]), "the deck and the yard look alike");
  await screenshot(page, "tower-deck");

  const dashboard = await cluster.visit(cluster.dashboard);
  const tower = await waitFor("the tower", async () => (await cluster.admin("spaces")).find(({ name }) => name === "tower"));
  await dashboard.getByLabel("Space", { exact: true }).selectOption(String(tower.id));
  await dashboard.getByText(/^height 0\s+8$/).waitFor();
  await screenshot(dashboard, "dashboard-tower");
  await dashboard.close();

  await page.keyboard.press("KeyX");
  await until(page, () => client.me.space === 0);
  await page.keyboard.press("KeyV");
  await until(page, () => client.space.name === "vault" && client.isFloor({ x: 15, y: 12 }) === false);
  await page.evaluate(walkThrough, [[12, 11]]);
  await screenshot(page, "vault-closed");
  const looksOpen = async () => (await page.evaluate(colourAt, [15, 13])) === (await page.evaluate(colourAt, [10, 13]));
  assert.equal(await looksOpen(), false);
  await page.keyboard.press("KeyU");
  await until(page, () => client.isFloor({ x: 15, y: 12 }));
  await waitFor("the open gate to be drawn", looksOpen);
  await page.evaluate(walkThrough, [[17, 12]]);
  await screenshot(page, "vault-open");
  assert.deepEqual([await page.evaluate(() => corrections), cluster.errors], [[], []]);
});
