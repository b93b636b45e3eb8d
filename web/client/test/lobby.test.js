// The lobby: what is sent for each call, what a game is shown of its records, and a hosted match without WebRTC.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { HostedMatch, Lobby, SendError } from "../dist/index.js";
import { decodeValue, encodeValue } from "../dist/values.js";
import { about, ended } from "./clubs.js";
import { latest, list, write } from "./gateway.js";
import { addressOf, announce, commit, enterWith, lastRequest, LOBBY } from "./services.js";

const [ME, BOB, CAT] = [7, 8, 9];
const [QUEUE, ROOM, MATCH] = [1n, 2n, 3n].map((number) => (1n << 62n) + number);
const [RELAY_MESSAGE, RELAY_NOTE, NOTIFICATION] = [13, 32, 33];

const member = (player) => ({ player, name: `P${player}`, team: player % 2, role: null, is_ready: false, away_since_ms: null, is_backfill: false, has_left: false });
const COMMON = { mode: "tug", kind: "Hosted", teams: 2, region: null, tags: [] };
const OPEN_ROOM = { ...COMMON, team_size: 2, name: "Den", code: "ABCDEF", owner: BOB, members: [BOB, ME].map(member), phase: "Open", deadline_ms: 0, last_match: null, is_listed: true, has_password: false };
const RUNNING = { ...COMMON, players: [BOB, ME, CAT].map(member), seed: 1, started_ms: 1, ends_ms: 2, verdict: null, host: BOB, successor: ME, relay: { is_open: false } };

async function start(t) {
  const game = await enterWith(t, LOBBY);
  const lobby = new Lobby(game.client);
  const heard = (name) => {
    const events = [];
    lobby.on(name, (event) => events.push(event));
    return events;
  };
  const set = (record, name, value) => game.tell(about(record, 1).text(name).bytes(encodeValue(value)));
  const notify = (value) => game.gateway.change(NOTIFICATION, write().int(8, ROOM).bytes(encodeValue(value)));
  return { ...game, lobby, heard, set, notify };
}

test("a game without the lobby takes no request", async (t) => {
  const lobby = new Lobby((await enterWith(t, ["mail"])).client);
  assert.deepEqual([lobby.isOn, lobby.room, lobby.results], [false, undefined, []]);
  await assert.rejects(lobby.leave(), SendError);
});

test("each call is sent as serde reads it, and its reply is read", async (t) => {
  const { gateway, lobby } = await start(t);
  const filter = { mode: null, region: null, name: null, tags: [], free_places: 0, is_public: false, is_playing: false };
  const listing = { room: ROOM, name: "Den", mode: "tug", tags: [], owner: "Bob", players: 1, capacity: 2 };
  const calls = [
    [() => lobby.make({ mode: "tug", name: "Den" }), { Make: { mode: "tug", name: "Den", is_unlisted: false, password: null, region: null, tags: [] } }, { Room: ROOM }, ROOM],
    [
      () => lobby.list({ after: "4000000000000000" }),
      { List: { ...filter, after: 4_000_000_000_000_000n } },
      { Rooms: { rooms: [{ ...listing, region: null, has_password: true, playing: null }], next: 3_000_000_000_000_000n } },
      { rows: [{ ...listing, region: undefined, hasPassword: true, playing: undefined }], next: "3000000000000000" },
    ],
    [() => lobby.join("abc def", "secret"), { room: { Code: "abc def" }, password: "secret" }, { Room: ROOM }, ROOM],
    [() => lobby.join(ROOM), { room: { Id: ROOM }, password: null }, { Room: ROOM }, ROOM],
    [() => lobby.invite("Bob"), { Invite: { Name: "Bob" } }],
    [() => lobby.decline(ROOM), { Decline: ROOM }],
    [() => lobby.kick(8n), { Kick: 8n }],
    [() => lobby.handOver(8n), { HandOver: 8n }],
    [() => lobby.setTeam(1), { SetTeam: { player: 7n, team: 1 } }],
    [() => lobby.setReady(false), { Ready: false }],
    [() => lobby.start(), "Start"],
    [() => lobby.leave(), "Leave"],
    [() => lobby.enqueue("tug"), { Queue: { mode: "tug", regions: [], roles: [] } }],
    [
      () => lobby.enqueue("brawl", { regions: ["eu"], roles: ["guard"], partyRoles: new Map([[8n, ["fighter"]]]) }),
      { Queue: { mode: "brawl", regions: ["eu"], roles: [[7n, ["guard"]], [8n, ["fighter"]]] } },
    ],
    [() => lobby.ticket(), "Ticket", { Ticket: { mode: "tug", players: [7], waited_ms: 5, rating: 1500, range: 100 } }, { mode: "tug", players: [7n], waitedMs: 5, rating: 1500, range: 100 }],
    [() => lobby.report([1, 0]), { Report: [1, 0] }],
    [() => lobby.watch(MATCH), { Watch: MATCH }],
    [() => lobby.stopWatching(), "StopWatching"],
    [() => lobby.passHost(8n), { PassHost: 8n }],
    [() => lobby.signal(8n, "x".repeat(950)), { Signal: { to: 8n, text: "x".repeat(950) } }],
  ];
  for (const [call, request, reply, result] of calls) {
    const outcome = call();
    const { to, id, value } = lastRequest(gateway);
    assert.deepEqual([to, value], [addressOf(request.room ? "lobby_door" : "lobby"), request]);
    commit(gateway, id, reply);
    assert.deepEqual(await outcome, result);
  }
});

