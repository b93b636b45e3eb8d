// The top bar: whether the page is live, the way to each view, and who is signed in.

import { address, isAtDesk, linkTo } from "../address.js";
import { hasStatus, messageOf, send } from "../api.js";
import { SECTIONS } from "../desk/desk.js";
import { span, whole } from "../format.js";
import { askToSignIn, author, endSession, hasRole, roleTitle, signInRequest, token } from "../session.js";
import * as state from "../state.js";
import { tell } from "../toasts.js";
import { Brand } from "../widgets.js";

function Status() {
  const link = state.link.value.state;
  const cluster = state.cluster.value;
  if (signInRequest.value?.isOptional === false) return <span class="status">Signed out</span>;
  if (link === "connecting") return <span class="status">Connecting</span>;
  if (link !== "live") return <span class="status bad">Offline</span>;
  if (!state.isFresh.value) return <span class="status warn">{span(state.ageSeconds.value)} old</span>;
  if (!cluster?.ready) return <span class="status warn" title="The cluster takes no players yet">Not ready</span>;
  return <span class="status good" title={`Tick ${whole(cluster.tick)}, at ${cluster.tick_hz} a second`}>Live</span>;
}

function Views() {
  const [first] = address.value.path;
  const here = first === "players" || first === "records" ? "find" : first;
  const sections = SECTIONS.filter(({ role }) => role === "viewer" || hasRole(role));
  return (
    <nav aria-label="Views">
      <a href={linkTo([])} aria-current={here === undefined ? "page" : undefined}>Cluster</a>
      {sections.map(({ path, title }) => (
        <a key={path} href={linkTo([path])} aria-current={here === path ? "page" : undefined}>{title}</a>
      ))}
    </nav>
  );
}

/** The browser forgets the token even if the master cannot be told. */
async function signOut(): Promise<void> {
  const ending = author.value?.name === null ? undefined : send("DELETE", "session");
  endSession();
  await ending?.catch((error: unknown) => {
    if (!hasStatus(error, 401)) tell("error", `You are signed out here, but the master keeps your session until it expires: ${messageOf(error)}`);
  });
}

function SignedIn() {
  if (token.value === null) return isAtDesk.value ? null : <p class="who"><button onClick={() => askToSignIn(true)}>Sign in</button></p>;
  const who = author.value;
  return (
    <p class="who">
      {who && <bdi title={who.name ?? undefined}>{who.name ?? "Admin token"}</bdi>}
      {who && <span class="badge">{roleTitle(who.role)}</span>}
      <button onClick={signOut}>Sign out</button>
    </p>
  );
}

export function Header() {
  return (
    <header class="top">
      <h1><Brand /></h1>
      <Status />
      <Views />
      <SignedIn />
    </header>
  );
}
