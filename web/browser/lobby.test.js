// Rooms, queues, each kind of match and realms, through the page's own controls.
/* global client, rtc */

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";

import { inWorld, screenshot, until, up, waitFor } from "./cluster.js";
import { Player, SCREEN } from "./player.js";

const BOB = "<b>Bob</b> 🐉";
const ROOM = "<img src=x onerror=alert(1)> Den";
const QUIET = ["balance.enabled=false", "game.npcs_per_player=0"];

class Contender extends Player {
  static async enter(cluster, guest, query = { body: "none" }) {
    const page = await cluster.open({ guest, ...query }, SCREEN);
    await inWorld(page);
    return new Contender(page);
  }

  get match() {
    return this.page.locator("#match");
  }

  shows(text) {
    return this.match.getByText(text).waitFor();
  }

  async reload() {
    await this.page.reload();
    await inWorld(this.page);
  }

  async queueFor(mode) {
    await this.open("Lobby", "Play");
    await this.press("Find match", this.panel.locator(`li[data-key="${mode}"]`));
  }

  async makeRoom(mode, password = "") {
    await this.open("Lobby", "New room");
    await this.field("Room's name").fill(ROOM);
    await this.field("Mode").selectOption(mode);
    await this.field("Password (optional)").fill(password);
    await this.check("new-room");
    await this.press("Make room");
    return this.panel.locator(".code").innerText();
  }

  async joinByCode(code, password = "") {
    await this.open("Lobby", "Rooms");
    await this.field("Password, if any").fill(password);
    await this.submit("Room's code", code);
  }

  hasLead(lead) {
    return this.match.locator(`[role=meter][aria-valuenow="${lead}"]`).waitFor();
  }

  /** Pulls one at a time, since only one counts in a tick. `lead` is the first team's. */
  async pull(count) {
    const teams = await this.match.locator(".team").allInnerTexts();
    const way = teams[0].includes("You") ? 1 : -1;
    let lead = Number(await this.match.getByRole("meter").getAttribute("aria-valuenow"));
    for (let left = count; left > 0; left--) {
      await this.page.keyboard.press("Space");
      lead += way;
      await until(this.page, (lead) => document.querySelector("[role=meter]").ariaValueNow === String(lead), lead);
    }
    return lead;
  }

  /** Notes what WebRTC finds, and lets it use only the other side's candidates of that type. */
  allowCandidates(type) {
    return this.page.evaluate((type) => {
      window.rtc ??= { Original: RTCPeerConnection };
      Object.assign(rtc, { connections: [], found: [] });
      window.RTCPeerConnection = class extends rtc.Original {
        constructor(configuration) {
          super(configuration);
          rtc.connections.push(this);
          this.addEventListener("icecandidate", ({ candidate }) => candidate && rtc.found.push({ type: candidate.type, url: candidate.url }));
        }

        async addIceCandidate(init) {
          if (init.candidate.includes(` typ ${type}`)) await super.addIceCandidate(init);
        }
      };
    }, type);
  }
}

const each = (players, work) => Promise.all(players.map(work));

async function startMatch(owner, ...others) {
  await each(others, (player) => player.press("I am ready"));
  await owner.press("Start match");
}

async function playDuel(cluster) {
  const [dan, eve] = [await Contender.enter(cluster, "Dan", {}), await Contender.enter(cluster, "Eve", {})];
  await dan.open("Lobby");
  await dan.sees("Play as");
  await dan.check("modes");
  await dan.queueFor("duel");
  await dan.sees("You are the only one in the queue");
  await dan.check("queue");
  await eve.queueFor("duel");
  await eve.press("Decline", eve.match);
  await Promise.all([dan.sees("You have kept your place"), eve.match.waitFor({ state: "hidden" })]);
  await eve.queueFor("duel");
  await eve.press("Accept", eve.match);
  await dan.shows("Accepted");
  await dan.check("ready-check");
  await dan.press("Accept", dan.match);
  await until(dan.page, () => client.space.name === "arena" && [...client.entities.values()].some((it) => it.fields.side));
  await dan.check("duel");
  await waitFor("Eve to fall", async () => {
    await dan.page.keyboard.press("Space", { delay: 100 });
    return dan.match.getByText("You have won").isVisible();
  });
  await Promise.all([dan.shows("Rating +"), eve.shows("You have lost"), eve.shows("Rating −")]);
  await each([dan, eve], ({ page }) => until(page, () => client.me.space === 0));
  await dan.check("duel-won");
  await dan.press("Back to the lobby", dan.match);
  await dan.open("Lobby", "Results");
  await Promise.all([dan.sees("After 1 rated match"), dan.row("Won").waitFor()]);
  await each([dan, eve], ({ page }) => page.close());
}

