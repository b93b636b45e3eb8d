// The playable page and the client library, in a real browser against real processes.
/* global client, seen */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { inWorld, screenshot, until, up, waitFor } from "./cluster.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const QUIET = ["balance.enabled=false", "game.avoidance=false"];

function scratch(t) {
  const dir = mkdtempSync(join(tmpdir(), "worldmesh-"));
  t.after(() => rmSync(dir, { recursive: true }));
  return dir;
}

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

  test(`over ${transport}, a busy player whose gateway is drained loses no step, command or request`, async (t) => {
    const cluster = await up(t, ...QUIET, "game.npcs_per_player=0");
    const page = await enter(cluster, { guest: "Ann", transport });
    await page.evaluate(() => {
      Object.assign(seen, { steps: 0, refused: 0, outcomes: [] });
      client.on("refused", () => seen.refused++);
      seen.timer = setInterval(() => {
        const pending = client.pendingInputs;
        // A step that the client skips leaves no input pending.
        if (pending > 8 || !client.step({ x: 1, y: 0 }) || client.pendingInputs === pending) return;
        client.command({ JoinParty: ++seen.steps % 32 });
        client.request({ Drink: 12_345 }).catch((error) => seen.outcomes.push(error.outcome));
      }, 50);
    });
    const gateway = await waitFor("the player's gateway", async () => (await cluster.admin("processes")).find((it) => it.clients > 0));
    await until(page, () => seen.steps > 10);
    assert.equal((await cluster.admin(`processes/${gateway.id}/drain`, {})).error, undefined);
    const stepsAtResume = await until(page, () => seen.resumed > 0 && seen.steps);
    await until(page, (before) => seen.steps > before + 10, stepsAtResume);
    await page.evaluate(() => clearInterval(seen.timer));
    await until(page, () => client.pendingInputs === 0 && seen.outcomes.length === seen.steps);

    const { steps, refused, outcomes, corrected, resumed } = await page.evaluate(() => seen);
    // The game refuses a potion that the player does not have. A request that was lost would be `unknown`.
    assert.deepEqual([refused, [...new Set(outcomes)], corrected, resumed], [0, ["refused"], 0, 1]);
    const { fields } = await cluster.admin(`entities/${await page.evaluate(() => String(client.me.id))}`);
    assert.deepEqual([fields.steps, fields.party], [steps, steps % 32]);
    assert.deepEqual(cluster.errors, []);
  });
}

for (const transport of ["webtransport", "websocket"]) {
  test(`over ${transport}, a page that shares no version with the gateway shows the gateway's words`, async (t) => {
    const cluster = await up(t, ...QUIET, "game.npcs_per_player=0");
    const page = await cluster.open({ transport });
    await page.evaluate(() => {
      // The Hello is the first thing sent. Its versions follow its length and tag, and on a WebSocket one more byte.
      for (const [prototype, method, at] of [[WritableStreamDefaultWriter.prototype, "write", 3], [WebSocket.prototype, "send", 4]]) {
        const send = prototype[method];
        prototype[method] = function (hello) {
          hello.set([99, 0, 99, 0], at);
          return send.call(this, hello);
        };
      }
    });
    await page.getByLabel("Play as a guest").fill("Ann");
    await page.getByRole("button", { name: "Play" }).click();
    await page.getByText(/^The game and the server are of different versions: \w.*[^.]\.$/).waitFor();
    await screenshot(page, `version-${transport}`);
  });
}

test("the player faces the pointer while strafing, dashes along the aim, and gets a request's reply", async (t) => {
  const cluster = await up(t, ...QUIET, "game.npcs_per_player=0");
  const [ann, bob] = [await enter(cluster, { guest: "Ann" }), await enter(cluster, { guest: "Bob" })];
  const bobSeesAnnFace = (yaw) => until(bob, (yaw) => [...client.entities.values()].some((it) => Math.abs(it.yaw - yaw) < 0.05), yaw);
  const place = () => ann.evaluate(() => ({ x: client.me.x, y: client.me.y }));
  const start = await place();
  await ann.mouse.move(600, 550);
  await bobSeesAnnFace(Math.PI / 2);
  assert.deepEqual(await place(), start, "turning moves nothing");

  await ann.mouse.move(300, 350);
  await ann.keyboard.down("KeyS");
  await until(ann, (y) => client.me.y > y + 2, start.y);
  await ann.keyboard.up("KeyS");
  await Promise.all([bobSeesAnnFace(Math.PI), until(ann, () => client.pendingInputs === 0)]);
  const strafed = await place();
  assert.deepEqual([strafed.x, await ann.evaluate(() => [client.me.yaw, seen.corrected])], [start.x, [Math.PI, 0]]);

  await ann.getByRole("button", { name: /^Shift\s*Dash$/ }).waitFor();
  await ann.keyboard.press("ShiftLeft");
  await until(ann, (x) => client.me.x < x - 2 && !client.isPushed && client.pendingInputs === 0, strafed.x);
  assert.equal((await place()).y, strafed.y);
  assert.ok((await ann.evaluate(() => seen.corrected)) <= 1, "a dash costs at most one correction");
  await screenshot(ann, "aim");

  assert.deepEqual(await ann.evaluate(() => client.request("Count")), { gold: 100, items: 0 });
  assert.deepEqual(await ann.evaluate(() => client.request({ Drink: 1 }).catch(({ outcome, code }) => [outcome, code])), ["refused", "refused"]);
  assert.deepEqual(cluster.errors, []);
});

