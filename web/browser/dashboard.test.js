// The dashboard and the simulator's page, in a real browser against real processes.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { assertAccessible } from "./axe.js";
import { screenshot, until, up, waitFor } from "./cluster.js";

const WINDOW = { viewport: { width: 1440, height: 860 }, reducedMotion: "reduce" };
const BOTS = 40;

const panel = (page, name) => page.getByRole("region", { name, exact: typeof name === "string" });
const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
const fact = (within, name) => within.locator("dl > div").filter({ hasText: new RegExp(`^${name}`) }).locator("dd");
const shows = (locator, text) => waitFor(`${locator} to show ${text}`, async () => (await locator.innerText()).trim() === String(text));

/** The colours of the swatches within, as "r,g,b". */
const swatches = (within) => within.locator(".swatch").evaluateAll((all) => all.map(({ style }) => style.backgroundColor.match(/\d+/g).join()));

/** Those of the colours that a canvas has in a solid pixel. */
function painted(canvas, colours) {
  return canvas.evaluate((canvas, colours) => {
    const pixels = new Set(new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer));
    return colours.filter((colour) => pixels.has(new Uint32Array(Uint8Array.of(...colour.split(","), 255).buffer)[0]));
  }, colours);
}

/** Clicks a place in the world, while the map shows all of it. */
async function clickAt(page, [x0, y0, x1, y1], x, y) {
  const map = page.getByRole("application", { name: "Map" });
  const { width, height } = await map.boundingBox();
  const scale = (height - 28) / (y1 - y0);
  await map.click({ position: { x: width / 2 + (x - (x0 + x1) / 2) * scale, y: height / 2 + (y - (y0 + y1) / 2) * scale } });
}

async function giveToken(page, token) {
  const dialog = page.getByRole("dialog", { name: "Sign in" });
  await press(dialog, "Admin token");
  await dialog.getByLabel("Token", { exact: true }).fill(token);
  await press(dialog, "Sign in");
}

test("an operator watches a crowd split its region, inspects a player, drains a node, and is told when the master is gone", async (t) => {
  const cluster = await up(t, "balance.min_load=0");
  const page = await cluster.visit(`${cluster.dashboard}#token=${cluster.admin_token}`, WINDOW);
  await page.getByText("Live", { exact: true }).waitFor();
  assert.equal(page.url(), cluster.dashboard);
  await shows(fact(page, "Regions"), 4);
  await press(page, "Pause balancer");
  await page.getByText("Balancer paused", { exact: true }).waitFor();

  const [sim, simExit] = cluster.run("sim", "crowd", "--bots", BOTS, "--duration", 600, "--max-gap", 60);
  await shows(fact(page, "Players"), BOTS);
  await waitFor("the crowd", async () => (await cluster.admin("nodes")).some(({ players }) => players === BOTS));
  await press(page, "Preview plan");
  await panel(page, "The planner's next step").locator(".badge").first().waitFor();
  const figures = page.locator(".surface canvas").last();
  await waitFor("the plan on the map", async () => (await painted(figures, ["255,209,102"])).length === 1);
  await screenshot(page, "dashboard-plan");
  await press(page, "Preview plan");

  await press(page, "Resume balancer");
  await panel(page, "Changes").locator("li", { has: page.locator(".split") }).getByText(/load/).first().waitFor();
  await waitFor("more regions", async () => Number(await fact(page, "Regions").innerText()) > 4);
  await press(page, "Hot spot");
  const colours = await swatches(page.getByRole("table", { name: "Nodes" }));
  await waitFor("a line for each node", async () => (await painted(page.getByRole("img", { name: "Node load" }).locator("canvas"), colours)).length === 4);
  await page.getByText(/^[1-9][\d,]+ bodies in view/).waitFor();
  await screenshot(page, "dashboard-crowd");

  await press(page, "Pause balancer");
  const { id } = (await cluster.admin("entities")).find(({ kind }) => kind === "player");
  await page.getByLabel("Find an entity").fill(id);
  await page.keyboard.press("Enter");
  const player = panel(page, /^Player/);
  await shows(fact(player, "Id"), id);
  await fact(player, "health").waitFor();
  await assertAccessible(page);
  await screenshot(page, "dashboard-entity");

  const holder = (await fact(player, "Held by").innerText()).trim();
  await press(page, `Drain ${holder.toLowerCase()}`);
  await press(page.getByRole("dialog"), "Drain");
  const row = page.getByRole("row", { name: new RegExp(`^${holder} `) });
  await row.getByText("draining").waitFor();
  await shows(row.getByRole("cell").nth(1), 0);
  await player.getByText(new RegExp(`${holder}\\s*→`)).first().waitFor();
  await screenshot(page, "dashboard-drained");

  await (sim.kill("SIGKILL"), simExit);
  cluster.supervisor.kill();
  await page.getByRole("alert").getByText("Lost the master").waitFor();
  assert.ok(await page.getByRole("button", { name: "Resume balancer" }).isDisabled());
  await assertAccessible(page);
  await screenshot(page, "dashboard-lost");
  assert.deepEqual(cluster.errors, []);
});

