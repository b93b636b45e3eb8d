// Each action asks first, in a dialog that stays until the master has answered. The dialog does not belong to the list
// that opened it, so what is typed there outlasts a change of that list.

import { signal, useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

import { leavesDoubt, messageOf } from "../api.js";
import { Dialog } from "../panels/dialog.js";
import { Problem, sentence } from "../panels/problem.js";
import type { StaffRole } from "../schema.js";
import { hasRole } from "../session.js";
import { tell } from "../toasts.js";
import { refreshResources } from "./resource.js";

export const openAction = signal<VNode | null>(null);

/** What to tell of an action that has ended. A warning says that it has not done what was meant. */
export type Outcome = string | { warning: string };

interface ButtonProps {
  label: string;
  /** Whom or what it is about, for a screen reader, where a list has many with one label. */
  about?: string;
  needs?: StaffRole;
  /** The dialog that it opens. */
  children: VNode;
}

export function ActionButton({ label, about, needs = "game_master", children }: ButtonProps) {
  if (!hasRole(needs)) return null;
  return <button type="button" aria-label={about && `${label}: ${about}`} onClick={() => (openAction.value = children)}>{label}</button>;
}

interface DialogProps {
  title: string;
  action: string;
  isGrave?: boolean;
  /** What to say if it is not known whether the action was done. */
  doubt?: string;
  run(form: FormData): Promise<Outcome>;
  children: ComponentChildren;
}

export function ActionDialog({ run, doubt = "It may or may not have been done.", children, ...dialog }: DialogProps) {
  const [problem, setProblem] = useState<string>();
  // A signal changes at once, so a second press that comes before the next render finds it set.
  const isBusy = useSignal(false);
  const submit = async (form: FormData) => {
    if (isBusy.value) return;
    isBusy.value = true;
    const own = openAction.value;
    setProblem(undefined);
    try {
      const outcome = await run(form);
      if (typeof outcome === "string") tell("done", outcome);
      else tell("warning", outcome.warning);
      if (openAction.value === own) openAction.value = null;
    } catch (error) {
      const why = `${sentence(messageOf(error))}${leavesDoubt(error) ? ` ${doubt}` : ""}`;
      if (openAction.value === own) setProblem(why);
      else tell("error", `${dialog.action}: ${why}`);
    }
    isBusy.value = false;
    refreshResources();
  };
  return (
    <Dialog {...dialog} isBusy={isBusy.value} onSubmit={submit} onCancel={() => (openAction.value = null)}>
      {children}
      <Problem text={problem} />
      {isBusy.value && <p class="faint" role="status">Waiting for the master…</p>}
    </Dialog>
  );
}
