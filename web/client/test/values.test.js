// MessagePack, as the client reads it.

import assert from "node:assert/strict";
import { test } from "node:test";

import { encode, ExtData } from "@msgpack/msgpack";

import { ProtocolError } from "../dist/bytes.js";
import { decodeValue, encodeValue } from "../dist/values.js";
import { bytes } from "./probe.js";

test("every form that the library writes is read back", () => {
  const sizes = [0, 1, 2, 4, 8, 15, 16, 31, 32, 255, 256, 65_535, 65_536];
  const values = [
    [null, true, false, 1.5, -0.1, 2n ** 64n - 1n, -(2n ** 63n), 2 ** 32 - 1, -(2 ** 31), "\ufeffZoë 🐉"],
    sizes.flatMap((size) => [size, -size - 1, "a".repeat(size), new Uint8Array(size).fill(7), new ExtData(-5, new Uint8Array(size))]),
    sizes.map((size) => new Array(size).fill(1)),
    [15, 16, 65_536].map((size) => Object.fromEntries(Array.from({ length: size }, (_, key) => [`k${key}`, key]))),
  ];
  for (const value of values) assert.deepEqual(decodeValue(encodeValue(value)), value);
  assert.equal(decodeValue(encode(0.25, { forceFloat32: true })), 0.25);
});

test("a whole number beyond 32 bits is sent as an integer", () => {
  assert.deepEqual(decodeValue(encodeValue({ at: [2 ** 32, -(2 ** 40), 2 ** 32 + 0.5] })), { at: [2n ** 32n, -(2n ** 40n), 2 ** 32 + 0.5] });
});

test("a map's keys may be ids, bools, tuples, or any text", () => {
  assert.deepEqual(decodeValue(bytes("83cfffffffffffffffff01c30292030403")), { "18446744073709551615": 1, true: 2, "3,4": 3 });
  const map = decodeValue(encodeValue(JSON.parse('{"__proto__": {"gold": 1}}')));
  assert.deepEqual([Object.keys(map), map.gold], [["__proto__"], undefined]);
});

test("a huge count, a huge length or deep nesting is refused", () => {
  const nestedCounts = "dd01000000".repeat(1000);
  for (const hex of ["", "c1", "ddffffffff", "dfffffffff", "dbffffffff", "c6ffffffff", "c9ffffffff00", nestedCounts, `${"91".repeat(100_000)}00`]) {
    assert.throws(() => decodeValue(bytes(hex)), ProtocolError, hex.slice(0, 20));
  }
});