test("walls are drawn, stop the player, and are predicted to the grain", async (t) => {
  // In tiles of a quarter unit, which a step outruns. Players start within 6 units of (32, 24), above a wall at
  // y = 32 and left of a field of pillars.
  const isWall = (x, y) => (y >= 128 && y < 160) || (x >= 156 && (7 * x + 13 * y) % 23 === 0);
  const rows = Array.from({ length: 384 }, (_, y) => Array.from({ length: 384 }, (_, x) => (isWall(x, y) ? "@" : ".")).join(""));
  const map = join(scratch(t), "yard.map");
  writeFileSync(map, `type octile\nheight 384\nwidth 384\nmap\n${rows.join("\n")}\n`);
  const cluster = await up(t, ...QUIET, "game.npcs_per_player=0", `world.map=${map}`, "world.tile_size=0.25");
  const page = await enter(cluster, { guest: "Ann" });
  await until(page, () => [client.isFloor({ x: 32, y: 32 }), client.isFloor({ x: 60, y: 32 })].every((it) => it === false));

  await page.keyboard.down("KeyS");
  const blocked = await until(page, () => client.me.y > 31.99 && client.me.lastInput);
  await until(page, (blocked) => client.me.lastInput > blocked + 10, blocked);
  await page.keyboard.up("KeyS");
  assert.deepEqual(await page.evaluate(() => [client.me.y, client.predicted.y]), [32 - 1 / 256, 32 - 1 / 256]);
  const brightness = (down) =>
    page.evaluate((down) => {
      const [red, green, blue] = document.getElementById("world").getContext("2d").getImageData(innerWidth / 2 - 60, innerHeight / 2 + down, 1, 1).data;
      return red + green + blue;
    }, down);
  assert.ok((await brightness(30)) > (await brightness(-30)) + 50, "the wall is drawn below the player");

  await walkEastTo(page, 38.5);
  await page.evaluate(() => {
    Object.assign(seen, { steps: 0, deflected: 0 });
    const timer = setInterval(() => {
      const [from, angle] = [client.predicted, 1.6 * Math.sin(seen.steps / 3) - 0.5];
      const pending = client.pendingInputs;
      if (pending > 8 || !client.step({ x: Math.cos(angle), y: Math.sin(angle) }) || client.pendingInputs === pending) return;
      if (Math.hypot(client.predicted.x - from.x, client.predicted.y - from.y) < 0.38) seen.deflected++;
      if (++seen.steps === 100) clearInterval(timer);
    }, 50);
  });
  await until(page, () => seen.steps === 100 && client.pendingInputs === 0);
  await screenshot(page, "walls");
  const { deflected, corrected } = await page.evaluate(() => seen);
  assert.ok(deflected >= 5, `only ${deflected} steps met a pillar`);
  assert.deepEqual([corrected, cluster.errors], [0, []]);
});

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
  const dir = scratch(t);
  const [key, certificate] = [join(dir, "key.pem"), join(dir, "certificate.pem")];
  const request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", certificate], { stdio: "ignore" });
  const cluster = await up(t, `tls.certificate=${certificate}`, `tls.key=${key}`, "network.public_host=localhost");
  assert.match(cluster.play, /^https:\/\/localhost:/);
  // The exception does not cover WebTransport, which therefore fails.
  const page = await enter(cluster, { guest: "Ann" }, { ignoreHTTPSErrors: true });
  assert.equal(await page.evaluate(() => client.transport), "websocket");
});

