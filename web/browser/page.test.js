// The playable page and the client library, in a real browser against real processes.
/* global client, seen */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { inWorld, screenshot, until, up, waitFor } from "./cluster.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const QUIET = ["balance.enabled=false", "game.avoidance=false"];

async function enter(cluster, query, options) {
  const page = await cluster.open(query, options);
  await inWorld(page);
  await page.evaluate(() => {
    window.seen = { left: [], corrected: 0, resumed: 0 };
    client.on("left", ({ entity }) => entity.fields.name && seen.left.push(entity.fields.name));
    client.on("corrected", () => seen.corrected++);
    client.on("resumed", () => seen.resumed++);
  });
  return page;
}

const sees = (page, name) => until(page, (name) => [...client.entities.values()].some((it) => it.fields.name === name), name);
const holder = (page) => page.evaluate(() => client.borders.node);

async function say(page, text) {
  await page.keyboard.press("Enter");
  await page.keyboard.type(text);
  await page.keyboard.press("Enter");
}

async function walkEastTo(page, x) {
  await page.keyboard.down("KeyD");
  await until(page, (x) => client.predicted.x > x, x);
  await page.keyboard.up("KeyD");
  await until(page, () => client.pendingInputs === 0);
}

for (const transport of ["webtransport", "websocket"]) {
  test(`over ${transport}, two players see each other, cross a border, chat, and outlast their gateway`, async (t) => {
    const cluster = await up(t, ...QUIET);
    const [ann, bob] = [await enter(cluster, { guest: "Ann", transport }), await enter(cluster, { guest: MARKUP, transport })];
    await Promise.all([sees(ann, MARKUP), sees(bob, "Ann"), until(ann, () => client.borders), until(bob, () => client.borders)]);
    const west = await holder(ann);
    await Promise.all([ann, bob].map((page) => walkEastTo(page, 1008)));
    for (const page of [ann, bob]) {
      await until(page, (west) => client.borders.node !== west, west);
      await page.getByText(`Node ${await holder(page)} holds you`).waitFor();
      assert.deepEqual(await page.evaluate(() => [client.transport, seen]), [transport, { left: [], corrected: 0, resumed: 0 }]);
    }
    await until(ann, () => [...client.entities.values()].some((it) => it.fields.name && it.x > 1008));
    await until(ann, () => Math.abs(client.clusterTick - client.tick) < 3);

    await say(bob, "<b>hello</b> 🐉");
    await say(ann, `/w ${MARKUP} psst`);
    await cluster.admin("broadcasts", { text: "<i>welcome</i>" });
    await ann.getByText(`${MARKUP} <b>hello</b> 🐉`).waitFor();
    await Promise.all([bob.getByText("Ann psst").waitFor(), bob.getByText("Server <i>welcome</i>").waitFor()]);
    assert.equal(await ann.locator("img, #lines b, #lines i").count(), 0);
    await screenshot(ann, transport);

    const gateways = (await cluster.admin("processes")).filter((it) => it.role === "gateway");
    gateways.forEach(({ pid }) => process.kill(pid, "SIGKILL"));
    await until(ann, () => seen.resumed === 1);
    await Promise.all([sees(ann, MARKUP), walkEastTo(ann, 1016)]);

    await bob.evaluate(() => client.close());
    await until(ann, () => ![...client.entities.values()].some((it) => it.fields.name));
    await cluster.admin(`players/${await ann.evaluate(() => String(client.me.id))}/kick`, { reason: "<b>be nice</b>" });
    await ann.getByText("An operator has removed the player: <b>be nice</b>.").waitFor();
    assert.deepEqual(cluster.errors, []);
  });
}

test("a player registers, queues, fights a monster and takes its loot", async (t) => {
  const cluster = await up(t, ...QUIET, "login.max_players=1", "login.min_client_version=2.1");
  const [guest, page] = [await enter(cluster, { guest: "First" }), await cluster.open()];
  await page.getByLabel("Sign in to an account").fill("ann@example.com");
  await page.getByLabel("Password").fill("correct horse");
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByText("Wrong name or password.").waitFor();
  await screenshot(page, "gate");
  await page.getByRole("button", { name: "Create account" }).click();
  await page.getByLabel("A new character").fill(MARKUP);
  await page.getByRole("button", { name: "Create", exact: true }).click();
  await page.getByText(MARKUP).waitFor();
  await screenshot(page, "characters");
  await page.getByRole("button", { name: "Play" }).click();
  await page.getByText("You are number 1 in the queue").waitFor();
  await screenshot(page, "queue");
  await guest.evaluate(() => client.close());
  await inWorld(page);

  await page.evaluate(() => {
    const nearest = (kind) => [...client.entities.values()].filter((it) => it.kind === kind).map((it) => ({ x: it.x - client.me.x, y: it.y - client.me.y })).sort((a, b) => Math.hypot(a.x, a.y) - Math.hypot(b.x, b.y))[0];
    setInterval(() => {
      const way = nearest("loot") ?? nearest("monster");
      if (way && Math.hypot(way.x, way.y) > 3) client.step(way);
    }, 60);
  });
  await waitFor("the loot", async () => {
    for (const key of ["Space", "KeyE"]) await page.keyboard.press(key, { delay: 200 });
    return page.evaluate(() => client.record.gold > 100);
  });
  await page.getByText("You pick up").first().waitFor();
  assert.deepEqual(cluster.errors, []);
});

test("where WebTransport fails, the page falls back to a WebSocket, with TLS from a certificate file", async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "worldmesh-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const [key, certificate] = [join(dir, "key.pem"), join(dir, "certificate.pem")];
  const request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", certificate], { stdio: "ignore" });
  const cluster = await up(t, `tls.certificate=${certificate}`, `tls.key=${key}`, "network.public_host=localhost");
  assert.match(cluster.play, /^https:\/\/localhost:/);
  // The exception does not cover WebTransport, which therefore fails.
  const page = await enter(cluster, { guest: "Ann" }, { ignoreHTTPSErrors: true });
  assert.equal(await page.evaluate(() => client.transport), "websocket");
});
