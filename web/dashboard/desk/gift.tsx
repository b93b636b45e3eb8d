// A gift is a letter with goods, in a game that has the mail service, or else any message that the record takes.

import { useState } from "preact/hooks";

import { leavesDoubt, load, messageOf, nullIfAbsent, send } from "../api.js";
import { type Json, parseExactly, stringifyExactly } from "../json.js";
import { Field, textOf } from "../panels/dialog.js";
import { Choice } from "../widgets.js";
import { ActionButton, ActionDialog, openAction, type Outcome } from "./action.js";
import { isPlayerId } from "./names.js";
import { useResource } from "./resource.js";
import type { Receipt } from "./schema.js";
import { forgetGift, type Gift, keepGift, unanswered } from "./unanswered.js";
import { Value } from "./value.js";

const MAIL_SERVICE = "mail@main";
const READING_MS = 700;

interface Props {
  /** The receiver's id. */
  to: string;
  name: string;
}

/** `crypto.randomUUID` is missing on a page that has come by plain HTTP. */
const freshKey = (): string => `desk-${[...crypto.getRandomValues(new BigUint64Array(2))].map((part) => part.toString(16).padStart(16, "0")).join("")}`;

function parse(text: string, what: string): Json {
  try {
    return parseExactly(text) as Json;
  } catch (error) {
    throw new Error(`${what} must be JSON: ${messageOf(error)}`, { cause: error });
  }
}

function compose(form: FormData, to: string): Gift {
  if (form.has("message")) return { key: freshKey(), reader: to, message: stringifyExactly(parse(textOf(form, "message"), "the message")) };
  const goods = { money: BigInt(textOf(form, "money") || 0), items: parse(textOf(form, "items") || "[]", "the items") };
  const letter = { subject: textOf(form, "subject"), text: textOf(form, "text"), goods };
  return { key: freshKey(), reader: MAIL_SERVICE, message: stringifyExactly({ Send: { to: { Id: BigInt(to) }, letter } }) };
}

/** A message is only stored at first. One that is going to be refused mostly has been a moment later. */
async function refusalOf({ request }: Receipt): Promise<Receipt | undefined> {
  await new Promise((resolve) => setTimeout(resolve, READING_MS));
  const refused = await load<Receipt[]>("mail?state=refused&limit=1000").catch(() => []);
  return refused.find((mail) => mail.request === request);
}

async function deliver(form: FormData, { to, name }: Props): Promise<Outcome> {
  const earlier = unanswered.value[to];
  const gift = earlier ?? compose(form, to);
  const delivery = { key: gift.key, message: parse(gift.message, "the message") };
  keepGift(to, gift);
  const receipt = await send<Receipt>("POST", `records/${encodeURIComponent(gift.reader)}/messages`, delivery).catch((error: unknown) => {
    // That a repeat is refused says nothing of the first try.
    if (!earlier && !leavesDoubt(error)) forgetGift(to);
    throw error;
  });
  forgetGift(to);
  const { state, why } = receipt.state === "stored" ? ((await refusalOf(receipt)) ?? receipt) : receipt;
  if (state === "stored") return `The gift is on its way to ${name}. If it is refused, it shows under Mail`;
  if (state === "read") return `The gift has reached ${name}, once`;
  return { warning: `The gift has not reached ${name}: ${why || "it was dropped"}` };
}

function LetterFields() {
  return (
    <>
      <Field label="Subject"><input name="subject" dir="auto" autocomplete="off" required /></Field>
      <Field label="Text"><textarea name="text" dir="auto" rows={2} /></Field>
      <Field label="Money"><input name="money" inputMode="numeric" pattern="\d*" title="A whole number" autocomplete="off" /></Field>
      <Field label="Items" hint="A JSON list, in the form that the game stores items."><textarea name="items" class="code" rows={2} placeholder="[]" spellcheck={false} /></Field>
    </>
  );
}

function MessageField() {
  return (
    <Field label="Message" hint={'JSON that the record\'s message hook takes. In the example game: {"gold": 50, "items": []}'}>
      <textarea name="message" class="code" rows={4} spellcheck={false} required />
    </Field>
  );
}

const takesLetters = async (to: string): Promise<boolean> =>
  isPlayerId(to) && (await send("POST", "tables/social_letter/query", { owner: to, limit: 1 }).catch(nullIfAbsent)) !== null;

function Contents({ to }: { to: string }) {
  const hasMail = useResource(`mailbox of ${to}`, () => takesLetters(to)).answer?.value;
  const [isLetter, setIsLetter] = useState(true);
  if (hasMail === false) return <MessageField />;
  return (
    <>
      <Choice label="How it comes" options={[[true, "In a letter"], [false, "Straight to the record"]]} value={isLetter} onChange={setIsLetter} />
      {isLetter ? <LetterFields /> : <MessageField />}
    </>
  );
}

export function GiftDialog({ to, name }: Props) {
  const [waiting, setWaiting] = useState(unanswered.peek()[to]);
  const run = (form: FormData) => deliver(form, { to, name }).finally(() => setWaiting(unanswered.value[to]));
  const doubt = "Send it again: it arrives only once.";
  return (
    <ActionDialog title={`Send a gift to ${name}?`} action={waiting ? "Send again" : "Send"} isGrave doubt={doubt} run={run}>
      <p>It arrives once, also if they are away, and cannot be taken back.</p>
      {/* A gift that may have arrived can no longer be changed. */}
      {waiting ? <div class="quote"><Value of={parse(waiting.message, "the message")} /></div> : <Contents to={to} />}
    </ActionDialog>
  );
}

function ForgetDialog({ to }: { to: string }) {
  const forget = async () => {
    forgetGift(to);
    return "Forgot the gift";
  };
  return (
    <ActionDialog title="Forget the unanswered gift?" action="Forget it" isGrave run={forget}>
      <p>It may have arrived. If you then send the same again, that is a second gift.</p>
    </ActionDialog>
  );
}

export function UnansweredGift({ to, name }: Props) {
  if (!unanswered.value[to]) return null;
  return (
    <p class="notice warn" hidden={openAction.value !== null}>
      <span><b>A gift has had no answer.</b> Sending it again is safe.</span>
      <ActionButton label="Send it again"><GiftDialog to={to} name={name} /></ActionButton>
      <ActionButton label="Forget it"><ForgetDialog to={to} /></ActionButton>
    </p>
  );
}
