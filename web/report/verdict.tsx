// What the page starts with: which promises were broken, for whom and when.

import { capitalized, counted } from "../dashboard/format.js";
import { brokenPromises, PROMISES, type Violation } from "./promises.js";
import type { Report } from "./run.js";

function Occasion({ violation: { incident, isLongest, detail } }: { violation: Violation }) {
  if (!incident) return <p>{detail ? `The first: ${detail}` : <span class="faint">The run counts these, and does not record for whom or when.</span>}</p>;
  const { player, subject, at_s } = incident;
  return (
    <>
      <p>
        {isLongest ? "The longest was" : "The first was"} for <b>player {player}</b>
        {subject !== null && `, who was watching body ${subject}`}, <b>{at_s.toFixed(1)} s</b> into the run.
      </p>
      {/* The checker's words about an unexcused incident only repeat it, on another clock. */}
      {detail && !detail.startsWith(`player ${player} `) && <p class="faint">{capitalized(detail)}</p>}
    </>
  );
}

export function Verdict({ report }: { report: Report }) {
  const broken = brokenPromises(report);
  const isAudited = report.transactions > 0 || report.matches > 0;
  const unbroken = PROMISES.filter((promise) => !broken.some(([it]) => it === promise));
  const kept = unbroken.filter(({ labels }) => isAudited || !labels.includes("audit errors"));
  return (
    <section class={broken.length > 0 ? "verdict bad" : "verdict good"} aria-label="Verdict">
      <h2>{broken.length > 0 ? `Failed. ${counted(broken.length, "promise was", "promises were")} broken.` : "Passed. Every promise that the run checks was kept."}</h2>
      {broken.map(([{ name, meaning }, violations]) => (
        <article key={name}>
          <h3>{name}</h3>
          <p class="faint">{meaning}</p>
          <ul>
            {violations.map((violation) => (
              <li key={violation.summary}>
                <b>{capitalized(violation.summary)}</b>
                <Occasion violation={violation} />
              </li>
            ))}
          </ul>
        </article>
      ))}
      {kept.length > 0 && (
        <details>
          <summary>{counted(kept.length, "promise")} kept</summary>
          <ul>{kept.map(({ name, meaning }) => <li key={name}><b>{name}.</b> {meaning}</li>)}</ul>
        </details>
      )}
    </section>
  );
}