async function useRoom({ ann, bob, cat }) {
  assert.equal(await ann.page.evaluate(() => client.hasBody), false);
  await ann.sees("Needs a body");
  await ann.check("without-body");
  const code = await ann.makeRoom("hosted tug", "open sesame");
  await bob.joinByCode(code.toLowerCase(), "guess");
  await bob.sees("That is not the room's password.");
  await bob.row(ROOM).waitFor();
  await bob.check("rooms");
  await bob.joinByCode(code.toLowerCase(), "open sesame");
  await bob.submit("Say to the room", "<i>hello</i>");
  await Promise.all([ann.sees(`${BOB} <i>hello</i>`), ann.hears("room", "<i>hello</i>")]);

  await cat.open("Lobby", "Rooms");
  await cat.press("Join…", cat.row(ROOM));
  await cat.submit("This room's password", "open sesame");
  await cat.press("Move here");
  await ann.panel.locator("section[data-key='Team 2']").getByText("Cat").waitFor();
  await ann.check("room");
  await ann.press("Kick", ann.row("Cat"));
  await cat.hears("note", "The owner has removed you");
  await ann.submit("Player to invite", "cat");
  await cat.hasBadge("Lobby");
  await cat.check("invitation");
  await cat.press("Join", cat.row("invites you"));
  await cat.sees(code);
}

async function playHostedDirectly({ ann, bob, cat }) {
  // Without the host candidates, a channel can open only by an address that STUN has given.
  await each([ann, bob, cat], (player) => player.allowCandidates("srflx"));
  await startMatch(ann, bob, cat);
  await each([ann, bob, cat], (player) => player.shows("directly"));
  for (const { page } of [ann, bob]) {
    const { found, gateways } = await page.evaluate(() => ({ found: rtc.found, gateways: client.gateways }));
    assert.ok(found.some(({ type, url }) => type === "srflx" && gateways.includes(url.replace("stun:", ""))), JSON.stringify(found));
  }
  const lead = await bob.pull(3);
  await each([ann, cat], (player) => player.hasLead(lead));
  const sent = await bob.page.evaluate(async () => [...(await rtc.connections[0].getStats()).values()].find(({ type }) => type === "data-channel").messagesSent);
  assert.ok(sent >= 3, `the channel has carried ${sent} messages`);
  assert.equal(await bob.page.evaluate(() => [...client.watched.values()].find(({ kind }) => kind === "lobby_match").fields.relay.is_open), false);
  await bob.check("hosted");

  await ann.press("Leave match", ann.match);
  await ann.press("Yes, leave match", ann.match);
  await bob.shows("Connected to the other players directly");
  await until(cat.page, () => rtc.connections[1]?.connectionState === "connected");
  await cat.shows("directly");
  await bob.hasLead(await cat.pull(1));
  await bob.pull(10);
  await Promise.all([bob.shows("You have won"), cat.shows("You have lost")]);
  await each([bob, cat], (player) => player.press("Back to the lobby", player.match));
}

async function playHostedThroughRelay({ bob, cat }) {
  await each([bob, cat], (player) => player.allowCandidates("none"));
  await startMatch(bob, cat);
  await each([bob, cat], (player) => player.shows("through the server's relay"));
  await bob.hasLead(await cat.pull(2));
  await cat.check("hosted-relay");
  await cat.pull(10);
  await Promise.all([cat.shows("You have won"), bob.shows("You have lost")]);
  for (const player of [bob, cat]) {
    await player.press("Back to the lobby", player.match);
    await player.press("Leave room");
    await player.sees("Needs a body");
  }
}

