// Brings the page up to date with freshly made elements, and keeps those that are already there.
//
// So a redraw costs no control its focus, its scroll position or what has been typed into it. A control's value is
// given only as its default, which the browser shows until the player changes it.

/** Copied to the element that stays. A handler must therefore use its event's `currentTarget`. */
const HANDLERS = ["onclick", "onsubmit", "onchange"] as const;

/** Tells an element from its siblings of the same tag, whatever their order. Without a key, its class does. */
export function keyed<T extends HTMLElement>(key: string | number | bigint, element: T): T {
  element.dataset.key = String(key);
  return element;
}

export function patch(parent: HTMLElement, children: Node[]): void {
  const focused = document.activeElement;
  patchChildren(parent, children);
  // An element that is moved loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
}

function identityOf(node: Node): string {
  return node instanceof HTMLElement ? `${node.tagName} ${node.dataset.key ?? node.className}` : node.nodeName;
}

function patchChildren(parent: HTMLElement, children: Node[]): void {
  const unused = new Map<string, ChildNode[]>();
  for (const node of parent.childNodes) {
    const alike = unused.get(identityOf(node)) ?? [];
    alike.push(node);
    unused.set(identityOf(node), alike);
  }
  const pairs = children.map((fresh) => ({ fresh, kept: unused.get(identityOf(fresh))?.shift() }));
  for (const node of [...unused.values()].flat()) node.remove();

  let next = parent.firstChild;
  for (const { fresh, kept } of pairs) {
    if (kept && kept === next) next = kept.nextSibling;
    else parent.insertBefore(kept ?? fresh, next);
    if (kept instanceof HTMLElement && fresh instanceof HTMLElement) patchElement(kept, fresh);
    else if (kept && kept.nodeValue !== fresh.nodeValue) kept.nodeValue = fresh.nodeValue;
  }
}

function patchElement(kept: HTMLElement, fresh: HTMLElement): void {
  for (const name of kept.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) kept.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (kept.getAttribute(name) === value) continue;
    // The page's security policy forbids setting the attribute `style`.
    if (name === "style") kept.style.cssText = value;
    else kept.setAttribute(name, value);
  }
  for (const handler of HANDLERS) kept[handler] = fresh[handler] as never;
  patchChildren(kept, [...fresh.childNodes]);
}
