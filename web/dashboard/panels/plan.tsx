// What the planner would do now, and why. The map draws the same plan.

import { capitalized } from "../format.js";
import { isPreviewing, plan } from "../state.js";
import { Facts, Prose } from "../widgets.js";
import { Sheet } from "./sheet.js";

function Changes() {
  if (!plan.value) return <p class="faint">Asking the planner…</p>;
  const { reason, changes, imbalance, imbalance_after } = plan.value;
  const hasChanges = changes.length > 0;
  return (
    <>
      <p>{!hasChanges && <b>No change. </b>}<Prose text={`${capitalized(reason)}.`} /></p>
      {changes.map(({ kind, what }) => (
        <p key={kind + what}><span class={`badge ${kind}`}>{kind}</span> {what}</p>
      ))}
      <Facts of={[["Imbalance", imbalance.toFixed(2) + (hasChanges ? ` → ${imbalance_after.toFixed(2)}` : "")]]} />
      {hasChanges && <p class="faint"><i class="key-plan" /> The regions as they would be. A preview changes nothing.</p>}
    </>
  );
}

export function PlanCard() {
  if (!isPreviewing.value) return null;
  return <Sheet title="The planner's next step" onClose={() => (isPreviewing.value = false)}><Changes /></Sheet>;
}