test("an operator gives the token when asked, changes the layout by hand, and reads what the master refuses", async (t) => {
  const cluster = await up(t, "balance.enabled=false");
  const page = await cluster.visit(cluster.dashboard, WINDOW);
  const { bounds } = await cluster.admin("cluster");
  const regionAt = async (x, y) => (await cluster.admin("regions")).find(({ space, rect: [x0, y0, x1, y1] }) => space === 0 && x0 <= x && x < x1 && y0 <= y && y < y1);
  const inspect = async (x, y) => {
    const region = await regionAt(x, y);
    await waitFor(`region ${region.id}`, () => clickAt(page, bounds, x, y).then(() => panel(page, `Region ${region.id}`).isVisible()));
    return [region, panel(page, `Region ${region.id}`)];
  };
  await page.getByText("Live", { exact: true }).waitFor();
  await press(page, "Bodies");

  const [whole, sheet] = await inspect(100, 100);
  await press(sheet, "Pin");
  await giveToken(page, "wrong");
  await page.getByText("The master has refused that token.").waitFor();
  await giveToken(page, cluster.admin_token);
  await shows(fact(sheet, "Pinned"), "yes");
  await press(sheet, "Unpin");
  await shows(fact(sheet, "Pinned"), "no");

  await press(sheet, "Split");
  await press(sheet, "Top | bottom");
  await sheet.getByRole("slider").fill("0.25");
  await assertAccessible(page);
  await screenshot(page, "dashboard-split");
  await press(sheet, "Split region");
  await page.getByText(`Split region ${whole.id}`).waitFor();
  assert.deepEqual((await regionAt(100, 100)).rect, [0, 0, whole.rect[2], whole.rect[3] / 4]);

  const [part, partSheet] = await inspect(100, 100);
  const taker = (await cluster.admin("nodes")).findLast(({ id }) => id !== part.node).id;
  await press(partSheet, "Move");
  await partSheet.getByLabel("Move to").selectOption(String(taker));
  await press(partSheet, "Move region");
  await shows(fact(partSheet, "Held by"), `Node ${taker}`);
  await press(partSheet, "Merge");
  await press(partSheet, "Merge region");
  await partSheet.getByText("It has been split or merged.").waitFor();

  await page.getByRole("application", { name: "Map" }).press("Enter");
  await partSheet.waitFor({ state: "detached" });
  await panel(page, /^Region \d+$/).getByText("Held by").waitFor();
  await page.goBack();
  await partSheet.waitFor();

  await page.getByLabel("Find an entity").fill("987654");
  await page.keyboard.press("Enter");
  await page.getByText("Could not inspect 987654: there is no entity 987654").waitFor();
  const [first, last] = (await cluster.admin("processes")).filter(({ role }) => role === "object-server");
  for (const { id } of [first, last]) {
    await press(page, `Drain object server ${id}`);
    await press(page.getByRole("dialog"), "Drain");
    await page.getByText(id === first.id ? `Draining object server ${id}` : /Could not drain .* is the last one up/).waitFor();
  }
  assert.deepEqual(cluster.errors, []);
});

test("without the token the dashboard works, and an entity's sheet offers to take it", async (t) => {
  const cluster = await up(t, "balance.enabled=false");
  cluster.run("sim", "wander", "--bots", 2, "--duration", 600, "--max-gap", 60);
  const { id } = await waitFor("a player", async () => (await cluster.admin("entities")).find?.(({ kind }) => kind === "player"));
  const page = await cluster.visit(cluster.dashboard, WINDOW);
  await page.getByText("Live", { exact: true }).waitFor();
  await page.getByLabel("Find an entity").fill(id);
  await page.keyboard.press("Enter");
  await page.getByText("Sign in to see its fields and handoffs.").waitFor();
  assert.equal(await page.locator("dialog, .toasts p").count(), 0);
  await screenshot(page, "dashboard-no-token");

  await press(panel(page, /^(Player|Entity)/), "Sign in");
  await giveToken(page, "wrong");
  await page.getByText("The master has refused that token.").waitFor();
  await press(panel(page, /^(Player|Entity)/), "Sign in");
  await giveToken(page, cluster.admin_token);
  await fact(panel(page, /^Player/), "health").waitFor();
  assert.deepEqual(cluster.errors, []);
});

