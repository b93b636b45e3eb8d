// The desk and the dashboard say what is wrong, look stale meanwhile, and recover by themselves.

import assert from "node:assert/strict";
import { test } from "node:test";

import { waitFor, whileStoreIsLocked } from "./cluster.js";
import { Desk, enterPlayers, hire, smallCluster } from "./desk.js";

const status = (desk, text) => desk.page.getByRole("banner").getByText(text, { exact: true }).waitFor();
const isStale = async (desk) => (await desk.page.locator(".stale").count()) > 0;
const recovers = (desk) => waitFor("fresh figures", async () => !(await isStale(desk)));

/** As a browser does to a tab in the background: it is hidden, and its clock runs on while its timers do not. */
async function comeBackAfter(page, minutes) {
  await page.evaluate((ms) => {
    const setHidden = (hidden) => {
      Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    };
    setHidden(true);
    const { now } = Date;
    Date.now = () => now() + ms;
    setHidden(false);
  }, minutes * 60_000);
}

/** Holds back the answers to the page's reads of those routes. */
async function whileHeld(page, routes, work) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(routes, (route) => released.then(() => route.fallback()));
  await work();
  release();
  await page.unrouteAll({ behavior: "wait" });
}

async function loseStore({ cluster, desk }) {
  await whileStoreIsLocked(cluster, async () => {
    await desk.press("Mute");
    await desk.answer("Mute", { Reason: "Spam" });
    await desk.dialog.getByText(/The store failed.*It may or may not have been done/).waitFor();
    await desk.card("Notices").getByText("Nothing can be saved").waitFor();
    await desk.check("store-away");
  });
  await desk.card("Notices").getByText("Nothing can be saved").waitFor({ state: "detached" });
  await desk.answer("Mute");
  await desk.isTold("Muted");
  await desk.main.getByText(/^Muted until .*: Spam$/).waitFor();
}

/** A locked SQLite store can still be read, so this is what the master says of one that cannot. */
async function failReads({ desk }) {
  await desk.page.route("**/api/v1/players/*", (route) => route.fulfill({ status: 503, json: { error: "the store failed: connection refused" } }));
  await desk.soonShows(desk.main.getByText(/^This is \d+ s old\. The store failed: connection refused\.$/));
  assert.ok(await isStale(desk));
  await desk.card("Account").getByText("ann@example.com").waitFor();
  await desk.check("stale");
  await desk.page.unrouteAll({ behavior: "wait" });
  await recovers(desk);
}

async function slowNode({ cluster, desk }) {
  const nodes = (await cluster.admin("nodes")).map((node) => ({ ...node, pace: 0.25 }));
  await desk.page.route("**/api/v1/nodes", (route) => route.fulfill({ json: nodes }));
  const notice = desk.card("Notices").getByText(`Node ${nodes[0].id} has slowed to 25%.`);
  await desk.soonShows(notice);
  await desk.page.unrouteAll({ behavior: "wait" });
  await notice.waitFor({ state: "detached" });
}

async function comeBack({ desk, ids }) {
  for (const [view, part] of [[`#/players/${ids.ann}`, "History"], ["#/", "Editions"]]) {
    await desk.go(view);
    await desk.card(part).waitFor();
    await whileHeld(desk.page, "**/api/v1/**", async () => {
      // An answer that was already on its way makes the figures fresh, so it may take a second absence.
      await waitFor("the figures' age", async () => {
        await comeBackAfter(desk.page, 10);
        return (await desk.page.getByText(/\d0 min old/).count()) > 0 && (await isStale(desk));
      });
    });
    await status(desk, "Live");
    await recovers(desk);
  }
}

async function changeMaster({ cluster, desk, ids }) {
  const { page } = desk;
  await desk.go(`#/players/${ids.ann}`);
  await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await desk.press("Send a gift");
  await desk.press("Straight to the record", desk.dialog);
  await desk.answer("Send", { Message: '{"gold": 7, "items": []}' });
  await desk.dialog.getByText("Send it again").waitFor();

  // The leader hands over its lease, and `up` starts it again as a standby. The open dialog keeps the page from following.
  const leader = (await cluster.admin("processes")).find(({ role, state }) => role === "node-master" && state === "up");
  process.kill(leader.pid, "SIGTERM");
  await desk.card("Connection").getByText("This master is a standby, and another leads.").waitFor();
  await desk.card("Connection").getByText(/^What you see is .* old/).waitFor();
  assert.ok(await isStale(desk));
  await desk.press("Cancel", desk.dialog);

  await waitFor("the page to follow the lead", () => !page.url().startsWith(cluster.dashboard));
  await desk.isAt("Annika");
  await status(desk, "Grace");
  assert.equal(new URL(page.url()).hash, `#/players/${ids.ann}`);
  await desk.press("Send it again");
  await desk.answer("Send again");
  await desk.isTold(/gift/);
  await desk.card("Durable fields").getByText("107", { exact: true }).waitFor();
  const admin = (route) => fetch(new URL(`api/v1/${route}`, page.url()), { headers: { authorization: `Bearer ${cluster.admin_token}` } }).then((answer) => answer.json());
  await waitFor("all mail to be read", async () => (await admin("mail")).length === 0);
  assert.equal((await admin(`records/${ids.ann}`)).fields.gold, 107);
}

async function loseMaster({ cluster, desk }) {
  const { page } = desk;
  await desk.go("#/");
  await page.getByRole("table", { name: "Services" }).getByText("standby").waitFor();
  await page.route("**/api/v1/**", (route) => route.abort());
  await desk.soonShows(desk.card("Connection").getByText("The master does not answer."));
  await desk.check("lost");
  // The standby is at the address where the cluster began, and redirects to the leader.
  await Promise.all([page.waitForRequest(cluster.dashboard), desk.press(/^Go to master/, desk.card("Connection"))]);
  await page.unrouteAll({ behavior: "wait" });
  await status(desk, "Live");
  await status(desk, "Grace");
}

/** The master's clock cannot be set, so the session ends there while the page's clock passes its twelve hours. */
async function expire({ desk }) {
  await desk.press("Sign out", desk.page);
  await desk.press("Sign in", desk.page);
  await desk.signIn("Grace");
  await status(desk, "Grace");
  await comeBackAfter(desk.page, 13 * 60);
  await desk.page.evaluate(() => {
    const { token } = JSON.parse(sessionStorage.getItem("worldmesh.session"));
    return fetch("api/v1/session", { method: "DELETE", headers: { authorization: `Bearer ${token}` } });
  });
  await desk.soonShows(desk.dialog.getByText("Your session has expired. Sign in again."));
  await desk.check("expired");
  await desk.signIn("Grace");
  await status(desk, "Grace");
}

test("the desk stays truthful", async (t) => {
  const cluster = await smallCluster(t, "--masters=2");
  await hire(cluster, "Grace", "game_master");
  const { ids } = await enterPlayers(cluster, { ann: "Annika" });
  const scene = { cluster, ids, desk: await Desk.signedIn(cluster, "Grace", `#/players/${ids.ann}`) };
  await t.test("when the store is away, an action fails in its dialog, and works once it is back", () => loseStore(scene));
  await t.test("what cannot be read again stays, greyed and with its age", () => failReads(scene));
  await t.test("when a node has slowed", () => slowNode(scene));
  await t.test("after ten minutes in the background", () => comeBack(scene));
  await t.test("when the master changes, the page follows with its view, its session and an unanswered gift", () => changeMaster(scene));
  await t.test("when the master does not answer, the page offers the standby", () => loseMaster(scene));
  await t.test("when the session has expired", () => expire(scene));
  assert.deepEqual(cluster.errors, []);
});
