// Who has changed what through the admin API, the newest first.

import { address, decoded, linkTo, queryOf } from "../address.js";
import { isObject } from "../json.js";
import { Card, PAGE_LIMIT, Paged, Title } from "./layout.js";
import { RecordLink } from "./names.js";
import { Loaded, useResource } from "./resource.js";
import type { LoggedAction } from "./schema.js";
import { Time } from "./time.js";
import { Members } from "./value.js";

/** By the method and the route, in which `*` stands for whom or what it is about. Any other action is shown as its route. */
const DEEDS = new Map([
  ["POST players/*/kick", "kicked"],
  ["POST players/*/mute", "muted"],
  ["DELETE players/*/mute", "lifted the mute of"],
  ["POST players/*/rename", "renamed"],
  ["POST players/*/move", "moved"],
  ["POST accounts/*/ban", "banned"],
  ["DELETE accounts/*/ban", "lifted the ban of"],
  ["POST records/*/messages", "sent a message to"],
  ["POST reports/*/close", "closed report"],
  ["POST mail/*/retry", "retried message"],
  ["DELETE mail/*", "dropped message"],
  ["POST broadcasts", "made a broadcast"],
  ["DELETE broadcasts/*", "took back broadcast"],
  ["POST staff", "added to the staff"],
  ["PATCH staff/*", "changed the member"],
  ["DELETE staff/*", "removed the member"],
]);

function Subject({ collection, id }: { collection: string; id: string }) {
  if (collection === "accounts") return <a href={linkTo(["find"], { q: id })}>account {id}</a>;
  return (collection === "players" || collection === "records") && /^\d+$/.test(id) ? <RecordLink id={id} /> : <bdi>{decoded(id)}</bdi>;
}

function Deed({ action: { method, path } }: { action: LoggedAction }) {
  const route = path.replace("/api/v1/", "");
  const [collection = "", id, ...rest] = route.replace(/\?.*/, "").split("/");
  const deed = DEEDS.get(`${method} ${id === undefined ? collection : [collection, "*", ...rest].join("/")}`);
  if (!deed) return <code>{method} {route}</code>;
  return <>{deed} {id !== undefined && <Subject collection={collection} id={id} />}{route.endsWith("force=true") && ", by force"}</>;
}

function Entry({ action }: { action: LoggedAction }) {
  const { at_ms, author, request, status } = action;
  return (
    <>
      <p class="line">
        <span>
          <b><bdi>{author ?? "The admin token"}</bdi></b> <Deed action={action} />{" "}
          {status >= 400 && <span class="badge warn">{status >= 500 ? "outcome unknown" : "failed"}: HTTP {status}</span>}
        </span>
        <span class="faint end"><Time ms={at_ms} /></span>
      </p>
      {isObject(request) && Object.keys(request).length > 0 && <div class="quote"><Members of={request} /></div>}
    </>
  );
}

export function Log() {
  const resource = useResource<LoggedAction[]>(`actions${queryOf({ before: address.value.params.before, limit: PAGE_LIMIT })}`);
  return (
    <div class="narrow">
      <Title text="Action log" />
      <Card title="Newest first">
        <Loaded resource={resource}>
          {(actions) => <Paged items={actions} param="before" cursorOf={({ sequence }) => sequence} empty="No actions.">{(action) => <Entry action={action} />}</Paged>}
        </Loaded>
      </Card>
    </div>
  );
}
