/** Repeats a job while the tab can be seen, and never runs it twice at once. */
export class Poller {
  #timer: number | undefined;
  #state: "resting" | "running" | "wanted again" = "resting";
  readonly #stopped = new AbortController();

  constructor(
    private readonly intervalMs: number,
    private readonly job: () => Promise<void>,
  ) {
    document.addEventListener("visibilitychange", () => this.hurry(), { signal: this.#stopped.signal });
  }

  stop(): void {
    this.#stopped.abort();
  }

  /** Runs it now, or as soon as it has ended. */
  hurry(): void {
    if (this.#state !== "resting") {
      this.#state = "wanted again";
      return;
    }
    clearTimeout(this.#timer);
    if (document.hidden || this.#stopped.signal.aborted) return;
    this.#state = "running";
    const due = performance.now() + this.intervalMs;
    // Later, so that an effect which calls this does not come to depend on all that the job reads.
    void Promise.resolve()
      .then(this.job)
      .finally(() => {
        const restMs = this.#state === "wanted again" ? 0 : Math.max(due - performance.now(), this.intervalMs / 4);
        this.#state = "resting";
        this.#timer = setTimeout(() => this.hurry(), restMs);
      });
  }
}
