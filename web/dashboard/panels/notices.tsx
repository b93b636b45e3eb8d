// What interrupts: a lost master, trouble in the cluster, and the outcomes of actions.

import type { ComponentChildren } from "preact";

import { linkTo } from "../address.js";
import { counted, percent, span } from "../format.js";
import { goToLeader, goToMaster, isWithinReach } from "../leader.js";
import * as state from "../state.js";
import { dismiss, toasts } from "../toasts.js";
import { IconButton, Prose } from "../widgets.js";
import { sentence } from "./problem.js";

function OtherMasters() {
  const standbys = state.processes.value.filter((process) => process.state === "standby");
  const buttons = standbys.flatMap(({ id, client_address: url }) => (url && isWithinReach(url) ? [<button key={id} onClick={() => goToMaster(url)}>Go to master {id}</button>] : []));
  if (buttons.length > 0) return <><span>Still trying. A standby may have taken over:</span> {buttons}</>;
  return <span>Still trying. If another master has taken over, <code>worldmesh dashboard</code> prints its address.</span>;
}

export function LinkNotice() {
  const link = state.link.value;
  if (!("why" in link)) return null;
  return (
    <section class="lost" aria-label="Connection">
      <b role="alert">Lost the master.</b>
      <Prose text={sentence(link.why)} />
      {state.cluster.value && <span>What you see is {span(state.ageSeconds.value)} old.</span>}
      {link.state === "standby" ? <button onClick={goToLeader}>Go to the leader</button> : <OtherMasters />}
    </section>
  );
}

function Notice({ tone, title, children }: { tone: "bad" | "warn"; title: string; children: ComponentChildren }) {
  return <p class={`notice ${tone}`}><b>{title}</b> <span>{children}</span></p>;
}

function SlowNodes() {
  const slowed = state.nodes.value.filter(({ pace }) => pace < 1).sort((a, b) => a.pace - b.pace);
  const [slowest] = slowed;
  if (!slowest) return null;
  const others = slowed.length > 1 ? `, and ${counted(slowed.length - 1, "other node")} too` : "";
  return <Notice tone="warn" title={`Node ${slowest.id} has slowed to ${percent(slowest.pace)}${others}.`}>The game runs slowly for the players there.</Notice>;
}

function Troubles() {
  const cluster = state.cluster.value;
  if (!cluster || !state.isFresh.value) return null;
  const setAside = [
    cluster.set_aside_hooks > 0 && counted(cluster.set_aside_hooks, "hook"),
    cluster.set_aside_mail > 0 && counted(cluster.set_aside_mail, "mail message"),
  ].filter(Boolean);
  const why = <a href={linkTo(["mail"])}>See why</a>;
  return (
    <>
      {!cluster.store_available && <Notice tone="bad" title="The store is away.">Nothing can be saved until it is back.</Notice>}
      {cluster.closed && <Notice tone="warn" title="New players must wait."><Prose text={sentence(cluster.closed)} /></Notice>}
      <SlowNodes />
      {setAside.length > 0 && <Notice tone="warn" title={`Set aside: ${setAside.join(" and ")}.`}>{why}</Notice>}
      {cluster.refused_mail > 0 && <Notice tone="warn" title={`Refused: ${counted(cluster.refused_mail, "mail message")}.`}>{why}</Notice>}
    </>
  );
}

export const ClusterNotices = () => <section class="notices" aria-label="Notices" aria-live="polite"><Troubles /></section>;

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {toasts.value.map((toast) => (
        <p key={toast.text} class={`card ${toast.tone}`}>
          {toast.tone === "error" ? <Prose text={toast.text} /> : <span>{toast.text}</span>}
          <IconButton icon="close" label="Dismiss" onClick={() => dismiss(toast)} />
        </p>
      ))}
    </div>
  );
}
