// Stored messages that have not arrived, and the hooks that are set aside, each with its reason.

import { useState } from "preact/hooks";

import { address, linkTo, linkWith, queryOf } from "../address.js";
import { hasStatus, messageOf, send } from "../api.js";
import { counted } from "../format.js";
import { linkToEntity } from "../state.js";
import { ActionButton, ActionDialog } from "./action.js";
import { Card, Filter, PAGE_LIMIT, Paged, Title } from "./layout.js";
import { plainName, RecordLink } from "./names.js";
import { Loaded, useResource } from "./resource.js";
import type { Mail, MailState, SetAsideHook } from "./schema.js";
import { Value } from "./value.js";

/** On a record's page. */
const MAX_SHOWN = 3;
const STATE_NAMES: Record<MailState, string> = { stored: "waiting", read: "read", refused: "refused", set_aside: "set aside", dropped: "dropped" };
const FILTERS: [string, string][] = [["unread", "All unread"], ["refused", "Refused"], ["set_aside", "Set aside"], ["stored", "Waiting"], ["dropped", "Dropped"]];

function RetryDialog({ mail: { request } }: { mail: Mail }) {
  const [needsForce, setNeedsForce] = useState(false);
  const retry = async () => {
    try {
      await send("POST", `mail/${request}/retry${needsForce ? "?force=true" : ""}`);
    } catch (error) {
      if (!hasStatus(error, 409) || !messageOf(error).includes("force=true")) throw error;
      setNeedsForce(true);
      throw new Error("its sender was told of the refusal, and may have taken back what it carries. If so, a retry doubles that", { cause: error });
    }
    return "The message will be read again";
  };
  return (
    <ActionDialog title="Retry this message?" action={needsForce ? "Retry all the same" : "Retry"} isGrave={needsForce} run={retry}>
      <p>Its receiver reads it again. If that fails too, it comes back to this list.</p>
    </ActionDialog>
  );
}

function DropDialog({ mail: { request, message } }: { mail: Mail }) {
  const drop = () => send("DELETE", `mail/${request}`).then(() => "Dropped the message");
  return (
    <ActionDialog title="Drop this message?" action="Drop" isGrave run={drop}>
      <p>It will never be read, and what it carries is lost. This cannot be undone.</p>
      <div class="quote"><Value of={message} /></div>
    </ActionDialog>
  );
}

function Entry({ mail }: { mail: Mail }) {
  const { sequence, state, why, from, to, for_body, message } = mail;
  const hasFailed = state === "refused" || state === "set_aside";
  return (
    <>
      <p class="line">
        <span>From <RecordLink id={from} /> to {for_body && "the body of "}<RecordLink id={to} /></span>
        <span class="faint end">Message {sequence}</span>
      </p>
      <div class="quote"><Value of={message} /></div>
      <p class="line">
        <span><span class={hasFailed ? "badge warn" : "badge"}>{STATE_NAMES[state]}</span> <bdi class="text">{why}</bdi></span>
        <span class="toolbar">
          {hasFailed && <ActionButton label="Retry" about={`message ${sequence}`}><RetryDialog mail={mail} /></ActionButton>}
          {state !== "dropped" && <ActionButton label="Drop" about={`message ${sequence}`}><DropDialog mail={mail} /></ActionButton>}
        </span>
      </p>
    </>
  );
}

/** It shows nothing while all has arrived. */
export function MailFor({ id }: { id: string }) {
  const resource = useResource<Mail[]>(`mail${queryOf({ to: id, limit: MAX_SHOWN + 1 })}`);
  if (!resource.answer?.value.length) return null;
  return (
    <Card title="Mail that has not arrived">
      <Loaded resource={resource}>
        {(all) => (
          <>
            <ol class="entries">{all.slice(0, MAX_SHOWN).map((mail) => <li key={mail.sequence}><Entry mail={mail} /></li>)}</ol>
            {all.length > MAX_SHOWN && <p><a href={linkTo(["mail"], { to: id })}>All of it</a></p>}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function RetryHooksDialog() {
  const retry = () => send<SetAsideHook[]>("POST", "hooks/retry").then((hooks) => `Took up ${counted(hooks.length, "hook")} again`);
  return (
    <ActionDialog title="Retry all that is set aside?" action="Retry all" isGrave run={retry}>
      <p>Every hook and message that is set aside runs again. One that has hung or ended a process will do so again, unless the game has been mended.</p>
    </ActionDialog>
  );
}

function Hook({ of: { hook, kind, entity, whole_kind, why } }: { of: SetAsideHook }) {
  const one = kind === "record" ? <RecordLink id={entity} /> : <a href={linkToEntity(entity)}>{plainName(kind)} {entity}</a>;
  return (
    <li>
      <p>The hook <code>{hook}</code> of {whole_kind ? <>every {plainName(kind)}, because of {one}</> : one}</p>
      <p class="quote"><bdi class="text">{why}</bdi></p>
    </li>
  );
}

function SetAsideHooks() {
  const resource = useResource<SetAsideHook[]>("hooks");
  const retry = <ActionButton label="Retry all" needs="operator"><RetryHooksDialog /></ActionButton>;
  return (
    <Card title="Bodies and records whose hooks are set aside" aside={Boolean(resource.answer?.value.length) && retry}>
      <Loaded resource={resource}>
        {(hooks) => (hooks.length > 0 ? <ul class="entries">{hooks.map((hook, index) => <Hook key={index} of={hook} />)}</ul> : <p class="faint">None.</p>)}
      </Loaded>
    </Card>
  );
}

export function MailQueue() {
  const { state = "unread", to, after } = address.value.params;
  const resource = useResource<Mail[]>(`mail${queryOf({ state: state === "unread" ? undefined : state, to, after, limit: PAGE_LIMIT })}`);
  return (
    <div class="narrow">
      <Title text="Mail that has not arrived"><Filter label="Which messages" param="state" options={FILTERS} value={state} /></Title>
      {to && <p>For <RecordLink id={to} />. <a href={linkWith({ to: undefined, after: undefined })}>Show everyone's</a></p>}
      <Card title="Messages" aside={<span class="faint">Oldest first</span>}>
        <Loaded resource={resource}>
          {(all) => <Paged items={all} param="after" cursorOf={({ sequence }) => sequence} empty="No messages.">{(mail) => <Entry mail={mail} />}</Paged>}
        </Loaded>
      </Card>
      <SetAsideHooks />
    </div>
  );
}
