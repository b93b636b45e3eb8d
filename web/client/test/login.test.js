// Signing out and realms, against a stand-in for `fetch`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Account, Login } from "../dist/index.js";

const account = new Account(new Login("https://login.example/"), "secret");

test("signing out deletes the session that the token names", async (t) => {
  const { mock } = t.mock.method(globalThis, "fetch", async () => new Response(null, { status: 204 }));
  await account.signOut();
  const [url, { method, headers }] = mock.calls[0].arguments;
  assert.deepEqual([method, url, headers], ["DELETE", "https://login.example/api/v1/sessions", { authorization: "Bearer secret" }]);
});

test("a session that is already over is no failure", async (t) => {
  t.mock.method(globalThis, "fetch", async () => Response.json({ code: "signed_out", error: "sign in again" }, { status: 401 }));
  await account.signOut();
});

test("a session that may still be open is a failure", async (t) => {
  const { mock } = t.mock.method(globalThis, "fetch", async () => Response.json({ code: "unavailable", error: "try again" }, { status: 503 }));
  await assert.rejects(account.signOut(), { code: "unavailable" });
  mock.mockImplementation(() => Promise.reject(new TypeError("offline")));
  await assert.rejects(account.signOut(), { code: "network" });
});

test("realms are listed with the account's characters", async (t) => {
  t.mock.method(globalThis, "fetch", async () => Response.json([{ name: "Asia", is_up: true, players: 3, queued: 1, characters: [{ id: 2, name: "Ann" }] }]));
  assert.deepEqual(await account.realms(), [{ name: "Asia", isUp: true, players: 3, queued: 1, characters: [{ id: 2n, name: "Ann" }] }]);
});

test("only the calls about characters go to a realm, and a new password's token serves every realm", async (t) => {
  const { mock } = t.mock.method(globalThis, "fetch", async () => Response.json({ token: "new", ticket: "ticket" }));
  const home = new Account(new Login("https://login.example"), "old");
  const away = home.inRealm("A & B");
  await away.changePassword("before", "after");
  await away.enter(2n, { withoutBody: true });
  await home.enter(2n);
  const calls = mock.calls.map(({ arguments: [url, { headers, body }] }) => [url.split("/v1/")[1], headers.authorization, JSON.parse(body).without_body]);
  assert.deepEqual(calls, [["password", "Bearer old", undefined], ["characters/2/enter?realm=A%20%26%20B", "Bearer new", true], ["characters/2/enter", "Bearer new", undefined]]);
});
