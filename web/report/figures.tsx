// The latency percentiles, and the rest of the report.

import { capitalized, figure, millis, percent, whole } from "../dashboard/format.js";
import { Facts } from "../dashboard/widgets.js";
import type { Report, Run } from "./run.js";

export function Latency({ run: { latency } }: { run: Run }) {
  const longest = Math.max(1, ...latency.map(({ ms }) => ms));
  return (
    <section class="card latency" aria-label="Input latency">
      <header>
        <h2>Input latency</h2>
        <span class="faint">From sending an input to seeing it applied, by percentile</span>
      </header>
      <ol>
        {latency.map(({ percentile, ms }) => (
          <li key={percentile}>
            <span>{millis(ms)}</span>
            <i style={{ "--share": ms / longest }} />
            <span class="faint">{{ 0: "min", 100: "max" }[percentile] ?? `p${percentile}`}</span>
          </li>
        ))}
      </ol>
    </section>
  );
}

export function Figures({ report }: { report: Report }) {
  const fault = (count: number) => <span class={count > 0 ? "warn" : ""}>{whole(count)}</span>;
  const kilobytes = (bytes: number) => `${figure(bytes / 1000)} kB/s`;
  const matches: [string, string][] = [
    ["Matches", whole(report.matches)],
    ["Wait for a match, p50", millis(report.match_wait_ms.p50)],
    ["Wait for a match, p99", millis(report.match_wait_ms.p99)],
  ];
  const groups: Record<string, Parameters<typeof Facts>[0]["of"]> = {
    "Bodies and inputs": [
      ["Inputs lost", fault(report.inputs_lost)],
      ["Inputs repeated", fault(report.inputs_repeated)],
      ["Flickers", fault(report.flickers)],
      ["Jumps", fault(report.jumps)],
      ["View errors", fault(report.view_errors)],
      ["Bodies seen in walls", fault(report.in_walls)],
      ["Corrected predictions", whole(report.corrections)],
      ["Slowest pace", <span class={report.slowest_pace < 1 ? "warn" : ""}>{percent(report.slowest_pace)}</span>],
      ["Longest stall", `${millis(report.longest_gap_ms)}, at ${figure(report.longest_gap_at_s)} s`],
    ],
    "What a bot received": [
      ["Ticks a second", report.snapshot_hz.toFixed(1)],
      ["Updates a second, nearby", report.near_hz.toFixed(1)],
      ["Stalest body in view", millis(report.oldest_update_ms)],
      ["Bodies in view", figure(report.visible_mean)],
      ["Payload, mean", kilobytes(report.bytes_per_client_second)],
      ["Payload, most", kilobytes(report.bytes_per_client_second_max)],
      ["Updates, for all bots", whole(report.updates_received)],
    ],
    "Connections and the game": [
      ["Bots still queued", fault(report.waiting)],
      ["Process deaths", fault(report.deaths)],
      ["Disconnects", fault(report.disconnects)],
      ["Resumes", fault(report.resumes)],
      ["Events missed", fault(report.events_missed)],
      ["Failed hooks", fault(report.hook_failures)],
      ["Transactions audited", whole(report.transactions)],
      ["Audit errors", fault(report.audit_errors)],
      ...(report.matches > 0 ? matches : []),
      ...Object.entries(report.counts).map(([name, count]): [string, string] => [capitalized(name.replaceAll("_", " ")), whole(count)]),
    ],
  };
  return (
    <div class="columns">
      {Object.entries(groups).map(([title, facts]) => (
        <section key={title} class="card figures">
          <header><h2>{title}</h2></header>
          <Facts of={facts} />
        </section>
      ))}
    </div>
  );
}