test("the dashboard tells of a lost store, closed admission, what is set aside, and slowed and late processes", async (t) => {
  const cluster = await up(t, "balance.enabled=false");
  const page = await cluster.visit(cluster.dashboard, WINDOW);
  await page.getByText("Live", { exact: true }).waitFor();
  await shows(panel(page, "Notices"), "");
  assert.match(await fact(page, "Store").innerText(), /^[\d.]+ [kM]?B/);

  const alter = (route, change) => page.route(`**/api/v1/${route}`, async (request) => request.fulfill({ json: change(await cluster.admin(route)) }));
  const [slowed, late] = (await cluster.admin("nodes")).map(({ id }) => id);
  const trouble = { closed: "the store is away", store_available: false, store_bytes: 12_300_000, set_aside_hooks: 1, set_aside_mail: 2, refused_mail: 3 };
  await alter("cluster", (it) => ({ ...it, ...trouble }));
  await alter("nodes", (all) => all.map((it) => (it.id === slowed ? { ...it, pace: 0.4, load: 2.5 } : it)));
  await alter("processes", (all) => all.map((it) => ({ ...it, late: it.id === late })));
  for (const text of ["Nothing can be saved", "New players must wait. The store is away.", "Set aside: 1 hook and 2 mail messages.", "Refused: 3 mail messages.", `Node ${slowed} has slowed to 40%.`]) {
    await panel(page, "Notices").getByText(text).waitFor();
  }
  await shows(fact(page, "Store"), "12 MB away");
  await page.getByRole("row", { name: new RegExp(`^Node ${slowed} `) }).getByText("slowed to 40%").waitFor();
  await page.getByRole("row", { name: new RegExp(`^Node ${late} `) }).getByText("late").waitFor();
  await assertAccessible(page);
  await screenshot(page, "dashboard-trouble");
  await page.unrouteAll({ behavior: "ignoreErrors" });
  await shows(panel(page, "Notices"), "");
  assert.deepEqual(cluster.errors, []);
});

test("the simulator's page shows its run, and loads nothing else", async (t) => {
  const cluster = await up(t, "balance.min_load=0");
  const [html, json] = [join(cluster.dir, "run.html"), join(cluster.dir, "run.json")];
  await cluster.run("sim", "crowd", "--bots", 20, "--duration", 6, "--max-gap", 60, "--html", html, "--report", json)[1];
  const report = JSON.parse(readFileSync(json));
  const page = await cluster.visit(pathToFileURL(html).href, { offline: true });
  await page.getByRole("heading", { name: "Simulation: crowd" }).waitFor();
  await page.getByText(report.violations.length === 0 ? "Passed." : "Failed").waitFor();
  await shows(fact(page, "Bots that got in"), 20);
  await shows(fact(page, "Handoffs"), report.handoffs.toLocaleString("en"));
  await shows(fact(page, "Bots still queued"), report.waiting);
  await shows(fact(page, "Process deaths"), report.deaths);
  assert.match(await fact(page, "Slowest pace").innerText(), /^[\d.]+%$/);
  await panel(page, "Input latency").getByText("p99", { exact: true }).waitFor();

  const colours = await swatches(page.locator(".legend"));
  assert.equal(new Set(colours).size, 4);
  await waitFor("a node's line", async () => (await painted(page.getByRole("img", { name: "Load per node" }).locator("canvas"), colours)).length > 0);
  await waitFor("the bots", async () => (await painted(page.getByRole("img", { name: "Close-up" }), ["230,236,245"])).length === 1);
  await screenshot(page, "report");
  await panel(page, "Layouts").getByRole("button").first().click();
  await until(page, () => document.querySelector(".strip button").ariaPressed === "true");
  assert.deepEqual(await page.evaluate(() => performance.getEntriesByType("resource")), []);
  assert.deepEqual(cluster.errors, []);
});
