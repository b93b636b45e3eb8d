// The cluster's view: its totals and controls, the map, the charts and the lists.

import { useEffect } from "preact/hooks";

import { hasDetails, isFresh, select, selection } from "../state.js";
import { Editions } from "./editions.js";
import { Events } from "./events.js";
import { DrainDialog, Processes } from "./processes.js";
import { SignInDialog } from "./sign-in.js";
import { Summary } from "./summary.js";
import { Trends } from "./trends.js";
import { World } from "./world.js";

function deselectOnEscape({ key }: KeyboardEvent): void {
  if (key === "Escape" && selection.value && !document.querySelector("dialog[open]")) select(null);
}

export function Dashboard() {
  useEffect(() => {
    document.title = "Worldmesh dashboard";
    addEventListener("keydown", deselectOnEscape);
    return () => removeEventListener("keydown", deselectOnEscape);
  }, []);
  return (
    <>
      <main class={isFresh.value && hasDetails.value ? "dashboard" : "dashboard stale"}>
        <Summary />
        <World />
        <Trends />
        <div class="lists">
          <Processes />
          <Editions />
          <Events />
        </div>
      </main>
      <DrainDialog />
      <SignInDialog />
    </>
  );
}