test("a room is shown only while its fields agree, in whichever order they come", async (t) => {
  const { lobby, heard, watch, set } = await start(t);
  watch(ROOM, "lobby_room", OPEN_ROOM);
  const rooms = heard("room");
  set(ROOM, "phase", "Playing");
  set(ROOM, "last_match", MATCH);
  assert.deepEqual([rooms, lobby.playing], [[], undefined]);
  watch(MATCH, "lobby_match", RUNNING);
  assert.equal(lobby.playing.id, MATCH);
  set(ROOM, "members", [member(ME)]);
  set(ROOM, "owner", ME);
  set(ROOM, "phase", "Open");
  set(MATCH, "verdict", { Ranks: [1, 0] });
  assert.deepEqual(rooms.map(({ phase, owner, members }) => [phase, owner, members.length]), [["Playing", 8n, 2], ["Playing", 7n, 1], ["Open", 7n, 1]]);
  assert.deepEqual([lobby.playing, lobby.matches.get(MATCH).verdict], [undefined, { ranks: [1, 0] }]);
  set(ROOM, "members", []);
  assert.equal(lobby.room, undefined);
});

test("a queue gives way to its ready check, which is announced once", async (t) => {
  const { lobby, heard, watch, set, tell } = await start(t);
  const [queues, checks] = [heard("queue"), heard("readyCheck")];
  watch(QUEUE, "lobby_queue", { mode: "brawl", waiting: 3, wait_ms: 900, role_wait_ms: { guard: 100 } });
  watch(ROOM, "lobby_room", { ...OPEN_ROOM, owner: null, phase: "ReadyCheck" });
  tell(ended(QUEUE));
  set(ROOM, "members", [{ ...member(BOB), is_ready: true }, member(ME)]);
  assert.deepEqual(queues, [{ mode: "brawl", waiting: 3, waitMs: 900, roleWaitMs: new Map([["guard", 100]]) }, undefined]);
  assert.deepEqual([checks.length, lobby.room.members[0].isReady], [1, true]);
});

test("a resume keeps the room and the match, and then drops what the new gateway does not send", async (t) => {
  const { gateway, lobby, heard, watch } = await start(t);
  watch(ROOM, "lobby_room", OPEN_ROOM);
  watch(MATCH, "lobby_match", { ...RUNNING, verdict: "TimedOut" });
  const [rooms, matches] = [heard("room"), heard("match")];
  t.mock.timers.enable({ apis: ["setTimeout"] });
  gateway.onclose({ code: 1006, reason: "" });
  await setImmediate();
  const next = await latest();
  next.welcome();
  announce(next, LOBBY);
  next.snapshot();
  await setImmediate();
  next.change(31, about(ROOM, 0).text("lobby_room"));
  for (const [name, value] of Object.entries(OPEN_ROOM)) next.change(31, about(ROOM, 1).text(name).bytes(encodeValue(value)));
  next.change(31, about(ROOM, 3));
  assert.deepEqual([rooms.includes(undefined), matches], [false, []]);
  t.mock.timers.tick(5000);
  assert.deepEqual([lobby.room.id, matches.map(({ after }) => after)], [ROOM, [undefined]]);
});

test("notices and the player's own rows become events, and a game's own notifications do not", async (t) => {
  const { lobby, heard, watch, putRow, notify } = await start(t);
  const events = ["removed", "line", "signal", "result"].map(heard);
  for (const value of [null, 5, "Removed", { Line: "text" }, { Signal: { from: 0.5, text: "" } }]) notify(value);
  notify({ Removed: "kicked" });
  notify({ Line: { from: { id: BOB, name: "Bob" }, text: "hi" } });
  watch(7n, "record");
  putRow(7n, "lobby_result", { id: MATCH, ended_ms: 5, mode: "tug", kind: "Relayed", rank: 0, has_won: true, has_deserted: false, rating_change: null });
  const result = { id: MATCH, endedMs: 5, mode: "tug", kind: "Relayed", rank: 0, hasWon: true, hasDeserted: false, ratingChange: undefined };
  assert.deepEqual(events, [["kicked"], [{ from: { id: 8n, name: "Bob" }, text: "hi" }], [], [{ before: undefined, after: result }]]);
  assert.deepEqual(lobby.results, [result]);
});