test("a whisper reaches only the player who was meant", async (t) => {
  const cluster = await up(t, ...QUIET, "game.npcs_per_player=0");
  const [ann, lee, bob] = [await enter(cluster, { guest: "Ann" }), await enter(cluster, { guest: "Ann Lee" }), await enter(cluster, { guest: "Bob" })];
  await Promise.all([sees(bob, "Ann"), sees(bob, "Ann Lee"), sees(ann, "Bob"), sees(lee, "Bob")]);
  const correct = async (text) => {
    await bob.getByLabel("Chat").fill(text);
    await bob.keyboard.press("Enter");
  };
  await say(bob, "/w Ann Lee secret");
  await bob.getByText("Not sent: that fits 2 players").waitFor();
  assert.equal(await bob.getByLabel("Chat").inputValue(), "/w Ann Lee secret");
  await correct('/W "ann lee" for Lee');
  await lee.getByText("Bob for Lee").waitFor();

  // A guest with another secret is another player of the same name.
  const twin = await cluster.open();
  await twin.route("**/api/v1/sessions", (route) => route.continue({ postData: JSON.stringify({ guest: "Ann", secret: "another" }) }));
  await twin.getByLabel("Play as a guest").fill("Ann");
  await twin.getByRole("button", { name: "Play" }).click();
  await inWorld(twin);
  await until(bob, () => [...client.entities.values()].filter((it) => it.fields.name === "Ann").length === 2);
  await say(ann, "/w Bob it is me");
  const number = await bob.locator("#lines li", { hasText: "it is me" }).locator("small").innerText();
  await say(bob, "/w Ann secret");
  await bob.getByText(`/w "Ann"${number}`).waitFor();
  await screenshot(bob, "whisper");
  await correct(`/w "Ann"${number} for Ann`);
  await ann.getByText("Bob for Ann").waitFor();

  await say(bob, "/all that is all");
  for (const [page, whispers] of [[ann, ["To Bob it is me", "Bob for Ann"]], [lee, ["Bob for Lee"]], [twin, []]]) {
    await page.getByText("that is all").waitFor();
    assert.deepEqual(await page.locator("#lines .whisper").allInnerTexts(), whispers);
  }
  assert.deepEqual(cluster.errors, []);
});

test("signing out ends the session, and leaves nothing of the account in the page", async (t) => {
  const cluster = await up(t, ...QUIET, "game.npcs_per_player=0");
  const page = await cluster.open();
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  const typed = () => page.locator("input:not([type=checkbox])").evaluateAll((all) => all.map(({ value }) => value).join(""));
  const signIn = async (button) => {
    await page.getByLabel("Sign in to an account").fill("ann@example.com");
    await page.getByLabel("Password").fill("correct horse");
    const [request] = await Promise.all([page.waitForRequest("**/api/v1/characters"), press(button)]);
    await page.getByLabel("A new character").waitFor();
    assert.equal(await typed(), "");
    return request.headers().authorization;
  };
  const statusWith = async (authorization) => (await fetch(new URL("api/v1/characters", cluster.play), { headers: { authorization } })).status;

  const first = await signIn("Create account");
  await page.getByLabel("A new character").fill("Annika");
  await press("Create");
  await page.locator("#character-list").getByRole("button", { name: "Play" }).click();
  await inWorld(page);
  await say(page, "/w Annika's secret");
  await page.getByLabel("Chat").blur();
  await page.evaluate(() => client.close());
  await page.getByLabel("A new character").fill("Unfinished");
  assert.equal(await statusWith(first), 200);
  await press("Sign out");
  assert.deepEqual([await typed(), await page.evaluate(() => window.client)], ["", undefined]);
  assert.doesNotMatch(await page.content(), /Annika|Not sent|Health/);
  await waitFor("the session to end", async () => (await statusWith(first)) === 401);

  await signIn("Sign in");
  await page.route("**/api/v1/sessions", (route) => route.abort());
  await press("Sign out");
  await page.getByText("the session could not be ended").waitFor();
  assert.ok(await page.getByLabel("Password").isVisible());
  await screenshot(page, "signed-out");
  assert.deepEqual(cluster.errors, []);
});

test("while its node is slowed, the page says so and steps that much less often", async (t) => {
  const cluster = await up(t, ...QUIET, "game.npcs_per_player=0");
  const page = await enter(cluster, { guest: "Ann" });
  // The client is handed a Changes with only a Pace in it, since no load slows a node by a known amount.
  const tellPace = (percent) =>
    page.evaluate((percent) => {
      // The tick takes five bytes, which may be more than it needs.
      const { changesTick } = client.connection.receipts;
      const tick = [0, 1, 2, 3, 4].map((place) => (Math.floor(changesTick / 128 ** place) % 128) + (place < 4 ? 128 : 0));
      client.handleStream(Uint8Array.of(2, 18, 14, ...tick, ...new Array(9).fill(0), 29, 1, percent));
    }, percent);
  await tellPace(40);
  await page.getByText("The world is slowed to 40% here").waitFor();
  await screenshot(page, "slowed");

  const progress = () => page.evaluate(() => ({ steps: client.me.lastInput + client.pendingInputs, ticks: (performance.now() * client.world.tickHz) / 1000 }));
  const before = await progress();
  await page.keyboard.down("KeyS");
  await until(page, (steps) => client.me.lastInput >= steps + 20, before.steps);
  await page.keyboard.up("KeyS");
  const after = await progress();
  const [steps, ticks] = [after.steps - before.steps, after.ticks - before.ticks];
  assert.ok(steps <= 0.4 * ticks + 2, `${steps} steps in ${ticks} ticks`);

  await tellPace(100);
  await page.getByText("The world is slowed").waitFor({ state: "hidden" });
  assert.deepEqual([await page.evaluate(() => seen.corrected), cluster.errors], [0, []]);
});
