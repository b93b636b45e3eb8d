// A real cluster and a headless Chromium, for the tests of the pages.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { chromium } from "playwright-core";

const PROGRAM = process.env.WORLDMESH ?? resolve(import.meta.dirname, "../../target/debug/worldmesh");
/** Only a broken cluster makes anything wait this long. */
const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);

export async function waitFor(what, attempt) {
  for (const start = Date.now(); Date.now() - start < PATIENCE_MS; await sleep(50)) {
    const outcome = await attempt();
    if (outcome) return outcome;
  }
  throw new Error(`gave up waiting for ${what}`);
}

export const programPath = (name) => execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();

/** A setting is `KEY=VALUE`, or a whole option of `up`. All that it starts is stopped after the test `t`. */
export async function up(t, ...settings) {
  const [dir, children] = [mkdtempSync(join(tmpdir(), "worldmesh-")), []];
  /** Gives the process, and the promise of its exit. */
  const run = (...words) => {
    const child = spawn(PROGRAM, [...words, "--dir", dir], { stdio: ["ignore", "ignore", "inherit"] });
    children.unshift([child, once(child, "exit")]);
    return children[0];
  };
  const executablePath = process.env.CHROMIUM ?? programPath("chromium");
  // It starts with the first page. WebRTC is kept from announcing names to the local network.
  let browser;
  const launch = () => (browser ??= chromium.launch({ executablePath, args: ["--disable-features=WebRtcHideLocalIpsWithMdns"] }));
  t.after(async () => {
    await (await browser)?.close();
    for (const [child, exit] of children) await (child.kill(), exit);
    rmSync(dir, { recursive: true });
  });
  const path = join(dir, "cluster.json");
  let supervisor, supervisorExit, file;
  const start = async () => {
    [supervisor, supervisorExit] = run("up", ...settings.flatMap((setting) => (setting.startsWith("--") ? [setting] : ["--set", setting])));
    await waitFor("cluster.json", () => existsSync(path));
    file = JSON.parse(readFileSync(path));
  };
  await start();
  /** Stops the whole cluster, and starts it again on the same directory. Only `admin` and `open` follow it there. */
  const restart = async () => {
    supervisor.kill();
    await supervisorExit;
    rmSync(path, { force: true });
    await start();
  };

  /** With a body it posts, unless it is given another method. It keeps its place in a queue, as `POST tickets` has while there is no room. */
  const admin = async (route, body, method = body ? "POST" : "GET") => {
    const request = { method, body: JSON.stringify(body), headers: { authorization: `Bearer ${file.admin_token}` } };
    return waitFor(`room for ${route}`, async () => {
      const response = await fetch(`${file.admin}/api/v1/${route}`, request);
      const answer = await response.json();
      return response.status === 503 && answer.retry_ms !== undefined ? sleep(answer.retry_ms) : answer;
    });
  };
  const errors = [];
  const visit = async (address, options = {}) => {
    const page = await (await (await launch()).newContext({ viewport: { width: 1200, height: 700 }, ...options })).newPage();
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => errors.push(error.stack));
    await page.goto(address);
    return page;
  };
  const open = (query = {}, options = {}) => visit(`${file.play}?${new URLSearchParams(query)}`, options);
  return { ...file, dashboard: `${file.admin}/`, dir, supervisor, run, restart, admin, visit, open, errors };
}

/** Another process holds the lock of the cluster's SQLite store meanwhile, so that nothing can be written. */
export async function whileStoreIsLocked({ dir }, work) {
  const script = "import sqlite3, sys; store = sqlite3.connect(sys.argv[1], timeout=60); store.execute('BEGIN EXCLUSIVE'); print(flush=True); sys.stdin.read()";
  const holder = spawn("python3", ["-c", script, join(dir, "store.sqlite")], { stdio: ["pipe", "pipe", "inherit"] });
  try {
    await once(holder.stdout, "data");
    await work();
  } finally {
    holder.stdin.end();
  }
}

/** The page forbids `eval`, which Playwright's own waiting needs. */
export const until = (page, condition, argument) => waitFor(String(condition), () => page.evaluate(condition, argument));

export const inWorld = (page) => until(page, () => !document.getElementById("hud").hidden);

/** Only with `SCREENSHOTS=DIR`. */
export async function screenshot(page, name) {
  if (!process.env.SCREENSHOTS) return;
  mkdirSync(process.env.SCREENSHOTS, { recursive: true });
  await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}
