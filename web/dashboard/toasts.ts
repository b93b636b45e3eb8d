// Short messages in a corner: what a control has done, and what the API has refused.

import { signal } from "@preact/signals";

export interface Toast {
  tone: "done" | "error";
  text: string;
}

const LIFE_MS = { done: 4000, error: 12_000 };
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
