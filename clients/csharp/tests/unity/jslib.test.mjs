// Runs Worldmesh.jslib as Emscripten would link it. With LOGIN_URL, it also enters a real gateway, which needs a Node.js with WebSocket.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { runInNewContext } from "node:vm";

const read = (name) => readFileSync(new URL(`../../src/Unity/WebGL/${name}`, import.meta.url), "utf8");
const [OPENING, OPEN, CLOSED] = [0, 1, 2];

class FakeSocket {
  static last;
  bufferedAmount = 0;
  sent = [];

  constructor(url) {
    if (url.includes("insecure")) throw new Error("an HTTPS page may not dial ws://");
    FakeSocket.last = this;
  }

  send(message) { this.sent.push([...message]); }
  close(code) { this.closedWith ??= code; }
  deliver(...bytes) { this.onmessage({ data: Uint8Array.from(bytes).buffer }); }
}

/** Emscripten copies each function's text, so none may use the file's own variables. Strings are passed as they are. */
function link(WebSocket) {
  const library = {};
  runInNewContext(read("Worldmesh.jslib"), { LibraryManager: { library }, mergeInto: Object.assign, autoAddDeps() {} });
  const heap = new Uint8Array(1 << 16);
  const globals = { WebSocket, TextEncoder, HEAPU8: heap, UTF8ToString: String };
  const copy = (value) => (typeof value === "function" ? runInNewContext(`(${value})`, globals) : value);
  const copyAll = (object) => Object.fromEntries(Object.entries(object).map(([name, value]) => [name, copy(value)]));
  const { $worldmesh, ...functions } = library;
  globals.worldmesh = copyAll($worldmesh);
  const js = copyAll(functions);
  return {
    js,
    heap,
    take: (id) => [...heap.subarray(0, js.WorldmeshTake(id, 0, heap.length))],
    reason: (id) => new TextDecoder().decode(heap.subarray(0, js.WorldmeshReason(id, 0, heap.length))),
  };
}

function opened() {
  const linked = link(FakeSocket);
  const id = linked.js.WorldmeshDial("ws://gateway/", 8, 4, 12);
  assert.equal(linked.js.WorldmeshState(id), OPENING);
  FakeSocket.last.onopen();
  return { ...linked, id, socket: FakeSocket.last };
}

test("it has each function that C# imports, with the same parameters", () => {
  const names = (parameters) => parameters.split(",").map((parameter) => parameter.trim().split(" ").at(-1));
  const imported = [...read("BrowserTransport.cs").matchAll(/extern \w+ (\w+)\((.*)\);/g)].map(([, name, list]) => [name, names(list)]);
  const exported = Object.entries(link(FakeSocket).js).map(([name, code]) => [name, names(/\((.*?)\)/.exec(code)[1])]);
  assert.deepEqual(exported, imported);
});

test("messages wait in order, also past the close, which keeps its code and reason", () => {
  const { js, id, socket, take, reason } = opened();
  socket.deliver(0, 7, 8);
  socket.onmessage({ data: "text" });
  socket.deliver();
  socket.deliver(1, 9);
  socket.onclose({ code: 4017, reason: "née" });
  assert.equal(js.WorldmeshTake(id, 0, 2), 3, "one that does not fit stays");
  assert.deepEqual([take(id), take(id), take(id)], [[0, 7, 8], [1, 9], []]);
  assert.deepEqual([js.WorldmeshState(id), js.WorldmeshCloseCode(id), reason(id)], [CLOSED, 4017, "née"]);
});

test("a game that does not poll loses datagrams, and in the end its connection", () => {
  const { js, id, socket, take } = opened();
  socket.deliver(0, 1, 1, 1, 1, 1, 1);
  socket.deliver(1, 2);
  socket.deliver(0, 3, 3, 3, 3, 3, 3);
  assert.equal(js.WorldmeshState(id), OPEN);
  socket.deliver(0, 4);
  assert.deepEqual([js.WorldmeshState(id), js.WorldmeshCloseCode(id), socket.closedWith], [CLOSED, 0, 4001]);
  assert.deepEqual([take(id)[1], take(id)[1], take(id)], [1, 3, []]);
});

test("an oversized message ends the connection", () => {
  const { js, id, socket, reason } = opened();
  socket.deliver(...Array(9).fill(0));
  assert.deepEqual([js.WorldmeshState(id), js.WorldmeshCloseCode(id)], [CLOSED, -1]);
  assert.match(reason(id), /over the limit of 8 bytes/);
});

test("a congested socket drops datagrams, and never the stream", () => {
  const { js, id, socket, heap } = opened();
  heap.set([5, 6], 100);
  js.WorldmeshSend(id, 1, 100, 2, 10);
  socket.bufferedAmount = 10;
  js.WorldmeshSend(id, 1, 100, 2, 10);
  js.WorldmeshSend(id, 0, 100, 1, 11);
  assert.deepEqual([socket.sent, js.WorldmeshState(id)], [[[1, 5, 6], [0, 5]], OPEN]);
  js.WorldmeshSend(id, 0, 100, 1, 10);
  assert.equal(js.WorldmeshState(id), CLOSED);
});

test("a dial that the browser forbids says why", () => {
  const { js, reason } = link(FakeSocket);
  const id = js.WorldmeshDial("ws://insecure/", 8, 4, 12);
  assert.deepEqual([js.WorldmeshState(id), reason(id)], [CLOSED, "an HTTPS page may not dial ws://"]);
  js.WorldmeshClose(id, 4001);
});

test("a real gateway welcomes it", { skip: !process.env.LOGIN_URL, timeout: 20_000 }, async (context) => {
  const post = async (route, body, token) => {
    const headers = token && { authorization: `Bearer ${token}` };
    return (await fetch(`${process.env.LOGIN_URL}/api/v1/${route}`, { method: "POST", headers, body: JSON.stringify(body) })).json();
  };
  const { token, characters } = await post("sessions", { guest: "Browser" });
  const { ticket, gateways } = await post(`characters/${characters[0].id}/enter`, {}, token);
  const { js, heap, take } = link(WebSocket);
  const id = js.WorldmeshDial(`ws://${gateways[0]}/`, 1 << 20, 1 << 18, 1 << 22);
  context.after(() => js.WorldmeshClose(id, 4000));
  while (js.WorldmeshState(id) === OPENING) await setTimeout(5, null, context);

  // The ticket's length takes two bytes, which a uint may even where one would do.
  const hello = [1, 2, 0, 2, 0, 0, (ticket.length & 127) | 128, ticket.length >> 7, ...Buffer.from(ticket)];
  heap.set([hello.length & 255, hello.length >> 8, ...hello]);
  js.WorldmeshSend(id, 0, 0, 2 + hello.length, 1 << 22);
  let message = [];
  while (message[0] !== 0 && js.WorldmeshState(id) === OPEN) message = await setTimeout(5, take(id), context);
  assert.deepEqual(message.slice(0, 2), [0, 1], "the stream begins with a Welcome");
});
