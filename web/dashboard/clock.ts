import { signal } from "@preact/signals";

/** The time in milliseconds since 1970, to the second. Ages are reckoned from it, so that they grow while no answer comes. */
export const now = signal(Date.now());

const tick = () => (now.value = Date.now());
setInterval(tick, 1000);
// A tab in the background has few timers, or none.
document.addEventListener("visibilitychange", tick);
