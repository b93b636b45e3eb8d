// A line chart that fills its box, and lists the values under the pointer.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

import { faded, FONT, INK } from "./palette.js";
import { Swatch } from "./widgets.js";

const MAX_LISTED = 8;
const Y_STEPS = [0.001, 0.01, 0.1, 1, 10, 100, 1000, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);

export interface Line {
  name: string;
  colour: string;
  values: (number | null)[];
}

export interface ChartProps {
  label: string;
  xs: number[];
  lines: Line[];
  range: [number, number];
  /** The steps that the x axis may take. */
  xSteps: number[];
  xText(x: number): string;
  yText(y: number): string;
  /** The y axis reaches at least this far, so that noise looks small. */
  least: number;
  /** Places on the x axis to mark with a rule. */
  marks?: number[];
}

function drawMarks(plot: uPlot, marks: number[]): void {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.fillStyle = faded(INK.text, 0.16);
  for (const x of new Set(marks.map((mark) => Math.round(plot.valToPos(mark, "x", true))))) {
    if (x >= bbox.left && x <= bbox.left + bbox.width) ctx.fillRect(x, bbox.top, devicePixelRatio, bbox.height);
  }
  ctx.restore();
}

function options(latest: () => ChartProps, point: (index: number | null) => void): Omit<uPlot.Options, "width" | "height"> {
  const axis = { stroke: INK.faint, font: `10.5px ${FONT}`, ticks: { show: false }, gap: 5 };
  const { lines, xSteps } = latest();
  return {
    legend: { show: false },
    padding: [8, 18, 0, 0],
    cursor: { y: false, drag: { x: false, y: false }, points: { size: 6 } },
    scales: {
      x: { time: false, range: () => latest().range },
      y: { range: (_plot, _min, max) => [0, Math.max(latest().least, (max ?? 0) * 1.1)] },
    },
    axes: [
      { ...axis, size: 20, space: 52, incrs: xSteps, grid: { show: false }, values: (_, xs) => xs.map((x) => latest().xText(x)) },
      { ...axis, size: 50, space: 24, incrs: Y_STEPS, grid: { stroke: INK.grid, width: 1 }, values: (_, ys) => ys.map((y) => latest().yText(y).replace(/\.0+\b/, "")) },
    ],
    series: [{}, ...lines.map(({ colour }) => ({ stroke: colour, width: 1.5, points: { show: false }, fill: lines.length === 1 ? faded(colour, 0.1) : undefined }))],
    hooks: { drawAxes: [(plot) => drawMarks(plot, latest().marks ?? [])], setCursor: [(plot) => point(plot.cursor.idx ?? null)] },
  };
}

export function Chart(props: ChartProps) {
  const [box, plot, latest] = [useRef<HTMLDivElement>(null), useRef<uPlot | null>(null), useRef(props)];
  const [pointed, point] = useState<number | null>(null);
  latest.current = props;

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const size = () => ({ width: element.clientWidth, height: element.clientHeight });
    const made = (plot.current = new uPlot({ ...options(() => latest.current, point), ...size() }, undefined, element));
    const observer = new ResizeObserver(() => made.setSize(size()));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [props.lines.map(({ name, colour }) => name + colour).join()]);
  useLayoutEffect(() => plot.current?.setData([props.xs, ...props.lines.map(({ values }) => values)]), [props]);

  return (
    <div class="chart" role="img" aria-label={props.label}>
      <div class="plot" ref={box} />
      {pointed !== null && <Values {...props} index={pointed} />}
    </div>
  );
}

function Values({ xs, lines, range, xText, yText, index }: ChartProps & { index: number }) {
  const x = xs[index];
  if (x === undefined) return null;
  const found = lines.map((line) => ({ ...line, value: line.values[index] ?? NaN })).filter(({ value }) => !isNaN(value));
  found.sort((a, b) => b.value - a.value);
  return (
    <div class={`tip ${x > (range[0] + range[1]) / 2 ? "left" : "right"}`}>
      <p class="faint">{xText(x)}</p>
      {found.slice(0, MAX_LISTED).map(({ name, colour, value }) => (
        <p key={name}>
          <Swatch colour={colour} /> {name} <b>{yText(value)}</b>
        </p>
      ))}
      {found.length > MAX_LISTED && <p class="faint">and {found.length - MAX_LISTED} more</p>}
    </div>
  );
}

/** One line for each id that any of the rows has, with a gap where a row lacks it. */
export function linesById<T extends { id: number }>(rows: T[][], style: (id: number) => Omit<Line, "values">, value: (item: T) => number): Line[] {
  const lines = new Map<number, Line>();
  rows.forEach((row, index) => {
    for (const item of row) {
      const line = lines.get(item.id) ?? { ...style(item.id), values: rows.map((): number | null => null) };
      line.values[index] = value(item);
      lines.set(item.id, line);
    }
  });
  return [...lines.values()];
}
