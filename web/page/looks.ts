// How a body looks: as the game's skin has it, or else by its kind, as for one that a script has added.

import type { Client, Entity, Me } from "worldmesh";

import { skin } from "./game.js";
import type { Look } from "./skin.js";

/** In degrees. Hues that are each so far from the last stay well apart. */
const GOLDEN_ANGLE = 137.5;

/** The most that each body has been seen with. */
const fullHealth = new WeakMap<Entity | Me, number>();

export function lookOf(client: Client, body: Entity | Me): Look {
  return skin.look?.(body, client) ?? plainLook(client, body);
}

function plainLook({ world }: Client, body: Entity | Me): Look {
  const { name, health } = body.fields;
  const colour = `hsl(${world.kinds.findIndex((kind) => kind.name === body.kind) * GOLDEN_ANGLE} 80% 72%)`;
  const look: Look = { shape: "drop", colour, radius: 0.65, label: typeof name === "string" && name ? name : body.kind, isLabelFaint: true };
  if (typeof health !== "number") return look;
  const full = Math.max(health, fullHealth.get(body) ?? Number.MIN_VALUE);
  fullHealth.set(body, full);
  return { ...look, health: health / full };
}
