// Lines for every player: now, or at a time.

import { useState } from "preact/hooks";

import { send } from "../api.js";
import { counted } from "../format.js";
import { Field, Form, textOf } from "../panels/dialog.js";
import { hasRole } from "../session.js";
import { Choice } from "../widgets.js";
import { ActionButton, ActionDialog, openAction } from "./action.js";
import { Card, Title } from "./layout.js";
import { Loaded, useResource } from "./resource.js";
import type { TimedBroadcast } from "./schema.js";
import { TimeAhead, timeText } from "./time.js";

const Quote = ({ text }: { text: string }) => <p class="quote"><bdi class="text">{text}</bdi></p>;

function SayDialog({ text, onSent }: { text: string; onSent(): void }) {
  const say = async () => {
    const { players } = await send<{ players: number }>("POST", "broadcasts", { text });
    onSent();
    return `Said it to ${counted(players, "player")}`;
  };
  return (
    <ActionDialog title="Say this to every player now?" action="Broadcast" isGrave run={say}>
      <Quote text={text} />
      <p>It cannot be taken back.</p>
    </ActionDialog>
  );
}

function ScheduleDialog({ text, at, onSent }: { text: string; at: number; onSent(): void }) {
  const schedule = async () => {
    if (at * 1000 <= Date.now()) throw new Error("that time has passed");
    await send("POST", "broadcasts", { text, at });
    onSent();
    return `It will be said at ${timeText(at * 1000)}`;
  };
  return (
    <ActionDialog title="Say this to every player later?" action="Schedule" doubt="Try again: it is kept only once." run={schedule}>
      <Quote text={text} />
      <p>At {timeText(at * 1000)}. Until then it can be taken back.</p>
    </ActionDialog>
  );
}

function Composer() {
  const [text, setText] = useState("");
  const [isTimed, setTimed] = useState(false);
  const confirm = (form: FormData) => {
    const onSent = () => setText("");
    const at = new Date(textOf(form, "at")).getTime() / 1000;
    openAction.value = isTimed ? <ScheduleDialog text={text} at={at} onSent={onSent} /> : <SayDialog text={text} onSent={onSent} />;
  };
  return (
    <Card title="New broadcast">
      <Form action={isTimed ? "Schedule" : "Broadcast"} onSubmit={confirm}>
        <Field label="Text"><input dir="auto" autocomplete="off" required value={text} onInput={(event) => setText(event.currentTarget.value)} /></Field>
        <Choice label="When" options={[[false, "Now"], [true, "At a time"]]} value={isTimed} onChange={setTimed} />
        {isTimed && (
          <Field label="Time" hint={`In your time zone, ${Intl.DateTimeFormat().resolvedOptions().timeZone}, and up to a year ahead.`}>
            <input name="at" type="datetime-local" required />
          </Field>
        )}
      </Form>
    </Card>
  );
}

function TakeBackDialog({ broadcast: { id, text } }: { broadcast: TimedBroadcast }) {
  const takeBack = () => send("DELETE", `broadcasts/${id}`).then(() => "Took the broadcast back");
  return <ActionDialog title="Take this broadcast back?" action="Take back" run={takeBack}><Quote text={text} /></ActionDialog>;
}

function Waiting({ broadcasts }: { broadcasts: TimedBroadcast[] }) {
  if (broadcasts.length === 0) return <p class="faint">No broadcast waits.</p>;
  return (
    <ol class="entries">
      {broadcasts.map((broadcast) => (
        <li key={broadcast.id}>
          <p class="line">
            <span><TimeAhead seconds={broadcast.at} /></span>
            <span class="toolbar"><ActionButton label="Take back" about={broadcast.text}><TakeBackDialog broadcast={broadcast} /></ActionButton></span>
          </p>
          <Quote text={broadcast.text} />
        </li>
      ))}
    </ol>
  );
}

export function Broadcasts() {
  const resource = useResource<TimedBroadcast[]>("broadcasts");
  return (
    <div class="narrow">
      <Title text="Broadcasts" />
      {hasRole("game_master") && <Composer />}
      <Card title="Waiting"><Loaded resource={resource}>{(broadcasts) => <Waiting broadcasts={broadcasts} />}</Loaded></Card>
    </div>
  );
}
