// The changes that an operator can ask for. Each says how it went, and asks its user to sign in if the master does.

import { type Body, hasStatus, messageOf, send } from "./api.js";
import { roleName } from "./format.js";
import { refresh } from "./polling.js";
import type { Process, Region } from "./schema.js";
import { askToSignIn } from "./session.js";
import type { Cut } from "./state.js";
import { tell } from "./toasts.js";

/** Resolves to whether it was done. */
async function change(route: string, body: Body, attempt: string, outcome: string): Promise<boolean> {
  try {
    await send("POST", route, body);
  } catch (error) {
    if (hasStatus(error, 401)) return (await askToSignIn(true)) && change(route, body, attempt, outcome);
    tell("error", `Could not ${attempt}: ${messageOf(error)}`);
    return false;
  }
  tell("done", outcome);
  refresh();
  return true;
}

export const pauseBalancer = (paused: boolean) =>
  change("balancer", { paused }, `${paused ? "pause" : "resume"} the balancer`, `${paused ? "Paused" : "Resumed"} the balancer`);

export const drain = ({ id, role }: Process) => change(`processes/${id}/drain`, {}, `drain ${roleName(role)} ${id}`, `Draining ${roleName(role)} ${id}`);

export const split = ({ id }: Region, cut: Cut, node?: number) => change(`regions/${id}/split`, { ...cut, node }, `split region ${id}`, `Split region ${id}`);

export const merge = ({ id }: Region) => change(`regions/${id}/merge`, {}, `merge region ${id}`, `Merged region ${id}`);

export const move = ({ id }: Region, node: number) => change(`regions/${id}/move`, { node }, `move region ${id}`, `Moved region ${id} to node ${node}`);

export const pin = ({ id }: Region, pinned: boolean) =>
  change(`regions/${id}/pin`, { pinned }, `${pinned ? "pin" : "unpin"} region ${id}`, `${pinned ? "Pinned" : "Unpinned"} region ${id}`);
