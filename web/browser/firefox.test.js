// The playable page and the desk in Firefox, which Puppeteer drives by WebDriver BiDi.
/* global client */

import assert from "node:assert/strict";
import { test } from "node:test";

import puppeteer from "puppeteer-core";

import { inWorld, programPath, screenshot, until, waitFor } from "./cluster.js";
import { hire, PASSWORD, smallCluster } from "./desk.js";

const NAME = "<u>Fox</u> 100%";

const shows = (page, text) => until(page, (text) => document.body.innerText.includes(text), text);

async function click(page, selector, text) {
  const find = (selector, text) => [...document.querySelectorAll(selector)].find((element) => element.textContent === text);
  const element = await waitFor(`the ${selector} "${text}"`, async () => (await page.evaluateHandle(find, selector, text)).asElement());
  await element.click();
}

test("in Firefox a player walks, and a game master finds and kicks them", async (t) => {
  const launching = puppeteer.launch({ browser: "firefox", executablePath: process.env.FIREFOX ?? programPath("firefox-esr"), timeout: 0 });
  t.after(async () => (await launching).close());
  const [cluster, browser] = await Promise.all([smallCluster(t), launching]);
  await hire(cluster, "Grace", "game_master");
  const errors = [];
  const visit = async (address) => {
    const page = await browser.newPage();
    page.on("pageerror", (error) => errors.push(error.message));
    await page.goto(address, { timeout: 0 });
    return page;
  };

  const play = await visit(`${cluster.play}?${new URLSearchParams({ guest: NAME })}`);
  await inWorld(play);
  const [{ id }] = await cluster.admin("players?name=Fox");
  const placeOf = async () => (await cluster.admin(`players/${id}`)).body.position;
  const start = await play.evaluate(() => client.me.x);
  await play.keyboard.down("d");
  await waitFor("the server to see the walk", async () => (await placeOf())?.x > start + 1);
  await play.keyboard.up("d");

  const desk = await visit(`${cluster.dashboard}#/find?q=%25`);
  await shows(desk, "Password");
  await desk.type("input[name=name]", "Grace");
  await desk.type("input[name=password]", `${PASSWORD}\n`);
  await click(desk, "a", NAME);
  await shows(desk, "In the world");
  await click(desk, "button", "Kick");
  await until(desk, () => document.querySelector("dialog")?.open);
  await screenshot(desk, "desk-firefox");
  await desk.keyboard.type("Take a break\n");
  await shows(desk, "Not in the world");
  await shows(play, "Take a break");
  await click(desk, "a", "Cluster");
  await shows(desk, "in view");
  assert.deepEqual(errors, []);
});
