// How numbers and names read.

const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const whole = (value: number): string => grouped.format(value);

/** With a decimal if it is small. */
export const figure = (value: number): string => (value !== 0 && Math.abs(value) < 9.95 ? value.toFixed(1) : whole(value));

export const percent = (share: number): string => `${figure(share * 100)}%`;

export const millis = (ms: number): string => `${figure(ms)} ms`;

export function bytes(count: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = units.findLastIndex((_, power) => count >= 0.9995 * 1000 ** power);
  return power > 0 ? `${figure(count / 1000 ** power)} ${units[power]}` : `${whole(count)} B`;
}

export const counted = (count: number, one: string, many = `${one}s`): string => `${whole(count)} ${count === 1 ? one : many}`;

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const roleName = (role: string): string => (role === "node-master" ? "master" : role.replace("-", " "));

export function span(seconds: number): string {
  if (seconds < 60) return `${Math.max(0, Math.floor(seconds))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} days`;
}
