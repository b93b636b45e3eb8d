// Every living process, the nodes first, and the question that comes before a drain.

import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";

import { drain } from "../controls.js";
import { capitalized, counted, millis, percent, roleName, whole } from "../format.js";
import { gatewayColours, INK, nodeColours } from "../palette.js";
import type { Process, Role } from "../schema.js";
import { seesControls } from "../session.js";
import * as state from "../state.js";
import { Swatch } from "../widgets.js";
import { Dialog } from "./dialog.js";
import { LinkTo } from "./sheet.js";

/** In the order of the list. */
const DRAIN_EFFECTS: Record<Role, string> = {
  node: "Its regions and bodies go to the other nodes. Players stay in.",
  gateway: "Its players move to the other gateways, and it takes no new ones.",
  "object-server": "Its shards go to the other object servers.",
  "map-server": "Searches for paths go to the other map servers.",
  login: "It reports that it is not ready, so that new players go to the others.",
  "node-master": "It ends, and a standby takes the lead at another address.",
};
const ROLES = Object.keys(DRAIN_EFFECTS);
/** Bars fill at the first of these that holds the busiest node, so that light loads can be compared too. */
const FULL_BARS = [0.02, 0.05, 0.1, 0.25, 0.5];
const OVERLOAD = 0.8;

const toDrain = signal<Process | null>(null);

export function DrainButton({ process }: { process: Process }) {
  if (!seesControls.value) return null;
  const label = `Drain ${roleName(process.role)} ${process.id}`;
  return <button class="drain" aria-label={label} disabled={!state.isLive.value} onClick={() => (toDrain.value = process)}>Drain</button>;
}

export function DrainDialog() {
  const process = toDrain.value;
  if (!process) return null;
  const close = () => (toDrain.value = null);
  const confirm = () => {
    close();
    void drain(process);
  };
  return (
    <Dialog title={`Drain ${roleName(process.role)} ${process.id}?`} action="Drain" isGrave onSubmit={confirm} onCancel={close}>
      <p>{DRAIN_EFFECTS[process.role]} This cannot be undone.</p>
    </Dialog>
  );
}

function Row({ process, colour, children }: { process: Process; colour: string; children: ComponentChildren }) {
  const { id, role } = process;
  const isSelected = state.selection.value?.kind === "process" && state.selection.value.id === id;
  const pace = state.nodes.value.find((node) => node.id === id)?.pace ?? 1;
  return (
    <tr class={isSelected ? "selected" : ""}>
      <th scope="row">
        <LinkTo target={{ kind: "process", id }}>
          <Swatch colour={colour} /> {capitalized(roleName(role))} {id}
        </LinkTo>
        {(pace < 1 || process.late) && (
          <p class="marks">
            {pace < 1 && <span class="badge slow" title="It is overloaded, and runs only this share of ticks">slowed to {percent(pace)}</span>}
            {process.late && <span class="badge late" title="The master has not heard from it on time">late</span>}
          </p>
        )}
      </th>
      {children}
      <td>{process.state === "up" ? <DrainButton process={process} /> : <span class={`badge ${process.state === "draining" ? "warn" : ""}`}>{process.state}</span>}</td>
    </tr>
  );
}

function Nodes() {
  const nodes = state.nodes.value;
  const full = FULL_BARS.find((full) => nodes.every(({ load }) => load <= full)) ?? 1;
  return (
    <table aria-label="Nodes">
      <thead>
        <tr><th><h2>Nodes</h2></th><th title="The share of a tick that its bodies cost">Load</th><th>Bodies</th><th>Tick p99</th><td /></tr>
      </thead>
      <tbody>
        {nodes.map(({ id, load, bodies, tick_cpu_us }) => {
          const [process, colour] = [state.processes.value.find((process) => process.id === id), nodeColours.of(id)];
          return process && (
            <Row key={id} process={process} colour={colour}>
              <td class={load > OVERLOAD ? "load bad" : "load"}>
                <span class="bar"><i style={{ width: `${Math.min(1, load / full) * 100}%`, background: colour }} /></span>
                {percent(load)}
              </td>
              <td>{whole(bodies)}</td>
              <td>{millis(tick_cpu_us.p99 / 1000)}</td>
            </Row>
          );
        })}
      </tbody>
    </table>
  );
}

function holdings({ role, state, clients, records }: Process): string {
  if (role === "node-master") return state === "up" ? "leads" : "";
  if (clients !== null) return counted(clients, "client");
  return records === null ? "" : counted(records, "record");
}

function Services() {
  const services = state.processes.value.filter(({ role }) => role !== "node").sort((a, b) => ROLES.indexOf(a.role) - ROLES.indexOf(b.role));
  return (
    <table aria-label="Services">
      <thead>
        <tr><th><h2>Services</h2></th><td /><th title="The share of a core">CPU</th><td /></tr>
      </thead>
      <tbody>
        {services.map((process) => (
          <Row key={process.id} process={process} colour={process.role === "gateway" ? gatewayColours.of(process.id) : `${INK.faint}66`}>
            <td class="faint">{holdings(process)}</td>
            <td>{process.cpu === null ? "" : percent(process.cpu)}</td>
          </Row>
        ))}
      </tbody>
    </table>
  );
}

export function Processes() {
  return (
    <section class="card processes scroll" aria-label="Processes">
      <Nodes />
      <Services />
    </section>
  );
}
