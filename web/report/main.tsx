// The page that `worldmesh sim --html` writes: one run, from its verdict down to every figure.

import { render } from "preact";

import { counted, millis, whole } from "../dashboard/format.js";
import { nodeColours } from "../dashboard/palette.js";
import { Brand, Stat } from "../dashboard/widgets.js";
import { Figures, Latency } from "./figures.js";
import { Layouts } from "./layouts.js";
import type { Run } from "./run.js";
import { Timelines } from "./timelines.js";
import { Verdict } from "./verdict.js";

function Page({ run, nodes }: { run: Run; nodes: number[] }) {
  const { report } = run;
  return (
    <main>
      <header>
        <Brand />
        <h1>Simulation: {run.scenario}</h1>
        <p class="faint">{counted(report.bots, "bot")} on {counted(nodes.length, "node")}, for {whole(run.seconds.at(-1)?.at ?? 0)} s</p>
      </header>
      <Verdict report={report} />
      <dl class="card headline">
        <Stat name="Bots that got in">{whole(report.connected)}</Stat>
        <Stat name="Handoffs">{whole(report.handoffs)}</Stat>
        <Stat name="Layout changes">{whole(report.layout_changes)}</Stat>
        <Stat name="Median imbalance" hint="The busiest node's load over the mean, after the first 10 s">{report.imbalance_median?.toFixed(2) ?? "–"}</Stat>
        <Stat name="Input latency, p99">{millis(report.input_latency_ms.p99)}</Stat>
        <Stat name="Longest stall">{millis(report.longest_gap_ms)}</Stat>
      </dl>
      <Timelines run={run} nodes={nodes} />
      <Layouts run={run} />
      <Latency run={run} />
      <Figures report={report} />
    </main>
  );
}

const run: Run | string = JSON.parse(document.getElementById("run")?.textContent ?? "");
if (typeof run === "string") {
  render(<main>This is the template that <code>worldmesh sim --html</code> fills in.</main>, document.body);
} else {
  const nodes = [...new Set(run.seconds.flatMap(({ nodes }) => nodes.map(({ id }) => id)))].sort((a, b) => a - b);
  nodeColours.admit([...new Set([...nodes, ...run.layouts.flatMap(({ regions }) => regions.map(({ node }) => node))])]);
  document.title = `${run.scenario}: ${document.title}`;
  render(<Page run={run} nodes={nodes} />, document.body);
}
