// Players' reports about each other, each with the chat that the reporter had really received.

import { address, linkTo, linkWith, queryOf } from "../address.js";
import { hasStatus, send } from "../api.js";
import { counted } from "../format.js";
import { Field, textOf } from "../panels/dialog.js";
import { ActionButton, ActionDialog } from "./action.js";
import { Card, Filter, PAGE_LIMIT, Paged, Title } from "./layout.js";
import { nameOf, PersonLink, RecordLink } from "./names.js";
import { Loaded, useResource } from "./resource.js";
import type { Report } from "./schema.js";
import { Time, TimeOfDay } from "./time.js";

/** On a player's page. */
const MAX_SHOWN = 3;

function CloseDialog({ report: { id, reported } }: { report: Report }) {
  const close = async (form: FormData) => {
    try {
      await send("POST", `reports/${id}/close`, { note: textOf(form, "note") });
    } catch (error) {
      if (hasStatus(error, 409)) return { warning: `Report ${id} had been closed already, so this note was not kept.` };
      throw error;
    }
    return `Closed report ${id}`;
  };
  return (
    <ActionDialog title={`Close the report about ${nameOf(reported)}?`} action="Close report" run={close}>
      <p>It leaves the queue under your name, and cannot be opened again.</p>
      <Field label="Note" hint="Only the staff see it."><input name="note" dir="auto" autocomplete="off" /></Field>
    </ActionDialog>
  );
}

function Chat({ report: { chat, reported }, isOpen }: { report: Report; isOpen: boolean }) {
  if (chat.length === 0) return <p class="faint">The reporter had received no chat.</p>;
  return (
    <details open={isOpen}>
      <summary>{counted(chat.length, "line")} of chat</summary>
      <ol class="chat">
        {chat.map(({ at_ms, from, channel, text }, index) => (
          <li key={index} class={from.id === reported.id ? "reported" : ""}>
            <span class="faint"><TimeOfDay ms={at_ms} /> <bdi>{channel}</bdi></span> <PersonLink person={from} />: <bdi class="text">{text}</bdi>
          </li>
        ))}
      </ol>
    </details>
  );
}

function Entry({ report, showsChat }: { report: Report; showsChat: boolean }) {
  const { id, at_ms, reporter, reported, reason, closed } = report;
  return (
    <>
      <p class="line">
        <span><b><PersonLink person={reported} /></b> was reported by <PersonLink person={reporter} /></span>
        <span class="faint end">Report {id} · <Time ms={at_ms} /></span>
      </p>
      {reason && <p class="quote"><bdi class="text">{reason}</bdi></p>}
      <Chat report={report} isOpen={showsChat} />
      {closed ? (
        <p>
          <span class="badge">closed</span> by <bdi>{closed.author ?? "the admin token"}</bdi>, <Time ms={closed.at_ms} />
          {closed.note && <>: <bdi class="text">{closed.note}</bdi></>}
        </p>
      ) : (
        <p class="line"><span class="badge warn">open</span><span class="toolbar"><ActionButton label="Close" about={`report ${id}`}><CloseDialog report={report} /></ActionButton></span></p>
      )}
    </>
  );
}

export function ReportsAbout({ player }: { player: number }) {
  const resource = useResource<Report[]>(`reports${queryOf({ player, limit: MAX_SHOWN + 1 })}`);
  return (
    <Card title="Reports about them">
      <Loaded resource={resource}>
        {(reports) => (
          <>
            {reports.length === 0 && <p class="faint">None.</p>}
            <ol class="entries">{reports.slice(0, MAX_SHOWN).map((report) => <li key={report.id}><Entry report={report} showsChat={false} /></li>)}</ol>
            {reports.length > MAX_SHOWN && <p><a href={linkTo(["reports"], { state: "all", player })}>All reports about them</a></p>}
          </>
        )}
      </Loaded>
    </Card>
  );
}

export function ReportQueue() {
  const { state = "open", player, before } = address.value.params;
  const resource = useResource<Report[]>(`reports${queryOf({ state: state === "all" ? undefined : state, player, before, limit: PAGE_LIMIT })}`);
  return (
    <div class="narrow">
      <Title text="Reports">
        <Filter label="Which reports" param="state" options={[["open", "Open"], ["closed", "Closed"], ["all", "All"]]} value={state} />
      </Title>
      {player && <p>About <RecordLink id={player} />. <a href={linkWith({ player: undefined, before: undefined })}>Show those about everyone</a></p>}
      <Card title="Newest first">
        <Loaded resource={resource}>
          {(reports) => (
            <Paged items={reports} param="before" cursorOf={({ id }) => id} empty={state === "open" ? "No report is open." : "No reports."}>
              {(report) => <Entry report={report} showsChat={report.closed === null} />}
            </Paged>
          )}
        </Loaded>
      </Card>
    </div>
  );
}
