// The game master's desk: which view each address shows.

import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";

import { address, linkTo } from "../address.js";
import { SignIn } from "../panels/sign-in.js";
import type { StaffRole } from "../schema.js";
import { author, hasRole, roleTitle, token } from "../session.js";
import { openAction } from "./action.js";
import { Broadcasts } from "./broadcasts.js";
import { Find } from "./find.js";
import { Title } from "./layout.js";
import { Log } from "./log.js";
import { MailQueue } from "./mail.js";
import { forgetNames } from "./names.js";
import { PlayerPage } from "./player.js";
import { RecordPage } from "./record.js";
import { ReportQueue } from "./reports.js";
import { Staff } from "./staff.js";
import { TablePage } from "./tables.js";

interface Section {
  path: string;
  title: string;
  /** The least that may see it. */
  role: StaffRole;
  Page(): VNode;
}

export const SECTIONS: Section[] = [
  { path: "find", title: "Players", role: "viewer", Page: Find },
  { path: "reports", title: "Reports", role: "viewer", Page: ReportQueue },
  { path: "mail", title: "Mail", role: "viewer", Page: MailQueue },
  { path: "broadcasts", title: "Broadcasts", role: "viewer", Page: Broadcasts },
  { path: "staff", title: "Staff", role: "operator", Page: Staff },
  { path: "log", title: "Log", role: "operator", Page: Log },
];

function View({ path: [first, id, table] }: { path: string[] }) {
  if (first === "players" && id) return <PlayerPage id={id} />;
  if (first === "records" && id) return table ? <TablePage owner={id} table={table} /> : <RecordPage id={id} />;
  const section = SECTIONS.find(({ path }) => path === first);
  if (!section) return <><Title text="No such page" /><p><a href={linkTo(["find"])}>Find a player</a></p></>;
  if (section.role === "viewer" || hasRole(section.role)) return <section.Page />;
  if (!author.value) return <p class="faint">Loading…</p>;
  return <><Title text={section.title} /><p class="note">This needs the role {roleTitle(section.role)}, and yours is {roleTitle(author.value.role)}.</p></>;
}

export function Desk() {
  const { path } = address.value;
  const view = linkTo(path);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    return () => {
      openAction.value = null;
      forgetNames();
    };
  }, [view, token.value]);
  if (token.value === null) return <main class="desk"><div class="card sign-in"><Title text="Sign in" /><SignIn /></div></main>;
  return <main class="desk" key={view}><View path={path} />{openAction.value}</main>;
}