async function playRelayed({ ann, bob, cat }) {
  await each([ann, bob], (player) => player.queueFor("tug"));
  await each([ann, bob], (player) => player.press("Accept", player.match));
  await ann.hasLead(0);
  const lead = await ann.pull(5);
  await bob.reload();
  await bob.hasLead(lead);
  await cat.open("Lobby", "Watch");
  await cat.row("Tug").waitFor();
  await cat.check("running");
  await cat.press("Watch", cat.row("Tug"));
  await cat.hasLead(await bob.pull(1));
  await Promise.all([cat.check("watching"), bob.check("tug")]);
  const end = await ann.pull(8);
  await Promise.all([ann.shows("You have won"), bob.shows("You have lost"), cat.shows(/Team \d has won/)]);
  for (const { match } of [ann, bob, cat]) assert.equal(await match.getByText("have differed").count(), 0);

  await bob.reload();
  await bob.open("Lobby", "Results");
  await bob.check("results");
  await bob.press("Replay");
  await bob.shows("Replay: Tug");
  await until(bob.page, () => document.querySelector("[role=meter]").ariaValueNow !== "0");
  await bob.check("replay");
  // The button is hidden if the replay has ended by itself meanwhile.
  await bob.match.getByText("Skip to the end").dispatchEvent("click");
  await Promise.all([bob.hasLead(end), bob.shows("The replay has ended")]);
}

async function playInBothRealms(home, startRealm) {
  const page = await home.open({}, SCREEN);
  const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
  const realm = (name) => page.locator("#realm-list li", { hasText: name });
  const playIn = async (name, character) => {
    await press("Choose", realm(name));
    await page.getByLabel("A new character").fill(character);
    await press("Create");
    await page.locator("#character-list li").waitFor();
    await screenshot(page, "realm-characters");
    await press("Play", page.locator("#character-list"));
    await inWorld(page);
    const gateways = await page.evaluate(() => client.gateways);
    await page.evaluate(() => client.close());
    await press("Change");
    await realm(name).getByText(`Your characters: ${character}`).waitFor();
    return gateways;
  };
  await page.getByLabel("Sign in to an account").fill("fay@example.com");
  await page.getByLabel("Password").fill("correct horse");
  await screenshot(page, "sign-in");
  await press("Create account");
  await Promise.all([realm("America").getByText("Down").waitFor(), realm("Europe").getByText(/\d players? online/).waitFor()]);
  assert.ok(await realm("America").getByRole("button").isDisabled());
  const inEurope = await playIn("Europe", "<i>Fay</i>");
  await screenshot(page, "realms");

  await startRealm();
  await waitFor("America", async () => {
    await Promise.all([page.waitForResponse("**/api/v1/realms"), press("Refresh")]);
    return realm("America").getByText("players online").isVisible();
  });
  assert.notDeepEqual(await playIn("America", "Gil"), inEurope);
  assert.equal(await page.locator("#realm-list i").count(), 0);
}

test("players use the lobby and the realms", async (t) => {
  // Until the second realm starts, this keeps its port, and answers as one that is down.
  const placeholder = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1").unref();
  await once(placeholder, "listening");
  const { port } = placeholder.address();
  const home = await up(t, ...QUIET, "login.realm=Europe", `login.realms={ America = "http://127.0.0.1:${port}" }`);

  await t.test("a duel goes from the queue to its result", () => playDuel(home));
  const players = { ann: await Contender.enter(home, "Ann"), bob: await Contender.enter(home, BOB), cat: await Contender.enter(home, "Cat") };
  await t.test("without a body, a room is joined by its code and password, from the list and by invitation", () => useRoom(players));
  await t.test("a hosted match opens data channels through STUN, and follows a change of host", () => playHostedDirectly(players));
  await t.test("it is played through the relay when no channel opens", () => playHostedThroughRelay(players));
  await t.test("a relayed match outlasts a reload, and is watched and replayed", () => playRelayed(players));
  await each(Object.values(players), ({ page }) => page.close());
  await t.test("one account plays in two realms", (t) =>
    playInBothRealms(home, async () => {
      await once(placeholder.close(), "close");
      await up(t, ...QUIET, "login.realm=America", `login.home=${new URL(home.play).origin}`, `network.login_port=${port}`);
    }),
  );
  assert.deepEqual(home.errors, []);
});
