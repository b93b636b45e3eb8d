// Above the map: the cluster's totals, the search for an entity, and the balancer's controls.

import { pauseBalancer } from "../controls.js";
import { bytes, whole } from "../format.js";
import { seesControls } from "../session.js";
import * as state from "../state.js";
import { Icon, Stat } from "../widgets.js";
import { Search } from "./search.js";

function Totals() {
  const cluster = state.cluster.value;
  if (!cluster) return <dl class="stats" />;
  const up = state.nodes.value.filter((node) => node.state === "up").length;
  return (
    <dl class="stats">
      <Stat name="Players" note={cluster.queued > 0 && `${whole(cluster.queued)} queued`}>{whole(cluster.players)}</Stat>
      <Stat name="Bodies" hint="All that the nodes simulate, players included">{whole(cluster.bodies)}</Stat>
      <Stat name="Nodes" hint={`The load calls for ${cluster.nodes_wanted}`} note={cluster.nodes_wanted > up && `${cluster.nodes_wanted} wanted`}>{up}</Stat>
      <Stat name="Regions" hint={`Layout version ${cluster.layout_version}`}>{state.hasDetails.value ? whole(state.regions.value.length) : "…"}</Stat>
      <Stat name="Imbalance" hint="The busiest node's load over the mean. 1 is even">{cluster.imbalance.toFixed(2)}</Stat>
      <Stat name="Store" hint="The size of all that is saved" note={!cluster.store_available && "away"}>{bytes(cluster.store_bytes)}</Stat>
    </dl>
  );
}

export function Summary() {
  const isPaused = state.cluster.value?.balancer_paused ?? false;
  const isPreviewing = state.isPreviewing.value;
  return (
    <div class="summary">
      <Totals />
      <Search />
      <button aria-pressed={isPreviewing} title="What the planner would do now, and why" onClick={() => (state.isPreviewing.value = !isPreviewing)}>
        Preview plan
      </button>
      {seesControls.value && (
        <button class={isPaused ? "warn" : ""} disabled={!state.isLive.value} onClick={() => pauseBalancer(!isPaused)}>
          <Icon name={isPaused ? "play" : "pause"} /> {isPaused ? "Resume balancer" : "Pause balancer"}
        </button>
      )}
    </div>
  );
}
