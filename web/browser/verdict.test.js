// The simulator's page starts with which promise failed, for whom and when.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { assertAccessible } from "./axe.js";
import { screenshot, up } from "./cluster.js";
import { PHONE } from "./player.js";

const RUN = /(?<=<script type="application\/json" id="run">).*?(?=<\/script>)/s;

test("the simulator's page starts with its verdict, and fits a phone", async (t) => {
  const cluster = await up(t, "--nodes=2", "--gateways=1", "--object-servers=1", "game.npcs_per_player=0");
  const file = join(cluster.dir, "run.html");
  // No body's ticks come within a millisecond of each other, so this run fails.
  await cluster.run("sim", "wander", "--bots", 3, "--duration", 2, "--max-gap", 0.001, "--html", file)[1];
  const html = readFileSync(file, "utf8");
  const run = JSON.parse(RUN.exec(html)[0]);
  const page = await cluster.visit(pathToFileURL(file).href, PHONE);
  const verdict = page.getByRole("region", { name: "Verdict" });
  const check = async (name) => {
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= document.documentElement.clientWidth), "nothing is wider than the screen");
    await assertAccessible(page);
    await screenshot(page, name);
  };
  const showWith = async (changes) => {
    writeFileSync(file, html.replace(RUN, () => JSON.stringify({ ...run, report: { ...run.report, ...changes } }).replaceAll("<", "\\u003c")));
    await page.reload();
  };

  const { player, at_s } = run.report.first_incidents.stalls;
  const stall = verdict.locator("article", { hasText: "No seam" }).getByText(`The longest was for player ${player}, ${at_s.toFixed(1)} s into the run.`);
  await stall.waitFor();
  assert.equal(await page.locator("main > header + *").getAttribute("aria-label"), "Verdict");
  await check("report-stalled");

  const moments = page.locator(".strip button");
  await moments.first().tap();
  await page.reload();
  await moments.first().and(page.getByRole("button", { pressed: true })).waitFor();
  assert.equal(new URL(page.url()).hash, "#layouts/1");
  await moments.last().press("Enter");
  await moments.last().and(page.getByRole("button", { pressed: true })).waitFor();
  await page.goBack();
  await moments.first().and(page.getByRole("button", { pressed: true })).waitFor();

  const hook = `<img src=x> ${"龘W".repeat(100)}`;
  await showWith({
    violations: [`failed hooks: 1 (the first: ${hook})`, "flickers: 2", "view errors: 4", "inputs lost: 3", "the moon has fallen"],
    first_incidents: { flickers: { player: "7", subject: "18446744073709551615", at_s: 9 }, "inputs lost": { player: "8", subject: null, at_s: 1.5 } },
  });
  await verdict.getByText("Failed. 5 promises were broken.").waitFor();
  assert.deepEqual(await verdict.locator("h3").allInnerTexts(), ["Once, in order", "No seam", "No hook fails", "Views converge", "Another check"]);
  for (const text of ["player 7, who was watching body 18446744073709551615, 9.0 s", hook, "does not record for whom", "The moon has fallen"]) {
    await verdict.getByText(text).first().waitFor();
  }
  await check("report-failed");

  await showWith({ violations: [] });
  await verdict.getByText("Passed. Every promise that the run checks was kept.").waitFor();
  await verdict.getByText("promises kept").tap();
  await verdict.getByText("Views converge").waitFor();
  await check("report-passed");
  assert.deepEqual(cluster.errors, []);
});
