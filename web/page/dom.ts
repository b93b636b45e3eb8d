// Whatever a player or the server has written goes into the page through `make`, and so stays text.

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function make<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className: string,
  ...children: (string | Node)[]
): HTMLElementTagNameMap[K] {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** A button that has been clicked must not keep the focus, or the game's Space would press it again. */
export function blurClickedButton({ target, detail }: MouseEvent): void {
  if (detail > 0) (target as Element).closest<HTMLElement>("button, [type=checkbox]")?.blur();
}

/** Whether a key belongs to the control that has the focus, and so not to the game. */
export function isForControl({ target, code }: KeyboardEvent): boolean {
  if (!(target instanceof Element)) return false;
  if (target.matches("input:not([type=checkbox]), textarea, select")) return true;
  return target.closest("#social, #match") !== null && ["Space", "Enter", "NumpadEnter", "ShiftLeft", "ShiftRight"].includes(code);
}
