import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  title: string;
  action: string;
  onSubmit(form: FormData): void;
  /** Without it, the question cannot be put aside. */
  onCancel?(): void;
  children: ComponentChildren;
}

/** A modal question, which is open for as long as it is rendered. */
export function Dialog({ title, action, onSubmit, onCancel, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const open = () => dialog.current?.showModal();
  useLayoutEffect(open, []);
  return (
    <dialog class="card" ref={dialog} aria-label={title} onClose={onCancel ?? open}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit(new FormData(event.currentTarget));
        }}
      >
        <h2>{title}</h2>
        {children}
        <p class="actions">
          {onCancel && <button type="button" onClick={onCancel}>Cancel</button>}
          <button class="primary">{action}</button>
        </p>
      </form>
    </dialog>
  );
}