async function startHosted(t) {
  const game = await start(t);
  const { gateway, lobby, watch, notify } = game;
  watch(MATCH, "lobby_match", RUNNING);
  const hosted = new HostedMatch(lobby, lobby.matches.get(MATCH));
  const messages = [];
  hosted.on("message", ({ from, data }) => messages.push([from, ...data]));
  /** Commits every request. Gives each signal as its receiver, type and link, and each input's bytes. */
  const serve = async () => {
    const sent = [];
    for (await setImmediate(); gateway.messages.length > 0; await setImmediate()) {
      const from = gateway.messages.shift();
      const [tag] = [from.u8(), from.u64()];
      if (tag === RELAY_MESSAGE) {
        sent.push(from.u8() === 2 ? [...from.bytes()] : "follow or unfollow");
        continue;
      }
      const [id, request] = [from.u128(), decodeValue(from.bytes())];
      sent.push(...(request.Signal ? JSON.parse(request.Signal.text).map(([type, link]) => [request.Signal.to, type, link]) : [request]));
      commit(gateway, id, request === "IceServers" ? { IceServers: [] } : undefined);
    }
    return sent;
  };
  const signal = (from, ...signals) => notify({ Signal: { from, text: JSON.stringify(signals) } });
  return { ...game, hosted, messages, serve, signal };
}

test("a guest without WebRTC falls back on the relay, and takes only what is for its link", async (t) => {
  const { gateway, hosted, messages, serve, signal, set } = await startHosted(t);
  const [, [host, hello, link]] = await serve();
  assert.deepEqual([host, hello, hosted.send(Uint8Array.of(1))], [8n, "hello", false]);
  signal(BOB, ["offer", link, "sdp"]);
  assert.deepEqual(await serve(), [[8n, "relay", link], "FallBack"]);
  set(MATCH, "relay", { is_open: true });
  assert.deepEqual([hosted.paths.get(8n), hosted.send(Uint8Array.of(1))], ["relay", true]);
  const wrapped = (number, byte) => write().int(4, number).u8(byte).finish();
  assert.deepEqual(await serve(), ["follow or unfollow", [...wrapped(link, 1)]]);

  const inputs = [[0, wrapped(link + 1, 2)], [2, wrapped(link, 3)], [0, [4]], [9, wrapped(link, 5)], [0, wrapped(link, 6)]];
  const frame = inputs.reduce((all, [seat, data]) => all.part(0, write().u8(seat).bytes(data)), write().uint(7));
  gateway.change(RELAY_NOTE, about(MATCH, 1).uint(0).bytes(list(frame)));
  assert.deepEqual(messages, [[8n, 6]]);
  assert.throws(() => hosted.send(new Uint8Array(997)), SendError);
});

test("the successor calls every guest, and closes with the match", async (t) => {
  const { hosted, serve, signal, set } = await startHosted(t);
  await serve();
  const heard = [];
  for (const name of ["host", "closed"]) hosted.on(name, (event) => heard.push([name, event]));
  set(MATCH, "players", [{ ...member(BOB), has_left: true }, member(ME), member(CAT)]);
  set(MATCH, "host", ME);
  assert.deepEqual([heard, await serve()], [[], []]);
  set(MATCH, "successor", CAT);
  assert.deepEqual([hosted.isHost, await serve()], [true, [[9n, "call", 0]]]);
  signal(CAT, ["hello", 5, ""]);
  assert.deepEqual(await serve(), [[9n, "relay", 5], "FallBack"]);
  set(MATCH, "verdict", "Abandoned");
  assert.deepEqual([heard, hosted.paths.size], [[["host", 7n], ["closed", undefined]], 0]);
});

test("a signal that is damaged, or from one who is not a peer, changes nothing", async (t) => {
  const { hosted, serve, signal, notify } = await startHosted(t);
  const [, [, , link]] = await serve();
  for (const text of ["", "{", "null", "5", '{"0":1}', "[null,[],[1,2,3]]", "[".repeat(900)]) notify({ Signal: { from: BOB, text } });
  signal(BOB, ["offer", link, 5], ["offer", -1, ""], ["later", link, ""], ["hello", link, ""], ["answer", link, "x"], ["candidate", link, "x"]);
  signal(CAT, ["relay", link, ""], ["call", 0, ""]);
  assert.deepEqual([await serve(), [...hosted.paths]], [[], [[8n, "connecting"]]]);
});
