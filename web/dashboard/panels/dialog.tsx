import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

export const openDialogs = signal(0);

interface ModalProps {
  title: string;
  /** Without it, the dialog cannot be put aside. */
  onCancel?(): void;
  children: ComponentChildren;
}

/** It is open for as long as it is rendered. Then the focus returns to where it was, or else to the view's heading. */
export function Modal({ title, onCancel, children }: ModalProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const open = () => dialog.current?.showModal();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    open();
    openDialogs.value++;
    return () => {
      openDialogs.value--;
      // Nothing else can take the focus until the dialog has left the page.
      queueMicrotask(() => (opener instanceof HTMLElement && opener.isConnected ? opener : document.querySelector<HTMLElement>(".title"))?.focus());
    };
  }, []);
  return (
    <dialog class="card" ref={dialog} aria-label={title} onClose={onCancel ?? open}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

interface FormProps {
  /** What its button says. */
  action: string;
  /** Its button warns that this cannot be taken back. */
  isGrave?: boolean;
  /** It takes no second press meanwhile. */
  isBusy?: boolean;
  onSubmit(form: FormData): void;
  onCancel?(): void;
  children: ComponentChildren;
}

export function Form({ action, isGrave, isBusy, onSubmit, onCancel, children }: FormProps) {
  return (
    <form
      class="fields"
      onSubmit={(event) => {
        event.preventDefault();
        if (!isBusy) onSubmit(new FormData(event.currentTarget));
      }}
    >
      {children}
      <p class="actions">
        {onCancel && <button type="button" onClick={onCancel}>Cancel</button>}
        {/* A button that is `disabled` would lose the focus. */}
        <button class={isGrave ? "grave" : "primary"} aria-disabled={isBusy}>{action}</button>
      </p>
    </form>
  );
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    <div class="field">
      <label><span>{label}</span>{children}</label>
      {hint && <small class="faint">{hint}</small>}
    </div>
  );
}

export const textOf = (form: FormData, name: string): string => String(form.get(name) ?? "");

/** A modal question. */
export function Dialog({ title, ...form }: FormProps & { title: string }) {
  return <Modal title={title} onCancel={form.onCancel}><Form {...form} /></Modal>;
}
