// The vectors' level, as steps of a session. Lengths are in grains.

import { write, zigzag } from "./gateway.js";
import { hex, Probe, vectors } from "./probe.js";

export const [LEVEL, ...LEVEL_CASES] = vectors.level;

/** The steps of the vectors' session until the player is in the world, and then the level. */
export function enterLevel() {
  const probe = new Probe();
  const entered = vectors.session.findIndex((step) => probe.perform(step).isInWorld);
  return [...vectors.session.slice(0, entered + 1), { stream: LEVEL.stream }];
}

/** A Snapshot that puts the player at `from` with a push of that stride, and the step that the push then takes. */
export function stepsOf({ from: [x, y, z], stride }, index) {
  const place = write().uint(0).uint(zigzag(x)).uint(zigzag(y)).int(8, 0);
  const body = place.uint(index).int(5, 0).uint(0).uint(zigzag(z));
  const push = write().uint(zigzag(stride[0])).uint(zigzag(stride[1])).uint(1).uint(0);
  const datagram = write().part(1, write().uint(100 + index).uint(200 + index)).part(2, body).part(3, push);
  return [{ datagram: hex(datagram.finish()) }, { call: ["step", 0, 0] }];
}
