// Whom a whisper is for.

import assert from "node:assert/strict";
import { test } from "node:test";

import { load } from "./load.js";

const { folded, readWhisper, readWhisperToStranger } = await load("whisper.ts");

const playersCalled = (...names) => names.map((name, index) => ({ id: BigInt(100 + index), name, foldedName: folded(name), number: index + 1, distance: index }));

/** Gives the number of the player that it goes to, counting `names` from 1, and its text. */
function whisper(typed, ...names) {
  const { to, text } = readWhisper(typed, playersCalled(...names));
  return [to.number, text];
}

test("a name without quotes may have spaces, if it is the only one that fits", () => {
  assert.deepEqual(whisper("Ann Lee hi  there", "Bob", "Ann Lee"), [2, "hi  there"]);
  assert.deepEqual(whisper("Ann hi", "Ann", "Ann Lee"), [1, "hi"]);
  assert.deepEqual(whisper("Ann Leek soup?", "Ann", "Ann Lee"), [1, "Leek soup?"]);
});

test("when two names fit, the player is shown how to say each", () => {
  for (const typed of ["Ann Lee hi", "Ann Lee"]) assert.throws(() => whisper(typed, "Ann", "Ann Lee"), /\/w "Ann" .*\n\/w "Ann Lee" /);
});

test("quotes say where a name ends", () => {
  assert.deepEqual(whisper('"Ann Lee" hi', "Ann", "Ann Lee"), [2, "hi"]);
  assert.deepEqual(whisper('"Ann" Lee says "hi"', "Ann", "Ann Lee"), [1, 'Lee says "hi"']);
  assert.deepEqual(whisper("“Ann Lee” hi", "Ann", "Ann Lee"), [2, "hi"]);
  assert.deepEqual(whisper('"Ann" #2 is mine', "Ann", "Bob"), [1, "#2 is mine"]);
});

test("case, width and spacing do not count", () => {
  for (const typed of ["ann  LEE hi", '"ANN lee" hi', "Ａnn Lee hi"]) assert.deepEqual(whisper(typed, "Ann Lee"), [1, "hi"]);
});

test("players of one name are told apart by their numbers", () => {
  for (const twin of ["Ann", "ann", "A\u200bnn"]) {
    for (const typed of ["Ann hi", '"Ann" hi']) assert.throws(() => whisper(typed, "Ann", twin), /"#1 .*\n.*"#2 /);
    assert.deepEqual(whisper('"Ann"#2 hi', "Ann", twin), [2, "hi"]);
  }
  assert.throws(() => whisper('"Ann"#2 hi', "Ann", "Bob"), /no player of that name/);
});

test("what the page suggests reaches that player, whatever the name", () => {
  for (const name of ['Ann "Ace" Lee', '"Ann"#1', "back\\", "“curly”", "<b>", "#2", "$&", "\u200b"]) {
    const typed = `"${name.replace(/[\\"“”]/g, "\\$&")}"`;
    assert.throws(() => whisper(`${typed} hi`, name, name), ({ message }) => message.includes(`/w ${typed}#2 `));
    assert.deepEqual(whisper(`${typed}#2 hi`, name, name, "Ann"), [2, "hi"]);
  }
});

test("an unknown name, an open quote and a missing text are each explained", () => {
  assert.throws(() => whisper("Anna hi", "Ann"), /no player of that name/);
  assert.throws(() => whisper('"Ann Lee" hi', "Ann"), /no player of that name/);
  assert.throws(() => whisper('"Ann hi', "Ann"), /end the name with a quote/);
  assert.throws(() => whisper("ann", "Ann"), /add your message after \/w "Ann"/);
});

test("the server is asked for the name in quotes or the first word, but only if no known player is meant", () => {
  const known = playersCalled("Ann", "Ann Lee");
  assert.deepEqual(readWhisperToStranger("Bob Ray hi", known), { name: "Bob", text: "Ray hi" });
  assert.deepEqual(readWhisperToStranger('"Bob \\"Ace\\" Ray" hi', known), { name: 'Bob "Ace" Ray', text: "hi" });
  for (const typed of ["ann hi", "Ann Lee hi", '"Ann" hi', '"Bob"#2 hi']) assert.equal(readWhisperToStranger(typed, known), undefined);
  for (const typed of ["Bob", '"Bob Ray"']) assert.throws(() => readWhisperToStranger(typed, known), /add your message/);
});
