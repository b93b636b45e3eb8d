// The last minutes, as charts. A faint rule marks each change of layout.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import { Chart, type ChartProps, linesById } from "../chart.js";
import { millis, percent, whole } from "../format.js";
import { gatewayColours, INK, nodeColours } from "../palette.js";
import * as state from "../state.js";
import { Choice } from "../widgets.js";
import { isRedrawing } from "./events.js";

const TIME_STEPS = [15, 30, 60, 120, 300, 600];

const nodeStyle = (id: number) => ({ name: `Node ${id}`, colour: nodeColours.of(id) });
const gatewayStyle = (id: number) => ({ name: `Gateway ${id}`, colour: gatewayColours.of(id) });

function timeText(x: number): string {
  const seconds = Math.round(-x);
  if (seconds <= 0) return "now";
  return seconds % 60 === 0 ? `−${seconds / 60} min` : `−${seconds} s`;
}

function Trend({ children, ...chart }: ChartProps & { children: ComponentChildren }) {
  return (
    <div class="card trend">
      <header>
        <h2>{chart.label}</h2>
        {children}
      </header>
      <Chart {...chart} />
    </div>
  );
}

export function Trends() {
  const [seconds, setSeconds] = useState(60);
  const [percentile, setPercentile] = useState<"p50" | "p99">("p99");
  const [measure, setMeasure] = useState<"cpu" | "clients">("cpu");

  const latest = state.samples.value.at(-1);
  const xOf = ({ tick }: { tick: number }) => (tick - (latest?.tick ?? 0)) / (state.cluster.value?.tick_hz ?? 1);
  const samples = state.samples.value.filter((sample) => xOf(sample) >= -seconds - 1);
  const [nodes, gateways] = [samples.map(({ nodes }) => nodes), samples.map(({ gateways }) => gateways)];
  const marks = state.events.value.filter(isRedrawing).map(xOf);
  const time = { xs: samples.map(xOf), range: [-seconds, 0] as [number, number], xSteps: TIME_STEPS, xText: timeText, marks };
  const handoffs = { name: "Handoffs", colour: INK.accent, values: samples.map(({ handoffs }) => handoffs) };
  const gatewayAxis = measure === "cpu" ? { yText: percent, least: 0.02 } : { yText: whole, least: 5 };

  return (
    <section class="trends" aria-label="Trends">
      <Trend {...time} label="Node load" lines={linesById(nodes, nodeStyle, ({ load }) => load)} yText={percent} least={0.01}>
        <Choice label="Time shown" options={[[60, "1 min"], [600, "10 min"]]} value={seconds} onChange={setSeconds} />
      </Trend>
      <Trend {...time} label="Tick time" lines={linesById(nodes, nodeStyle, (node) => node.tick_cpu_us[percentile] / 1000)} yText={millis} least={1}>
        <Choice label="Percentile" options={[["p50", "Median"], ["p99", "p99"]]} value={percentile} onChange={setPercentile} />
      </Trend>
      <Trend {...time} label="Handoffs" lines={[handoffs]} yText={whole} least={5}>
        {latest && <span><b>{whole(latest.handoffs)}</b> <span class="faint">a second</span></span>}
      </Trend>
      <Trend {...time} {...gatewayAxis} label="Gateway load" lines={linesById(gateways, gatewayStyle, (gateway) => gateway[measure])}>
        <Choice label="Measure" options={[["cpu", "CPU"], ["clients", "Clients"]]} value={measure} onChange={setMeasure} />
      </Trend>
    </section>
  );
}
