// What interrupts: a lost master, the outcomes of controls, and the request for the token.

import { capitalized, span } from "../format.js";
import { cluster, link } from "../state.js";
import { dismiss, toasts } from "../toasts.js";
import { keepToken, reloadWithToken, tokenRequest } from "../token.js";
import { IconButton, Prose } from "../widgets.js";
import { Dialog } from "./dialog.js";

export function LinkNotice() {
  const now = link.value;
  if (!("why" in now)) return null;
  return (
    <div class="lost">
      <b role="alert">Lost the master.</b>
      <Prose text={`${capitalized(now.why)}.`} />
      {cluster.value && `What you see is ${span(now.seconds)} old.`}
      {now.state === "standby" ? (
        <button onClick={reloadWithToken}>Go to the leader</button>
      ) : (
        <span class="faint">Still trying. If another master has taken over, <code>worldmesh dashboard</code> prints its address.</span>
      )}
    </div>
  );
}

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {toasts.value.map((toast) => (
        <p key={toast.text} class={`card ${toast.tone}`}>
          <Prose text={toast.text} />
          <IconButton icon="close" label="Dismiss" onClick={() => dismiss(toast)} />
        </p>
      ))}
    </div>
  );
}

export function TokenDialog() {
  const request = tokenRequest.value;
  if (!request) return null;
  const onCancel = request.isOptional ? () => request.answer(false) : undefined;
  return (
    <Dialog title="Admin token" action="Continue" onSubmit={(form) => keepToken(String(form.get("token")).trim())} onCancel={onCancel}>
      {request.wasRefused && <p class="note">The master has refused that token.</p>}
      <p>
        {request.isOptional ? "Changes need" : "This cluster needs"} the admin token. <code>worldmesh dashboard</code> prints an address that has it.
      </p>
      <input name="token" type="password" aria-label="Token" placeholder="Token" autocomplete="off" pattern="\s*[!-~]+\s*" required autofocus />
    </Dialog>
  );
}
