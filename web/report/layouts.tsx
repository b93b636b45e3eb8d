// The layouts that the run went through, with the bots where they stood.

import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { counted, percent, whole } from "../dashboard/format.js";
import { spot } from "../dashboard/map/bodies.js";
import { around, Camera } from "../dashboard/map/camera.js";
import { label, outlineRegions, tintRegions } from "../dashboard/map/regions.js";
import { INK, nodeColours } from "../dashboard/palette.js";
import type { Rect } from "../dashboard/schema.js";
import { Swatch } from "../dashboard/widgets.js";
import type { Layout, Run } from "./run.js";

const MAX_THUMBNAILS = 10;
const MIN_LABELLED_PIXELS = 200;
const ADDRESS = /^#layouts\/(\d+)$/;

function draw(canvas: HTMLCanvasElement, { regions, bots }: Layout, rect: Rect): void {
  const camera = Camera.fitting(rect, canvas.clientWidth, canvas.clientHeight);
  const [pen, isLarge] = [camera.penFor(canvas), camera.width >= MIN_LABELLED_PIXELS];
  tintRegions(pen, camera, regions, isLarge ? 0.16 : 0.3);
  outlineRegions(pen, camera, regions);
  pen.fillStyle = INK.text;
  for (const [x, y] of bots) spot(pen, camera.x(x), camera.y(y), isLarge ? Math.min(2.5, Math.max(1.2, camera.scale)) : 0.5);
  if (isLarge) for (const { rect, node } of regions) label(pen, camera, rect, nodeColours.of(node), `Node ${node}`);
}

function Picture({ layout, rect, name }: { layout: Layout; rect: Rect; name: string }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const element = canvas.current;
    if (!element) return;
    const observer = new ResizeObserver(() => draw(element, layout, rect));
    observer.observe(element);
    return () => observer.disconnect();
  }, [layout, rect]);
  return <canvas ref={canvas} role="img" aria-label={name} />;
}

/** Around the middle bot, with room for most of them, and no wider than a third of the world. */
function closeUp({ bots }: Layout, [x0, y0, x1, y1]: Rect): Rect {
  const quantile = (values: number[], share: number) => values.sort((a, b) => a - b)[Math.floor(values.length * share)];
  const [x, y] = [quantile(bots.map(([x]) => x), 0.5) ?? (x0 + x1) / 2, quantile(bots.map(([, y]) => y), 0.5) ?? (y0 + y1) / 2];
  const reach = quantile(bots.map((bot) => Math.hypot(bot[0] - x, bot[1] - y)), 0.7) ?? Infinity;
  return around(x, y, Math.min(Math.max(x1 - x0, y1 - y0) / 6, Math.max(20, reach * 2)));
}

function Regions({ layout }: { layout: Layout }) {
  return (
    <table>
      <thead><tr><th>Region of</th><th>Size</th><th>Bodies</th><th>Load</th></tr></thead>
      <tbody>
        {layout.regions.map(({ rect: [x0, y0, x1, y1], node, bodies, load }) => (
          <tr key={`${x0} ${y0}`}>
            <th scope="row"><Swatch colour={nodeColours.of(node)} /> Node {node}</th>
            <td class="faint">{Math.round(x1 - x0)} × {Math.round(y1 - y0)}</td>
            <td>{whole(bodies)}</td>
            <td>{percent(load)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** The place of the layout that the page's address names, as `#layouts/3` does. */
function indexInAddress(count: number): number | undefined {
  const index = Number(ADDRESS.exec(location.hash)?.[1]) - 1;
  return index >= 0 && index < count ? index : undefined;
}

export function Layouts({ run: { layouts, bounds } }: { run: Run }) {
  const mostRegions = Math.max(...layouts.map(({ regions }) => regions.length));
  const [chosen, setChosen] = useState(indexInAddress(layouts.length));
  const section = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const follow = () => setChosen(indexInAddress(layouts.length));
    if (indexInAddress(layouts.length) !== undefined) section.current?.scrollIntoView();
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, [layouts]);
  const choose = (at: number, how: "pushState" | "replaceState") => {
    if (at !== chosen) history[how](null, "", `#layouts/${at + 1}`);
    setChosen(at);
  };
  const index = chosen ?? layouts.findLastIndex(({ regions }) => regions.length === mostRegions);
  const layout = layouts[index];
  if (!layout) return null;
  const count = Math.min(layouts.length, MAX_THUMBNAILS);
  const thumbnails = new Set(Array.from({ length: count }, (_, step) => Math.round((step * (layouts.length - 1)) / Math.max(1, count - 1))));
  return (
    <section ref={section} class="card layouts" aria-label="Layouts">
      <header>
        <h2>Layouts</h2>
        <span class="faint">At {whole(layout.at)} s: version {layout.version}, with {counted(layout.regions.length, "region")}</span>
      </header>
      <div class="columns">
        <figure><Picture layout={layout} rect={bounds} name="The whole world" /><figcaption>The whole world. Each dot is a bot.</figcaption></figure>
        <figure><Picture layout={layout} rect={closeUp(layout, bounds)} name="Close-up" /><figcaption>Close up, in the middle of the bots</figcaption></figure>
        <div class="scroll" role="group" aria-label="Regions" tabIndex={0}><Regions layout={layout} /></div>
      </div>
      <div class="strip">
        {layouts.map((layout, at) => thumbnails.has(at) && (
          <button key={at} aria-pressed={at === index} onClick={() => choose(at, "pushState")}>
            <Picture layout={layout} rect={bounds} name={`Version ${layout.version}`} /> {whole(layout.at)} s
          </button>
        ))}
      </div>
      {layouts.length > count && (
        <input type="range" aria-label="Layout" min={0} max={layouts.length - 1} value={index} onInput={(event) => choose(event.currentTarget.valueAsNumber, "replaceState")} />
      )}
    </section>
  );
}
