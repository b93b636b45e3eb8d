// What interrupts: a lost master, trouble in the cluster, the outcomes of controls, and the request for the token.

import { capitalized, counted, span } from "../format.js";
import { cluster, isLive, link } from "../state.js";
import { dismiss, toasts } from "../toasts.js";
import { keepToken, reloadWithToken, tokenRequest, wasTokenRefused } from "../token.js";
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

function Notice({ tone, title, text }: { tone: "bad" | "warn"; title: string; text: string }) {
  return (
    <p class={`notice ${tone}`}>
      <b>{title}</b> <Prose text={text} />
    </p>
  );
}

const sentence = (text: string): string => capitalized(text.endsWith(".") ? text : `${text}.`);

export function ClusterNotices() {
  const now = cluster.value;
  if (!now || !isLive.value) return null;
  const setAside = [
    now.set_aside_hooks > 0 && counted(now.set_aside_hooks, "hook"),
    now.set_aside_mail > 0 && counted(now.set_aside_mail, "mail message"),
  ].filter(Boolean);
  return (
    <section class="notices" aria-label="Notices" aria-live="polite">
      {!now.store_available && <Notice tone="bad" title="The store is away." text="Nothing can be saved until it is back." />}
      {now.closed && <Notice tone="warn" title="New players must wait." text={sentence(now.closed)} />}
      {setAside.length > 0 && <Notice tone="warn" title={`Set aside: ${setAside.join(" and ")}.`} text="The list of changes says why." />}
      {now.refused_mail > 0 && <Notice tone="warn" title={`Refused: ${counted(now.refused_mail, "mail message")}.`} text="`GET /api/v1/mail?state=refused` says why." />}
    </section>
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
      {wasTokenRefused.value && <p class="note">The master has refused that token.</p>}
      <p>
        {request.isOptional ? "Changes and players' data need" : "This cluster needs"} the admin token. <code>worldmesh dashboard</code> prints an address that has it.
      </p>
      <input name="token" type="password" aria-label="Token" placeholder="Token" autocomplete="off" pattern="\s*[!-~]+\s*" required autofocus />
    </Dialog>
  );
}
