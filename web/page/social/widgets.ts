// The parts that the panels are made of.

import type { EntityId } from "worldmesh";

import { unnamed } from "../chat.js";
import { make } from "../dom.js";
import { keyed } from "./patch.js";

/** Whatever is neither text nor a node is left out, so that a part can be written as `condition && part`. */
export type Part = string | Node | false | undefined;

export function present(parts: Part[]): (string | Node)[] {
  return parts.filter((part) => part !== false && part !== undefined);
}

export function box(className: string, ...parts: Part[]): HTMLElement {
  return make("div", className, ...present(parts));
}

export function hint(...parts: Part[]): HTMLElement {
  return make("p", "hint", ...present(parts));
}

export function detail(...parts: Part[]): HTMLElement {
  return make("small", "", ...present(parts));
}

export function nameOf(id: EntityId, name: string): HTMLElement {
  return Object.assign(make("bdi", "name", name || unnamed(id)), { title: name });
}

/** What a player has written, with its line breaks. */
export function prose(text: string): HTMLElement {
  return Object.assign(make("p", "prose", text), { dir: "auto" });
}

/** A line of chat. Its direction is its own, and does not reach what stands beside it. */
export function speech(text: string): HTMLElement {
  return Object.assign(make("span", "", text), { dir: "auto" });
}

/** The text beside it says the same, so it is only for the eye. */
export function presenceDot(isOnline: boolean): HTMLElement {
  return make("span", isOnline ? "dot online" : "dot");
}

export function tag(text: string): HTMLElement {
  return make("span", "tag", text);
}

export function badge(count: number): Part {
  return count > 0 && make("span", "badge", count > 99 ? "99+" : String(count));
}

export function section(title: string, ...parts: Part[]): HTMLElement {
  return keyed(title, make("section", "", make("h3", "", title), ...present(parts)));
}

export function list(rows: HTMLElement[], ifEmpty: string): HTMLElement {
  return rows.length > 0 ? make("ul", "entries", ...rows) : hint(ifEmpty);
}

/** Is left out if it has no rows. */
export function listSection(title: string, rows: HTMLElement[]): Part {
  return rows.length > 0 && section(title, list(rows, ""));
}

/** A row of a list: what it is about, and then what can be done with it. */
export function entry(key: string | number | bigint, about: Part[], ...controls: Part[]): HTMLElement {
  return keyed(key, make("li", "", box("about", ...about), box("controls", ...controls)));
}

/** For what needs no server. `Feedback.button` is for the rest. */
export function button(label: string, run: (pressed: HTMLElement) => void, className = ""): HTMLButtonElement {
  const element = keyed(label, make("button", className, label));
  element.type = "button";
  element.onclick = (event) => run(event.currentTarget as HTMLElement);
  return element;
}

export function submit(label: string, className = "primary"): HTMLElement {
  return make("button", className, label);
}

export function labelled(label: string, control: HTMLElement): HTMLElement {
  control.ariaLabel = label;
  return keyed(label, make("label", "field", make("span", "", label), control));
}

/** Its label is its placeholder, unless it is put into `labelled`. */
export function textInput(name: string, label = "", properties: Partial<HTMLInputElement> = {}): HTMLInputElement {
  return Object.assign(keyed(name, make("input", "")), { name, placeholder: label, ariaLabel: label, autocomplete: "off" }, properties);
}

export function amountInput(name: string, label = "", properties: Partial<HTMLInputElement> = {}): HTMLInputElement {
  return textInput(name, label, { type: "number", min: "0", max: String(Number.MAX_SAFE_INTEGER), ...properties });
}

export function textArea(name: string, maxLength: number, defaultValue = ""): HTMLElement {
  return Object.assign(keyed(name, make("textarea", "")), { name, maxLength, defaultValue, rows: 3 });
}

export function checkbox(name: string, value: string, label: string, defaultChecked = false): HTMLElement {
  const input = Object.assign(make("input", ""), { type: "checkbox", name, value, defaultChecked });
  return keyed(`${name} ${value}`, make("label", "check", input, label));
}

export function select(name: string, options: { value: string; label: string }[], chosen?: string): HTMLSelectElement {
  const elements = options.map(({ value, label }) => keyed(value, new Option(label, value, value === chosen, value === chosen)));
  return Object.assign(keyed(name, make("select", "", ...elements)), { name });
}

export function textIn(data: FormData, name: string): string {
  return String(data.get(name) ?? "").trim();
}

/** Undefined if the input is empty. */
export function amountIn(data: FormData, name: string): number | undefined {
  const text = textIn(data, name);
  return text ? Number(text) : undefined;
}

export interface View {
  title: string;
  count?: number;
  parts: Part[];
}

/** Shows one of several views. The others are only hidden, so they keep what has been typed into them. */
export function views(all: View[], chosen: string, choose: (title: string) => void): HTMLElement[] {
  const tabs = all.map(({ title, count = 0 }) => {
    const tab = button(title, () => choose(title));
    tab.append(...present([badge(count)]));
    tab.ariaPressed = String(title === chosen);
    return tab;
  });
  const bodies = all.map(({ title, parts }) => Object.assign(keyed(title, box("view", ...parts)), { hidden: title !== chosen }));
  return [Object.assign(make("nav", "views", ...tabs), { ariaLabel: "Views" }), ...bodies];
}

/** Unlike `Feedback.form`, it keeps what has been typed. A checkbox or a list in it searches as soon as it changes. */
export function searchForm(className: string, search: (data: FormData) => void, ...parts: Part[]): HTMLElement {
  const form = make("form", className, ...present(parts));
  form.onsubmit = (event) => {
    event.preventDefault();
    search(new FormData(event.currentTarget as HTMLFormElement));
  };
  form.onchange = ({ target, currentTarget }) => {
    if ((target as Element).matches("select, [type=checkbox]")) (currentTarget as HTMLFormElement).requestSubmit();
  };
  return form;
}
