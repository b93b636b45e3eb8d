// The operators' dashboard.

import { render } from "preact";

import { Editions } from "./panels/editions.js";
import { Events } from "./panels/events.js";
import { Header } from "./panels/header.js";
import { ClusterNotices, LinkNotice, Toasts, TokenDialog } from "./panels/notices.js";
import { DrainDialog, Processes } from "./panels/processes.js";
import { Trends } from "./panels/trends.js";
import { World } from "./panels/world.js";
import { startPolling } from "./polling.js";
import { isLive, selection } from "./state.js";
import { takeTokenFromAddress } from "./token.js";

function Dashboard() {
  return (
    <>
      <Header />
      <LinkNotice />
      <ClusterNotices />
      <main class={isLive.value ? "" : "stale"}>
        <World />
        <Trends />
        <aside>
          <Processes />
          <Editions />
          <Events />
        </aside>
      </main>
      <Toasts />
      <DrainDialog />
      <TokenDialog />
    </>
  );
}

takeTokenFromAddress();
addEventListener("hashchange", takeTokenFromAddress);
addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && !document.querySelector("dialog[open]")) selection.value = null;
});
render(<Dashboard />, document.body);
startPolling();
