// A cluster that is patched while someone plays, on the page and on the dashboard.
/* global client, heard */

import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { inWorld, screenshot, until, up, waitFor } from "./cluster.js";

const WINDOW = { viewport: { width: 1440, height: 860 }, reducedMotion: "reduce" };

const totems = (x, y) => `
extend("player", { fields = { title = field("Novice", "everyone") } })
kind("totem", { fields = { power = field(3, "everyone") } })
spawner("totem", { kind = "totem", position = vector.create(${x}, ${y}) })
`;

/** A square map in Moving AI's format, with a wall along one column. */
function mapWith(side, column) {
  const row = `${".".repeat(column)}@`.padEnd(side, ".");
  return `type octile\nheight ${side}\nwidth ${side}\nmap\n${`${row}\n`.repeat(side)}`;
}

/** A cluster on files that a test may change. `reload` gives the exit code. */
async function upOnFiles(t) {
  const dir = mkdtempSync(join(tmpdir(), "worldmesh-game-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const save = (name, text) => writeFileSync(join(dir, name), text);
  const configure = (speed) => save("game.toml", `
    world = { map = "${dir}/world.map" }
    game = { scripts = "${dir}/scripts", max_speed = ${speed}, avoidance = false, npcs_per_player = 0 }
    balance = { enabled = false }
  `);
  mkdirSync(join(dir, "scripts"));
  save("scripts/game.luau", "-- Nothing yet.");
  save("world.map", mapWith(96, 95));
  configure("8.0");
  const cluster = await up(t, `--config=${dir}/game.toml`);
  const reload = async () => (await cluster.run("reload")[1])[0];
  return { cluster, save, configure, reload };
}

/** Runs in the page. Walks east until the prediction stops, and resolves with where the server then has the player. */
async function walkEast() {
  const tick = () => new Promise((wake) => setTimeout(wake, 1000 / client.world.tickHz));
  for (let before; before !== client.predicted.x || client.pendingInputs > 0; await tick()) {
    const isMoving = before !== client.predicted.x;
    before = client.predicted.x;
    if (isMoving) client.step({ x: 1, y: 0 });
  }
  return client.me.x;
}

/** Runs in the page. Whether the colour of a wall's top is drawn at that x, level with the player. */
function showsWallAt(x) {
  const scale = Math.min(innerWidth, innerHeight) / (client.world.viewRadius * 0.8);
  const pixel = [innerWidth / 2 + (x - client.predicted.x) * scale, innerHeight / 2];
  return document.getElementById("world").getContext("2d").getImageData(...pixel, 1, 1).data.join() === "51,67,92,255";
}

test("a player stays in while a kind, a field, the speed and the map change", async (t) => {
  const { cluster, save, configure, reload } = await upOnFiles(t);
  const page = await cluster.open({ guest: "Ann" });
  await inWorld(page);
  // Their tint would change the walls' colour.
  await page.getByLabel("Show borders").uncheck();
  const { x, y, fields, topSpeed } = await page.evaluate(() => {
    window.heard = [];
    for (const name of ["mapsChanged", "interrupted", "closed", "corrected"]) client.on(name, () => heard.push(name));
    return { x: client.me.x, y: client.me.y, fields: client.me.fields, topSpeed: client.world.topSpeed };
  });

  save("scripts/game.luau", totems(x, y + 3));
  assert.equal(await reload(), 0);
  await until(page, () => [...client.entities.values()].some(({ kind, fields }) => kind === "totem" && fields.power === 3));
  await until(page, () => client.me.fields.title === "Novice");
  assert.deepEqual(await page.evaluate(() => client.me.fields), { ...fields, title: "Novice" });

  configure("12.0");
  assert.equal(await reload(), 0);
  await until(page, (before) => client.world.topSpeed > before, topSpeed);

  const column = Math.floor(x) + 4;
  for (const [side, wall] of [[96, column], [128, column + 4]]) {
    save("world.map", mapWith(side, wall));
    assert.equal(await reload(), 0);
    await until(page, showsWallAt, wall + 0.5);
    assert.equal(await page.evaluate(showsWallAt, wall - 3.5), false);
    assert.equal(await page.evaluate(() => client.space.bounds.max.x), side);
    assert.equal(await page.evaluate(walkEast), wall - 1 / 256);
  }
  await screenshot(page, "patched");
  assert.deepEqual([await page.evaluate(() => heard), cluster.errors], [["mapsChanged", "mapsChanged"], []]);
});

test("the dashboard lists the editions and a refusal, and reads a changed map again", async (t) => {
  const { cluster, save, reload } = await upOnFiles(t);
  const page = await cluster.visit(cluster.dashboard, WINDOW);
  const editions = page.getByRole("region", { name: "Editions" });
  await editions.getByText("The cluster started").waitFor();
  await screenshot(page, "dashboard-first-edition");

  const terrain = page.waitForResponse(async (response) => response.url().includes("/terrain") && (await response.json()).floor?.size[0] === 160);
  const bodies = page.waitForRequest(/bodies.*rect=0,0,160,160/);
  save("scripts/game.luau", totems(40, 40));
  save("world.map", mapWith(160, 120));
  assert.equal(await reload(), 0);
  await Promise.all([terrain, bodies]);
  await editions.locator("ol > li").first().getByText("Reloaded").waitFor();
  await editions.getByText("totem").first().waitFor();
  await screenshot(page, "dashboard-editions");

  const markup = "<img src=x> `<b>bold</b>`";
  const json = { ...(await cluster.admin("editions")), coming: [markup], dormant: [markup], refusal: markup };
  json.editions.at(-1).changes = [...Array.from({ length: 199 }, () => markup), "the last line"];
  await page.route("**/api/v1/editions", (request) => request.fulfill({ json }));
  await editions.getByText("A patch is under way").waitFor();
  await editions.getByText("Dormant").waitFor();
  await editions.getByText("The last patch was refused").waitFor();
  assert.equal(await editions.locator("img, li li b, p b, div > ul b").count(), 0);
  await screenshot(page, "dashboard-patch-under-way");
  assert.equal(await editions.getByText("the last line").isVisible(), false);
  await editions.getByText("197 more lines").click();
  await waitFor("the whole list", () => editions.getByText("the last line").isVisible());
  await page.unrouteAll({ behavior: "ignoreErrors" });
  assert.deepEqual(cluster.errors, []);
});
