// Small pieces that the dashboard and the simulator's page share.

import type { ComponentChildren } from "preact";

const ICONS = {
  close: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  target: "M8 1.5v3M8 11.5v3M1.5 8h3M11.5 8h3M8 3.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9M10.5 10.5L14 14",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3.5v9L12.5 8z",
};

export function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

export function IconButton({ icon, label, onClick }: { icon: keyof typeof ICONS; label: string; onClick(): void }) {
  return (
    <button class="square" type="button" title={label} aria-label={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

export function Brand() {
  return (
    <span class="brand">
      <svg viewBox="0 0 22 22" aria-hidden="true">
        <rect width="12" height="12" rx="2" fill="#4cc2ff" />
        <rect x="14" width="8" height="7" rx="2" fill="#b794ff" />
        <rect y="14" width="12" height="8" rx="2" fill="#45dfa2" />
        <rect x="14" y="9" width="8" height="13" rx="2" fill="#ff85c2" />
      </svg>
      Worldmesh
    </span>
  );
}

export const Swatch = ({ colour }: { colour: string }) => <i class="swatch" style={{ background: colour }} />;

/** A message of the master's, which puts names between backticks. */
export const Prose = ({ text }: { text: string }) => <span>{text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</span>;

export function Stat({ name, hint, note, children }: { name: string; hint?: string; note?: string | false; children: ComponentChildren }) {
  return (
    <div class="stat" title={hint}>
      <dt>{name}</dt>
      <dd>
        {children} {note && <small>{note}</small>}
      </dd>
    </div>
  );
}

/** Names and values, less those that have no value. */
export function Facts({ of }: { of: [string, ComponentChildren][] }) {
  const known = of.filter(([, value]) => value !== null && value !== undefined);
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Choice<T>({ label, options, value, onChange }: { label: string; options: [NoInfer<T>, string][]; value: T; onChange(value: NoInfer<T>): void }) {
  return (
    <span class="choice" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={text} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </span>
  );
}
