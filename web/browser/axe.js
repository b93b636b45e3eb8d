// Checks a page with axe-core.

import assert from "node:assert/strict";

import axe from "axe-core";

const FAILING_IMPACTS = new Set(["serious", "critical"]);

/** Fails if the page, as it is now, has a serious or critical violation. The message names each rule and element. */
export async function assertAccessible(page) {
  // The pages forbid inline scripts, so axe goes in through the debugger, which that policy does not cover.
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(`${axe.source}; undefined`);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
  const failures = violations
    .filter(({ impact }) => FAILING_IMPACTS.has(impact))
    .flatMap(({ id, help, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${help}\n  ${html}\n  ${failureSummary}`));
  assert.ok(failures.length === 0, `axe found on ${page.url()}:\n${failures.join("\n")}`);
}
