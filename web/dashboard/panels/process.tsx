// One process in full. A node's sheet also lists its regions.

import { capitalized, counted, millis, percent, roleName, whole } from "../format.js";
import type { NodeReport, Region } from "../schema.js";
import * as state from "../state.js";
import { Facts } from "../widgets.js";
import { DrainButton } from "./processes.js";
import { Sheet } from "./sheet.js";

function visit({ id, space, rect }: Region): void {
  state.select({ kind: "region", id });
  state.goTo(space, rect);
}

function Work({ node }: { node: NodeReport }) {
  const regions = state.regions.value.filter((region) => region.node === node.id);
  return (
    <>
      <h3>Work</h3>
      <Facts
        of={[
          ["Load", `${percent(node.load)} of a tick`],
          ["Pace", node.pace < 1 ? <span class="warn">slowed to {percent(node.pace)}</span> : "full speed"],
          ["Tick, median", millis(node.tick_cpu_us.p50 / 1000)],
          ["Tick, p99", millis(node.tick_cpu_us.p99 / 1000)],
          ["Bodies", `${whole(node.bodies)} (${whole(node.sleepers)} asleep)`],
          ["Players", whole(node.players)],
          ["Ghosts", whole(node.ghosts)],
          ["Late feeds", whole(node.late_feeds)],
          ["Skipped ticks", whole(node.skipped_ticks)],
        ]}
      />
      <h3>{counted(regions.length, "region")}</h3>
      {regions.map((region) => (
        <p class="row" key={region.id}>
          <button class="link" onClick={() => visit(region)}>Region {region.id}</button>
          <span class="faint">{state.spaces.value.find(({ id }) => id === region.space)?.name}</span>
          <span class="end">{percent(region.load)}</span>
        </p>
      ))}
    </>
  );
}

export function ProcessSheet({ id }: { id: number }) {
  const process = state.processes.value.find((process) => process.id === id);
  if (!process) return <Sheet title={`Process ${id}`}><p class="faint">It is no longer running.</p></Sheet>;
  const node = state.nodes.value.find((node) => node.id === id);
  return (
    <Sheet title={`${capitalized(roleName(process.role))} ${id}`}>
      <Facts
        of={[
          ["State", process.late ? <span class="bad">{process.state}, but late</span> : process.state],
          ["Version", process.version],
          ["Pid", process.pid],
          ["CPU", process.cpu === null ? null : `${percent(process.cpu)} of a core`],
          ["Clients", process.clients],
          ["Records", process.records],
          ["Shards", process.shards],
          ["Address", process.client_address],
          ["Metrics", process.metrics_address],
        ]}
      />
      {process.state === "up" && <p class="actions"><DrainButton process={process} /></p>}
      {node && <Work node={node} />}
    </Sheet>
  );
}
