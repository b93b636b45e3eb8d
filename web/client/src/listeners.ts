// Who listens for which events.

/** `Events` has each event's name, with what its listeners are given. */
export class Listeners<Events> {
  readonly #byName = new Map<keyof Events, Set<(event: never) => void>>();

  /** Returns a function that stops listening. */
  add(name: keyof Events, listener: (event: never) => void): () => void {
    const listeners = this.#byName.get(name) ?? new Set();
    this.#byName.set(name, listeners.add(listener));
    return () => listeners.delete(listener);
  }

  /** A listener that throws is reported, and costs no other its event. */
  call<E extends keyof Events>(name: E, event: Events[E]): void {
    for (const listener of this.#byName.get(name) ?? []) {
      try {
        listener(event as never);
      } catch (error) {
        queueMicrotask(() => { throw error; });
      }
    }
  }
}
