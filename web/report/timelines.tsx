// The run second by second.

import { Chart, linesById } from "../dashboard/chart.js";
import { percent, whole } from "../dashboard/format.js";
import { INK, nodeColours } from "../dashboard/palette.js";
import { Swatch } from "../dashboard/widgets.js";
import type { Run } from "./run.js";

const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 14_400, 86_400];

const nodeStyle = (id: number) => ({ name: `Node ${id}`, colour: nodeColours.of(id) });

export function Timelines({ run: { seconds, layouts }, nodes }: { run: Run; nodes: number[] }) {
  const [xs, rows] = [seconds.map(({ at }) => at), seconds.map(({ nodes }) => nodes)];
  const marks = layouts.filter(({ version }, index) => version !== (layouts[index - 1]?.version ?? version)).map(({ at }) => at);
  const time = { xs, marks, range: [0, xs.at(-1) || 1] as [number, number], xSteps: TIME_STEPS, xText: (at: number) => `${whole(at)} s` };
  const single = (name: string, values: number[]) => [{ name, colour: INK.accent, values }];
  const lesser = [
    { label: "Bodies per node", lines: linesById(rows, nodeStyle, ({ bodies }) => bodies), yText: whole, least: 5 },
    { label: "Imbalance", lines: single("Busiest ÷ mean", seconds.map(({ imbalance }) => imbalance)), yText: (y: number) => y.toFixed(2), least: 2 },
    { label: "Bots in the world", lines: single("Bots", seconds.map(({ bots }) => bots)), yText: whole, least: 5 },
  ];
  return (
    <>
      <section class="card timeline tall">
        <header>
          <h2>Load per node</h2>
          <span class="faint">The share of a tick that its bodies cost. A rule marks each new layout.</span>
        </header>
        <Chart {...time} label="Load per node" lines={linesById(rows, nodeStyle, ({ load }) => load)} yText={percent} least={0.01} />
        <p class="legend">{nodes.map((id) => <span key={id}><Swatch colour={nodeColours.of(id)} /> Node {id}</span>)}</p>
      </section>
      <div class="columns">
        {lesser.map((chart) => (
          <section key={chart.label} class="card timeline">
            <header><h2>{chart.label}</h2></header>
            <Chart {...time} {...chart} />
          </section>
        ))}
      </div>
    </>
  );
}
