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

/** A screen reader announces each write to a live region, so this writes only a change. */
export function write(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** Lets the keyboard reach an element that scrolls. */
export function scrollable<T extends HTMLElement>(element: T): T {
  element.tabIndex = 0;
  return element;
}

/** What has been clicked must not keep the focus, unless it is typed into, or the game's Space would go to it. */
export function blurClicked({ detail }: MouseEvent): void {
  const focused = document.activeElement;
  if (detail > 0 && focused instanceof HTMLElement && focused.matches("button, [type=checkbox], [tabindex]")) focused.blur();
}

/** Whether a key belongs to the control that has the focus, and so not to the game. */
export function isForControl({ target, code }: KeyboardEvent): boolean {
  if (!(target instanceof Element)) return false;
  if (target.matches("input:not([type=checkbox]), textarea, select, dialog, dialog *")) return true;
  // Shift goes with Tab, and the arrows scroll.
  return target.closest("#hud") !== null && /^(Space|Enter|NumpadEnter|Shift|Arrow)/.test(code);
}
