// The client library, without the page, watches a club of the example game and sends it requests.
/* global client, events */

import assert from "node:assert/strict";
import { test } from "node:test";

import { until, up } from "./cluster.js";

const NAME = "<b>Owls</b> 🦉";

async function enter(name) {
  const { Client, Login } = await import("./worldmesh.js");
  const account = await new Login(location.origin).guest(name);
  const [character] = await account.characters();
  window.client = await Client.connect(await account.enter(character.id));
  window.events = [];
  client.on("watchReady", ({ fields }) => events.push(`ready ${fields.name}`));
  client.on("watchedField", ({ field }) => events.push(`field ${field}`));
  client.on("watchedRow", ({ table, before, after }) => events.push(`${table} from ${before?.given} to ${after?.given}`));
  client.on("watchEnded", ({ kind }) => events.push(`ended ${kind}`));
}

/** Playwright loses a rejection with a `RequestError`, so only its message leaves the page. */
const ask = (page, record, request) =>
  page.evaluate((words) => client.requestTo(...words).catch(({ message }) => Promise.reject(new Error(message))), [record, request]);
const askRegistry = async (page, request) => ask(page, await page.evaluate(() => client.publicRecord("registry", "clubs")), request);
const askClub = (page, id, request) => ask(page, { kind: "club", id }, request);
const hears = (page, event) => until(page, (event) => events.includes(event), event);

test("members watch their club from when they found or join it until they leave", async (t) => {
  const cluster = await up(t, "balance.enabled=false", "game.npcs_per_player=0");
  const [ann, bob] = [await cluster.open(), await cluster.open()];
  await Promise.all([ann.evaluate(enter, "Ann"), bob.evaluate(enter, "Bob")]);

  await askRegistry(ann, { Found: NAME });
  await hears(ann, `ready ${NAME}`);
  const [{ club }] = await askRegistry(bob, "Browse");
  await assert.rejects(askClub(bob, club, { Give: 1 }), /you are not in this club/);
  await askClub(bob, club, "Join");
  await Promise.all([hears(bob, `ready ${NAME}`), hears(ann, "member from undefined to 0")]);

  await askClub(bob, club, { Give: 30 });
  for (const page of [ann, bob]) {
    await Promise.all([hears(page, "field gold"), hears(page, "member from 0 to 30")]);
    assert.deepEqual(await page.evaluate((id) => client.watched.get(id).rows("member").map(({ given }) => given).sort(), club), [0, 30]);
  }

  await askClub(bob, club, "Leave");
  await Promise.all([hears(bob, "ended club"), hears(ann, "member from 30 to undefined")]);
  assert.equal(await bob.evaluate(() => client.watched.size), 0);
  assert.deepEqual(cluster.errors, []);
});
