// Short messages in a corner: what an action has done, and what the API has refused.

import { signal } from "@preact/signals";

export interface Toast {
  /** An error is in the master's words, and a warning tells of an action that has changed nothing. */
  tone: "done" | "warning" | "error";
  text: string;
}

const LIFE_MS = { done: 5000, warning: 12_000, error: 12_000 };
const MAX_TOASTS = 4;

export const toasts = signal<Toast[]>([]);

export function dismiss(toast: Toast): void {
  toasts.value = toasts.value.filter((other) => other !== toast);
}

export function tell(tone: Toast["tone"], text: string): void {
  if (toasts.value.some((toast) => toast.text === text)) return;
  const toast = { tone, text };
  toasts.value = [...toasts.value, toast].slice(-MAX_TOASTS);
  setTimeout(() => dismiss(toast), LIFE_MS[tone]);
}
