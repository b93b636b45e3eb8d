// What the client dials, and how it sets the connection up.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { DIALLERS } from "../dist/transport.js";
import { dial, Gateway, latest } from "./gateway.js";

const THE_FIX = /`\[tls\]`.*`gateway\.behind_tls_proxy` and `network\.gateway_address`/;

function onHttpsPage(t) {
  globalThis.location = { protocol: "https:" };
  t.after(() => delete globalThis.location);
}

/** Enters, loses the connection, and gives the addresses that were dialled to enter and to resume. */
async function dialled(t, invitation) {
  const connecting = dial(t, invitation);
  const gateway = await latest();
  gateway.welcome();
  gateway.snapshot();
  const client = await connecting;
  gateway.onclose({ code: 1006, reason: "" });
  const next = await latest();
  next.welcome();
  next.snapshot();
  await latest();
  client.close();
  return [gateway.url, next.url];
}

test("the invitation says the scheme, and without that its pins do", async (t) => {
  for (const [invitation, scheme] of [
    [{ pins: ["00"], websocket_scheme: "wss" }, "wss"],
    [{ pins: [], websocket_scheme: "ws" }, "ws"],
    [{ pins: [] }, "wss"],
    [{ pins: ["00"] }, "ws"],
  ]) {
    assert.deepEqual(await dialled(t, invitation), [`${scheme}://first:1/`, `${scheme}://first:1/`]);
  }
});

test("an HTTPS page does not dial ws://, and names the fix", async (t) => {
  onHttpsPage(t);
  for (const host of ["first:1", "127.0.0.1.example.com:1"]) {
    await assert.rejects(dial(t, { gateways: [host], websocket_scheme: "ws" }), { reason: "network", message: THE_FIX });
    assert.deepEqual(Gateway.dialled, []);
  }
  assert.equal((await dialled(t, { websocket_scheme: "wss" }))[0], "wss://first:1/");
});

test("an HTTPS page tries ws:// at loopback, and names the fix if the browser blocks it", async (t) => {
  onHttpsPage(t);
  for (const host of ["localhost:1", "127.0.0.1:1", "[::1]:1"]) assert.equal((await dialled(t, { gateways: [host] }))[0], `ws://${host}/`);
  const connecting = dial(t, { gateways: ["localhost:1"] });
  Gateway.dialled[0].onclose({ code: 1006, reason: "" });
  await assert.rejects(connecting, THE_FIX);
});

test("WebTransport gets a larger buffer for datagrams, by whichever name the browser has for it", async (t) => {
  t.after(() => delete globalThis.WebTransport);
  for (const name of ["incomingMaxBufferedDatagrams", "incomingHighWaterMark"]) {
    const datagrams = { [name]: 1, readable: new ReadableStream(), writable: new WritableStream() };
    globalThis.WebTransport = class {
      datagrams = datagrams;
      closed = new Promise(() => undefined);
      createBidirectionalStream = async () => new TransformStream();
    };
    await new Promise((open) => DIALLERS.webtransport("first:1", { pins: [] }, { open }));
    assert.deepEqual(Object.entries(datagrams).filter(([key]) => key.startsWith("incoming")), [[name, 64]]);
  }
});

test("while WebTransport is slow to take a datagram, only the newest waits", async (t) => {
  t.after(() => delete globalThis.WebTransport);
  const written = [];
  let finishWrite;
  const write = ([byte]) => {
    written.push(byte);
    return new Promise((resolve) => (finishWrite = resolve));
  };
  globalThis.WebTransport = class {
    datagrams = { readable: new ReadableStream(), writable: new WritableStream({ write }) };
    closed = new Promise(() => undefined);
    createBidirectionalStream = async () => new TransformStream();
  };
  const line = await new Promise((open) => DIALLERS.webtransport("first:1", { pins: [] }, { open }));
  for (const byte of [1, 2, 3, 4]) line.sendDatagram(Uint8Array.of(byte));
  for (let round = 0; round < 4; round++) {
    await setImmediate();
    finishWrite();
  }
  assert.deepEqual(written, [1, 4]);
});
