// Signing out, against a stand-in for `fetch`.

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
